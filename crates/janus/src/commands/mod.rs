//! A file for each command that does more than ask the hub and print its reply.

mod adopt;
mod attach;
mod complete;
mod doctor;
mod events;
mod hosts;
mod install;
mod launch;
mod list;
mod mcp;
mod over_ssh;
mod progress;
mod rescue;
mod restart;
mod restore;
mod run;
mod send;
mod service;
mod setup;
mod start;
mod stop;
mod team;
mod token;
mod transcript;
mod trash;
pub mod visit;
mod wait;

use std::io::IsTerminal;

use anyhow::Result;
use janus_command::Command;
use janus_protocol::VERSION;
use janus_protocol::client::Request;
use janus_protocol::link::Disposal;

pub use doctor::serve as serve_doctor;
pub use install::{REMEDY_ROLE, serve_remedy};
pub use rescue::serve as serve_rescue;

use crate::{hub, print};

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Ask { request: Request::List(_), json: false } => list::run().await,
        Command::Ask { request, json } => {
            confirm_discard(&request)?;
            print::reply(progress::ask(request).await?, json)
        }
        Command::Offshoot { offshoot, detached } => launch::offshoot(offshoot, detached).await,
        Command::Move { label, address, now } => {
            let request = Request::Move { label, address, now, origin: hub::origin(None)? };
            print::reply(progress::ask(request).await?, false)
        }
        Command::ListConversations { harness, project } => {
            ask(Request::ListConversations { harness, origin: hub::origin(project.as_deref())? })
                .await
        }
        Command::Launch { launch, project, detached } => {
            launch::show(launch::open(launch, project).await?, detached).await
        }
        Command::Run { launch, project, closes } => {
            run::see_through(launch::open(launch, project).await?, closes).await
        }
        Command::Events => events::run().await,
        Command::Attach { label, typing } => attach::run(&label, typing).await,
        Command::Complete(line) => complete::run(line).await,
        Command::Console => {
            anyhow::ensure!(
                is_at_terminal(),
                "term needs a terminal. `janus list` prints the tabs."
            );
            janus_console::term().await
        }
        Command::Team { request, joined_as, json } => team::run(request, joined_as, json).await,
        Command::Mcp { has_tools } => mcp::serve(has_tools).await,
        Command::Send { label, text, now } => send::run(label, text, now).await,
        Command::Wait(wait) => wait::run(wait).await,
        Command::Transcript { label, json, follows: false } => transcript::run(label, json).await,
        Command::Transcript { label, json, follows: true } => transcript::follow(label, json).await,
        Command::Doctor { address } => doctor::run(address).await,
        Command::Install { address, from, is_confirmed } => {
            install::run(address, from, is_confirmed).await
        }
        Command::Start { relaunch, opens, port } => start::run(relaunch, opens, port).await,
        Command::Url { label, is_view_only } => {
            start::url(label, is_view_only, None).await.map(drop)
        }
        Command::Wake { label, anyway } => {
            ask(Request::Wake { label, anyway, environment: hub::environment() }).await
        }
        Command::Adopt { address } => adopt::run(address).await,
        Command::Restore => restore::run().await,
        Command::Reconnect { address } => {
            ask(Request::Reconnect { address, environment: hub::environment() }).await
        }
        Command::Restart { upgrade } => {
            trash::adopt_old_folders()?;
            restart::run(upgrade).await
        }
        Command::Stop { is_local } => stop::run(is_local).await,
        Command::ListHosts { json } => hosts::list(json).await,
        Command::StopHosts { id } => hosts::stop(id).await,
        Command::Service { install } => service::run(install),
        Command::Setup(choices) => setup::run(choices).await,
        Command::SetToken { token, in_project } => token::set(token, in_project).await,
        Command::ListTokens { json } => {
            print::reply(hub::ask(Request::Tokens { origin: hub::origin(None)? }).await?, json)
        }
        Command::ListRescues { json } => rescue::list(json).await,
        Command::FetchRescue(name) => rescue::fetch(&name).await,
        Command::RetryRescue(name) => rescue::retry(&name).await,
        Command::DropRescue(name) => rescue::drop(&name).await,
        Command::ListTrash { json } => trash::list(json),
        Command::RestoreFromTrash { id, path } => trash::restore(&id, path),
        Command::DropFromTrash { id } => trash::drop(id),
        Command::Help(text) => print::text(&text),
        Command::Version => {
            print::text(&format!("janus {} (protocol {VERSION})", env!("CARGO_PKG_VERSION")))
        }
    }
}

async fn ask(request: Request) -> Result<()> {
    print::reply(hub::ask(request).await?, false)
}

fn confirm_discard(request: &Request) -> Result<()> {
    if let Request::CloseSeveral { labels, disposal: Disposal::Discard } = request
        && is_at_terminal()
    {
        let question = format!("Delete the work of {} for good?", labels.join(", "));
        anyhow::ensure!(confirm(&question)?, "Nothing was closed.");
    }
    Ok(())
}

fn question(text: &str) -> Result<String> {
    eprint!("{text} ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_lowercase())
}

fn confirm(text: &str) -> Result<bool> {
    Ok(matches!(question(&format!("{text} [y/N]"))?.as_str(), "y" | "yes"))
}

fn is_at_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}
