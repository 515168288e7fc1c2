//! The processes that Janus and ssh start, rather than people.

use std::io::Write;

use anyhow::Result;
use janus_home::{HOST_ROLE, HUB_ROLE, Home};
use janus_protocol::client::{Reply, Request};
use janus_sys::keeper;
use tokio::runtime::{Builder, Runtime};

use crate::commands::visit;

/// The bulk lane has enough threads that a flooding terminal leaves one for the others.
const HOST_THREADS: std::ops::RangeInclusive<usize> = 2..=4;
const MAX_HOOK_HOSTS: usize = 20;

pub fn run(words: &[String]) -> Option<Result<()>> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    if let [HUB_ROLE | "service-serve" | HOST_ROLE | keeper::ROLE | janus_host::CHECK_ROLE, ..] =
        words[..]
    {
        janus_sys::allow_many_open_files();
        janus_sys::daemon::share_one_heap();
    }
    if let [HUB_ROLE | "service-serve" | "remote-serve", ..] = words[..] {
        janus_sys::give_short_turns(None);
    }
    Some(match words[..] {
        ["remote-serve"] => {
            single_threaded(|| async { janus_host::relay::serve(Home::locate()?).await })
        }
        ["remote-doctor"] => single_threaded(crate::commands::serve_doctor),
        ["remote-rescue"] => single_threaded(crate::commands::serve_rescue),
        [crate::commands::REMEDY_ROLE, ref rest @ ..] => {
            single_threaded(|| crate::commands::serve_remedy(rest == ["--run"]))
        }
        ["hook"] | ["hook", "--pass"] => {
            // Any failure of a hook would show in the agent's conversation.
            let _ = single_threaded(|| hook(words.len() > 1));
            Ok(())
        }
        [janus_host::OUTSIDE_ROLE, folder, ref rest @ ..] => {
            single_threaded(|| janus_host::ask_outside(folder.as_ref(), rest))
        }
        ["print-environment"] => janus_home::login::report().map(|report| println!("{report}")),
        [HUB_ROLE] => tell_starter(single_threaded(|| async {
            janus_hub::serve(Home::locate()?, false).await
        })),
        ["service-serve", ref home @ ..] => single_threaded(|| async {
            let home = home.first().map_or_else(Home::locate, |path| Home::at(path.into()))?;
            crate::hub::end_running(&home).await?;
            janus_hub::serve(home, true).await
        }),
        ["window-serve", socket] => single_threaded(|| janus_host::serve_window(socket.as_ref())),
        [HOST_ROLE, id] => tell_starter(host(id)),
        [keeper::ROLE, folder] => tell_starter(single_threaded(|| keeper::serve(folder.as_ref()))),
        [janus_host::REVIVAL_ROLE, id] => single_threaded(|| async {
            let id = id.to_owned().try_into()?;
            Home::locate()?.start_host(id, janus_sys::own_environment).await.map(drop)
        }),
        [janus_host::CHECK_ROLE, id] => single_threaded(|| async {
            crate::print::text(
                janus_host::check_take_over(&Home::locate()?, id.to_owned().try_into()?).await?,
            )
        }),
        [visit::ROLE, digits] => single_threaded(|| visit::serve(digits)),
        _ => return None,
    })
}

/// An agent CLI runs this as a hook, and reads what it prints. Ahead of a status line's own command,
/// it passes its input on.
async fn hook(passes_on: bool) -> Result<()> {
    let text = std::io::read_to_string(std::io::stdin())?;
    if passes_on {
        // A status line that has no use for its input may have ended already.
        let _ = std::io::stdout().write_all(text.as_bytes());
    }
    anyhow::ensure!(crate::hub::own_tab().is_some());
    let request = Request::Hook { input: serde_json::from_str(&text)? };
    // A request may wait for a person through several hosts, and each must be told of it.
    for _ in 0..MAX_HOOK_HOSTS {
        match crate::hub::ask(request.clone()).await {
            Ok(Reply::Text { text }) => std::io::stdout().write_all(text.as_bytes())?,
            Ok(_) => {}
            Err(_) => continue,
        }
        break;
    }
    Ok(std::io::stdout().flush()?)
}

#[inline(never)]
fn host(id: &str) -> Result<()> {
    let threads = std::thread::available_parallelism()?
        .get()
        .clamp(*HOST_THREADS.start(), *HOST_THREADS.end());
    let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    finish(runtime, janus_host::serve(Home::locate()?, id.to_owned().try_into()?))
}

/// A role's future is large, and is made in this frame so that no other role's stack has to hold it.
#[inline(never)]
pub fn single_threaded<F: Future<Output = Result<()>>>(work: impl FnOnce() -> F) -> Result<()> {
    finish(Builder::new_current_thread().enable_all().build()?, work())
}

fn finish(runtime: Runtime, work: impl Future<Output = Result<()>>) -> Result<()> {
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

/// Until a daemon listens, its standard output leads to the command that started it.
fn tell_starter(result: Result<()>) -> Result<()> {
    result.inspect_err(|error| drop(crate::print::text(&format!("{error:#}"))))
}
