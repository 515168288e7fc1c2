//! Decides a tab's state: from what the program reports, else from what its screen shows.

mod memo;

use std::time::{Duration, Instant};

use janus_protocol::{Dialog, Outcome, State, Status};
use janus_screen::{Blocker, Report, Reported, Screen};

use crate::cli::{Activity, Cli, LateConversation, Sight, Timing};
use crate::evidence::cursor_line;
use crate::keys::Key;
use crate::menu::{Menu, has_words};
use crate::reports::Reports;
use crate::request::{squeezed, visible};
use crate::setback::Setback;
use crate::{Event, Moment, Options, Patterns};
use janus_protocol::Need;
pub use memo::WatcherMemo;

const REPORTED: &str = "osc7501";
const COMMAND: &str = "command";
const EVENTS: &str = "events";
/// A CLI says that it is idle just before it takes up its first prompt.
const FIRST_PROMPT_GRACE: Duration = Duration::from_secs(15);
const COMMAND_GRACE: Duration = Duration::from_secs(1);
/// A screen can look idle for an instant between two parts of a turn.
const IDLE_DEBOUNCE: Duration = Duration::from_millis(200);
/// How long a screen that nothing recognises must stand still to count as a dialog.
/// A splash screen can stand for long on a busy machine.
const UNKNOWN_AT_START: Duration = Duration::from_secs(20);
const FIRST_DRAWING: Duration = Duration::from_secs(10);
/// A CLI that has not named its conversation after this long is taken to be ready all the same.
const LONGEST_OPENING: Duration = Duration::from_secs(30);
const UNKNOWN_MENU_AT_START: Duration = Duration::from_secs(2);
const UNKNOWN_LATER: Duration = Duration::from_millis(400);
/// A dialog stays on the screen for a moment after the program has reported that it is over.
const REDRAW_LAG: Duration = Duration::from_millis(400);
const FILL_IN: Duration = Duration::from_millis(1500);
/// A request with no menu shows this many of the last rows.
const TAIL_ROWS: usize = 12;
const LONGEST_FRAME: Duration = Duration::from_millis(200);

pub struct Watcher {
    pub cli: &'static dyn Cli,
    pub status: Status,
    pub need: Option<Need>,
    pub menu: Option<Menu>,
    /// The text in the program's input box, if it shows one that its module knows.
    pub input: Option<String>,
    /// Whether a turn runs, on the program's own evidence.
    pub is_in_turn: bool,
    pub last_activity: Instant,
    pub last_output: Instant,
    pub last_key: Option<Instant>,
    pub dialog_since: Instant,
    /// These count the turns that have begun, and those that have ended.
    pub turns_begun: u64,
    pub turns_ended: u64,
    pub reports: Reports,
    patterns: Patterns,
    /// This is the end of the screen, while that may hold a request and shows no menu.
    tail: String,
    last_report: Option<Instant>,
    has_been_ready: bool,
    has_had_input: bool,
    first_prompt: Option<(String, bool)>,
    unknown_since: Option<Instant>,
    started: Instant,
    title: (String, Instant),
    idle_since: Option<Instant>,
    /// It shows its input box, but has yet to say that it has opened its conversation.
    awaits_conversation: bool,
    /// Something was submitted: the tab counts as working until it has been idle this long.
    grace: Option<Duration>,
    /// What the last submission was given, which it needs again if the CLI has queued it.
    last_grace: Duration,
    /// The CLI's event stream says when turns begin and end, so its screen is not asked.
    has_events: bool,
    was_interrupted: bool,
    /// It held a prompt when it was last seen working, so another turn follows.
    pub owes_turn: bool,
    dialog_id: u64,
    /// Unlike `dialog_since`, this stays when the dialog is drawn anew.
    request_since: Instant,
    dialog_message: Option<String>,
}

