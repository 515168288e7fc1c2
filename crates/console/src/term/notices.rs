//! A tab's notices. The last row shows a new one until the person leaves the tab.

use janus_command::text::glance::worded;
use janus_protocol::State;
use janus_protocol::client::{NoticeInfo, Request, TabInfo, Verdict, Weight};

use super::Console;

pub fn warnings(tab: &TabInfo) -> usize {
    tab.notice_details.iter().filter(|notice| notice.weight == Weight::Warning).count()
}

/// Returns the notice for the last row, unless that row has something more pressing to say.
pub fn foremost(tab: &TabInfo) -> Option<&NoticeInfo> {
    let is_calm = matches!(tab.status.state, State::Idle | State::Working)
        && tab.verdict != Some(Verdict::Failed)
        && tab.progress.is_none()
        && tab.status.refused.is_empty();
    let new = tab.notice_details.iter().filter(|notice| is_calm && notice.is_new);
    new.max_by_key(|notice| notice.weight == Weight::Warning)
}

impl Console {
    /// Returns the request that keeps the notice in the last row from being shown again.
    pub(super) fn notice_shown(&self) -> Option<Request> {
        let notice = foremost(self.tab()?).filter(|_| self.tabs.is_current)?;
        Some(self.marking_shown(std::slice::from_ref(notice)))
    }

    /// The same words count as shown for every tab that has them.
    fn marking_shown(&self, shown: &[NoticeInfo]) -> Request {
        let notices = self.tabs.all.iter().flat_map(|tab| {
            let is_shown = |notice: &&NoticeInfo| shown.iter().any(|it| it.text == notice.text);
            let own = tab.notice_details.iter().filter(is_shown);
            own.map(|notice| (tab.id.clone(), notice.id.clone()))
        });
        Request::MarkShown { notices: notices.collect() }
    }

    pub(super) fn read_notices(&mut self, tab: &TabInfo) {
        if tab.notice_details.is_empty() {
            return self.say(format!("{} has no notices.", tab.label));
        }
        self.tell(self.marking_shown(&tab.notice_details));
        let texts: Vec<_> = tab.notice_details.iter().map(worded).collect();
        let heading = format!("Notices of {}. Ctrl+] E dismisses them.", tab.label);
        let text = format!("{heading}\n\n{}", texts.join("\n\n"));
        self.open_sheet(&textwrap::fill(&text, usize::from(self.layout().stage.width)));
    }
}
