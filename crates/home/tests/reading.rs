//! Settings and tokens as people write them, and masking.

use janus_home::{Driver, Mask, MaskedStream, Settings, tokens};
use janus_protocol::Secret;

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

#[test]
fn a_token_is_one_word_with_anything_blank_around_it() {
    assert_eq!(tokens::parse("\u{feff}\r\n ghp_abc \r\n\r\n").unwrap().expose(), "ghp_abc");
    for bad in ["", "\n", "export GH_TOKEN=abc", "one\ntwo"] {
        assert!(tokens::parse(bad).is_err(), "{bad:?}");
    }
}

#[test]
fn a_secret_is_masked_wherever_the_output_is_cut() {
    let mask = Mask::default();
    mask.learn(&Secret::new("CANARY-123"));
    let output = b"CAN CANARY-123 and CANARY-123CANARY";
    for piece in 1..output.len() {
        let mut stream = MaskedStream::new(mask.clone());
        let mut written: Vec<u8> =
            output.chunks(piece).flat_map(|bytes| stream.push(bytes)).collect();
        written.extend(stream.finish());
        assert_eq!(written, b"CAN ********** and **********CANARY");
    }
}
