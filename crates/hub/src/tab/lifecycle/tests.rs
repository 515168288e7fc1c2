//! Each row is a phase, an event, and what must come of them.

use super::Closing::{Removing, Rescuing};
use super::Event as E;
use super::Phase::*;
use super::Reason::{Asleep, Lost, Stopped};
use super::*;

const START: Effect = Effect::Run(Task::Start);
const REMOVE: Effect = Effect::Run(Task::Remove);
const LEAVE: Effect = Effect::Run(Task::LeaveWorkspace);
const THERE: Event = E::Greeted { has_tab: true };
const GONE: Event = E::Greeted { has_tab: false };
const CLOSE: Event = E::Close { failure: None };

fn exit(cause: Cause) -> Exit {
    Exit { how: "how".into(), status: Some(0), cause }
}

fn exited(status: i32, was_seen: bool) -> Event {
    E::Exited { how: "how".into(), status: Some(status), was_seen }
}

fn closing_for(failure: Option<&str>) -> Vec<Effect> {
    vec![Effect::NoteClosure { failure: failure.map(Into::into) }, REMOVE]
}

#[track_caller]
fn check<const N: usize>(rows: [(Phase, Event, Phase, Vec<Effect>); N]) {
    for (phase, event, next, effects) in rows {
        assert_eq!(step(phase.clone(), event.clone()), (next, effects), "{phase:?} on {event:?}");
    }
}

#[test]
fn a_launch_runs_or_closes_with_its_reason() {
    check([
        (Launching, E::Launch, Launching, vec![START]),
        (Launching, E::Started, Running, vec![]),
        (Launching, GONE, Launching, vec![]),
        (Launching, E::End(Intent::Sleep), Launching, vec![]),
        (Launching, E::StartFailed("a".into()), Closing(Removing), closing_for(Some("a"))),
        (Launching, E::StartInterrupted("b".into()), Closing(Removing), closing_for(Some("b"))),
        (Launching, E::WriteFailed("c".into()), Closing(Removing), closing_for(Some("c"))),
        (Launching, E::HubRestarted, Closing(Removing), closing_for(Some(LAUNCH_CUT_SHORT))),
    ]);
}

#[test]
fn a_sleep_holds_only_once_the_host_has_let_go() {
    check([
        (Running, E::End(Intent::Sleep), Ending(Asleep), vec![REMOVE]),
        (Ending(Asleep), E::End(Intent::Stop), Ending(Stopped), vec![REMOVE]),
        (Ending(Asleep), exited(0, true), Ending(Asleep), vec![]),
        (Ending(Asleep), E::Wake, Ending(Asleep), vec![]),
        (Ending(Asleep), GONE, Ending(Asleep), vec![REMOVE]),
        (Ending(Asleep), E::HubRestarted, Ending(Asleep), vec![REMOVE]),
        (Ending(Asleep), E::Removed, Ended(Asleep), vec![]),
        (Ended(Lost), E::End(Intent::Sleep), Ended(Asleep), vec![]),
    ]);
}

#[test]
fn an_interrupted_wake_is_decided_by_the_next_greeting() {
    check([
        (Ended(Asleep), E::Wake, Waking(Asleep), vec![START]),
        (Running, E::Wake, Running, vec![]),
        (Waking(Asleep), E::Wake, Waking(Asleep), vec![]),
        (Waking(Asleep), E::Started, Running, vec![]),
        (Waking(Asleep), E::StartFailed("a".into()), Ended(Asleep), vec![]),
        (Waking(Asleep), E::WriteFailed("a".into()), Ended(Asleep), vec![]),
        (Waking(Asleep), E::StartInterrupted("a".into()), Waking(Asleep), vec![]),
        (Waking(Asleep), E::HubRestarted, Waking(Asleep), vec![]),
        (Waking(Asleep), THERE, Running, vec![]),
        (Waking(Asleep), GONE, Ended(Asleep), vec![Effect::GiveUpSends]),
        (Waking(Asleep), E::End(Intent::Stop), Ending(Stopped), vec![REMOVE]),
    ]);
}

