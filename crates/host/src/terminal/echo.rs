//! Decides whether a viewer may show its keys before the program has echoed them.
//!
//! Any program may stop echoing after any key, to read a password, and a viewer learns of that a
//! round trip too late. So keys are guessed only in an agent CLI and on a shell's command line.

use std::collections::VecDeque;

use janus_protocol::link::Echo;
use janus_screen::Screen;
use janus_sys::Discipline;

use super::Terminal;
use crate::tabs::jobs::interactive_shell;

/// These have no line editor, and leave the editing to the terminal.
const PLAIN_SHELLS: [&str; 2] = ["sh", "dash"];
const MAX_PROMPTS: usize = 8;

/// How the lines began that a shell's editor has lately read up to Enter.
///
/// A shell lends its editor to `read`, which may stop after a few keys and go on to a password.
/// Only the prompt tells that from a command line.
#[derive(Default)]
pub enum Prompts {
    /// No line has been entered, so nothing can be asking a question.
    #[default]
    First,
    Seen(VecDeque<String>),
}

/// What a terminal shows of the program that reads its keys.
struct Reader {
    /// These are its arguments.
    words: Vec<String>,
    discipline: Discipline,
    /// A line editor asks for this only while it edits.
    wants_bracketed_paste: bool,
}

impl Terminal {
    pub(super) fn echo(&self) -> Echo {
        let reader = self.reader();
        let takes_text = match self.companion.cli.table().is_shell {
            true if reader.is_shells_editor() => self.prompts.knows(&self.screen),
            true => reader.is_plain_shell() || reader.is_agent(),
            false => reader.is_editing(),
        };
        if takes_text { Echo::Possible } else { Echo::Hidden }
    }

    /// `keys` are about to be written to the program.
    pub(super) fn learn_prompt(&mut self, keys: &[u8]) {
        if keys.iter().any(|key| b"\r\n".contains(key)) {
            let start = self.reader().is_shells_editor().then(|| start_of_line(&self.screen));
            self.prompts.end_line(start);
        }
    }

    fn reader(&self) -> Reader {
        let shell = self.pid().filter(|_| self.companion.cli.table().is_shell);
        let pid = shell.map(|shell| self.pty.foreground_job(shell).unwrap_or(shell));
        Reader {
            words: pid.map(janus_sys::arguments_of).unwrap_or_default(),
            discipline: self.pty.discipline(),
            wants_bracketed_paste: self.screen.wants_bracketed_paste(),
        }
    }
}

impl Prompts {
    fn knows(&self, screen: &Screen) -> bool {
        match self {
            Self::First => true,
            Self::Seen(starts) => starts.contains(&start_of_line(screen)),
        }
    }

    /// There is no `start` unless a shell's editor has read the line.
    fn end_line(&mut self, start: Option<String>) {
        let mut starts = match std::mem::take(self) {
            Self::First => VecDeque::new(),
            Self::Seen(starts) => starts,
        };
        if let Some(start) = start {
            starts.retain(|other| *other != start);
            starts.push_front(start);
            starts.truncate(MAX_PROMPTS);
        }
        *self = Self::Seen(starts);
    }
}

/// Returns the first word of the cursor's line, up to the sign that follows its first name. That is
/// `ada@`, `[ada@`, `$` or `Code:`. The rest of a prompt changes with the folder and the branch.
fn start_of_line(screen: &Screen) -> String {
    let last = screen.cursor().row;
    let first = (0..last).rev().take_while(|&row| screen.row(row).is_wrapped()).last();
    let text = screen.row(first.unwrap_or(last)).text();
    let word = text.split_whitespace().next().unwrap_or_default();
    let name = word.trim_start_matches(|each: char| !each.is_alphanumeric());
    let mut rest = name.trim_start_matches(char::is_alphanumeric).chars();
    rest.next();
    word[..word.len() - rest.as_str().len()].into()
}

impl Reader {
    fn is_editing(&self) -> bool {
        self.wants_bracketed_paste && !self.discipline.by_line
    }

