//! The state machine in a small world, with a store whose writes fail, a link that drops, a host
//! that crashes and a hub that is killed.
//!
//! The host here is more trusting than the real one. It starts a program whenever it is asked to,
//! and deletes a workspace whatever runs in it, so the state machine alone must keep the rules.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[derive(Clone, Debug)]
enum Happening {
    Command(Event),
    /// The hub's task goes on, as far as it can without a reply.
    TaskRuns,
    HostServes {
        can_start: bool,
    },
    HubReads,
    ProgramExits,
    LinkDrops,
    LinkReturns,
    HostCrashes,
    HubIsKilled,
    DiskFills,
    DiskIsFreed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Terminal {
    Absent,
    Running,
    Exited,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Workspace {
    /// It holds work that is nowhere else.
    Unsaved,
    RescuedAndDeleted,
}

/// A message to the hub. A reply names the run of the task that asked for it.
struct News {
    run: Option<u32>,
    event: Event,
}

struct World {
    phase: Phase,
    stored: Option<Phase>,
    is_disk_full: bool,
    /// The task, the number of its run, and whether its request has gone out.
    task: Option<(Task, u32, bool)>,
    runs: u32,
    is_linked: bool,
    to_host: VecDeque<(Task, u32)>,
    to_hub: VecDeque<News>,
    terminal: Terminal,
    workspace: Option<Workspace>,
}

impl World {
    fn new(is_disk_full: bool) -> Self {
        let mut world = Self {
            phase: Phase::Launching,
            stored: None,
            is_disk_full,
            task: None,
            runs: 0,
            is_linked: true,
            to_host: VecDeque::new(),
            to_hub: VecDeque::new(),
            terminal: Terminal::Absent,
            workspace: None,
        };
        world.apply(Event::Launch);
        world
    }

    /// Does what the driver does.
    fn apply(&mut self, event: Event) {
        let was_closing = self.phase.is_closing();
        let (phase, effects) = step(self.phase.clone(), event);
        assert!(!was_closing || phase.is_closing(), "a closed tab was reopened");
        self.task = self.task.filter(|(task, ..)| phase.needs(*task));
        self.phase = phase;
        self.store();
        for effect in effects {
            if let Effect::Run(task) = effect
                && self.task.is_none_or(|(running, ..)| running != task)
            {
                assert!(self.phase.needs(task));
                self.runs += 1;
                self.task = Some((task, self.runs, false));
            }
        }
    }

    fn store(&mut self) {
        if !self.is_disk_full {
            self.stored = Some(self.phase.clone());
        }
    }

    fn finish_task(&mut self, event: Event) {
        self.task = None;
        self.apply(event);
    }

    fn run_task(&mut self) {
        match self.task {
            Some((Task::WatchMachine, ..)) => self.finish_task(Event::MachineStayedUp),
            Some((Task::Start, _, false)) if self.stored.as_ref() != Some(&self.phase) => {
                self.finish_task(Event::WriteFailed(String::new()));
            }
            Some((task, run, false)) if self.is_linked => {
                self.to_host.push_back((task, run));
                self.task = Some((task, run, true));
            }
            _ => {}
        }
    }

    fn serve(&mut self, can_start: bool) {
        let Some((task, run)) = self.to_host.pop_front() else { return };
        let event = match task {
            Task::Start if !can_start => Event::StartFailed(String::new()),
            Task::Start => {
                assert_eq!(self.terminal, Terminal::Absent, "a second process was started");
                assert!(self.stored.is_some(), "a process was started that no store knows of");
                if self.workspace == Some(Workspace::RescuedAndDeleted) {
                    Event::StartFailed(String::new())
                } else {
                    self.terminal = Terminal::Running;
                    self.workspace = Some(Workspace::Unsaved);
                    Event::Started
                }
            }
            Task::Remove => {
                self.terminal = Terminal::Absent;
                Event::Removed
            }
            Task::LeaveWorkspace => {
                assert_eq!(
                    self.terminal,
                    Terminal::Absent,
                    "a rescue missed a running program's work"
                );
                self.workspace = Some(Workspace::RescuedAndDeleted);
                Event::WorkspaceLeft
            }
            Task::WatchMachine => unreachable!("that asks nothing of the host"),
        };
        self.to_hub.push_back(News { run: Some(run), event });
    }

    fn read(&mut self) {
        match self.to_hub.pop_front() {
            Some(News { run: None, event }) => self.apply(event),
            Some(News { run, event }) if run == self.task.map(|(_, run, _)| run) => {
                self.finish_task(event)
            }
            // The task that waited for this reply has been dropped, but even so the news must do no
            // harm.
            Some(News { event, .. }) if self.phase.is_closing() && event == Event::Started => {
                self.apply(event)
            }
            _ => {}
        }
    }

    fn cut_link(&mut self) {
        self.is_linked = false;
        self.to_host.clear();
        self.to_hub.clear();
    }

    fn drop_link(&mut self) {
        self.cut_link();
        match self.task {
            Some((Task::Start, _, true)) => {
                self.finish_task(Event::StartInterrupted(String::new()))
            }
            // The other tasks ask again on the next link.
            task => self.task = task.map(|(task, run, _)| (task, run, false)),
        }
        self.apply(Event::LinkLost);
    }

    fn report_exit(&mut self, was_seen: bool) {
        if self.is_linked && self.terminal == Terminal::Exited {
            let event = Event::Exited { how: String::new(), status: None, was_seen };
            self.to_hub.push_back(News { run: None, event });
        }
    }

    fn undergo(&mut self, happening: Happening) {
        match happening {
            Happening::Command(event) => self.apply(event),
            Happening::TaskRuns => self.run_task(),
            Happening::HostServes { can_start } => self.serve(can_start),
            Happening::HubReads => self.read(),
            Happening::ProgramExits if self.terminal == Terminal::Running => {
                self.terminal = Terminal::Exited;
                self.report_exit(true);
            }
            Happening::LinkDrops => self.drop_link(),
            Happening::LinkReturns if !self.is_linked => {
                self.is_linked = true;
                self.apply(Event::Greeted { has_tab: self.terminal != Terminal::Absent });
                self.report_exit(false);
            }
            Happening::HostCrashes => {
                self.terminal = Terminal::Absent;
                self.drop_link();
            }
            Happening::HubIsKilled => {
                self.cut_link();
                self.task = None;
                // A tab that was never stored is unknown to the next hub, just as a closed one is.
                self.phase = self.stored.clone().unwrap_or(Phase::Closed);
                self.apply(Event::HubRestarted);
            }
            Happening::DiskFills => self.is_disk_full = true,
            Happening::DiskIsFreed => {
                self.is_disk_full = false;
                self.store();
            }
            Happening::ProgramExits | Happening::LinkReturns => {}
        }
        if self.phase == Phase::Closed {
            assert_eq!(self.terminal, Terminal::Absent, "a closed tab left a process");
            assert_ne!(self.workspace, Some(Workspace::Unsaved), "a closed tab left its work");
        }
    }

    /// Ends all faults, and lets everything that is under way finish.
    fn settle(&mut self) {
        self.undergo(Happening::DiskIsFreed);
        self.undergo(Happening::LinkReturns);
        while self.task.is_some() || !self.to_host.is_empty() || !self.to_hub.is_empty() {
            self.undergo(Happening::TaskRuns);
            self.undergo(Happening::HostServes { can_start: true });
            self.undergo(Happening::HubReads);
        }
    }
}

fn happening() -> impl Strategy<Value = Happening> {
    let weighted = [
        (2, Happening::Command(Event::End(Intent::Sleep))),
        (1, Happening::Command(Event::End(Intent::Stop))),
        (1, Happening::Command(Event::End(Intent::Move))),
        (2, Happening::Command(Event::Clear)),
        (6, Happening::Command(Event::Wake)),
        (1, Happening::Command(Event::Close { failure: None })),
        (16, Happening::TaskRuns),
        (15, Happening::HostServes { can_start: true }),
        (1, Happening::HostServes { can_start: false }),
        (16, Happening::HubReads),
        (2, Happening::ProgramExits),
        (2, Happening::LinkDrops),
        (8, Happening::LinkReturns),
        (1, Happening::HostCrashes),
        (2, Happening::HubIsKilled),
        (2, Happening::DiskFills),
        (3, Happening::DiskIsFreed),
    ];
    let all = weighted.into_iter().flat_map(|(weight, happening)| vec![happening; weight]);
    proptest::sample::select(all.collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_order_of_events_breaks_a_rule(
        starts_full in proptest::bool::weighted(0.05),
        happenings in proptest::collection::vec(happening(), 0..120),
    ) {
        let mut world = World::new(starts_full);
        for happening in happenings {
            world.undergo(happening);
        }
        world.settle();
        let expected = match world.phase {
            Phase::Running => Terminal::Running,
            Phase::Exited(_) => Terminal::Exited,
            Phase::Ended(_) | Phase::Closed => Terminal::Absent,
            phase => panic!("the tab is stuck in {phase:?}"),
        };
        prop_assert_eq!(world.terminal, expected);
        world.undergo(Happening::Command(Event::Close { failure: None }));
        world.settle();
        prop_assert_eq!(world.phase, Phase::Closed);
    }
}