impl Watcher {
    pub fn new(cli: &'static dyn Cli, options: &Options, now: Instant) -> Self {
        Self {
            cli,
            status: Status {
                conversation: options.conversation.clone(),
                ..Status::new(State::Provisioning, "starting")
            },
            need: None,
            menu: None,
            input: None,
            is_in_turn: false,
            last_activity: now,
            last_output: now,
            last_key: None,
            dialog_since: now,
            turns_begun: 0,
            turns_ended: 0,
            reports: Reports::default(),
            patterns: options.patterns.clone(),
            tail: String::new(),
            last_report: None,
            has_been_ready: false,
            has_had_input: false,
            first_prompt: None,
            unknown_since: None,
            started: now,
            title: (String::new(), now),
            idle_since: None,
            awaits_conversation: match cli.table().late_conversation {
                LateConversation::Never => false,
                LateConversation::OnResume => options.is_resuming,
                LateConversation::Always => true,
            },
            grace: options.has_first_prompt.then_some(FIRST_PROMPT_GRACE),
            last_grace: Duration::ZERO,
            has_events: false,
            was_interrupted: false,
            owes_turn: false,
            dialog_id: 0,
            request_since: now,
            dialog_message: None,
        }
    }

    pub fn saw_output(&mut self, reports: Vec<Report>, now: Instant) {
        (self.last_output, self.last_activity) = (now, now);
        // One by one, since a whole turn or a whole dialog can come and go within one read.
        for mut report in reports {
            if self.cli.is_in_background(&report) {
                self.reports.has_background = true;
                let was_stopped = self.was_interrupted && self.is_in_turn;
                report.state =
                    if was_stopped || !self.is_in_turn { Reported::Idle } else { Reported::Done };
            }
            self.reports.apply(report);
            self.last_report = Some(now);
            match self.reports.strongest().map(|report| report.state) {
                Some(Reported::Blocked(_)) => continue,
                Some(Reported::Working) => self.begin_turn(),
                Some(Reported::Done) => self.end_turn(Outcome::Done),
                Some(Reported::Error) => self.end_turn(Outcome::Error),
                Some(Reported::Idle) if self.is_in_turn && self.ran_own_command() => {
                    self.end_turn(Outcome::Done)
                }
                Some(Reported::Idle) if self.is_in_turn => self.end_turn(Outcome::Interrupted),
                _ => {}
            }
            // At once, since the answer is told that it worked and its caller may look next.
            if self.status.signal.as_deref() == Some(REPORTED) {
                self.leave_dialog(REPORTED);
            }
            self.close_dialog();
        }
    }

    pub fn saw_event(&mut self, event: Event, now: Instant) {
        self.last_activity = now;
        match event {
            Event::TurnBegan => {
                self.has_events = true;
                self.begin_turn();
            }
            Event::Prompted => {
                self.begin_turn();
                self.idle_since = None;
            }
            Event::TurnEnded(outcome) if self.is_in_turn => self.end_turn(outcome),
            Event::TurnEnded(Outcome::Error) if self.status.outcome != Some(Outcome::Error) => {
                self.end_turn(Outcome::Error);
            }
            Event::Silenced => self.has_events = false,
            Event::Conversation(id) => {
                // A turn that failed is no concern of the next conversation.
                if self.status.conversation.is_some() && id != self.status.conversation {
                    self.status.outcome.take_if(|outcome| *outcome == Outcome::Error);
                }
                (self.status.conversation, self.awaits_conversation) = (id, false);
            }
            _ => {}
        }
    }

    /// Another program has the terminal now, such as a CLI that was started in a shell.
    pub fn follow(&mut self, cli: &'static dyn Cli) {
        (self.cli, self.grace, self.has_been_ready) = (cli, None, cli.table().is_shell);
        (self.is_in_turn, self.owes_turn, self.status.outcome) = (false, false, None);
        self.enter(
            if cli.table().is_shell { State::Working } else { State::Provisioning },
            "screen",
        );
    }

    /// Returns what the program has reported about its failure, if anything.
    pub fn reported_setback(&self) -> Setback {
        let text = self.reports.strongest().and_then(|report| report.message.clone());
        Setback { text: text.unwrap_or_default(), ..Setback::default() }
    }

