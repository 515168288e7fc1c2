//! Any program from the settings. Only OSC 7501 can tell that it works.

use std::time::Duration;

use anyhow::Result;

use super::{Activity, Cli, Setup, Sight, Timing, texts};
use crate::Moment;
use crate::draft::cursor_line;
use crate::menu::Menu;
use crate::watcher::Need;

const START_QUIET: Duration = Duration::from_millis(200);
/// A program that prints nothing, or never pauses, counts as started after this.
const START_LIMIT: Duration = Duration::from_millis(1500);
/// Room for a line of key hints below a menu.
const HINT_ROWS: usize = 3;

pub struct Other;

impl Cli for Other {
    fn name(&self) -> &'static str {
        "other"
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.refuse("--model", &setup.spec.model)?;
        setup.refuse("--effort", &setup.spec.effort)
    }

    fn takes_prompt(&self, _: &str) -> bool {
        false
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight {
        if let Some(sight) = password_prompt(moment) {
            return sight;
        }
        let (rows, cursor) = (texts(moment.screen), moment.screen.cursor());
        let last_text = rows.iter().rposition(|row| !row.is_empty());
        // A menu with a prompt below it has been answered, or is only quoted.
        let is_open = |menu: &Menu| {
            let has_prompt_below = cursor.row > menu.rows.1
                && !rows[cursor.row].is_empty()
                && moment.screen.shows_cursor();
            !has_prompt_below && last_text <= Some(menu.rows.1 + HINT_ROWS)
        };
        if let Some(menu) = Menu::find(&rows).filter(is_open) {
            return Sight::dialog(Need::Dialog, menu);
        }
        let has_started =
            timing.running >= START_LIMIT || last_text.is_some() && timing.quiet >= START_QUIET;
        Sight::new(if has_started { Activity::Idle } else { Activity::Unclear }, "none")
    }

    fn has_input_box(&self) -> bool {
        false
    }

    fn pastes(&self, text: &str) -> Vec<String> {
        vec![text.into()]
    }

    fn turn_grace(&self) -> Duration {
        Duration::from_millis(300)
    }
}

/// The way ssh, sudo and git ask: a label, then a line read without echo.
pub fn password_prompt(moment: &Moment) -> Option<Sight> {
    let is_hidden = moment.discipline.by_line && !moment.discipline.echoes;
    (is_hidden && cursor_line(moment.screen).ends_with(':'))
        .then(|| Sight::new(Activity::Waiting(Need::Password), "terminal mode"))
}
