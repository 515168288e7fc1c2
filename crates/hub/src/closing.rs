//! Ends tabs: the processes, then the workspace and the session with their last user.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use janus_protocol::client::ClosedTab;
use janus_protocol::link::{HostReply, HostRequest, Rescue};
use janus_protocol::{FailureCode, HostId, State, plain_line};
use jiff::Timestamp;

use crate::pane::Pane;
use crate::session::Session;
use crate::tab::{Body, Record, Tab};
use crate::{Hub, feed};

/// How long a failed tab stays, showing why.
const FAILURE_SHOWN: Duration = Duration::from_secs(4);

pub async fn close_all(hub: &Arc<Hub>, tabs: Vec<Arc<Tab>>) -> Vec<ClosedTab> {
    tabs.iter().for_each(|tab| begin(hub, tab, None));
    join_all(tabs.iter().map(|tab| tab.until(|state| state.closed.clone()))).await
}

pub async fn stop(hub: &Arc<Hub>) -> Vec<ClosedTab> {
    let hub = hub.clone();
    // On its own, because the caller may be a tab that this ends.
    let stopping = tokio::spawn(async move {
        let closed = close_all(&hub, hub.registry.tabs()).await;
        if let Some(local) = hub.registry.session(HostId::LOCAL) {
            local.end().await;
        }
        hub.exiting.cancel();
        closed
    });
    stopping.await.unwrap_or_default()
}

/// For a tab whose launch failed or whose session is over.
pub fn lose(hub: &Arc<Hub>, tab: &Arc<Tab>, reason: String) {
    let lines: Vec<_> = hub.mask.text(&reason).lines().map(plain_line).collect();
    begin(hub, tab, Some(lines.join("\n")));
}

pub fn begin(hub: &Arc<Hub>, tab: &Arc<Tab>, failure: Option<String>) {
    let is_first = tab.change(|state| {
        let is_first = !tab.closing.is_cancelled();
        tab.closing.cancel();
        if let Some(failure) = failure.as_ref().filter(|_| is_first) {
            state.enter(State::Offline, failure.lines().last().unwrap_or_default());
            state.body = Body::Still(Pane::saying(failure));
            state.failure = Some(failure.clone());
        }
        is_first
    });
    if is_first {
        tokio::spawn(close(hub.clone(), tab.clone(), failure));
    }
}

async fn close(hub: Arc<Hub>, tab: Arc<Tab>, failure: Option<String>) {
    let shown = tokio::time::sleep(if failure.is_some() { FAILURE_SHOWN } else { Duration::ZERO });
    let record = tab.read(|state| state.record.clone());
    let mut closed = ClosedTab {
        label: record.label.clone(),
        program: record.program_name().into(),
        address: record.address.clone(),
        closed: Timestamp::now(),
        failure,
        rescue: Vec::new(),
        recording: record
            .has_started
            .then(|| hub.recorder.path(&record.recording_name()).display().to_string()),
    };
    hub.store.close_tab(tab.id, &closed, false);
    let session = hub.registry.session(tab.host);
    let mut cleaning = Box::pin(clean_up(&hub, &tab, &record, session.as_deref()));
    let out_of_reach = async {
        match &session {
            Some(session) => session.is_out_of_reach().await,
            None => std::future::pending().await,
        }
    };
    closed.rescue = tokio::select! {
        rescue = &mut cleaning => rescue,
        () = out_of_reach => {
            let later = "The link is down. The tab ends, and its work is rescued, at the next contact or when remote.linger runs out.";
            retire(&hub, &tab, &ClosedTab { rescue: vec![later.into()], ..closed.clone() }, false).await;
            cleaning.await
        }
    };
    shown.await;
    retire(&hub, &tab, &closed, true).await;
}

async fn retire(hub: &Hub, tab: &Tab, closed: &ClosedTab, is_clean: bool) {
    hub.store.close_tab(tab.id, closed, is_clean);
    let _ = hub.store.flush().await;
    hub.registry.unlist(tab);
    tab.change(|state| state.closed = Some(closed.clone()));
}

/// Returns where the work went.
async fn clean_up(hub: &Hub, tab: &Tab, record: &Record, session: Option<&Session>) -> Vec<String> {
    let mut report = Vec::new();
    if let Some(host) = session.and_then(Session::client).filter(|_| record.has_started) {
        feed::catch_up(hub, tab, &host).await;
    }
    let ended = insist(session, || HostRequest::Close { tab: tab.id }).await;
    report.extend(
        ended
            .err()
            .filter(|_| session.is_some_and(|session| !session.has_failed()))
            .map(|error| format!("{error:#}")),
    );
    hub.recorder.finish(record.recording_name()).await;
    if let Some(id) = hub.registry.leave_workspace(tab) {
        match insist(session, || HostRequest::CloseWorkspace { id }).await {
            Ok(HostReply::WorkspaceClosed(rescue)) => report.extend(describe(&rescue, record)),
            _ => report.extend(record.clone.as_ref().filter(|_| record.has_started).map(|clone| {
                format!(
                    "Any work is rescued under {} in {}.",
                    clone.rescue_prefix,
                    place(record, &clone.source)
                )
            })),
        }
    }
    if let Some(session) = hub.registry.release(tab) {
        session.end().await;
    }
    report.iter().map(|line| plain_line(line)).collect()
}

/// Asks until a link carries the answer. A host that never ran a tab cleans up by itself.
async fn insist(session: Option<&Session>, request: impl Fn() -> HostRequest) -> Result<HostReply> {
    let is_needed = |session: &&Session| {
        session.id == HostId::LOCAL || session.is_established() || session.client().is_some()
    };
    while let Some(session) = session.filter(is_needed) {
        match session.connected().await?.request(request()).await {
            Err(failure) if failure.code == FailureCode::Disconnected => {}
            answer => return Ok(answer?),
        }
    }
    Ok(HostReply::Done)
}

fn place(record: &Record, path: &str) -> String {
    record
        .address
        .as_ref()
        .map_or(path.into(), |address| format!("{}:{path}", address.destination()))
}

fn describe(rescue: &Rescue, record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    if !rescue.refs.is_empty() {
        let source = place(record, &rescue.source);
        lines.push(format!("Work that existed only in the workspace is saved in {source}:"));
        lines.extend(rescue.refs.iter().map(|name| format!("  {name}")));
        lines.push(match record.address {
            Some(_) => format!(
                "To bring it here: git fetch {} 'refs/janus/rescue/*:refs/janus/rescue/*'",
                quoted(&source)
            ),
            None => "To work on it: git switch -c <branch> <ref>".into(),
        });
    }
    lines.extend(
        rescue
            .ignored_files
            .iter()
            .map(|folder| format!("Ignored files were moved to {}.", place(record, folder))),
    );
    lines.extend(rescue.kept.iter().map(|kept| {
        format!(
            "The workspace was kept at {}, because {}. Delete it when you are done with it.",
            place(record, &kept.path),
            kept.reason
        )
    }));
    lines
}

/// The path comes from another machine, and the line is meant to be pasted into a shell.
fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|each| each.is_alphanumeric() || "@:/._-~".contains(each));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
