//! The user's shell.

use std::time::Duration;

use anyhow::Result;

use super::{Activity, Cli, Setup, Sight, Table, Timing, other};
use crate::Moment;
use crate::evidence::cursor_line;
use janus_protocol::Need;

const SIGNAL: &str = "foreground job";
/// A line editor turns the system's own line editing off at its prompt, which is a sure sign.
const EDITOR_QUIET: Duration = Duration::from_millis(20);
const PLAIN_QUIET: Duration = Duration::from_millis(150);

const TABLE: Table =
    Table { name: "shell", is_shell: true, enter_gap: Duration::ZERO, ..Table::PLAIN };

pub struct Shell;

impl Cli for Shell {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.command = vec![setup.environment.text("SHELL").unwrap_or("/bin/sh").into()];
        Ok(())
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight {
        if let Some(sight) = other::line_prompt(moment, timing) {
            return sight;
        }
        let has_prompt = moment.screen.cursor().column > 0;
        let line = cursor_line(moment.screen);
        let is_usual = timing.first_prompt.is_none_or(|(first, _)| first == line);
        // If it once had a line editor, line mode now means a builtin at work, or `exec dash`.
        let is_plain_prompt =
            timing.first_prompt.is_none_or(|(_, by_line)| by_line) || line.ends_with(['$', '#']);
        let activity = match (moment.discipline.by_line, has_prompt) {
            _ if moment.has_foreground_job => Activity::Working,
            // An open quote: the next message would become part of the last.
            _ if !is_usual && is_continuation(&line) && timing.quiet >= EDITOR_QUIET => {
                Activity::Waiting(Need::Dialog)
            }
            (true, true) if !is_plain_prompt => Activity::Working,
            (false, true) if timing.quiet >= EDITOR_QUIET => Activity::Idle,
            (false, false) | (true, true) if timing.quiet >= PLAIN_QUIET => Activity::Idle,
            _ => Activity::Unclear,
        };
        Sight::new(activity, SIGNAL)
    }

    fn pastes(&self, text: &str) -> Vec<String> {
        vec![text.into()]
    }

    fn turn_grace(&self, _: &str) -> Duration {
        Duration::from_millis(40)
    }
}

/// As bash, dash and zsh show it by default.
fn is_continuation(line: &str) -> bool {
    let constructs = [
        "", "quote", "dquote", "bquote", "cmdsubst", "heredoc", "pipe", "for", "while", "if",
        "then", "cursh", "subsh",
    ];
    line.strip_suffix('>')
        .is_some_and(|names| names.split(' ').all(|name| constructs.contains(&name)))
}
