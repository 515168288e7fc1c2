//! The command language, above all `on <address>`.

use janus_command::{Command, parse};
use janus_protocol::Address;
use janus_protocol::client::Launch;
use janus_protocol::link::Program;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

fn parse_line(line: &str) -> Result<Command, String> {
    parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
}

fn launch(line: &str) -> Launch {
    match parse_line(line) {
        Ok(Command::Launch { launch, .. }) => launch,
        other => panic!("{line}: {other:?}"),
    }
}

fn prompt(launch: &Launch) -> Option<&str> {
    let Program::Harness(spec) = &launch.program else { return None };
    spec.prompt.as_deref()
}

#[test]
fn the_four_address_forms_and_a_colon_that_starts_a_path() {
    for (text, parts) in [
        ("devbox", ("devbox", "devbox", None)),
        ("admin@devbox", ("admin@devbox", "devbox", None)),
        ("devbox:/srv/proj", ("devbox", "devbox", Some("/srv/proj"))),
        ("admin@devbox:~/dev/proj", ("admin@devbox", "devbox", Some("~/dev/proj"))),
        ("devbox:2222", ("devbox", "devbox", Some("2222"))),
    ] {
        let address = launch(&format!("agent bekir on {text}")).address.unwrap();
        assert_eq!((address.destination(), address.host(), address.path()), parts);
    }
}

#[test]
fn a_bad_address_is_refused_by_name() {
    let bad =
        ["dev box", "a:b:c", "a:b@c", "@a", "a@", ":x", "a;b", "$(x)", "é", "-oX", "a@-x", "-J@a"];
    for text in bad {
        let message = format!(
            "Invalid remote address \"{text}\". Use [user@]host[:path] with letters, digits, and . - _ / ~ only."
        );
        assert_eq!(parse(&["harness", "claude", "on", text].map(String::from)), Err(message));
    }
}

#[test]
fn on_needs_an_address() {
    for line in ["agent on", "harness claude ON", "harness claude on with fix it"] {
        assert_eq!(parse_line(line).unwrap_err(), "Usage: on <[user@]host[:path]>.");
    }
}

#[test]
fn on_turns_the_workspace_on() {
    assert_eq!(launch("harness claude on devbox"), launch("harness claude -w on devbox"));
    assert!(launch("harness claude on devbox --no-workspace").workspace);
    assert!(!launch("harness claude").workspace);
}

#[test]
fn what_follows_a_sends_label_is_text() {
    let send = |text: Option<&str>, now| {
        Ok(Command::Send { label: "a".into(), text: text.map(Into::into), now })
    };
    assert_eq!(parse_line("send a run --now --help"), send(Some("run --now --help"), false));
    assert_eq!(parse_line("send a --now -"), send(None, true));
    assert_eq!(parse_line("send a -- --now"), send(Some("--now"), false));
}

#[test]
fn a_word_from_another_tool_or_a_slip_gets_a_suggestion() {
    for (word, meant) in
        [("claude", "harness claude"), ("ls", "list"), ("status", "list"), ("atach", "attach")]
    {
        let message = parse_line(word).unwrap_err();
        assert!(message.contains(&format!("Did you mean `janus {meant}`?")), "{message}");
    }
    assert!(!parse_line("xyzzy").unwrap_err().contains("Did you mean"));
}

#[test]
fn the_help_begins_with_ten_commands_and_knows_those_of_two_words() {
    let help = janus_command::help();
    let first_group = help.split("\n\n").nth(2).unwrap();
    assert_eq!(first_group.lines().skip(1).count(), 10, "{first_group}");
    let page = format!("{:?}", parse_line("help harness transcript").unwrap());
    assert!(page.contains("--follow") && !page.contains("--effort"), "{page}");
}

#[test]
fn mistakes_name_the_culprit() {
    for (line, culprit) in [
        ("lst", "lst"),
        ("answer a deny --reason not yet", "quotes"),
        ("list --jsn", "--jsn"),
        ("harness claude fix it", "fix"),
        ("harness claude as ../x", "../x"),
        ("agent a on x on y", "only once"),
        ("agent beside a on x", "beside"),
        ("wait a --for busy", "busy"),
        ("wait a --timeout -1", "-1"),
        ("agent --no-isolation --offline", "--offline"),
        ("grant a sing loud", "sing"),
        ("grant a port 0", "65535"),
        ("grant a variable A=b", "name alone"),
        ("close", "Usage: janus close <label>"),
    ] {
        assert!(parse_line(line).unwrap_err().contains(culprit), "{line}");
    }
    assert!(!parse_line("token set github ghp_secret").unwrap_err().contains("ghp_secret"));
}

const VOCABULARY: [&str; 24] = [
    "harness",
    "agent",
    "send",
    "wait",
    "answer",
    "connection",
    "token",
    "list",
    "help",
    "on",
    "ON",
    "as",
    "with",
    "beside",
    "in",
    "close",
    "set",
    "--for",
    "--timeout",
    "1e400",
    "-w",
    "--model=",
    "devbox",
    "",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn clauses_come_in_any_order_and_the_prompt_is_left_alone(
        clauses in subsequence(vec!["as build", "-y", "--no-workspace", "--model m", "--effort=high"], 0..=5)
            .prop_flat_map(|mut clauses| { clauses.push("ON"); Just(clauses).prop_shuffle() }),
        on in select(vec!["on", "On", "oN", "ON"]),
        words in prop::collection::vec(select(VOCABULARY.to_vec()), 0..6),
    ) {
        let text = format!("go {}", words.join(" "));
        let line = |clauses: &[&str]| {
            format!("harness claude {} with {text}", clauses.join(" ").replace("ON", &format!("{on} devbox")))
        };
        let parsed = launch(&line(&clauses));
        let mut sorted = clauses.clone();
        sorted.sort_unstable();
        prop_assert_eq!(&parsed, &launch(&line(&sorted)));
        prop_assert_eq!(prompt(&parsed), Some(text.as_str()));
        prop_assert_eq!(parsed.address, Some("devbox".parse().unwrap()));
    }

    #[test]
    fn any_words_give_a_command_or_a_message(
        words in prop::collection::vec(prop_oneof![4 => select(VOCABULARY.to_vec()).prop_map(String::from), 1 => ".{0,6}"], 0..7),
    ) {
        if let Err(message) = parse(&words) {
            prop_assert!(message.len() > 10 && !message.contains('\x1b'), "{message}");
        }
    }

    #[test]
    fn an_address_can_never_become_an_option(text in "[-a@:/ ~=o]{0,8}") {
        if let Ok(address) = text.parse::<Address>() {
            prop_assert!(!address.destination().starts_with('-') && !address.host().starts_with('-'));
            prop_assert!(!address.host().is_empty() && !text.contains([' ', '=']));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_typed_prompt_is_kept_and_any_line_can_be_completed(text in "[a-z'\"é-]([ a-z'\"é\u{a0}-]{0,20}[a-z'])?") {
        let words = janus_command::split(&format!("harness claude with {text}"), &[]).unwrap();
        prop_assert_eq!(words.last(), Some(&text));
        let offers = janus_command::complete(&text, &Default::default());
        prop_assert!(offers.iter().all(|offer| offer.starts_with(&text)));
    }
}
