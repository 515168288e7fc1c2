//! A tab's tree, by way of its host: navigators, its changes, and bringing its work home.

pub mod courier;
pub mod fetch;
pub mod push;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use janus_git::Git;
use janus_protocol::Step;
use janus_protocol::client::Reply;
use janus_protocol::files::{FileAnswer, FileAsk, MAX_FILE_BYTES, Root, SaveOutcome};
use janus_protocol::link::HostCall;
use janus_protocol::link::calls::{Diff, Files, PasteImage, ReadFile, SaveFile};
use janus_protocol::page::{ImageKind, MAX_IMAGE_BYTES};
use janus_protocol::stream::Stream;

use crate::hosts::HostClient;
use crate::tab::{Kind, Project, Record, Tab, TabState, Tabs};
pub use fetch::fetch;
pub use push::push;

fn folder_of(tab: &Tab) -> Result<String> {
    tab.placement().cwd.with_context(|| format!("{tab} has no workspace yet."))
}

async fn reach(tabs: &Arc<Tabs>, tab: &Tab) -> Result<(HostClient, Root)> {
    let root = tab.placement().root().with_context(|| format!("{tab} has no workspace yet."))?;
    ensure!(!tab.is_closing(), "{tab} is closing.");
    tab.ensure_not_adopted()?;
    if tab.read(TabState::is_leaving) {
        tab.ensure_not_moving()?;
    }
    let host = tabs.session_of(tab).reach().await;
    let host =
        host.with_context(|| format!("The link to {tab} is down. Try again once it is back."))?;
    Ok((host, root))
}

/// Returns git in the repository that the tab was launched from.
async fn project_of(tab: &Tab) -> Result<Git> {
    let (folder, environment) =
        tab.read(|state| (state.record.fetch_target().to_owned(), state.environment.clone()));
    let environment = environment.unwrap_or_else(janus_sys::own_environment);
    Project::around(&folder, &environment).await.git.with_context(|| {
        format!("{tab} was launched from {folder}, which is no git repository, so there is nowhere to fetch into or push from.")
    })
}

pub async fn ask(tabs: &Arc<Tabs>, tab: &Tab, mut ask: FileAsk) -> Result<FileAnswer> {
    if let FileAsk::Transfer { source, .. } = &mut ask
        && let Some(label) = source.take()
    {
        let other = tabs.registry.find(&label)?;
        ensure!(
            other.placement().machine() == tab.placement().machine(),
            "Moves and pastes stay on one machine, and {label} is on another."
        );
        let other_folder = folder_of(&other)?;
        *source = (other_folder != folder_of(tab)?).then_some(other_folder);
    }
    let (host, root) = reach(tabs, tab).await?;
    let call = Files { tab: tab.id, root, ask };
    // A page asks the other things again and again, and says by itself that it is waiting.
    if matches!(call.ask, FileAsk::List { .. }) {
        let listing = async |progress: &_| host.call_with_progress(call, progress).await;
        return Ok(tab.with_progress(Step::Receiving, listing).await?);
    }
    Ok(host.call(call).await?)
}

/// A navigator is a tab with no process. So it is listed, and keeps its workspace and session.
pub fn open_navigator(tabs: &Tabs, beside: &Tab, role: Option<String>) -> Result<Arc<Tab>> {
    folder_of(beside)?;
    ensure!(!beside.is_closing(), "{beside} is closing.");
    beside.ensure_not_moving()?;
    beside.ensure_not_adopted()?;
    let Record { project, placement, variables, team, .. } = beside.record();
    let record =
        Record { variables, team, role, ..Record::new(Kind::Navigator, project, placement) };
    tabs.register(record, None, "files")
}