#[test]
fn an_exit_is_the_programs_own_once_its_machine_has_stayed_up() {
    use Cause::*;
    check([
        (Running, exited(0, true), Exited(exit(Watched)), vec![Effect::Run(Task::WatchMachine)]),
        (Running, exited(0, false), Exited(exit(Own)), vec![]),
        (Running, exited(1, false), Exited(Exit { status: Some(1), ..exit(Sudden) }), vec![]),
        (Exited(exit(Watched)), E::MachineStayedUp, Exited(exit(Own)), vec![]),
        (Exited(exit(Watched)), E::LinkLost, Exited(exit(Unsure)), vec![]),
        (Exited(exit(Unsure)), E::MachineStayedUp, Exited(exit(Unsure)), vec![]),
        (Exited(exit(Unsure)), THERE, Exited(exit(Own)), vec![]),
        (Exited(exit(Unsure)), GONE, Ended(Reason::Exited(exit(Unsure))), vec![]),
        (Exited(exit(Own)), E::Wake, Exited(exit(Own)), vec![]),
        (Exited(exit(Own)), E::Clear, Ending(Reason::Exited(exit(Own))), vec![REMOVE]),
        (Running, GONE, Ended(Lost), vec![Effect::GiveUpSends]),
    ]);
}

#[test]
fn a_close_ends_the_processes_before_it_leaves_the_workspace() {
    check([
        (Running, CLOSE, Closing(Removing), closing_for(None)),
        (Passive, CLOSE, Closing(Removing), closing_for(None)),
        (Closing(Removing), E::WorkspaceLeft, Closing(Removing), vec![]),
        (Closing(Removing), E::Started, Closing(Removing), vec![]),
        (Closing(Removing), CLOSE, Closing(Removing), vec![REMOVE]),
        (Closing(Removing), E::Removed, Closing(Rescuing), vec![LEAVE]),
        (Closing(Rescuing), E::HubRestarted, Closing(Rescuing), vec![LEAVE]),
        (Closing(Rescuing), E::WorkspaceLeft, Closed, vec![]),
        (Closed, THERE, Closed, vec![]),
    ]);
}

#[test]
fn restore_takes_what_was_stopped_or_lost_and_not_what_sleeps() {
    for (phase, is_restorable) in [
        (Ended(Stopped), true),
        (Ended(Lost), true),
        (Ended(Asleep), false),
        (Exited(exit(Cause::Own)), false),
        (Exited(exit(Cause::Watched)), false),
        (Exited(exit(Cause::Sudden)), true),
        (Ended(Reason::Exited(exit(Cause::Unsure))), true),
        (Waking(Stopped), false),
        (Running, false),
    ] {
        assert_eq!(phase.is_restorable(), is_restorable, "{phase:?}");
    }
}

#[test]
fn an_adopted_tab_asks_nothing_of_its_host_until_it_is_taken_back() {
    let adoption = || Event::AdoptedBy("desktop".into());
    let runs_nothing = |effects: &[Effect]| !effects.iter().any(|it| matches!(it, Effect::Run(_)));
    let adopted = Phase::Adopted("desktop".into());
    for phase in [Phase::Launching, Phase::Running, Phase::Ending(Reason::Asleep), Phase::Passive] {
        assert_eq!(step(phase, adoption()), (adopted.clone(), vec![Effect::LetGo]));
    }
    for event in [
        Event::End(Intent::Stop),
        Event::Clear,
        Event::Wake,
        Event::Greeted { has_tab: false },
        Event::HubRestarted,
    ] {
        assert_eq!(step(adopted.clone(), event), (adopted.clone(), Vec::new()));
    }
    for (phase, event) in
        [(adopted.clone(), Event::Close { failure: None }), (Closing(Removing), adoption())]
    {
        let (phase, effects) = step(phase, event);
        assert!(phase == Phase::Closed && runs_nothing(&effects));
    }
    assert_eq!(step(adopted, Event::Adopt(Wanted::Running)).0, Phase::Running);
}
