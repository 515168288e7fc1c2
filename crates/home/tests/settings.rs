//! Settings as people write them.

use janus_home::{Driver, Setting, Settings};
use janus_protocol::{Grant, PushRule};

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
fn values_may_be_in_any_letter_case() {
    let text = "terminal: {driver: tmux}\nrestore: {on_start: true}\nremote: {linger: 2d 12h}\n\
        recording: {tab_limit: 5mib}\nworkspace: {isolation: false, landlock_abi: null}\n";
    let loud = "terminal: {driver: Tmux}\nrestore: {on_start: True}\nremote: {linger: 2D 12H}\n\
        recording: {tab_limit: 5MIB}\nworkspace: {isolation: FALSE, landlock_abi: Null}\n";
    assert_eq!(Settings::parse(loud).unwrap(), Settings::parse(text).unwrap());
}

#[test]
fn a_time_that_could_be_minutes_or_months_is_refused() {
    let message = Settings::parse("acp:\n  monitor_interval: 5M\n").unwrap_err().to_string();
    assert!(message.contains("`5M`") && message.contains("30m"), "{message}");
}

#[test]
fn an_error_says_what_a_person_should_do() {
    for (text, advice) in [
        ("terminal: {}\nterminal: {}\n", "`terminal` is given twice at line 2, column 1. Merge"),
        ("terminal: {}\n---\nremote: {}\n", "Remove the `---`"),
        ("acp:\n  command: [a, null]\n", "put it in quotes"),
        ("acp:\n  command: [!!binary /w==]\n", "starts with `!`"),
        ("acp:\n  command: opencode acp\n", "[one, two]"),
        ("browser:\n  allow: [*.test]\n", "starts with `*`"),
        ("restore:\n  on_start: maybe\n", "true or false"),
        ("workspace:\n  landlock_abi: new\n", "whole number"),
        ("terminal:\n\tdriver: tmux\n", "indent with spaces"),
        ("terminal:\n  driver:\u{a0}tmux\n", "no-break space"),
        ("terminal: tmux\n", "`name: value`"),
    ] {
        let message = Settings::parse(text).unwrap_err().to_string();
        assert!(message.contains(advice) && message.contains("line "), "{text:?}: {message}");
    }
}

#[test]
fn a_grant_changes_nothing_else_in_any_layout() {
    let folder = tempfile::tempdir().unwrap();
    let project = janus_sys::files::real_path(folder.path()).unwrap();
    let layouts = [
        "",
        "# Mine\nterminal: {driver: tmux}",
        "projects:\nremote: {linger: 1d} # Mine\n",
        "projects: {} # Mine\n",
        "projects:\n    /other:\n        allow: {read: [a]} # Mine\n",
        "projects:\n  APP:\n  # Mine\n",
        "projects:\n  'APP':\n    copy: [.env] # Mine\n",
        "projects: {APP: {allow: {read: [], push: none}}} # Mine\n",
        "projects:\n  APP:\n    allow:\n      # Mine\n      read:\n      - a\n      push: own\n      ports: [1,\n        2]\n",
    ];
    let grants =
        [Grant::Read("~/a b: #c".into()), Grant::Port(80.into()), Grant::Push(PushRule::All)];
    for layout in layouts.map(|layout| layout.replace("APP", project.to_str().unwrap())) {
        for text in [layout.clone(), format!("\u{feff}{}", layout.replace('\n', "\r\n"))] {
            let add =
                |text: String, grant| Settings::with_grant(&text, &project, grant).expect(&text);
            let edited = grants.iter().fold(text.clone(), add);
            let allow = Settings::parse(&edited).unwrap().project(&project).allow;
            assert_eq!(
                (allow.read[0].as_str(), allow.ports[0].port, allow.push),
                ("~/a b: #c", 80, PushRule::All)
            );
            assert_eq!(edited.contains("# Mine"), text.contains("# Mine"));
            assert_eq!(grants.iter().fold(edited.clone(), add), edited);
        }
    }
}

#[test]
fn a_setting_changes_nothing_else_in_any_layout() {
    let command = ["notify-send".to_owned(), "a: #b".into()];
    let changes = [
        Setting::RestoreOnStart(true),
        Setting::Ntfy(Some("https://ntfy.example/topic")),
        Setting::NotifyCommand(&command),
    ];
    for layout in [
        "",
        "restore: {} # Mine\n",
        "restore:\n# Mine\nnotify:",
        "restore: {on_start: false}\nnotify: {text: true} # Mine\n",
        "notify:\n    command:\n    - old\n    # Mine\n    ntfy: https://old.example/x\n",
    ] {
        for text in [layout.to_owned(), format!("\u{feff}{}", layout.replace('\n', "\r\n"))] {
            let apply = |text: String, change: &Setting| change.apply(&text).expect(&text);
            let edited = changes.iter().fold(text.clone(), apply);
            let settings = Settings::parse(&edited).unwrap();
            assert!(settings.restore.on_start);
            assert_eq!(settings.notify.ntfy.unwrap(), "https://ntfy.example/topic");
            assert_eq!(settings.notify.command, command);
            assert_eq!(edited.contains("# Mine"), text.contains("# Mine"));
        }
    }
}

#[test]
fn off_means_never() {
    let [off, never] = ["off", "never"].map(|word| {
        Settings::parse(&format!("sleep: {{after: {word}}}\nterminal: {{predict: {word}}}"))
    });
    assert_eq!(off.unwrap(), never.unwrap());
}
