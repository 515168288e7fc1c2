//! Any program from the settings. Only OSC 7501 can tell that it works.

use std::time::Duration;

use anyhow::Result;

use super::{Activity, Cli, Setup, Sight, Table, Timing, texts};
use crate::Moment;
use crate::evidence::cursor_line;
use crate::menu::Menu;
use janus_protocol::Need;

const START_QUIET: Duration = Duration::from_millis(200);
/// A program that prints nothing, or never pauses, counts as started after this.
const START_LIMIT: Duration = Duration::from_millis(1500);
/// Room for a line of key hints below a menu.
const HINT_ROWS: usize = 3;

const YES_OR_NO: [&str; 5] = ["[y/n", "(y/n", "[yes/no", "(yes/no", "(y)es/(n)o"];

const TABLE: Table = Table { name: "other", ..Table::PLAIN };

pub struct Other;

impl Cli for Other {
    fn table(&self) -> &'static Table {
        &TABLE
    }

    fn prepare(&self, setup: &mut Setup) -> Result<()> {
        setup.refuse("--model", &setup.spec.model)?;
        setup.refuse("--effort", &setup.spec.effort)
    }

    fn takes_prompt(&self, _: &str) -> bool {
        false
    }

    fn look(&self, moment: &Moment, timing: &Timing) -> Sight {
        if let Some(sight) = line_prompt(moment, timing) {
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

    fn pastes(&self, text: &str) -> Vec<String> {
        vec![text.into()]
    }

    fn turn_grace(&self, _: &str) -> Duration {
        Duration::from_millis(300)
    }
}

/// A password, asked for as ssh, sudo and git do, or a question that wants yes or no.
pub fn line_prompt(moment: &Moment, timing: &Timing) -> Option<Sight> {
    let line = cursor_line(moment.screen).to_lowercase();
    if moment.discipline.by_line && !moment.discipline.echoes && line.ends_with(':') {
        return Some(Sight::new(Activity::Waiting(Need::Password), "terminal mode"));
    }
    let asks =
        YES_OR_NO.iter().any(|form| line.contains(form)) && line.ends_with([':', '?', ']', ')']);
    let is_typed_at_a_prompt = timing.first_prompt.is_some_and(|(_, by_line)| {
        !by_line && !moment.discipline.by_line && !moment.has_foreground_job
    });
    (asks && !is_typed_at_a_prompt).then(|| Sight::new(Activity::Waiting(Need::Question), "screen"))
}
