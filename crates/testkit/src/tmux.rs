//! A person's terminal, played by a private tmux: an emulator that shares no code with Janus's.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Machine, Ran, until};

const SETTINGS: &str = "set -g status off\nset -g history-limit 20000\nset -g escape-time 0\n\
    set -g default-terminal xterm-256color\nset -g remain-on-exit on\nset -g set-clipboard on\n";

pub struct Window {
    machine: Machine,
    socket: String,
}

impl Window {
    pub fn open(machine: &Machine, columns: u16, rows: u16, command: &str) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let socket =
            format!("{}/tmux-{}", machine.home.display(), NEXT.fetch_add(1, Ordering::Relaxed));
        let settings = machine.write(".tmux-settings", SETTINGS).display().to_string();
        let window = Self { machine: machine.clone(), socket };
        let script = format!("{command}; echo \"[exit $?]\"; exec cat");
        let (columns, rows) = (columns.to_string(), rows.to_string());
        window.tmux(&[
            "-f",
            &settings,
            "new-session",
            "-d",
            "-x",
            &columns,
            "-y",
            &rows,
            "sh",
            "-c",
            &script,
        ]);
        window
    }

    #[track_caller]
    pub fn tmux(&self, words: &[&str]) -> String {
        Ran::of(self.machine.command("tmux").args(["-u", "-S", &self.socket]).args(words), b"").ok()
    }

    /// Key names as tmux has them; anything else is typed.
    pub fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// As a terminal would send them.
    pub fn send_bytes(&self, bytes: &[u8]) {
        let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        self.keys(&["-H"].into_iter().chain(digits.iter().map(String::as_str)).collect::<Vec<_>>());
    }

    pub fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    /// With colours and the cursor.
    pub fn picture(&self) -> String {
        // Row by row, and without what ends a row: tmux tells a written blank from an erased one.
        let rows: Vec<_> = (0..self.format("#{pane_height}").parse().unwrap())
            .map(|row: u16| row.to_string())
            .collect();
        let captures =
            rows.iter().flat_map(|row| ["capture-pane", "-p", "-e", "-S", row, "-E", row, ";"]);
        let cursor = ["display-message", "-p", "#{cursor_x},#{cursor_y} #{cursor_flag}"];
        let picture = self.tmux(&captures.chain(cursor).collect::<Vec<_>>());
        picture.lines().map(without_final_colours).collect::<Vec<_>>().join("\n")
    }

    pub fn history(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-"])
    }

    pub fn format(&self, format: &str) -> String {
        self.tmux(&["display-message", "-p", format])
    }

    pub fn wait_for_hidden_input(&self) {
        let modes = || self.machine.sh(&format!("stty -a -F {}", self.format("#{pane_tty}")));
        until(modes, |modes| modes.split_whitespace().any(|mode| mode == "-echo"));
    }

    #[track_caller]
    pub fn wait_text(&self, text: &str) -> String {
        until(|| self.text(), |screen| screen.contains(text))
    }
}

fn without_final_colours(row: &str) -> &str {
    match row.trim_end().rsplit_once("\x1b[") {
        Some((rest, last))
            if last.trim_start_matches(|each: char| each.is_ascii_digit() || each == ';')
                == "m" =>
        {
            without_final_colours(rest)
        }
        _ => row.trim_end(),
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        Ran::of(self.machine.command("tmux").args(["-S", &self.socket, "kill-server"]), b"");
    }
}
