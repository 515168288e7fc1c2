//! OpenCode's input box and dialogs: panels with a bar down their left side. The selected choice
//! differs only in its background.

use janus_screen::Screen;

use crate::cli::{Activity, Sight, texts};
use crate::menu::{Menu, question_above};
use janus_protocol::Need;

const BAR: char = '┃';
const HINT: &str = "Ask anything";
/// A dialog reaches to within this many rows of the bottom. A message that imitates one cannot,
/// since the input box is there.
const MARGIN_ROWS: usize = 3;

pub fn look(screen: &Screen) -> Sight {
    let rows = texts(screen);
    let Some(last) = rows.iter().rposition(|row| row.trim_start().starts_with(BAR)) else {
        return Sight::new(Activity::Unknown, "screen");
    };
    let panel = Panel::ending_at(screen, &rows, last);
    if rows.get(last + 1).is_some_and(|row| row.trim_start().starts_with('╹')) {
        // A picker drawn over the box takes the cursor with it.
        if !(panel.top..=last).contains(&screen.cursor().row) {
            return Sight::new(Activity::Unknown, "screen");
        }
        let is_busy = rows[last + 2..]
            .iter()
            .any(|row| row.contains("esc interrupt") || row.contains("again to interrupt"));
        // Its last row names the agent and the model.
        let text = panel.lines[..panel.lines.len() - 1].concat().trim().to_owned();
        let is_at_home = text.starts_with(HINT) && screen.cursor().column == panel.left + 3;
        let input = Some(if is_at_home { String::new() } else { text });
        return Sight {
            input,
            is_at_home,
            ..Sight::new(if is_busy { Activity::Working } else { Activity::Idle }, "screen")
        };
    }
    let is_at_bottom = rows.len() - last <= MARGIN_ROWS;
    let dialog =
        panel.permission(screen).or_else(|| panel.question(screen)).filter(|_| is_at_bottom);
    dialog.unwrap_or(Sight::new(Activity::Unknown, "screen"))
}

struct Panel {
    top: usize,
    /// The bar's column.
    left: usize,
    /// Right of the bar, and without the sidebar.
    lines: Vec<String>,
}

impl Panel {
    fn ending_at(screen: &Screen, rows: &[String], last: usize) -> Self {
        let left = rows[last].chars().take_while(|&each| each != BAR).count();
        let top = (0..=last)
            .rev()
            .take_while(|&row| rows[row].chars().nth(left) == Some(BAR))
            .last()
            .unwrap_or(last);
        let (edge, columns) = (screen.row(top), usize::from(screen.size().columns()));
        let right = (left + 1..columns)
            .find(|&column| edge.background(column) != edge.background(left + 1))
            .unwrap_or(columns);
        let lines = (top..=last)
            .map(|row| screen.row(row).before(right).text().chars().skip(left + 1).collect());
        Self { top, left, lines: lines.collect() }
    }

    /// Buttons in a row, three spaces apart, with key hints far to the right or below.
    fn permission(&self, screen: &Screen) -> Option<Sight> {
        let index =
            self.lines.iter().rposition(|line| line.trim_start().starts_with("Allow once"))?;
        let line = &self.lines[index];
        let choices: Vec<String> = line
            .trim_start()
            .split("   ")
            .take_while(|word| !word.is_empty())
            .map(Into::into)
            .collect();
        let choices: Vec<_> = choices
            .into_iter()
            .take_while(|choice| choice.starts_with(char::is_uppercase))
            .collect();
        let row = screen.row(self.top + index);
        let is_selected = |choice: &String| {
            line.find(choice).is_some_and(|at| {
                row.background(self.left + 1 + at) != row.background(self.left + 1)
            })
        };
        let selected = choices.iter().position(is_selected)?;
        Some(Sight::dialog(
            Need::Permission,
            self.menu(index, choices, selected, ["Left", "Right"]),
        ))
    }

    fn question(&self, screen: &Screen) -> Option<Sight> {
        self.lines
            .iter()
            .rfind(|line| !line.is_empty())
            .filter(|hints| hints.contains("esc dismiss"))?;
        let numbered = self.lines.iter().enumerate().filter_map(|(index, line)| {
            let (number, text) = line.strip_prefix("  ")?.split_once(". ")?;
            number.parse::<usize>().ok().map(|number| (index, number, text.to_owned()))
        });
        let mut found: Vec<_> = numbered.collect();
        found.drain(..found.iter().rposition(|(_, number, _)| *number == 1)?);
        let is_selected = |index: usize| {
            screen.row(self.top + index).background(self.left + 3)
                != screen.row(self.top).background(self.left + 3)
        };
        let selected = found.iter().position(|(index, ..)| is_selected(*index))?;
        let choices = found.iter().map(|(.., text)| text.clone()).collect();
        Some(Sight::dialog(
            Need::Question,
            self.menu(found[0].0, choices, selected, ["Up", "Down"]),
        ))
    }

    fn menu(
        &self,
        first: usize,
        choices: Vec<String>,
        selected: usize,
        arrows: [&'static str; 2],
    ) -> Menu {
        let rows = (self.top + first, self.top + self.lines.len() - 1);
        Menu { question: question_above(&self.lines[..first]), choices, selected, arrows, rows }
    }
}