    pub fn saw_key(&mut self, key: Key, now: Instant) {
        (self.last_key, self.last_activity) = (Some(now), now);
        self.has_had_input = true;
        self.was_interrupted |= matches!(key, Key::Escape | Key::Cancel);
        if key == Key::Enter && self.cli.table().is_shell {
            self.expect_turn("", now);
        }
    }

    /// Enter was pressed, and the program may need a moment to show that it works.
    pub fn expect_turn(&mut self, prompt: &str, now: Instant) {
        // A CLI's own command, such as `/clear`, may well start no turn.
        let limit = if prompt.starts_with(['/', '!']) { COMMAND_GRACE } else { Duration::MAX };
        self.last_grace = self.cli.turn_grace(prompt).min(limit);
        self.has_had_input = true;
        self.last_activity = now;
        if self.status.state == State::Idle {
            self.status.state = State::Working;
            self.grace = Some(self.last_grace);
            self.idle_since = None;
        }
    }

    pub fn is_unsettled(&self, now: Instant) -> bool {
        (self.grace.is_some() || self.owes_turn) && self.status.state == State::Working
            || self.status.state == State::Provisioning
                && now - self.last_output < UNKNOWN_AT_START * 2
    }

    /// The next dialog is another request, even if it looks the same.
    pub fn close_dialog(&mut self) {
        self.status.request = None;
    }

    /// Returns whether the last thing that was sent was a CLI's own command, and nobody stopped it.
    fn ran_own_command(&self) -> bool {
        self.last_grace == COMMAND_GRACE && !self.was_interrupted
    }

    pub fn is_in_command(&self) -> bool {
        self.status.signal.as_deref() == Some(COMMAND)
    }

    fn begin_turn(&mut self) {
        self.was_interrupted &= self.is_in_turn;
        self.turns_begun += u64::from(!self.is_in_turn);
        (self.is_in_turn, self.has_been_ready, self.grace) = (true, true, None);
    }

    fn end_turn(&mut self, outcome: Outcome) {
        if self.is_in_turn {
            self.grace = None;
        }
        self.turns_ended += u64::from(self.is_in_turn || self.status.outcome != Some(outcome));
        (self.is_in_turn, self.owes_turn) = (false, false);
        self.status.outcome = (!self.cli.table().is_shell).then_some(outcome);
    }

    pub fn read(&mut self, moment: &Moment) {
        let now = moment.now;
        if moment.screen.title() != self.title.0 {
            self.title = (moment.screen.title().into(), now);
        }
        let first_prompt = self.first_prompt.clone();
        let timing = Timing {
            quiet: now - self.last_output,
            title_age: now - self.title.1,
            running: now - self.started,
            first_prompt: first_prompt.as_ref().map(|(line, by_line)| (line.as_str(), *by_line)),
        };
        let is_torn = moment.screen.is_mid_frame() && timing.quiet < LONGEST_FRAME;
        let sight = if is_torn {
            Sight::default()
        } else {
            self.patterns.correct(self.cli.look(moment, &timing), moment.screen)
        };
        if !is_torn {
            let may_ask = matches!(sight.activity, Activity::Waiting(_) | Activity::Unknown);
            self.tail = if may_ask && sight.menu.is_none() {
                tail_of(moment.screen)
            } else {
                String::new()
            };
            if self.menu.is_none() {
                self.dialog_since = now;
            }
            (self.menu, self.input) = (sight.menu.clone(), sight.input.clone());
        }
        self.unknown_since =
            (sight.activity == Activity::Unknown).then(|| self.unknown_since.unwrap_or(now));
        // A CLI that is resuming may show its home screen on the way.
        if sight.is_at_home && self.has_had_input && self.status.state == State::Idle {
            self.status.conversation = None;
        }
        if self.cli.table().is_shell && sight.activity == Activity::Idle {
            self.first_prompt
                .get_or_insert_with(|| (cursor_line(moment.screen), moment.discipline.by_line));
            // The program that reported has gone, perhaps without a word.
            self.reports = Reports::default();
        }
        match self.reports.strongest().cloned() {
            // A dialog that is half drawn has not closed.
            Some(_) if is_torn && self.status.state == State::Waiting => {}
            Some(report) => self.follow_report(report, &sight, now),
            None => self.follow_screen(&sight, &timing, moment),
        }
    }

