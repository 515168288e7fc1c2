//! Predicted echo, between a simulated program and a viewer's terminal.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use janus_protocol::Size;
use janus_protocol::link::Echo;
use janus_screen::{Predictor, Screen};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::outputs::{piece, seeded};

const SLOW: Duration = Duration::from_millis(150);

struct Link {
    predictor: Predictor,
    host: Screen,
    viewer: Screen,
    now: Instant,
    round_trip: Duration,
    in_flight: VecDeque<String>,
}

impl Link {
    /// The program has shown its prompt, and echoed the first key.
    fn typing(round_trip: Duration) -> Self {
        let size = Size::new(30, 4);
        let [host, viewer] = [(); 2].map(|()| Screen::new(size, 100));
        let (predictor, now) = (Predictor::new(size), Instant::now());
        let mut link =
            Self { predictor, host, viewer, now, round_trip, in_flight: VecDeque::new() };
        link.output(b"$ ");
        link.press("l");
        link.echo();
        link
    }

    fn press(&mut self, keys: &str) {
        self.in_flight.push_back(keys.into());
        self.viewer.feed(&self.predictor.keys(keys.as_bytes(), self.now));
    }

    fn type_out(&mut self, text: &str) {
        text.chars().for_each(|each| self.press(&each.to_string()));
    }

    fn output(&mut self, bytes: &[u8]) {
        let display = self.host.feed(bytes).display;
        self.viewer.feed(&self.predictor.output(&display));
    }

    /// The program answers the oldest keys with this.
    fn answer(&mut self, output: &str, echo: Echo) {
        self.in_flight.pop_front();
        self.output(output.as_bytes());
        // A long grace must not make a quick link seem slow.
        let grace = Duration::from_millis(200);
        self.now += self.round_trip + grace;
        self.viewer.feed(&self.predictor.acknowledge(echo, grace, self.now));
    }

    fn echo(&mut self) {
        let keys = self.in_flight.front().cloned().unwrap_or_default();
        self.answer(&keys.replace('\x7f', "\x08 \x08").replace('\r', "\r\n"), Echo::Possible);
    }

    fn shown(&self) -> String {
        self.viewer.text().trim_end().into()
    }
}

#[test]
fn keys_and_backspaces_show_at_once_on_a_slow_link() {
    let mut link = Link::typing(SLOW);
    link.type_out("s 漢é\x7f字");
    assert_eq!((link.shown().as_str(), link.viewer.cursor().column), ("$ ls 漢字", 9));
    link.echo();
    assert_eq!(link.shown(), "$ ls 漢字");
}

#[test]
fn nothing_is_guessed_on_a_quick_link() {
    let mut link = Link::typing(Duration::from_millis(5));
    link.type_out("s");
    assert_eq!(link.shown(), "$ l");
}

#[test]
fn a_wrong_guess_goes_with_its_acknowledgement() {
    let mut link = Link::typing(SLOW);
    link.type_out("st");
    link.answer("", Echo::Possible);
    assert_eq!(link.shown(), "$ l");
}

#[test]
fn a_slow_program_is_trusted_again_once_it_echoes() {
    let mut link = Link::typing(SLOW);
    link.type_out("st");
    link.answer("", Echo::Possible);
    link.output(b"s");
    assert_eq!(link.shown(), "$ lst");
}

#[test]
fn guesses_follow_an_input_box_that_moves_with_its_own_caret() {
    let mut link = Link::typing(SLOW);
    link.type_out("s");
    link.output(b"\x1b[?25l\r\x1b[Kreply\r\n$ l\x1b[7m \x1b[0m\x08");
    assert_eq!(link.viewer.row(1).sequences(), b"$ ls\x1b[0;7m \x1b[0m");
}

#[test]
fn a_suggestion_is_typed_over_but_other_text_is_not() {
    for (rest, shown) in [("\x1b[90mess\x1b[0m", "$ lsss"), ("ess", "$ less")] {
        let mut link = Link::typing(SLOW);
        link.output(format!("{rest}\x1b[3D").as_bytes());
        link.type_out("s");
        assert_eq!(link.shown(), shown);
    }
}

#[test]
fn the_release_of_a_key_does_not_end_a_run() {
    let mut link = Link::typing(SLOW);
    ["s", "\x1b[115;1:3u", "t"].into_iter().for_each(|keys| link.press(keys));
    assert_eq!(link.shown(), "$ lst");
}

#[test]
fn a_password_typed_ahead_is_not_confirmed_by_the_line_before_it() {
    let mut link = Link::typing(SLOW);
    link.type_out("s\rsecret");
    for output in ["s", "\r\nPassword: "] {
        link.answer(output, Echo::Possible);
        assert!(!link.shown().contains("ecr"), "{}", link.shown());
    }
}

#[derive(Clone, Debug)]
enum Step {
    Keys(&'static str),
    Echo,
    Ignore,
    Output(Vec<u8>),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => select(vec!["a", "a", "b", " ", "漢", "é", "ab", "\x7f", "\x7f", "\r", "\x1b[D"]).prop_map(Step::Keys),
        6 => Just(Step::Echo),
        1 => Just(Step::Ignore),
        3 => piece().prop_map(Step::Output),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_picture_always_ends_equal_to_the_hosts(steps in vec(step(), 0..60)) {
        let mut link = Link::typing(SLOW);
        for step in steps {
            match step {
                Step::Keys(keys) => link.press(keys),
                Step::Echo => link.echo(),
                Step::Ignore => link.answer("", Echo::Possible),
                Step::Output(bytes) => link.output(&bytes),
            }
        }
        while !link.in_flight.is_empty() {
            link.answer("", Echo::Possible);
        }
        prop_assert_eq!(String::from_utf8(link.viewer.snapshot()), String::from_utf8(link.host.snapshot()));
    }

    #[test]
    fn a_password_never_shows_even_if_its_prompt_comes_in_mid_line(
        prompt in select(vec![" Password: ", "\r\nPIN: ", "\r>>>", "\x1b[?1049h\x1b[1;4H"]),
        mask in select(vec!["", "*", "x", "•", " "]),
        echo in select(vec![Echo::Possible, Echo::Hidden]),
        keys in vec((select(vec!["*", "x", " ", "7", "q", "\x7f"]), any::<bool>()), 1..20),
    ) {
        let mut link = Link::typing(SLOW);
        link.output(prompt.as_bytes());
        for (key, is_answered) in keys {
            link.press(key);
            if is_answered {
                link.answer(mask, echo);
            }
            prop_assert_eq!(link.viewer.text(), link.host.text());
        }
    }
}
