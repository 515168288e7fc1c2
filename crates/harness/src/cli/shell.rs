//! The user's shell.

use std::time::Duration;

use anyhow::Result;

use super::{Activity, Cli, Setup, Sight, Timing, other};
use crate::Moment;

const SIGNAL: &str = "foreground job";
/// A line editor turns the system's own line editing off at its prompt, which is a sure sign.
const EDITOR_QUIET: Duration = Duration::from_millis(20);
const PLAIN_QUIET: Duration = Duration::from_millis(150);

pub struct Shell;

impl Cli for Shell {
    fn name(&self) -> &'static str {
        "shell"
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.command = vec![setup.environment.text("SHELL").unwrap_or("/bin/sh").into()];
        Ok(())
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight {
        if let Some(sight) = other::password_prompt(moment) {
            return sight;
        }
        let has_prompt = moment.screen.cursor().column > 0;
        let activity = match (moment.discipline.by_line, has_prompt) {
            _ if moment.has_foreground_job => Activity::Working,
            (false, true) if timing.quiet >= EDITOR_QUIET => Activity::Idle,
            (false, false) | (true, true) if timing.quiet >= PLAIN_QUIET => Activity::Idle,
            _ => Activity::Unclear,
        };
        Sight::new(activity, SIGNAL)
    }

    fn is_shell(&self) -> bool {
        true
    }

    fn has_input_box(&self) -> bool {
        false
    }

    fn pastes(&self, text: &str) -> Vec<String> {
        vec![text.into()]
    }

    fn enter_gap(&self) -> Duration {
        Duration::ZERO
    }

    fn turn_grace(&self) -> Duration {
        Duration::from_millis(40)
    }
}