    fn follow_report(&mut self, report: Report, sight: &Sight, now: Instant) {
        match (report.state, sight.activity) {
            (Reported::Blocked(blocker), seen) => {
                let need = match (blocker, seen) {
                    (_, Activity::Waiting(need @ (Need::Trust | Need::Plan))) => need,
                    _ if self.cli.asks_for_trust(&report) => Need::Trust,
                    (Blocker::Permission, _) => Need::Permission,
                    (Blocker::Question, _) => Need::Question,
                    (Blocker::Auth, _) => Need::SignIn,
                    (Blocker::Other, _) => Need::Dialog,
                };
                self.wait(need, report.message, REPORTED, now);
            }
            (Reported::Working, _) => self.enter(State::Working, REPORTED),
            (_, Activity::InCommand) => self.enter(State::Working, COMMAND),
            (_, Activity::Waiting(_)) if self.was_just_reported(now) => {
                self.leave_dialog(REPORTED);
            }
            (_, Activity::Unknown)
                if self.has_been_ready && now - self.last_output >= UNKNOWN_LATER =>
            {
                self.wait(Need::Dialog, None, sight.signal, now);
            }
            // Some dialogs go unreported, and a message typed into one would answer it.
            (_, Activity::Waiting(need)) => self.wait(need, None, sight.signal, now),
            // A CLI may report that it is idle before it has drawn its input box.
            (_, Activity::Unknown)
                if !self.has_been_ready && now - self.started < FIRST_DRAWING => {}
            _ if self.awaits_conversation
                && !self.has_been_ready
                && now - self.started < LONGEST_OPENING =>
            {
                self.leave_dialog(REPORTED);
            }
            _ => self.rest(REPORTED, now),
        }
    }

    fn follow_screen(&mut self, sight: &Sight, timing: &Timing, moment: &Moment) {
        let now = moment.now;
        match sight.activity {
            Activity::Waiting(_) if self.was_just_reported(now) => self.leave_dialog(REPORTED),
            Activity::Waiting(need) => self.wait(need, None, sight.signal, now),
            Activity::Working | Activity::Idle if self.awaits_conversation => {
                self.awaits_conversation = timing.quiet < LONGEST_OPENING;
                self.leave_dialog(sight.signal);
            }
            _ if self.has_events && self.is_in_turn => self.enter(State::Working, EVENTS),
            Activity::Working | Activity::Idle if self.has_events => self.rest(EVENTS, now),
            Activity::Working => {
                self.begin_turn();
                self.owes_turn = sight.holds_prompt;
                self.enter(State::Working, sight.signal);
            }
            Activity::Idle => {
                let idle_for = now - *self.idle_since.get_or_insert(now);
                let patience = match self.owes_turn && !self.was_interrupted {
                    true => self.last_grace.max(self.cli.turn_grace("")),
                    false => IDLE_DEBOUNCE,
                };
                if self.is_in_turn && (idle_for >= patience || self.cli.table().is_shell) {
                    let unseen =
                        if self.was_interrupted { Outcome::Interrupted } else { Outcome::Done };
                    self.end_turn(sight.outcome.unwrap_or(unseen));
                }
                let is_ready = self.status.state != State::Provisioning
                    || idle_for >= self.cli.table().start_settle;
                if !self.is_in_turn && is_ready {
                    self.rest(sight.signal, now);
                }
            }
            Activity::InCommand => self.enter(State::Working, COMMAND),
            Activity::Starting => self.leave_dialog(sight.signal),
            Activity::Unclear => self.idle_since = None,
            Activity::Unknown => {
                self.idle_since = None;
                let rows: Vec<_> = moment.screen.rows().map(|row| row.text()).collect();
                let patience = match (self.has_been_ready, Menu::find(&rows)) {
                    (true, _) => UNKNOWN_LATER,
                    (false, Some(_)) => UNKNOWN_MENU_AT_START,
                    (false, None) => UNKNOWN_AT_START,
                };
                if timing.quiet >= patience && rows.iter().any(|row| !row.is_empty()) {
                    self.wait(Need::Dialog, None, sight.signal, now);
                } else if self.need != Some(Need::Dialog)
                    && self.unknown_since.is_some_and(|since| now - since >= LONGEST_FRAME)
                {
                    self.leave_dialog(sight.signal);
                }
            }
        }
    }

