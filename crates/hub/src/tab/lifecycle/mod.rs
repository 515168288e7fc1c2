//! The one place that decides a tab's phase. It does no I/O: the driver stores each new phase and
//! performs the effects, and their results come back here as events.

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;

use janus_protocol::link::Wanted;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Launching,
    Running,
    /// The program has ended by itself, and the host still has its terminal.
    Exited(Exit),
    /// The tab is being taken off its host. If that is out of reach, this lasts until it is back.
    Ending(Reason),
    /// The host has nothing of the tab but its workspace.
    Ended(Reason),
    /// The host has been asked to start the program again. If it does not, the reason holds again.
    Waking(Reason),
    /// The tab never has a program. It is a navigator or a joined agent.
    Passive,
    /// The hub of this machine has taken the tab over, and this one asks nothing of its host.
    Adopted(String),
    Closing(Closing),
    Closed,
}

/// Why no program runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Asleep,
    Stopped,
    /// It was stopped for a move, and is to run again wherever the tab ends up.
    Moving,
    Exited(Exit),
    /// The program went down with its host or its machine.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    /// This is for people, such as "exited with status 1".
    pub how: String,
    /// A program that a signal ended has none.
    pub status: Option<i32>,
    pub cause: Cause,
}

/// A machine that shuts down ends its programs first, so whether an exit was the program's own
/// doing shows only afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Own,
    /// The exit was seen over a link that is still up, so the machine has not gone down yet.
    Watched,
    /// That link has ended since. If the host turns out to be alive, the exit was the program's
    /// own.
    Unsure,
    /// The program failed while no hub was watching.
    Sudden,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    /// The tab is being taken off its host.
    Removing,
    /// Nothing of the tab runs any more, and it is giving up its workspace.
    Rescuing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Sleep,
    Stop,
    Move,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    // These come from commands.
    Launch,
    End(Intent),
    /// Asks for an ended program's terminal to be taken off its host, as a wake needs.
    Clear,
    Wake,
    /// This hub has taken the tab over.
    Adopt(Wanted),
    /// `failure` says why, if nobody asked for it.
    Close {
        failure: Option<String>,
    },

    // These are the results of effects.
    Started,
    /// The host has said that the program did not start.
    StartFailed(String),
    /// The link dropped, so the program may or may not have started.
    StartInterrupted(String),
    /// The phase that a start depends on could not be stored, so the host was not asked.
    WriteFailed(String),
    Removed,
    WorkspaceLeft,
    MachineStayedUp,

    // These are news.
    /// `was_seen` is false if the program ended while the link was down.
    Exited {
        how: String,
        status: Option<i32>,
        was_seen: bool,
    },
    Greeted {
        has_tab: bool,
    },
    LinkLost,
    AdoptedBy(String),
    HubRestarted,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Notes when and why the tab began to close.
    NoteClosure {
        failure: Option<String>,
    },
    /// Marks the messages that a lost host held as unconfirmed, since it may have typed them.
    GiveUpSends,
    /// Keeps every message from being sent, and ends the recording.
    LetGo,
    /// Notes that the tab's work stays with the hub of this machine.
    LeaveWorkTo(String),
    Run(Task),
}

/// Work that takes time. A tab has at most one task, which is dropped when its phase moves on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    /// Starts the program, but only once the phase is on disk.
    Start,
    /// Ends the tab's processes, and has the host forget the tab.
    Remove,
    /// Has the host rescue and delete the workspace, unless another tab uses it.
    LeaveWorkspace,
    /// Waits until a shutdown would have taken the link down.
    WatchMachine,
}

const LAUNCH_CUT_SHORT: &str = "The hub ended before the launch finished.";

