//! The steps of a close: the tab's processes, then its workspace and session with their last user.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use janus_protocol::link::Disposal;
use janus_protocol::link::calls::{CloseWorkspace, WorkspaceClosed};
use janus_protocol::{HostId, MAX_LINE_BYTES, Step, plain_line, shorten};
use jiff::Timestamp;

use super::driver::Outcome;
use super::lifecycle::Closing;
use super::remove::{end_and_close, insist};
use super::{Closure, Event, Phase, Project, Record, Tab, TabState, Tabs, Work};
use crate::hosts::{HostClient, Session};

/// How long a failed tab stays, showing why.
const FAILURE_SHOWN: Duration = Duration::from_secs(4);
/// A host that has lost a launch's link takes up to this long to clean up and exit.
const HOST_EXIT: Duration = Duration::from_secs(1);
const MAX_FAILURE_BYTES: usize = 4 * MAX_LINE_BYTES;

pub fn note(tabs: &Tabs, state: &mut TabState, failure: Option<&str>) {
    let make_plain = |failure: &str| {
        let mut failure = tabs.mask.text(failure);
        shorten(&mut failure, MAX_FAILURE_BYTES);
        failure.lines().map(plain_line).collect::<Vec<_>>().join("\n")
    };
    let has_run = state.record.kind.has_program()
        && (state.record.phase != Phase::Launching || state.reported.is_some());
    state.record.closure = Some(Closure {
        at: Timestamp::now(),
        failure: failure.map(make_plain),
        has_run,
        notes: Vec::new(),
        work: Work::Pending,
        is_hidden: false,
        position: None,
    });
}

pub fn leave_work_to(state: &mut TabState, machine: &str) {
    if let Some(closure) = &mut state.record.closure {
        closure.work = Work::Adopted;
        closure
            .notes
            .push(format!("It is closed only here. {machine} has adopted it and its work."));
    }
}

pub async fn remove(tabs: &Arc<Tabs>, tab: &Tab) -> Outcome {
    match ask_host(tabs, tab, |host| async move { end_and_close(tabs, tab, &host).await }).await {
        Err(error) => return error.into(),
        // Closing the workspace tries again to end what is left, and keeps the folder if it cannot.
        Ok(Some(Err(error))) => {
            amend(tabs, tab, |closure| closure.notes.push(format!("{error:#}")))
        }
        Ok(_) => {}
    }
    tabs.recorder.finish(tab.read(|state| state.record.recording.clone())).await;
    Event::Removed.into()
}

/// Returns whether the tab has a workspace that no other tab needs any more.
pub fn is_last_user(tabs: &Tabs, tab: &Tab) -> bool {
    let Some(workspace) = tab.placement().workspace else { return false };
    let users = tabs.registry.matching(|other| {
        other.record.placement.workspace == Some(workspace)
            && other.record.phase != Phase::Closing(Closing::Rescuing)
    });
    users.is_empty()
}

pub async fn leave_workspace(tabs: &Arc<Tabs>, tab: &Tab, is_last_user: bool) -> Outcome {
    let is_known = tab.read(|state| {
        let work = state.record.closure.as_ref().map(|closure| &closure.work);
        !matches!(work, Some(Work::Pending | Work::Waiting))
    });
    if !is_known {
        let work = match is_last_user {
            true => rescue(tabs, tab).await,
            false => Ok(Work::None),
        };
        match work {
            Ok(work) => note_work(tabs, tab, work),
            Err(error) => return error.into(),
        }
    }
    // The host is told to exit only once the hub could no longer need to ask it again.
    let _ = tabs.store.flush().await;
    end_session_if_unused(tabs, tab).await;
    if let Some(closure) = tab.record().closure.filter(|closure| closure.failure.is_some()) {
        let shown = Timestamp::now().duration_since(closure.at).unsigned_abs();
        tokio::time::sleep(FAILURE_SHOWN.saturating_sub(shown)).await;
    }
    Event::WorkspaceLeft.into()
}