    fn was_just_reported(&self, now: Instant) -> bool {
        self.last_report.is_some_and(|reported| now - reported < REDRAW_LAG)
    }

    /// A dialog has gone, and what follows it does not show yet.
    fn leave_dialog(&mut self, signal: &'static str) {
        if self.status.state == State::Waiting {
            self.enter(
                if self.has_been_ready { State::Working } else { State::Provisioning },
                signal,
            );
        }
    }

    fn rest(&mut self, signal: &'static str, now: Instant) {
        self.has_been_ready = true;
        let idle_since = self.idle_since.unwrap_or(now);
        self.grace = self.grace.filter(|&grace| now - idle_since < grace);
        self.enter(if self.grace.is_some() { State::Working } else { State::Idle }, signal);
        self.idle_since = Some(idle_since);
    }

    fn enter(&mut self, state: State, signal: &'static str) {
        (self.status.state, self.status.reason) = (state, None);
        self.status.signal = Some(signal.into());
        (self.need, self.idle_since) = (None, None);
        self.close_dialog();
    }

    fn wait(&mut self, need: Need, message: Option<String>, signal: &'static str, now: Instant) {
        let earlier = self.status.request.take();
        self.enter(State::Waiting, signal);
        let question = self.menu.as_ref().map(|menu| menu.question.clone());
        let choices = self.menu.as_ref().map(Menu::titles).unwrap_or_default();
        let text = question.clone().or(message.clone()).unwrap_or(self.tail.clone());
        let text = visible(&text.replace('\u{a0}', " "));
        let is_untouched = self.last_key < Some(self.request_since);
        // A report says when the request changes. Without one, only the screen can.
        let is_same = earlier.is_some_and(|earlier| {
            // A diff may fill in a moment after the rest. Nothing has been answered, or read, by
            // then.
            let has_grown = is_untouched && now - self.dialog_since < FILL_IN;
            let is_redrawn = squeezed(&earlier.text) == squeezed(&text)
                || has_grown
                || earlier.choices.is_empty() && (is_untouched || !choices.is_empty())
                || choices.is_empty() && (is_untouched || !earlier.choices.is_empty());
            // A program may draw a dialog first and report it after.
            let is_reported_late = self.dialog_message.is_none()
                && !choices.is_empty()
                && (&earlier.text, &earlier.choices) == (&text, &choices)
                && is_untouched;
            is_reported_late || message == self.dialog_message && (message.is_some() || is_redrawn)
        });
        if !is_same {
            self.dialog_id = janus_protocol::unique_number();
            (self.dialog_since, self.request_since) = (now, now);
        }
        let prompt = self.tail.lines().last().filter(|_| need == Need::Question).map(String::from);
        let summary = message.clone().or(question).or(prompt).map(|text| text.replace('\n', " · "));
        self.status.reason = Some(match summary.filter(|summary| !summary.is_empty()) {
            Some(summary) => format!("{}: {summary}", need.name()),
            None => need.name().into(),
        });
        self.status.request =
            Some(Dialog { id: self.dialog_id, kind: need, text, choices, ..Dialog::default() });
        (self.need, self.dialog_message) = (Some(need), message);
    }
}

fn tail_of(screen: &Screen) -> String {
    let rows: Vec<_> = screen.rows().map(|row| row.text()).filter(|row| has_words(row)).collect();
    rows[rows.len().saturating_sub(TAIL_ROWS)..].join("\n")
}
