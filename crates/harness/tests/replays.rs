//! Recordings of the real CLIs, replayed on a made-up clock. Each `.states` file lists the times
//! at which the true state changed, good to a second either way.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use janus_harness::{Action, Agent, Cli, Event, Moment, Options};
use janus_protocol::client::Choice;
use janus_protocol::link::{HarnessSpec, Program, SendOutcome};
use janus_protocol::{Outcome, SendId, Size, State, Status};
use janus_screen::Screen;

const STEP: f64 = 0.025;
const TOLERANCE: f64 = 1.0;

struct Replay {
    screen: Screen,
    agent: Agent,
    start: Instant,
    seconds: f64,
    actions: Vec<Action>,
}

impl Replay {
    fn new(name: &str) -> Self {
        Self::with(name, &Options::default())
    }

    fn with(name: &str, options: &Options) -> Self {
        let cli = janus_harness::for_program(&Program::Harness(HarnessSpec {
            name: name.into(),
            ..Default::default()
        }));
        Self::of(cli, options)
    }

    fn of(cli: &'static dyn Cli, options: &Options) -> Self {
        let start = Instant::now();
        let mut agent = Agent::new(cli, options, start);
        if cli.name() == "codex" {
            // A host would read this from its title and its files.
            agent.saw_event(Event::Conversation(None), start);
            // A recording has none of the hooks' events that would follow.
            agent.saw_event(Event::Silenced, start);
        }
        Self {
            screen: Screen::new(Size::new(120, 40), 0),
            agent,
            start,
            seconds: 0.0,
            actions: Vec::new(),
        }
    }

    fn now(&self) -> Instant {
        self.start + Duration::from_secs_f64(self.seconds)
    }

    fn print(&mut self, output: &str) {
        let reports = self.screen.feed(output.as_bytes()).reports;
        self.agent.saw_output(reports, self.now());
    }

    fn press(&mut self, keys: &[u8]) {
        let (screen, now) = (&self.screen, self.now());
        self.agent.saw_keys(keys, &moment(screen, now));
    }

    fn step(&mut self) -> Status {
        self.seconds += STEP;
        let (screen, now) = (&self.screen, self.now());
        self.actions.extend(self.agent.advance(&moment(screen, now)));
        self.agent.status()
    }

    /// Prints, lets the time pass, and returns each state that the tab went through.
    fn after(&mut self, output: &str, seconds: f64) -> Vec<State> {
        self.print(&output.replace('\n', "\r\n"));
        let mut states: Vec<_> =
            (0..(seconds / STEP) as usize).map(|_| self.step().state).collect();
        states.dedup();
        states
    }
}

fn moment(screen: &Screen, now: Instant) -> Moment<'_> {
    Moment {
        screen,
        discipline: Default::default(),
        has_foreground_job: false,
        has_unread_input: &|| false,
        now,
    }
}

fn casts() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/casts")
}

/// The status at each step.
fn replay(name: &str) -> Vec<(f64, Status)> {
    let cast = fs::read_to_string(casts().join(format!("{name}.cast"))).unwrap();
    let (mut replay, mut seen) = (Replay::new(name.split('-').next().unwrap()), Vec::new());
    let events = cast
        .lines()
        .skip(1)
        .map(|line| serde_json::from_str::<(f64, String, String)>(line).unwrap());
    for (seconds, _, output) in events {
        while replay.seconds + STEP < seconds {
            seen.push((replay.seconds, replay.step()));
        }
        replay.print(&output);
    }
    seen.extend((0..100).map(|_| (replay.seconds, replay.step())));
    assert!(!replay.actions.iter().any(|action| matches!(action, Action::Type(_))), "{name}");
    seen
}

