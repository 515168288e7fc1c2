//! Decides whether a viewer may show its keys before the program has echoed them.
//!
//! Any program may stop echoing after any key, to read a password, and a viewer learns of that a
//! round trip too late. So keys are guessed only while they go to an editor of ordinary text.

use std::path::Path;

use janus_protocol::link::Echo;
use janus_sys::Discipline;

use super::Terminal;
use crate::tabs::jobs::interactive_shell;

/// These have no line editor, and leave the editing to the terminal.
const PLAIN_SHELLS: [&str; 2] = ["sh", "dash"];
const EDITORS: [&str; 4] = ["vi", "vim", "nvim", "nano"];

/// What a terminal shows of the program that reads its keys.
struct Reader {
    discipline: Discipline,
    /// A line editor asks for this while it edits, and not while a command or a builtin reads.
    wants_bracketed_paste: bool,
}

impl Terminal {
    pub(super) fn echo(&self) -> Echo {
        let wants_bracketed_paste = self.screen.wants_bracketed_paste();
        let reader = Reader { discipline: self.pty.discipline(), wants_bracketed_paste };
        let takes_text = match self.pid().filter(|_| self.companion.cli.table().is_shell) {
            Some(shell) => {
                let pid = self.pty.foreground_job(shell).unwrap_or(shell);
                reader.takes_text(&janus_sys::arguments_of(pid))
            }
            None => reader.is_editing(),
        };
        if takes_text { Echo::Possible } else { Echo::Hidden }
    }
}

impl Reader {
    fn is_editing(&self) -> bool {
        self.wants_bracketed_paste && !self.discipline.by_line
    }

    /// `words` are the reader's arguments.
    fn takes_text(&self, words: &[String]) -> bool {
        let Discipline { by_line, echoes, is_like_readline } = self.discipline;
        match interactive_shell(words) {
            Some(name) if by_line => echoes && PLAIN_SHELLS.contains(&name),
            // Before 5.1, bash does not ask for bracketed paste.
            Some(_) => self.is_editing() || is_like_readline,
            None => {
                let name = words.first().and_then(|program| Path::new(program).file_name());
                let is_editor = name.is_some_and(|name| EDITORS.iter().any(|each| name == *each));
                self.is_editing() && (is_editor || janus_harness::started_as(words).is_some())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAW: Discipline = Discipline { by_line: false, echoes: false, is_like_readline: false };
    const READLINE: Discipline = Discipline { is_like_readline: true, ..RAW };
    const LINES: Discipline = Discipline { by_line: true, echoes: true, ..RAW };

    fn takes_text(command: &str, discipline: Discipline, wants_bracketed_paste: bool) -> bool {
        let words: Vec<_> = command.split(' ').map(String::from).collect();
        Reader { discipline, wants_bracketed_paste }.takes_text(&words)
    }

    #[test]
    fn prompts_editors_and_agents_take_text() {
        for command in ["-zsh", "/usr/bin/fish -l", "vim notes", "claude", "node /bin/gemini"] {
            assert!(takes_text(command, RAW, true), "{command}");
        }
        assert!(takes_text("/bin/bash -l", READLINE, false));
        assert!(takes_text("-sh", LINES, false));
    }

    #[test]
    fn any_other_reader_may_want_a_password() {
        for command in ["ssh far", "ssh", "mosh", "sudo -i", "bash ask", "weechat", "tmux", ""] {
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
}
