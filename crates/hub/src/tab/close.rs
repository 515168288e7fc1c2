//! Ends tabs: the processes, then the workspace and the session with their last user.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use janus_protocol::client::{ClosedTab, Saved};
use janus_protocol::link::{HostReply, HostRequest, Rescue, WorkspaceInfo};
use janus_protocol::{Address, Failure, FailureCode, HostId, State, plain_line};
use jiff::Timestamp;

use crate::link::HostClient;
use crate::pane::Pane;
use crate::record::Record;
use crate::session::Session;
use crate::tab::{Body, Tab};
use crate::{Hub, resting};

/// How long a failed tab stays, showing why.
const FAILURE_SHOWN: Duration = Duration::from_secs(4);

const MAX_REPORT_LINES: usize = 200;

pub async fn close_all(hub: &Arc<Hub>, tabs: Vec<Arc<Tab>>) -> Vec<ClosedTab> {
    tabs.iter().for_each(|tab| begin(hub, tab, None));
    join_all(tabs.iter().map(|tab| tab.until(|state| state.closed.clone()))).await
}

/// For a tab whose launch failed or whose session is over.
pub fn lose(hub: &Arc<Hub>, tab: &Arc<Tab>, mut reason: String) {
    janus_protocol::shorten(&mut reason, janus_protocol::MAX_LINE_BYTES * 4);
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
        id: record.id.to_string(),
        label: record.label.clone(),
        program: record.program_name().into(),
        address: record.address.clone(),
        closed: Timestamp::now(),
        failure,
        rescue: Vec::new(),
        saved: None,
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
    let contents;
    (closed.rescue, contents) = tokio::select! {
        rescue = &mut cleaning => rescue,
        () = out_of_reach => {
            let later = "The link is down. The tab ends, and its work is rescued, at the next contact or when remote.linger runs out.";
            retire(&hub, &tab, &ClosedTab { rescue: vec![later.into()], ..closed.clone() }, false).await;
            cleaning.await
        }
    };
    let is_named = |clone: &&WorkspaceInfo| {
        contents.is_some() || closed.rescue.iter().any(|line| line.contains(&clone.rescue_prefix))
    };
    closed.saved = record.clone.as_ref().filter(is_named).map(|clone| Saved {
        name: plain_line(
            clone.rescue_prefix.trim_start_matches("refs/janus/rescue/").trim_end_matches('/'),
        ),
        repository: record.address.as_ref().map_or(clone.source.clone(), |address| {
            format!("{}:{}", address.destination(), clone.source)
        }),
        project: record.project.clone(),
        contents: contents.clone(),
    });
    if closed.failure.is_some() && tab.read(|state| !state.queue.is_empty()) {
        closed.rescue.push(format!(
            "Some messages were not sent. `janus queue {}` has their text.",
            tab.label
        ));
    }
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
async fn clean_up(
    hub: &Hub,
    tab: &Tab,
    record: &Record,
    session: Option<&Session>,
) -> (Vec<String>, Option<Rescue>) {
    let (mut report, mut contents) = (Vec::new(), None);
    let ended =
        insist(session, |host| async move { resting::end_and_close(hub, tab, &host).await }).await;
    report.extend(ended.and_then(Result::err).map(|error| format!("{error:#}")));
    hub.tools.forget(Some(tab.id)).await;
    hub.recorder.finish(record.recording_name()).await;
    let machine = record.address.as_ref().map(Address::destination);
    if let Some(id) = hub.registry.leave_workspace(tab) {
        match insist(session, |host| async move {
            Ok(host.request(HostRequest::CloseWorkspace { id }).await?)
        })
        .await
        {
            Some(Ok(HostReply::WorkspaceClosed(rescue))) => {
                report.extend(rescue.describe(machine));
                contents = Some(rescue).filter(|rescue| !rescue.is_empty());
            }
            _ => report.extend(record.clone.as_ref().filter(|_| record.is_open()).map(|clone| {
                let place = machine.map(|machine| format!("{machine}:")).unwrap_or_default();
                format!(
                    "Any work is rescued under {} in {place}{}.",
                    clone.rescue_prefix, clone.source
                )
            })),
        }
    }
    if let Some(session) = hub.registry.release(tab) {
        session.end().await;
    }
    report.truncate(MAX_REPORT_LINES);
    report
        .iter_mut()
        .for_each(|line| janus_protocol::shorten(line, janus_protocol::MAX_LINE_BYTES));
    (report.iter().map(|line| plain_line(line)).collect(), contents)
}

/// Asks until a link carries the answer. `None` means that there is no host to ask: one that never
/// ran a tab, or has no linger, cleans up by itself.
async fn insist<T, F: Future<Output = Result<T>>>(
    session: Option<&Session>,
    ask: impl Fn(HostClient) -> F,
) -> Option<Result<T>> {
    let is_needed = |session: &&Session| {
        session.id == HostId::LOCAL || session.is_established() || session.client().is_some()
    };
    loop {
        match ask(session.filter(is_needed)?.connected().await.ok()?).await.map_err(Failure::from) {
            Err(failure) if failure.code == FailureCode::Disconnected => {}
            answer => return Some(answer.map_err(Into::into)),
        }
    }
}