    fn is_shells_editor(&self) -> bool {
        // Before 5.1, bash does not ask for bracketed paste.
        interactive_shell(&self.words).is_some()
            && (self.is_editing() || self.discipline.is_like_readline)
    }

    fn is_plain_shell(&self) -> bool {
        let Discipline { by_line, echoes, .. } = self.discipline;
        let name = interactive_shell(&self.words);
        by_line && echoes && name.is_some_and(|name| PLAIN_SHELLS.contains(&name))
    }

    /// A text editor looks the same but does not count, since it may have a terminal inside.
    fn is_agent(&self) -> bool {
        self.is_editing() && janus_harness::started_as(&self.words).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAW: Discipline = Discipline { by_line: false, echoes: false, is_like_readline: false };
    const READLINE: Discipline = Discipline { is_like_readline: true, ..RAW };
    const LINES: Discipline = Discipline { by_line: true, echoes: true, ..RAW };

    fn takes_text(command: &str, discipline: Discipline, wants_bracketed_paste: bool) -> bool {
        let words = command.split(' ').map(String::from).collect();
        let reader = Reader { words, discipline, wants_bracketed_paste };
        reader.is_shells_editor() || reader.is_plain_shell() || reader.is_agent()
    }

    #[test]
    fn prompts_and_agents_take_text() {
        for command in ["-zsh", "/usr/bin/fish -l", "claude", "node /bin/gemini"] {
            assert!(takes_text(command, RAW, true), "{command}");
        }
        for command in ["/bin/bash -l", "bash --rcfile mine -o vi", "zsh +o rcs", "fish -C true"] {
            assert!(takes_text(command, READLINE, false), "{command}");
        }
        assert!(takes_text("-sh", LINES, false));
    }

    #[test]
    fn any_other_reader_may_want_a_password() {
        for command in [
            "ssh far",
            "ssh",
            "mosh",
            "sudo -i",
            "bash ask",
            "bash -C ask",
            "bash -o vi ask",
            "tmux",
            "nvim notes",
            "",
        ] {
            for discipline in [RAW, READLINE, LINES] {
                assert!(!takes_text(command, discipline, true), "{command}");
            }
        }
        // These are the shell's own `read`, with and without `-n` and `-s`.
        for discipline in [RAW, LINES, Discipline { echoes: true, ..RAW }] {
            assert!(!takes_text("bash", discipline, false));
        }
        assert!(!takes_text("sh", Discipline { echoes: false, ..LINES }, false));
    }

    fn showing(line: &str) -> Screen {
        let mut screen = Screen::new(janus_protocol::Size::new(20, 5), 0);
        screen.feed(format!("earlier\r\n{line}").as_bytes());
        screen
    }

    #[test]
    fn no_prompt_is_trusted_after_a_line_that_was_typed_ahead() {
        let mut prompts = Prompts::default();
        assert!(prompts.knows(&showing("$ l")));
        prompts.end_line(None);
        assert!(!prompts.knows(&showing("Code: 12")));
    }

    #[test]
    fn a_bracket_alone_does_not_make_a_prompt() {
        let lines = ["[ada@box ~]$ ls", "[1/2] Code: 12", "$", "$ ls", "(venv) $ ls"];
        let starts = lines.map(|line| start_of_line(&showing(line)));
        assert_eq!(starts, ["[ada@", "[1/", "$", "$", "(venv)"]);
    }

    #[test]
    fn a_prompt_is_known_in_another_folder_and_on_a_wrapped_line() {
        let mut prompts = Prompts::default();
        prompts.end_line(Some(start_of_line(&showing("reader@box ~> cd a"))));
        let knows = |line| prompts.knows(&showing(line));
        assert_eq!(
            ["reader@box ~/a> l", "reader@box ~> a line of three rows or so"].map(knows),
            [true; 2]
        );
        assert_eq!(["read> 12", "Code: 12", "12", ""].map(knows), [false; 4]);
    }
}
