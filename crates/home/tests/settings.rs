//! Settings as people write them.

use janus_home::{Driver, Settings};

const SAMPLE: &str = "terminal:\n  driver: conpty  # the same\n  scrollback: 50\nrecording: {tab_limit: 5MB}\n\
    harnesses:\n  aider: {command: [aider, --port, 80, no]}\n";

#[test]
fn settings_read_the_same_however_the_file_was_saved() {
    let settings = Settings::parse(SAMPLE).unwrap();
    assert_eq!((settings.terminal.driver, settings.terminal.scrollback), (Driver::Builtin, 50));
    assert_eq!(settings.recording.tab_limit, 5_000_000);
    assert_eq!(settings.harnesses["aider"].command, ["aider", "--port", "80", "no"]);
    for variant in [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        format!("\n\n{}", SAMPLE.replace('\n', "\n\n")),
        SAMPLE.trim_end().into(),
    ] {
        assert_eq!(Settings::parse(&variant).unwrap(), settings, "{variant:?}");
    }
}

#[test]
fn empty_settings_are_the_defaults() {
    for text in ["", "\n", "# nothing yet\n", "terminal:\n  # driver: none\nharnesses:\n"] {
        assert_eq!(Settings::parse(text).unwrap(), Settings::default(), "{text:?}");
    }
}

#[test]
fn a_bad_setting_is_named_with_its_line() {
    for (text, culprit) in [
        ("terminal:\n  scrolback: 5\n", "scrolback"),
        ("terminal:\n  driver: screen\n", "screen"),
        ("terminal:\n  scrollback: 9000000\n", "9000000"),
        ("recording:\n  tab_limit: huge\n", "huge"),
        ("\nharneses: {}\n", "harneses"),
    ] {
        let message = Settings::parse(text).unwrap_err().to_string();
        assert!(message.contains(culprit) && message.contains("line 2"), "{message}");
    }
}
