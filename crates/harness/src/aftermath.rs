//! What follows a failed turn: whether the queue should wait, and when to go on.

use std::time::{Duration, Instant};

use janus_protocol::{Hold, Outcome, State, Status};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Action;
use crate::setback::{Cause, Setback};
use crate::watcher::Watcher;

/// A CLI writes the reason into its record a moment after it says that the turn has failed.
pub const DIAGNOSIS_TIME: Duration = Duration::from_secs(2);
/// The provider's clock may be a little behind this machine's.
const RESET_MARGIN: SignedDuration = SignedDuration::from_secs(3);
/// A CLI that goes on by itself has done so this long after the reset.
const OWN_RESUMPTION: SignedDuration = SignedDuration::from_mins(5);
/// The queue waits this long at a limit whose end is not known.
const UNKNOWN_LIMIT: SignedDuration = SignedDuration::from_mins(5);
/// The time of day is looked at this often, since a machine's timers stop while it sleeps.
const CLOCK_CHECK: Duration = Duration::from_secs(2);

#[derive(Default)]
enum Stage {
    #[default]
    Clear,
    /// The conversation is being opened again, and may have stopped at a limit that still holds.
    Resuming,
    Diagnosing(Instant),
    /// The queue waits until then, or else until a person has acted.
    Holding {
        until: Option<Timestamp>,
        then: Sequel,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Sequel {
    /// The agent is told to go on with the turn that failed.
    Resume,
    Nothing,
}

#[derive(Default)]
pub struct Aftermath {
    stage: Stage,
    setback: Option<Setback>,
    /// These are the watcher's counts of turns, as they were last seen.
    turns_begun: u64,
    turns_ended: u64,
    pub retrying: Option<Setback>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AftermathMemo {
    holding: Option<(Option<Timestamp>, Sequel)>,
    setback: Option<Setback>,
    retrying: Option<Setback>,
    turns_begun: u64,
    turns_ended: u64,
}

impl Aftermath {
    pub fn memo(&self) -> AftermathMemo {
        // A failure that is still being looked up is to be met anew.
        let is_diagnosing = matches!(self.stage, Stage::Diagnosing(_));
        AftermathMemo {
            holding: match self.stage {
                Stage::Holding { until, then } => Some((until, then)),
                _ => None,
            },
            setback: self.setback.clone(),
            retrying: self.retrying.clone(),
            turns_begun: self.turns_begun,
            turns_ended: self.turns_ended - u64::from(is_diagnosing),
        }
    }

    pub fn recall(memo: AftermathMemo) -> Self {
        let AftermathMemo { holding, setback, retrying, turns_begun, turns_ended } = memo;
        let stage = holding.map_or(Stage::Clear, |(until, then)| Stage::Holding { until, then });
        Self { stage, setback, turns_begun, turns_ended, retrying }
    }

    pub fn new(is_resuming: bool) -> Self {
        Self { stage: if is_resuming { Stage::Resuming } else { Stage::Clear }, ..Self::default() }
    }

    pub fn learn(&mut self, setback: Setback, watcher: &Watcher) {
        self.forget_earlier_turn(watcher);
        // This is from before the program started, so the program will not go on by itself.
        if watcher.turns_begun == 0
            && let Cause::Limit { resets_at: Some(time) } | Cause::AwaitedLimit(time) =
                setback.cause
            && time > Timestamp::now()
        {
            self.stage = Stage::after(Cause::Limit { resets_at: Some(time) });
        }
        self.setback = Some(setback);
    }

    fn forget_earlier_turn(&mut self, watcher: &Watcher) {
        if std::mem::replace(&mut self.turns_begun, watcher.turns_begun) != watcher.turns_begun {
            (self.stage, self.setback) = (Stage::Clear, None);
        }
    }

    /// A person has taken over, and may have signed in or stopped the work on purpose.
    pub fn leave_to_person(&mut self) {
        match &mut self.stage {
            Stage::Holding { until: None, .. } => self.stage = Stage::Clear,
            Stage::Holding { then, .. } => *then = Sequel::Nothing,
            _ => {}
        }
    }

    /// Returns whether the agent is to be told to go on now.
    pub fn advance(&mut self, watcher: &Watcher, now: Instant, out: &mut Vec<Action>) -> bool {
        self.forget_earlier_turn(watcher);
        if std::mem::replace(&mut self.turns_ended, watcher.turns_ended) != watcher.turns_ended {
            self.retrying = None;
            if watcher.status.outcome != Some(Outcome::Error) || watcher.is_in_turn {
                (self.stage, self.setback) = (Stage::Clear, None);
            } else {
                self.stage = Stage::Diagnosing(now);
                if self.setback.is_none() && watcher.status.conversation.is_some() {
                    out.push(Action::Diagnose);
                } else if self.setback.is_none() {
                    self.setback = Some(watcher.reported_setback());
                }
            }
        }
        match (&self.stage, &self.setback) {
            (Stage::Resuming, _) => {
                self.stage = Stage::Clear;
                out.push(Action::Diagnose);
            }
            (Stage::Diagnosing(_), Some(setback)) => self.stage = Stage::after(setback.cause),
            (Stage::Diagnosing(since), None) if now - *since >= DIAGNOSIS_TIME => {
                (self.stage, self.setback) = (Stage::Clear, Some(watcher.reported_setback()));
            }
            (&Stage::Holding { until: Some(until), then }, _) if Timestamp::now() >= until => {
                self.stage = Stage::Clear;
                return then == Sequel::Resume;
            }
            _ => {}
        }
        false
    }

    pub fn hold(&self) -> Option<Hold> {
        match self.stage {
            Stage::Clear | Stage::Resuming => None,
            Stage::Diagnosing(_) => Some(Hold::Working),
            Stage::Holding { .. } => {
                let reason = self.setback.as_ref()?.describe();
                Some(Hold::Setback(reason.split(": ").next().unwrap_or_default().into()))
            }
        }
    }

    pub fn next_look(&self, now: Instant) -> Option<Instant> {
        match self.stage {
            Stage::Diagnosing(since) => Some(since + DIAGNOSIS_TIME),
            Stage::Holding { until: Some(_), .. } => Some(now + CLOCK_CHECK),
            _ => None,
        }
    }

    pub fn amend(&self, status: &mut Status) {
        // A limit may be from before the program started, as after a wake or a move.
        if status.state == State::Idle && matches!(self.stage, Stage::Holding { .. }) {
            status.outcome.get_or_insert(Outcome::Error);
        }
        match (status.state, &self.stage) {
            // Whoever waits for the turn's end is to learn the reason with it.
            (State::Idle, Stage::Diagnosing(_)) => status.state = State::Working,
            (State::Idle, _) if status.outcome == Some(Outcome::Error) => {
                status.reason = Some(self.setback.clone().unwrap_or_default().describe());
            }
            (State::Working, _) => status.reason = self.retrying.as_ref().map(Setback::describe),
            _ => {}
        }
    }
}

impl Stage {
    fn after(cause: Cause) -> Self {
        let holding = |from: Timestamp, wait: SignedDuration, then| Self::Holding {
            until: Some(from.saturating_add(wait).unwrap_or(from)),
            then,
        };
        match cause {
            Cause::Other => Self::Clear,
            Cause::SignIn => Self::Holding { until: None, then: Sequel::Nothing },
            // Going on at a time that has passed would only fail again, without end.
            Cause::Limit { resets_at: Some(time) } if time > Timestamp::now() - RESET_MARGIN => {
                holding(time, RESET_MARGIN, Sequel::Resume)
            }
            Cause::Limit { .. } => holding(Timestamp::now(), UNKNOWN_LIMIT, Sequel::Nothing),
            Cause::AwaitedLimit(time) => {
                holding(time.max(Timestamp::now()), OWN_RESUMPTION, Sequel::Resume)
            }
        }
    }
}