/// Returns the next phase and what is to be done. An event that does not apply changes nothing,
/// which is what makes late and repeated news harmless.
pub fn step(phase: Phase, event: Event) -> (Phase, Vec<Effect>) {
    use {Event as E, Phase as P};
    let run = |phase, task| (phase, vec![Effect::Run(task)]);
    let stay = |phase| (phase, Vec::new());
    match (phase, event) {
        (P::Closed, _) => stay(P::Closed),
        (P::Closing(_), E::AdoptedBy(machine)) => (P::Closed, vec![Effect::LeaveWorkTo(machine)]),
        (P::Closing(closing), event) => step_closing(closing, &event),
        (P::Adopted(machine), E::Close { failure }) => {
            (P::Closed, vec![Effect::NoteClosure { failure }, Effect::LeaveWorkTo(machine)])
        }
        (P::Adopted(_), E::Adopt(wanted)) => stay(wanted.into()),
        (phase @ P::Adopted(_), _) => stay(phase),
        (_, E::AdoptedBy(machine)) => (P::Adopted(machine), vec![Effect::LetGo]),
        (_, E::Close { failure }) => close(failure),

        (P::Launching, E::Launch) => run(P::Launching, Task::Start),
        (P::Launching | P::Waking(_), E::Started) => stay(P::Running),
        (P::Launching, E::StartFailed(why) | E::StartInterrupted(why) | E::WriteFailed(why)) => {
            close(Some(why))
        }
        (P::Launching, E::HubRestarted) => close(Some(LAUNCH_CUT_SHORT.into())),

        (P::Running, E::Exited { how, status, was_seen }) => match (was_seen, status == Some(0)) {
            (true, _) => {
                run(P::Exited(Exit { how, status, cause: Cause::Watched }), Task::WatchMachine)
            }
            (false, true) => stay(P::Exited(Exit { how, status, cause: Cause::Own })),
            (false, false) => stay(P::Exited(Exit { how, status, cause: Cause::Sudden })),
        },
        (P::Running, E::Greeted { has_tab: false }) => {
            (P::Ended(Reason::Lost), vec![Effect::GiveUpSends])
        }

        (P::Exited(exit), E::Greeted { has_tab: false }) => stay(P::Ended(Reason::Exited(exit))),
        (P::Exited(exit), E::Greeted { has_tab: true }) => {
            stay(P::Exited(exit.revised(Cause::Unsure, Cause::Own)))
        }
        (P::Exited(exit), E::Clear) => run(P::Ending(Reason::Exited(exit)), Task::Remove),

        (P::Running | P::Exited(_) | P::Ending(_) | P::Waking(_), E::End(intent)) => {
            run(P::Ending(intent.into()), Task::Remove)
        }
        (P::Ending(reason), E::Clear | E::Greeted { .. }) => run(P::Ending(reason), Task::Remove),
        (phase @ P::Ending(_), E::HubRestarted) => {
            run(phase.revised(Cause::Watched, Cause::Unsure), Task::Remove)
        }
        (P::Ending(reason), E::Removed) => stay(P::Ended(reason)),

        (P::Ended(_), E::End(intent)) => stay(P::Ended(intent.into())),
        (P::Ended(reason), E::Wake) => run(P::Waking(reason), Task::Start),
        (P::Waking(reason), E::StartFailed(_) | E::WriteFailed(_)) => stay(P::Ended(reason)),
        // The host is right, even about a tab whose wake an older store does not show.
        (P::Ended(_) | P::Waking(_), E::Greeted { has_tab: true }) => stay(P::Running),
        (P::Waking(reason), E::Greeted { has_tab: false }) => {
            (P::Ended(reason), vec![Effect::GiveUpSends])
        }

        (phase, E::LinkLost | E::HubRestarted) => {
            stay(phase.revised(Cause::Watched, Cause::Unsure))
        }
        (phase, E::MachineStayedUp) => stay(phase.revised(Cause::Watched, Cause::Own)),
        (phase, _) => stay(phase),
    }
}

fn close(failure: Option<String>) -> (Phase, Vec<Effect>) {
    let effects = vec![Effect::NoteClosure { failure }, Effect::Run(Task::Remove)];
    (Phase::Closing(Closing::Removing), effects)
}

/// A close only ever moves forwards. Whatever may have interrupted its task starts that again.
fn step_closing(closing: Closing, event: &Event) -> (Phase, Vec<Effect>) {
    let next = match (closing, event) {
        (Closing::Removing, Event::Removed) => Closing::Rescuing,
        (Closing::Rescuing, Event::WorkspaceLeft) => return (Phase::Closed, Vec::new()),
        (_, Event::Close { .. } | Event::Greeted { .. } | Event::HubRestarted) => closing,
        _ => return (Phase::Closing(closing), Vec::new()),
    };
    let task = match next {
        Closing::Removing => Task::Remove,
        Closing::Rescuing => Task::LeaveWorkspace,
    };
    (Phase::Closing(next), vec![Effect::Run(task)])
}

