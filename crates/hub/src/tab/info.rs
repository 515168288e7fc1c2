//! What clients are told of a tab.

use std::path::Path;

use janus_protocol::State;
use janus_protocol::client::{Forward, TabInfo, Verdict};
use jiff::Timestamp;

use super::{Kind, Notice, Tab, TabState, Tabs};

/// A CLI may work out when a limit ends from how long that is off, and so be out by a little.
const RESET_PRECISION_SECONDS: i64 = 600;

impl Tab {
    pub fn info(&self, tabs: &Tabs) -> TabInfo {
        self.read(|state| {
            let (record, placement) = (&state.record, &state.record.placement);
            let launched_model = match &record.kind {
                Kind::Harness(harness) => harness.model.clone(),
                _ => None,
            };
            let mut status = state.shown.status.clone();
            tabs.add_links(self.id, &mut status.ports);
            let notice_details = state.notices();
            TabInfo {
                id: self.id.to_string(),
                label: record.label.clone(),
                kind: record.kind.public(),
                program: record.kind.program_name().into(),
                status,
                verdict: state.verdict(),
                last_state: record.known.state,
                task: state.task(),
                activity: state.activity(),
                branch: record.tree.branch.clone(),
                changes: record.tree.changes,
                host: placement.address.as_ref().map(|address| address.host().into()),
                address: placement.address.clone(),
                cwd: placement.cwd.clone(),
                workspace: placement.workspace.is_some(),
                isolated: placement.is_isolated(),
                offline: placement.is_offline(),
                commit: placement.clone.as_ref().map(|clone| clone.commit.clone()),
                team: record.team.clone().unwrap_or_else(|| project_name(tabs, &record.project)),
                role: record.role.clone(),
                model: record.bookmark.model.clone().or(launched_model),
                queued: state.queue.len(),
                tokens: record.tokens,
                context: record.bookmark.gauges.context(),
                cost_usd: record.bookmark.gauges.cost_usd,
                limits: record.bookmark.gauges.limits.clone(),
                account: state.account(),
                notices: notice_details.iter().map(|notice| notice.text.clone()).collect(),
                notice_details,
                forwards: record
                    .forwards
                    .iter()
                    .map(|(&local, &port)| Forward { port, local })
                    .collect(),
                recording: Some(tabs.recorder.path(&record.recording).display().to_string()),
                since: state.shown.since,
                unread: record.known.unread,
                progress: state.progress,
            }
        })
    }
}

impl TabState {
    fn verdict(&self) -> Option<Verdict> {
        if self.has_failed() {
            return Some(Verdict::Failed);
        }
        let has_stopped = match self.state() {
            State::Idle | State::Offline => true,
            State::Asleep => self.record.is_dozing,
            _ => false,
        };
        let was_cut_short = self.record.notices.contains(&Notice::CutShort);
        (has_stopped && self.record.known.unread && !was_cut_short).then_some(Verdict::Finished)
    }

    /// No CLI names its account, but the longest limit of one account ends at one time, on every
    /// machine.
    fn account(&self) -> Option<String> {
        let limits = self.record.bookmark.gauges.limits.as_ref()?;
        let reset = limits.iter().max_by_key(|limit| limit.minutes)?.resets_at;
        let rounded = |time: Timestamp| {
            (time.as_second() + RESET_PRECISION_SECONDS / 2) / RESET_PRECISION_SECONDS
        };
        let machine = || self.record.placement.machine().unwrap_or_default().into();
        let mark = reset.map_or_else(machine, |time| rounded(time).to_string());
        Some(format!("{}:{mark}", self.record.kind.program_name()))
    }
}

/// The folder of a copy that Janus keeps ends in digits, which mean nothing to a person.
fn project_name(tabs: &Tabs, project: &str) -> String {
    let project = Path::new(project);
    let name = project.file_name().map_or("/".into(), |name| name.display().to_string());
    let is_copy = project.starts_with(tabs.home.path().join(janus_home::COPIES_FOLDER));
    match name.rsplit_once('-').filter(|_| is_copy) {
        Some((stem, _)) => stem.into(),
        None => name,
    }
}
