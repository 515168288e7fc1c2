//! How a tab closed, what became of its work, and how a person is told.

use janus_protocol::client::{ClosedTab, Saved};
use janus_protocol::link::{Position, Rescue};
use janus_protocol::{MAX_LINE_BYTES, plain_line, shorten};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Phase, Record};
use crate::recorder::Recorder;

const MAX_REPORT_LINES: usize = 200;
const WAITING: &str = "The link is down. The tab ends, and its work is rescued, at the next \
    contact or when remote.linger runs out.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closure {
    pub at: Timestamp,
    /// Why the tab closed, if nobody asked it to.
    pub failure: Option<String>,
    /// The tab's program has run, so it has a recording.
    pub has_run: bool,
    /// These are sentences about what else a person should know.
    pub notes: Vec<String>,
    pub work: Work,
    /// The tab has left the list, although its close has not finished.
    pub is_hidden: bool,
    /// Only the last tab to leave a workspace learns this.
    #[serde(default)]
    pub position: Option<Position>,
}

/// What became of the work in the tab's workspace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Work {
    Pending,
    /// The host is out of reach, so the close waits for it.
    Waiting,
    /// There was none, another tab still uses the workspace, or the rescue has been dropped.
    None,
    Rescued(Rescue),
    /// The session is over, and its host rescues the work by itself.
    LeftToHost,
    /// It goes on for another hub.
    Adopted,
}

impl Closure {
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.failure.iter_mut().chain(&mut self.notes)
    }
}

impl Record {
    /// Returns the name under which the tab's work is, or may be, saved.
    pub fn rescue_name(&self) -> Option<String> {
        let work = &self.closure.as_ref()?.work;
        let name = self.placement.clone.as_ref()?.rescue_name();
        matches!(work, Work::Rescued(_) | Work::LeftToHost).then(|| plain_line(name))
    }

    /// Returns what `close` and `list --closed` show, once the tab has begun to close.
    pub fn as_closed(&self, recorder: &Recorder) -> Option<ClosedTab> {
        let closure = self.closure.as_ref()?;
        let mut lines = self.describe_work(&closure.work);
        lines.truncate(MAX_REPORT_LINES);
        lines.extend(closure.notes.iter().cloned());
        for line in &mut lines {
            shorten(line, MAX_LINE_BYTES);
            *line = plain_line(line);
        }
        Some(ClosedTab {
            id: self.id.to_string(),
            label: self.label.clone(),
            program: self.kind.program_name().into(),
            address: self.placement.address.clone(),
            closed: closure.at,
            failure: closure.failure.clone(),
            rescue: lines,
            saved: self.saved(&closure.work),
            can_reopen: closure.has_run
                && self.phase == Phase::Closed
                && closure.work != Work::Adopted,
            recording: closure
                .has_run
                .then(|| recorder.path(&self.recording).display().to_string()),
        })
    }

    fn describe_work(&self, work: &Work) -> Vec<String> {
        match (work, &self.placement.clone, self.repository()) {
            (Work::Waiting, ..) => vec![WAITING.into()],
            (Work::Rescued(rescue), ..) => rescue.describe(self.placement.machine()),
            (Work::LeftToHost, Some(clone), Some(repository)) => {
                vec![format!("Any work is rescued under {} in {repository}.", clone.rescue_prefix)]
            }
            _ => Vec::new(),
        }
    }

    fn saved(&self, work: &Work) -> Option<Saved> {
        Some(Saved {
            name: self.rescue_name()?,
            repository: self.repository()?,
            project: self.fetch_target().into(),
            contents: if let Work::Rescued(rescue) = work { Some(rescue.clone()) } else { None },
        })
    }

    /// Returns the repository that holds the rescue, as git names it from this machine.
    fn repository(&self) -> Option<String> {
        let source = match self.closure.as_ref().map(|closure| &closure.work) {
            Some(Work::Rescued(rescue)) if !rescue.refs.is_empty() => &rescue.source,
            _ => &self.placement.clone.as_ref()?.source,
        };
        Some(match self.placement.machine() {
            Some(machine) => format!("{machine}:{source}"),
            None => source.clone(),
        })
    }
}