impl Phase {
    /// Returns whether the task still serves a purpose in this phase.
    pub fn needs(&self, task: Task) -> bool {
        match task {
            Task::Start => matches!(self, Self::Launching | Self::Waking(_)),
            Task::Remove => matches!(self, Self::Ending(_) | Self::Closing(Closing::Removing)),
            Task::LeaveWorkspace => *self == Self::Closing(Closing::Rescuing),
            Task::WatchMachine => self.exit().is_some_and(|exit| exit.cause == Cause::Watched),
        }
    }

    /// Returns whether the tab's program has ended, or is meant to.
    pub fn is_at_rest(&self) -> bool {
        matches!(self, Self::Exited(_) | Self::Ending(_) | Self::Ended(_))
    }

    /// Returns whether the tab has a program that runs, or is being started.
    pub fn is_active(&self) -> bool {
        matches!(self, Self::Launching | Self::Running | Self::Waking(_))
    }

    /// Returns what a hub that adopts the tab is to assume.
    pub fn wanted(&self) -> Wanted {
        match self {
            Self::Ending(Reason::Asleep) | Self::Ended(Reason::Asleep) => Wanted::Asleep,
            Self::Ending(Reason::Stopped | Reason::Moving)
            | Self::Ended(Reason::Stopped | Reason::Moving) => Wanted::Stopped,
            Self::Passive => Wanted::Nothing,
            _ => Wanted::Running,
        }
    }

    pub fn is_adopted(&self) -> bool {
        matches!(self, Self::Adopted(_))
    }

    pub fn is_moving(&self) -> bool {
        matches!(
            self,
            Self::Ending(Reason::Moving)
                | Self::Ended(Reason::Moving)
                | Self::Waking(Reason::Moving)
        )
    }

    pub fn is_closing(&self) -> bool {
        matches!(self, Self::Closing(_) | Self::Closed)
    }

    /// Returns whether `restore` wakes the tab: it was stopped, or may have gone down with its
    /// machine.
    pub fn is_restorable(&self) -> bool {
        match self {
            Self::Ending(Reason::Stopped) | Self::Ended(Reason::Stopped | Reason::Lost) => true,
            Self::Waking(_) => false,
            _ if self.is_moving() => true,
            _ => {
                self.exit().is_some_and(|exit| matches!(exit.cause, Cause::Unsure | Cause::Sudden))
            }
        }
    }

    pub fn exit_mut(&mut self) -> Option<&mut Exit> {
        match self {
            Self::Exited(exit)
            | Self::Ending(Reason::Exited(exit))
            | Self::Ended(Reason::Exited(exit))
            | Self::Waking(Reason::Exited(exit)) => Some(exit),
            _ => None,
        }
    }

    fn exit(&self) -> Option<Exit> {
        self.clone().exit_mut().cloned()
    }

    fn revised(mut self, from: Cause, to: Cause) -> Self {
        if let Some(exit) = self.exit_mut() {
            *exit = exit.clone().revised(from, to);
        }
        self
    }
}

impl Exit {
    fn revised(self, from: Cause, to: Cause) -> Self {
        Self { cause: if self.cause == from { to } else { self.cause }, ..self }
    }
}

impl From<Wanted> for Phase {
    fn from(wanted: Wanted) -> Self {
        match wanted {
            Wanted::Running => Self::Running,
            Wanted::Asleep => Self::Ended(Reason::Asleep),
            Wanted::Stopped => Self::Ended(Reason::Stopped),
            Wanted::Nothing => Self::Passive,
        }
    }
}

impl From<Intent> for Reason {
    fn from(intent: Intent) -> Self {
        match intent {
            Intent::Sleep => Self::Asleep,
            Intent::Stop => Self::Stopped,
            Intent::Move => Self::Moving,
        }
    }
}
