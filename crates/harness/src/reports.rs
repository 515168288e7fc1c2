//! The records that a program keeps up through OSC 7501.

use janus_screen::{Report, Reported};

const MAX_RECORDS: usize = 64;

#[derive(Default)]
pub struct Reports(Vec<Report>);

impl Reports {
    pub fn apply(&mut self, report: Report) {
        if report.state == Reported::Clear {
            let below = format!("{}/", report.id);
            self.0.retain(|old| {
                !(report.id.is_empty() || old.id == report.id || old.id.starts_with(&below))
            });
            return;
        }
        self.0.retain(|old| old.id != report.id);
        if self.0.len() == MAX_RECORDS {
            self.0.remove(0);
        }
        self.0.push(report);
    }

    /// Any part that is blocked or working speaks for the whole; else the newest record does.
    pub fn strongest(&self) -> Option<&Report> {
        self.0.iter().max_by_key(|report| match report.state {
            Reported::Blocked(_) => 2,
            Reported::Working => 1,
            _ => 0,
        })
    }
}