async fn rescue(tabs: &Arc<Tabs>, tab: &Tab) -> Result<Work> {
    let Some(id) = tab.placement().workspace else { return Ok(Work::None) };
    let project = Project::around(&tab.record().project, &tabs.home.daemon_environment()).await;
    let tokens = &project.token_files(&tabs.home).all().await.ok();
    let disposal = Some(tab.read(|state| state.record.disposal));
    let close_workspace = |host: HostClient| async move {
        // Tokens go only to a host of this version.
        let tokens = tokens.clone().filter(|_| !host.is_outdated());
        let closed = tab.with_progress(Step::Reading, async |progress| {
            host.call_with_progress(CloseWorkspace { id, tokens, disposal }, progress).await
        });
        let WorkspaceClosed { rescue, position } = closed.await?;
        amend(tabs, tab, |closure| closure.position = position);
        Ok(rescue)
    };
    Ok(match ask_host(tabs, tab, close_workspace).await?.transpose()? {
        Some(rescue) if !rescue.is_empty() => Work::Rescued(rescue),
        None if may_have_work(tab) && disposal == Some(Disposal::Rescue) => Work::LeftToHost,
        _ => Work::None,
    })
}

/// Returns false for a launch that never got as far as starting its program.
fn may_have_work(tab: &Tab) -> bool {
    tab.read(|state| {
        let closure = state.record.closure.as_ref();
        !state.record.kind.has_program() || closure.is_some_and(|closure| closure.has_run)
    })
}

fn note_work(tabs: &Tabs, tab: &Tab, work: Work) {
    let has_unsent = tab.read(|state| !state.queue.is_empty());
    let unsent = format!("Some messages were not sent. `janus queue {tab}` has their text.");
    amend(tabs, tab, |closure| {
        closure.work = work;
        if has_unsent && !closure.notes.contains(&unsent) {
            closure.notes.push(unsent);
        }
    });
}

async fn end_session_if_unused(tabs: &Tabs, tab: &Tab) {
    let host = tab.host();
    let is_needed = |other: &TabState| {
        let work = other.record.closure.as_ref().map(|closure| &closure.work);
        other.record.placement.host == host
            && matches!(work, None | Some(Work::Pending | Work::Waiting))
    };
    if host != HostId::LOCAL && tabs.registry.matching(is_needed).is_empty() {
        tabs.hosts.end(host).await;
    }
}

/// How hard a close tries to reach the tab's host.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    /// The host may run the tab's program, or hold its work.
    Insist,
    /// The host can hold only an unused clone, which the next host there would sweep up anyway.
    TryOnce,
}

/// Returns the host's answer, or `None` if there is no host to ask. A remote host whose session is
/// over cleans up by itself. A local one never does, so failing to reach it is an error.
async fn ask_host<T, F>(
    tabs: &Arc<Tabs>,
    tab: &Tab,
    ask: impl Fn(HostClient) -> F,
) -> Result<Option<Result<T>>>
where
    F: Future<Output = Result<T>>,
{
    let Some((session, effort)) = session_to_ask(tabs, tab).await else { return Ok(None) };
    let give_up = async {
        session.is_out_of_reach().await;
        if effort == Effort::Insist {
            amend(tabs, tab, |closure| closure.work = Work::Waiting);
            std::future::pending().await
        }
    };
    let answer = tokio::select! {
        answer = insist(&session, ask) => answer,
        () = give_up => {
            note_work(tabs, tab, Work::None);
            return Ok(None);
        }
    };
    if tab.read(TabState::is_waiting_to_close) {
        amend(tabs, tab, |closure| closure.work = Work::Pending);
    }
    match answer {
        Err(_) if session.address.is_some() || !may_have_work(tab) => Ok(None),
        answer => answer.map(Some),
    }
}

async fn session_to_ask(tabs: &Arc<Tabs>, tab: &Tab) -> Option<(Arc<Session>, Effort)> {
    let Record { placement, kind, .. } = tab.record();
    let session = tabs.hosts.session(placement.host);
    if placement.is_local() {
        let is_needed = session.is_some() || kind.has_program() || placement.workspace.is_some();
        return is_needed.then(|| (tabs.session_of(tab), Effort::Insist));
    }
    let effort = if placement.clone.is_some() { Effort::Insist } else { Effort::TryOnce };
    match session {
        Some(session) if session.is_established() || session.client().is_some() => {
            Some((session, effort))
        }
        _ if !placement.is_requested => None,
        None => Some((tabs.session_of(tab), effort)),
        // The launch lost its link. Its host cleans up by itself, unless that was killed too.
        Some(failed) => {
            tokio::time::sleep(HOST_EXIT).await;
            tabs.hosts.forget(&failed);
            Some((tabs.session_of(tab), Effort::TryOnce))
        }
    }
}

fn amend(tabs: &Tabs, tab: &Tab, change: impl FnOnce(&mut Closure)) {
    tab.amend(tabs, |state| {
        if let Some(closure) = &mut state.record.closure {
            change(closure);
        }
        state.refresh();
    });
}
