//! The records that a program keeps up through OSC 7501.

use janus_screen::{Report, Reported};
use serde::{Deserialize, Serialize};

const MAX_RECORDS: usize = 64;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reports {
    records: Vec<Report>,
    /// The program has shown that its parts are tasks which outlast a turn.
    pub has_background: bool,
}

impl Reports {
    pub fn apply(&mut self, report: Report) {
        if report.state == Reported::Clear {
            let below = format!("{}/", report.id);
            self.records.retain(|old| {
                !(report.id.is_empty() || old.id == report.id || old.id.starts_with(&below))
            });
            return;
        }
        self.records.retain(|old| old.id != report.id);
        if self.records.len() == MAX_RECORDS {
            self.records.remove(0);
        }
        self.records.push(report);
    }

    /// Returns the ids of the parts that are at work.
    pub fn parts_at_work(&self) -> impl Iterator<Item = &str> {
        let parts = self.records.iter().filter(|report| report.state == Reported::Working);
        parts.map(|report| report.id.as_str()).filter(|id| !id.is_empty())
    }

    /// Any part that is blocked or working speaks for the whole; else the newest record does. But
    /// once the whole has ended its turn, a part that works on may be in the background.
    pub fn strongest(&self) -> Option<&Report> {
        let has_ended = self.has_background
            && self.records.iter().any(|report| {
                report.id.is_empty()
                    && matches!(report.state, Reported::Done | Reported::Error | Reported::Idle)
            });
        let heard =
            self.records.iter().filter(|report| !has_ended || report.state != Reported::Working);
        heard.max_by_key(|report| match report.state {
            Reported::Blocked(_) => 2,
            Reported::Working => 1,
            _ => 0,
        })
    }
}
