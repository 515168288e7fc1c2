//! A stand-in agent, for the races that a real one cannot be made to run on demand.
//!
//! It reports through OSC 7501 and appends all that it is told to `~/stand-in.log`, a JSON string
//! to a line. A message may be an order:
//!
//! - `ask N` opens N permission dialogs that look alike, one after another.
//! - `work` works, in silence, until Ctrl-G.
//! - `print TEXT` prints the text, with `\e` and `\n` spelt out.
//!
//! Options: `--slow` reads twice a second and takes an Enter that comes with a paste for text;
//! `--interrupt` opens a dialog right after the first paste, and `--swallow` also drops that paste;
//! `--trust` starts with a trust dialog; `--count` prints numbered lines for ever;
//! `--replay FILE` only plays an asciicast, over and over.
//!
//! `--witness` is for the fault test. The log then outlasts a power cut and a full disk, and gets
//! the line `second process` if another stand-in with the same home still runs. The program also
//! outlives its terminal, unless the hang-up signal ends it.

use std::fs::File;
use std::io::{Read, Write};
use std::time::Duration;

use base64::prelude::*;
use rustix::termios::{self, OptionalActions};

#[derive(Default)]
struct StandIn {
    draft: String,
    dialogs: usize,
    selected: usize,
    is_pasting: bool,
    has_interrupted: bool,
}

fn has(option: &str) -> bool {
    std::env::args().any(|word| word == option)
}

fn show(text: &str) {
    let mut output = std::io::stdout().lock();
    output.write_all(text.replace('\n', "\r\n").as_bytes()).and_then(|()| output.flush()).unwrap();
}

fn report(state: &str) {
    show(&format!("\x1b]7501;state={state}\x07"));
}

fn open_log() -> File {
    let path = std::env::home_dir().unwrap().join("stand-in.log");
    File::options().append(true).create(true).open(path).unwrap()
}

fn log(event: &str) {
    let (mut file, line) = (open_log(), format!("{}\n", serde_json::json!(event)));
    if !has("--witness") {
        return file.write_all(line.as_bytes()).unwrap();
    }
    while file.write_all(line.as_bytes()).is_err() {
        std::thread::sleep(Duration::from_millis(50));
    }
    file.sync_all().unwrap();
}

/// The lock lasts as long as the returned file, and so as long as the process.
fn lock_log() -> File {
    let file = open_log();
    if file.try_lock().is_err() {
        log("second process");
    }
    file
}

impl StandIn {
    fn rest(&self, state: &str) {
        show(&format!("\n> {}", self.draft));
        report(state);
    }

    fn open_dialog(&mut self, selected: usize) {
        self.selected = selected;
        report(&format!("blocked:kind=permission:msg={}", BASE64_STANDARD.encode("proceed")));
        self.draw_dialog();
    }

    fn draw_dialog(&self) {
        let mark = |index| if index == self.selected { '❯' } else { ' ' };
        show(&format!(
            "\x1b[H\x1b[JProceed?\n{} 1. Yes\n{} 2. Yes, always\n{} 3. No\n",
            mark(0),
            mark(1),
            mark(2)
        ));
    }

    fn dialog_key(&mut self, key: &str) {
        match key {
            "\x1b[A" => self.selected = self.selected.saturating_sub(1),
            "\x1b[B" => self.selected = (self.selected + 1).min(2),
            "\r" => {
                log(["answer yes", "answer always", "answer no"][self.selected]);
                self.dialogs -= 1;
                show("\x1b[H\x1b[J");
                report("working");
                return if self.dialogs > 0 { self.open_dialog(0) } else { self.rest("done") };
            }
            _ => return,
        }
        self.draw_dialog();
    }

    fn submit(&mut self) {
        let message = std::mem::take(&mut self.draft);
        log(&message);
        report("working");
        match message.split_once(' ').unwrap_or((&message, "")) {
            ("work", _) => return show("\n> "),
            ("ask", count) => {
                self.dialogs = count.parse().unwrap_or(1);
                return self.open_dialog(0);
            }
            ("print", text) => {
                show(&format!("\n{}", text.replace("\\e", "\x1b").replace("\\n", "\n")))
            }
            _ => {}
        }
        self.rest("done");
    }

    fn key(&mut self, key: &str, came_with_paste: bool) {
        match key {
            "\x1b[200~" => self.is_pasting = true,
            "\x1b[201~" => {
                self.is_pasting = false;
                if (has("--interrupt") || has("--swallow"))
                    && !std::mem::replace(&mut self.has_interrupted, true)
                {
                    self.draft.truncate(if has("--swallow") { 0 } else { usize::MAX });
                    self.dialogs = 1;
                    self.open_dialog(0);
                }
            }
            _ if self.dialogs > 0 => self.dialog_key(key),
            "\r" if !(self.is_pasting || came_with_paste && has("--slow")) => self.submit(),
            "\x07" => self.rest("done"),
            "\x15" => {
                self.draft.clear();
                show("\r\x1b[K> ");
            }
            _ => {
                self.draft.push_str(key);
                show(key);
            }
        }
    }
}

fn replay(path: &str) -> ! {
    let cast = std::fs::read_to_string(path).unwrap();
    // The terminal's answers to its queries must neither echo nor pile up.
    std::process::Command::new("stty").args(["raw", "-echo"]).status().unwrap();
    std::thread::spawn(|| std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
    loop {
        let start = std::time::Instant::now();
        let events = cast
            .lines()
            .filter_map(|line| serde_json::from_str::<(f64, String, String)>(line).ok());
        for (at, _, text) in events.filter(|(_, code, _)| code == "o") {
            std::thread::sleep(Duration::from_secs_f64(at).saturating_sub(start.elapsed()));
            print!("{text}");
            std::io::stdout().flush().unwrap();
        }
    }
}

fn main() {
    if has("--replay") {
        replay(&std::env::args().next_back().unwrap());
    }
    let _lock = has("--witness").then(lock_log);
    let mut modes = termios::tcgetattr(std::io::stdin()).unwrap();
    modes.make_raw();
    termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &modes).unwrap();
    show("\x1b[?2004h");
    let mut agent = StandIn::default();
    if has("--trust") {
        agent.dialogs = 1;
        agent.open_dialog(2);
    } else {
        agent.rest("idle");
    }
    if has("--count") {
        // On the top row, so that the input line stays as it is.
        std::thread::spawn(|| {
            for number in 0.. {
                show(&format!("\x1b7\x1b[Hcount {number}.\x1b8"));
                std::thread::sleep(Duration::from_millis(20));
            }
        });
    }
    let (mut buffer, mut pending) = (vec![0; 1 << 16], Vec::new());
    loop {
        if has("--slow") {
            std::thread::sleep(Duration::from_millis(500));
        }
        let Ok(count @ 1..) = std::io::stdin().read(&mut buffer) else { break };
        pending.extend_from_slice(&buffer[..count]);
        let came_with_paste = pending.windows(6).any(|bytes| bytes == b"\x1b[201~");
        while let Some(length) = key_length(&pending) {
            agent.key(
                &String::from_utf8(pending.drain(..length).collect()).unwrap(),
                came_with_paste,
            );
        }
    }
    while has("--witness") {
        std::thread::park();
    }
}

fn key_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [0x1b] | [] => None,
        [0x1b, b'[', rest @ ..] => {
            rest.iter().position(|byte| *byte >= b'@').map(|index| index + 3)
        }
        _ => (1..=bytes.len().min(4)).find(|&length| str::from_utf8(&bytes[..length]).is_ok()),
    }
}