/// With several tabs, each part has its tab's label above it.
pub async fn diff(
    tabs: &Arc<Tabs>,
    chosen: &[Arc<Tab>],
    base: Option<String>,
    is_stat: bool,
) -> Result<Reply> {
    let diffs = chosen.iter().map(|tab| diff_of(tabs, tab, base.clone(), is_stat));
    let (mut done, mut problems) = (Vec::new(), Vec::new());
    for (tab, result) in chosen.iter().zip(futures_util::future::join_all(diffs).await) {
        let (diff, gaps) = match result {
            Err(error) if chosen.len() > 1 => {
                problems.push(format!("{tab}: {error:#}"));
                continue;
            }
            result => result?,
        };
        done.push(match (chosen.len(), diff.trim_end_matches('\n')) {
            (1, _) => diff,
            (_, "") => format!("== {tab}\n No changes.\n"),
            (_, diff) => format!("== {tab}\n{diff}\n"),
        });
        problems.extend(gaps);
    }
    Ok(Reply::Report { done, problems })
}

/// Also returns a sentence for each thing that it lacks.
async fn diff_of(
    tabs: &Arc<Tabs>,
    tab: &Tab,
    base: Option<String>,
    is_stat: bool,
) -> Result<(String, Vec<String>)> {
    let (host, root) = reach(tabs, tab).await?;
    let call = Diff { root, base, is_stat };
    let changes = async |progress: &_| host.call_with_progress(call, progress).await;
    match tab.with_progress(Step::Reading, changes).await {
        Ok(FileAnswer::Changes { diff, is_cut, unreadable, .. }) => {
            let cut = is_cut.then(|| {
                format!("The diff was cut at 2 MiB. `janus fetch {tab}` brings all of it.")
            });
            let unread = unreadable.iter().map(|name| {
                let name = janus_protocol::plain_line(name);
                format!("{name} cannot be read in {tab}, so its changes are left out. Check its owner and mode.")
            });
            Ok((diff, cut.into_iter().chain(unread).collect()))
        }
        Ok(_) => bail!("The host sent no diff."),
        Err(failure) => Err(tabs.session_of(tab).blame(failure)),
    }
}

/// Returns the file's content and its version.
pub async fn read(tabs: &Arc<Tabs>, tab: &Tab, path: String) -> Result<(Vec<u8>, String)> {
    let (host, root) = reach(tabs, tab).await?;
    let mut content = Vec::new();
    let download = tab.with_progress(Step::Receiving, async |progress| {
        let advance = |done| progress.report(Step::Receiving, done, None);
        let read = async |stream: &mut Stream| {
            stream.read_into(&mut content, MAX_FILE_BYTES, advance).await
        };
        host.call_with_stream(ReadFile { root, path }, progress, read).await
    });
    let (version, ()) = download.await?;
    Ok((content, version))
}

pub async fn save(
    tabs: &Arc<Tabs>,
    tab: &Tab,
    path: String,
    version: Option<String>,
    content: &[u8],
) -> Result<SaveOutcome> {
    let (host, root) = reach(tabs, tab).await?;
    upload(tab, &host, SaveFile { root, path, version }, content).await
}

/// Returns the image's path on the tab's machine.
pub async fn paste_image(tab: &Tab, kind: ImageKind, image: &[u8]) -> Result<String> {
    ensure!(!image.is_empty(), "The image is empty.");
    ensure!(
        image.len() <= MAX_IMAGE_BYTES,
        "The image is over the limit of {} MiB.",
        MAX_IMAGE_BYTES >> 20
    );
    let host =
        tab.client().with_context(|| format!("{tab} is {}, so it takes no image.", tab.state()))?;
    let path = upload(tab, &host, PasteImage { tab: tab.id, kind }, image).await?;
    Ok(janus_protocol::plain_line(&path))
}

/// Makes a call that takes this content on its stream.
async fn upload<C: HostCall>(
    tab: &Tab,
    host: &HostClient,
    call: C,
    content: &[u8],
) -> Result<C::Reply> {
    let total = Some(content.len() as u64);
    let uploaded = tab.with_progress(Step::Sending, async |progress| {
        let write = async |stream: &mut Stream| {
            stream.write_from(content, |done| progress.report(Step::Sending, done, total)).await?;
            stream.finish();
            Ok(())
        };
        host.call_with_stream(call, progress, write).await
    });
    Ok(uploaded.await?.0)
}