#[test]
fn every_recording_shows_its_true_states() {
    let paths = fs::read_dir(casts()).unwrap().map(|entry| entry.unwrap().path());
    let truths: Vec<_> = paths.filter(|path| path.extension().unwrap() == "states").collect();
    assert_eq!(truths.len(), 10);
    let mut wrong = Vec::new();
    for path in truths {
        let text = fs::read_to_string(&path).unwrap();
        let changes = text
            .lines()
            .map(|line| line.split_once(' ').unwrap())
            .map(|(at, state)| (at.parse().unwrap(), state));
        let changes: Vec<(f64, &str)> =
            [(0.0, "provisioning")].into_iter().chain(changes).chain([(f64::MAX, "")]).collect();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_right = |(at, status): &(f64, Status)| {
            let near = changes
                .windows(2)
                .enumerate()
                .filter(|(_, span)| span[0].0 - TOLERANCE <= *at && *at <= span[1].0 + TOLERANCE);
            // A CLI that starts again after its trust dialog is labelled as working meanwhile.
            let is_restarting = |index| {
                index == 2 && changes[1].1 == "waiting" && status.state == State::Provisioning
            };
            // A refusal ends the dialog, and a moment later the turn.
            let is_winding_up = |span: &[(f64, &str)]| {
                span[0].1 == "waiting" && *at >= span[1].0 && status.state == State::Working
            };
            near.into_iter().any(|(index, span)| {
                span[0].1 == status.state.name() || is_restarting(index) || is_winding_up(span)
            })
        };
        wrong.extend(
            replay(name)
                .into_iter()
                .find(|step| !is_right(step))
                .map(|step| format!("{name}: {step:?}")),
        );
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_dialog_in_the_recordings_is_read_with_its_choices() {
    let permission = |first| ("permission", first);
    for (name, expected) in [
        ("claude-edge", vec![("trust", "No, exit"), permission("Yes"), ("question", "Red")]),
        ("claude-turn-no7501", vec![permission("Yes")]),
        ("codex-edge", vec![("trust", "Trust and continue"), permission("Yes, proceed (y)")]),
        ("codex-turn-inline", vec![permission("Yes, proceed (y)")]),
        (
            "gemini-edge",
            vec![("trust", "Trust folder"), permission("Allow once"), ("question", "Red")],
        ),
        ("opencode-edge", vec![permission("Allow once"), ("question", "Red")]),
    ] {
        let dialogs = replay(name).into_iter().filter_map(|(_, status)| {
            let request = status.request.filter(|request| !request.choices.is_empty())?;
            Some((request.id, status.reason?, request.choices[0].clone()))
        });
        let mut dialogs: Vec<_> = dialogs.collect();
        dialogs.dedup_by_key(|(id, ..)| *id);
        let fits =
            |((_, reason, first), (need, choice)): (&(u64, String, String), &(&str, &str))| {
                reason.starts_with(need) && first.starts_with(choice)
            };
        assert!(
            dialogs.len() == expected.len() && dialogs.iter().zip(&expected).all(fits),
            "{name}: {dialogs:#?}"
        );
    }
}

const CLAUDE_BOX: &str = "\n────────\n❯ \n────────\n";
#[test]
fn silence_is_not_the_end_of_a_turn() {
    for name in ["claude", "any-program"] {
        let mut replay = Replay::new(name);
        assert_eq!(
            replay.after(&format!("\x1b]7501;state=working\x07{CLAUDE_BOX}"), 60.0),
            [State::Working]
        );
        assert_eq!(replay.after("\x1b]7501;state=done\x07", 5.0), [State::Idle]);
        assert_eq!(replay.agent.status().outcome, Some(Outcome::Done));
    }
}

#[test]
fn a_part_that_is_blocked_or_working_speaks_for_the_whole() {
    let mut replay = Replay::new("any-program");
    assert_eq!(
        replay.after("\x1b]7501;state=working:id=sub/a\x07\x1b]7501;state=idle\x07", 1.0),
        [State::Working]
    );
    assert_eq!(
        replay.after("\x1b]7501;state=blocked:kind=auth:id=sub/b\x07", 1.0),
        [State::Waiting]
    );
    assert_eq!(replay.agent.status().reason.as_deref(), Some("sign-in"));
    assert_eq!(replay.after("\x1b]7501;state=clear:id=sub\x07", 1.0), [State::Idle]);
}
#[test]
fn prose_is_not_a_dialog() {
    let prose = "● Do you want to proceed? Say yes and I will push.\n  ❯ 1. Yes\n    2. No\n";
    assert_eq!(Replay::new("claude").after(&format!("{prose}{CLAUDE_BOX}"), 5.0), [State::Idle]);
    assert_eq!(
        Replay::new("any-program").after(&format!("{prose}\n> "), 5.0),
        [State::Provisioning, State::Idle]
    );
}
#[test]
fn talk_above_a_dialog_is_not_its_choices() {
    let dialog = "\n──────────\n  A notice\n\n  enter to go on · esc to cancel\n";
    for talk in ["❯ a prompt\n  goes on\n", "● A tool\n  ⎿  $ ls\n", "● 1. Yes\n  2. No\n"]
    {
        let mut replay = Replay::new("claude");
        replay.after(&format!("{talk}{dialog}"), 60.0);
        let status = replay.agent.status();
        assert_eq!(status.state, State::Waiting);
        assert_eq!(status.request.unwrap_or_default().choices, [""; 0], "{talk}");
    }
}
#[test]
fn a_menu_that_nobody_knows_is_waiting_and_holds_messages() {
    for name in ["claude", "codex", "opencode", "gemini", "any-program"] {
        let mut replay = Replay::new(name);
        replay.agent.send(SendId::random(), "hello".into(), true);
        let states =
            replay.after("Pick up where?\n❯ 1. From the summary\n  2. From the top\n", 10.0);
        assert!(
            states.ends_with(&[State::Waiting]) && !states.contains(&State::Idle),
            "{name}: {states:?}"
        );
        assert_eq!(replay.actions, [], "{name}");
    }
}
#[test]
fn a_spinner_that_stopped_turning_does_not_keep_a_tab_working() {
    let mut replay = Replay::new("claude");
    assert_eq!(replay.after(&format!("\x1b]0;◐ Task\x07{CLAUDE_BOX}"), 1.0), [State::Working]);
    assert_eq!(replay.agent.status().signal.as_deref(), Some("title"));
    assert_eq!(replay.after("", 2.0), [State::Working, State::Idle]);
    assert_eq!(replay.agent.status().signal.as_deref(), Some("screen"));
}

const GEMINI_BOX: &str = "────────\n▄▄▄▄▄▄▄▄\n >   Type your message or @path/to/file\n▀▀▀▀▀▀▀▀\n";

#[test]
fn a_resuming_gemini_is_not_ready_until_it_has_its_conversation() {
    let mut replay = Replay::with("gemini", &Options { is_resuming: true, ..Options::default() });
    for above in ["", "⠋ Resuming session...\n", ""] {
        assert_eq!(
            replay.after(&format!("\x1b[H\x1b[J{above}{GEMINI_BOX}"), 5.0),
            [State::Provisioning]
        );
    }
    replay.agent.saw_event(Event::Conversation(Some("id".into())), replay.now());
    assert_eq!(replay.after("", 1.0), [State::Provisioning, State::Idle]);
}

#[test]
fn gemini_works_while_it_holds_a_prompt_of_its_own() {
    let held = format!("  Queued (press ↑ to edit):\n    say one\n\n{GEMINI_BOX}");
    let (mut replay, at_rest) = (Replay::new("gemini"), format!("\x1b[H\x1b[J{GEMINI_BOX}"));
    assert_eq!(replay.after(&held, 20.0), [State::Working]);
    assert_eq!(replay.after(&at_rest, 3.0), [State::Working]);
    assert_eq!(replay.after("\x1b]0;✦  Working…\x07", 0.1), [State::Working]);
    assert_eq!(replay.after("\x1b]0;◇  Ready\x07", 0.5), [State::Working, State::Idle]);

    // A prompt that comes to nothing.
    assert_eq!(replay.after(&format!("\x1b[H\x1b[J{held}"), 1.0).last(), Some(&State::Working));
    assert_eq!(replay.after(&at_rest, 10.0), [State::Working, State::Idle]);
}

fn gemini_with(input: &str) -> String {
    format!("\x1b[H\x1b[J{}", GEMINI_BOX.replace("Type your message or @path/to/file", input))
}

fn gemini_asking(question: &str, choice: &str) -> String {
    format!("\x1b[H\x1b[J╭────\n│ {question}\n│\n│ ● 1. {choice}\n│   2. No\n╰────\n")
}

/// Returns once Enter has been pressed.
fn send_to_gemini(replay: &mut Replay, text: &str) -> SendId {
    let id = SendId::random();
    replay.agent.send(id, text.into(), true);
    // The letter that shows whether it takes keys yet, and then the text.
    for (input, seconds) in [("", 1.0), ("x", 0.1), ("", 0.1), ("the text", 0.3)] {
        replay.after(&gemini_with(input), seconds);
    }
    assert_eq!(std::mem::take(&mut replay.actions).pop(), Some(Action::Type(b"\r".into())));
    id
}

#[test]
fn gemini_gets_time_to_draw_a_long_prompt_before_it_begins() {
    let held = format!("\x1b[H\x1b[J  Queued (press ↑ to edit):\n    a long\n\n{GEMINI_BOX}");
    for after_enter in [gemini_with(""), held] {
        let mut replay = Replay::new("gemini");
        send_to_gemini(&mut replay, &"a long prompt ".repeat(2000));
        assert_eq!(replay.after(&after_enter, 1.0), [State::Working]);
        assert_eq!(replay.after(&gemini_with(""), 30.0), [State::Working]);
        replay.after("\x1b]0;✦  Working…\x07", 0.1);
        assert_eq!(replay.after("\x1b]0;◇  Ready\x07", 0.5), [State::Working, State::Idle]);
    }
}

#[test]
fn a_request_that_opens_as_enter_is_pressed_is_no_proof_of_delivery() {
    for left_in_input in ["", "the text"] {
        let mut replay = Replay::new("gemini");
        replay.print("\x1b]0;✦  Working…\x07");
        let id = send_to_gemini(&mut replay, "the text");
        replay.after(&gemini_asking("Allow execution?", "Allow once"), 30.0);
        assert_eq!(replay.actions, []);
        assert!(
            replay.agent.why_held(id, replay.now()).unwrap().to_string().contains("permission")
        );
        replay.after(&gemini_with(left_in_input), 2.5);
        replay.after(&gemini_with(""), 0.1);
        let again = (!left_in_input.is_empty()).then(|| Action::Type(b"\r".into()));
        let ended = Action::SendEnded(id, SendOutcome::Delivered);
        assert_eq!(replay.actions, Vec::from_iter(again.into_iter().chain([ended])));
    }
}

#[test]
fn a_message_waits_until_a_refused_command_has_left_the_input() {
    let mut replay = Replay::new("gemini");
    send_to_gemini(&mut replay, "the text");
    replay.after(&gemini_with(""), 1.0);
    replay.agent.send(SendId::random(), "/word".into(), true);
    replay.agent.send(SendId::random(), "the text".into(), true);
    replay.after("", 0.5);
    replay.after(&gemini_with("/word"), 6.0);
    let last = replay.actions.last();
    assert!(matches!(last, Some(Action::SendEnded(_, SendOutcome::Refused { .. }))), "{last:?}");
    replay.after(&gemini_with(""), 0.5);
    assert_eq!(replay.actions.last(), Some(&Action::Type(b"the text".into())));
}

#[test]
fn a_command_that_starts_a_cli_in_a_shell_is_delivered_whatever_that_shows() {
    let mut replay = Replay::of(janus_harness::for_program(&Program::Shell), &Options::default());
    replay.after("$ ", 1.0);
    let id = SendId::random();
    replay.agent.send(id, "claude auth login".into(), false);
    replay.after("", 0.5);
    assert_eq!(replay.actions.last(), Some(&Action::Type(b"\r".into())));
    let ended = replay.agent.host(Some(janus_harness::behind("claude")));
    assert_eq!(ended, [Action::SendEnded(id, SendOutcome::Delivered)]);
}

#[test]
fn the_dialog_after_an_answered_one_is_another_request_even_across_a_blank_frame() {
    let mut replay = Replay::new("gemini");
    replay.after(&gemini_asking("Do you trust this folder?", "Trust folder"), 1.0);
    let first = replay.agent.status().request.unwrap().id;
    replay.agent.answer(first, Choice::Allow, replay.now()).unwrap();
    replay.after("", 0.5);
    replay.after("\x1b[H\x1b[J", 0.1);
    replay.after(&gemini_asking("How would you like to authenticate?", "Sign in"), 0.5);
    assert_ne!(replay.agent.status().request.unwrap().id, first);
    assert!(replay.actions.contains(&Action::Answered(Ok(Default::default()))));
}

#[test]
fn claudes_sign_in_screens_are_named() {
    let menu = "Select login method:\n\n❯ 1. Claude account with subscription\n  2. Anthropic Console account\n";
    for screen in [menu.into(), format!("{CLAUDE_BOX}  Not logged in · Run /login\n")] {
        let mut replay = Replay::new("claude");
        replay.after(&screen, 0.5);
        assert!(replay.agent.status().reason.unwrap().starts_with("sign-in"), "{screen}");
    }
}

#[test]
fn a_message_is_never_added_to_one_that_a_key_interrupted() {
    let mut replay = Replay::new("any-program");
    replay.after("> ", 5.0);
    let (first, second) = (SendId::random(), SendId::random());
    replay.agent.send(first, "first".into(), true);
    replay.agent.send(second, "second".into(), true);
    replay.step();
    assert_eq!(std::mem::take(&mut replay.actions), [Action::Type(b"first".into())]);
    replay.print("first");
    replay.press(b"\x07");

    replay.after("", 10.0);
    assert!(matches!(replay.actions[..], [Action::SendEnded(_, SendOutcome::Unconfirmed { .. })]));
    assert_eq!(
        replay.agent.why_held(second, replay.now()).unwrap().to_string(),
        "there is a draft in the input"
    );
    replay.after("\r\x1b[K> ", 10.0);
    assert_eq!(replay.actions[1], Action::Type(b"second".into()));
}

#[test]
fn a_key_that_crosses_a_messages_enter_leaves_no_draft_on_an_empty_line() {
    let mut replay = Replay::new("unknown");
    let report = |state| format!("\x1b]7501;state={state}\x07");
    let has_typed = |replay: &Replay, text: &str| {
        let holds = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(text);
        replay.actions.iter().any(|action| matches!(action, Action::Type(bytes) if holds(bytes)))
    };
    replay.after(&format!("> {}", report("done")), 2.0);
    replay.agent.send(SendId::random(), "first".into(), false);
    replay.after("", STEP);
    replay.print("first");
    assert!((0..100).any(|_| {
        replay.step();
        has_typed(&replay, "\r")
    }));

    replay.press(b"\x07");
    replay.after(&report("working"), 0.1);
    replay.after(&format!("\n> {}", report("done")), 2.0);
    replay.agent.send(SendId::random(), "second".into(), false);
    replay.after("", 2.0);
    assert!(has_typed(&replay, "second"), "{:?}", replay.agent.status().held);
}
