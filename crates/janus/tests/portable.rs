//! What must work on every system, with nothing but the binary, git and the system's own shell.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use tempfile::TempDir;

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        // macOS limits the path of a socket, and its own temporary folder is deep.
        Self(if cfg!(unix) { tempfile::tempdir_in("/tmp") } else { tempfile::tempdir() }.unwrap())
    }

    fn run(&self, words: &[&str]) -> Result<String, String> {
        let system = ["PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "WINEPREFIX"];
        let mut janus = Command::new(env!("CARGO_BIN_EXE_janus"));
        janus
            .env_clear()
            .envs(system.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        janus.env("HOME", self.0.path()).env("JANUS_HOME", self.0.path().join("janus"));
        janus.env("SHELL", if cfg!(windows) { "cmd" } else { "/bin/sh" });
        let output = janus.args(words).current_dir(self.0.path()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    #[track_caller]
    fn janus(&self, line: &str) -> String {
        self.run(&line.split(' ').collect::<Vec<_>>()).unwrap()
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}\n{:?}", self.run(&["list"]), self.run(&["screen", "a"]));
        }
        let _ = self.run(&["stop"]);
    }
}

#[test]
fn a_hub_starts_answers_and_is_replaced() {
    let home = Home::new();
    assert_eq!(home.janus("list --json"), "[]");
    let link = home.janus("url");
    home.janus("restart");
    assert_eq!(home.janus("url"), link);
    assert!(home.run(&["close", "a"]).unwrap_err().contains("No tab is called"));
}

#[test]
fn a_shell_runs_outlives_its_hub_sleeps_and_closes() {
    let home = Home::new();
    home.janus("agent a");
    home.janus("wait a --for idle --timeout 90");
    home.janus(if cfg!(windows) { "send a set /a 6*7007" } else { "send a echo $((6*7007))" });
    home.janus("wait a --text 42042 --timeout 90");
    home.janus("restart");
    assert!(home.janus("screen a").contains("42042"));
    home.janus("sleep a");
    home.janus("wake a");
    home.janus("wait a --for idle --timeout 90");
    home.janus("send a exit 3");
    home.janus("wait a --for offline --timeout 90");
    assert!(home.janus("list").contains("exited with status 3"));
    assert_eq!(home.janus("close a"), "Closed a.");
}
