//! A tab's notices, and which of them a person has been shown or has dismissed.

use anyhow::{Result, ensure};
use janus_protocol::client::{NoticeInfo, Weight};
use janus_protocol::event::Happening;
use janus_protocol::{MAX_LINE_BYTES, shorten, without_error_numbers};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::notice::network_notices;
use super::{Notice, Tab, TabState, Tabs};

const MAX_NOTICES: usize = 20;
const ID_BYTES: usize = 3;

/// A dismissed notice stays in the record, since its machine says it again at each wake.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Shown,
    Dismissed,
}

/// `text` is without the tab's label, so that a new label does not bring old notices back.
fn id_of(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..ID_BYTES])
}

impl TabState {
    pub fn add_notice(&mut self, mut notice: Notice) {
        if let Some(text) = notice.text_mut() {
            *text = without_error_numbers(text);
            shorten(text, MAX_LINE_BYTES);
        }
        let wording = notice.describe("");
        if notice.is_of_an_occasion() {
            self.record.notice_marks.remove(&id_of(&wording));
        }
        if self.record.notices.iter().all(|other| other.describe("") != wording) {
            let (text, weight) = (notice.describe(&self.record.label), notice.weight());
            self.tell(Happening::Notice { text, weight });
            let notices = &mut self.record.notices;
            notices.push(notice);
            notices.drain(..notices.len().saturating_sub(MAX_NOTICES));
        }
    }

    /// Returns those that have not been dismissed.
    pub fn notices(&self) -> Vec<NoticeInfo> {
        let mut all = self.all_notices();
        all.retain(|notice| self.record.notice_marks.get(&notice.id) != Some(&Mark::Dismissed));
        all
    }

    fn all_notices(&self) -> Vec<NoticeInfo> {
        let (record, label) = (&self.record, &self.record.label);
        let stored = record.notices.iter().map(|notice| {
            let id = id_of(&notice.describe(""));
            let is_new = !record.notice_marks.contains_key(&id);
            NoticeInfo { id, text: notice.describe(label), weight: notice.weight(), is_new }
        });
        // These say what is the matter right now, so they are news for as long as they hold.
        let present = network_notices(&self.shown.status, label)
            .into_iter()
            .chain(self.closing_advice())
            .chain(self.upgrade_notice())
            .map(|text| NoticeInfo {
                id: id_of(&text),
                text,
                weight: Weight::Warning,
                is_new: true,
            });
        stored.chain(present).collect()
    }

    fn mark_notices(&mut self, mark: Mark, is_meant: impl Fn(&str) -> bool) {
        let ids: Vec<_> = self.all_notices().into_iter().map(|notice| notice.id).collect();
        let marks = &mut self.record.notice_marks;
        marks.retain(|id, _| ids.contains(id));
        for id in ids.into_iter().filter(|id| is_meant(id)) {
            let own = marks.entry(id).or_insert(mark);
            if mark == Mark::Dismissed {
                *own = mark;
            }
        }
    }
}

impl Tab {
    /// Takes back the notices that no longer hold.
    pub fn withdraw_notices(&self, tabs: &Tabs, is_over: impl Fn(&Notice) -> bool) {
        if self.read(|state| state.record.notices.iter().any(&is_over)) {
            self.amend(tabs, |state| state.record.notices.retain(|notice| !is_over(notice)));
        }
    }

    pub fn mark_shown(&self, tabs: &Tabs, id: &str) {
        if self.read(|state| !state.record.notice_marks.contains_key(id)) {
            self.amend(tabs, |state| state.mark_notices(Mark::Shown, |other| other == id));
        }
    }

    /// With no `id`, it dismisses them all.
    pub fn dismiss(&self, tabs: &Tabs, id: Option<&str>) -> Result<()> {
        let is_meant = |other: &str| id.is_none_or(|id| id == other);
        ensure!(
            id.is_none() || self.read(TabState::all_notices).iter().any(|it| is_meant(&it.id)),
            "{self} has no such notice. `janus notices {self}` shows those that it has."
        );
        self.amend(tabs, |state| state.mark_notices(Mark::Dismissed, is_meant));
        Ok(())
    }
}
