//! A list of choices on the screen, with a mark on the selected one.

use janus_protocol::client::Choice;

/// A choice that starts with this has been ticked.
pub const TICK: &str = "✓ ";
const MARKS: [char; 5] = ['❯', '›', '●', '>', '▶'];
const BORDERS: [char; 3] = ['│', '┃', '║'];
const MAX_QUESTION_ROWS: usize = 60;
const MIN_WIDTH: usize = 40;
/// Columns that a dialog leaves free at its right.
const MARGIN: usize = 4;
const YES: [&str; 3] = ["yes", "allow", "trust"];
const NO: [&str; 4] = ["no", "deny", "reject", "don't"];
/// A choice with one of these allows more than the one request.
const LASTING: [&str; 10] = [
    "always",
    "again",
    "session",
    "all",
    "auto",
    "auto-accept",
    "future",
    "parent",
    "permanently",
    "bypass",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Menu {
    pub question: String,
    pub choices: Vec<String>,
    pub selected: usize,
    /// The keys that move to the previous and the next choice.
    pub arrows: [&'static str; 2],
    /// The rows of the first choice and the last.
    pub rows: (usize, usize),
}

struct Line {
    is_marked: bool,
    /// Where the text begins, past any mark.
    indent: usize,
    end: usize,
    number: Option<usize>,
    text: String,
}

impl Line {
    fn parse(row: &str) -> Self {
        let row = row.replace(BORDERS, " ");
        let start = row.trim_start();
        let unmarked =
            start.strip_prefix(MARKS).filter(|rest| rest.starts_with(char::is_whitespace));
        let rest = unmarked.map_or(start, str::trim_start);
        let numbered =
            rest.split_once(". ").and_then(|(digits, text)| Some((digits.parse().ok()?, text)));
        Self {
            is_marked: unmarked.is_some(),
            indent: row.chars().count() - rest.chars().count(),
            end: row.trim_end().chars().count(),
            number: numbered.map(|(number, _)| number),
            text: numbered.map_or(rest, |(_, text)| text).trim().into(),
        }
    }
}

impl Menu {
    /// The menu around the lowest mark on the screen.
    pub fn find(rows: &[String]) -> Option<Self> {
        let lines: Vec<_> = rows.iter().map(|row| Line::parse(row)).collect();
        let marked_row = lines.iter().rposition(|line| line.is_marked)?;
        let marked = &lines[marked_row];
        let is_choice = |row: &usize| {
            let line = &lines[*row];
            line.indent == marked.indent && line.number.is_some() == marked.number.is_some()
        };
        // Numbered choices may have descriptions and gaps between them.
        let belongs = |row: &usize| match marked.number {
            Some(_) => {
                is_choice(row) || lines[*row].indent > marked.indent || lines[*row].text.is_empty()
            }
            None => is_choice(row) && !lines[*row].text.is_empty(),
        };
        let mut found: Vec<_> =
            (0..marked_row).rev().take_while(belongs).filter(is_choice).collect();
        found.reverse();
        let selected = found.len();
        found.extend((marked_row..lines.len()).take_while(belongs).filter(is_choice));
        // Several marks are a list of earlier prompts, or a quotation.
        found.iter().all(|&row| row == marked_row || !lines[row].is_marked).then_some(())?;
        let &[first, .., last] = &found[..] else { return None };
        let width = rows.iter().map(|row| row.chars().count()).max()?.max(MIN_WIDTH) - MARGIN;
        let choices = found.iter().map(|&row| {
            let continued = lines[row..]
                .windows(2)
                .take_while(|pair| pair[1].indent > marked.indent && !pair[1].text.is_empty());
            continued.fold(lines[row].text.clone(), |text, pair| {
                // A row whose first word had no room above goes on with it; another describes it.
                let word = pair[1].text.split(' ').next().unwrap_or_default();
                let is_wrapped = pair[0].end + word.chars().count() >= width;
                format!("{text}{}{}", if is_wrapped { " " } else { "\n" }, pair[1].text)
            })
        });
        Some(Self {
            question: question_above(&rows[..first]),
            choices: choices.collect(),
            selected,
            arrows: ["Up", "Down"],
            rows: (first, last),
        })
    }

    /// Each choice without its description.
    pub fn titles(&self) -> Vec<String> {
        self.choices.iter().map(|choice| choice.lines().next().unwrap_or_default().into()).collect()
    }
}

pub fn position_of(choice: &Choice, choices: &[String]) -> Option<usize> {
    let choices: Vec<_> = choices.iter().map(|choice| choice.to_lowercase()).collect();
    let begins_with =
        |text: &str, firsts: &[&str]| words(text).take(1).any(|word| firsts.contains(&word));
    match choice {
        // The narrowest yes comes first in every CLI. A folder's name, in brackets, says nothing.
        Choice::Allow => choices.iter().position(|text| begins_with(text, &YES)).filter(|&index| {
            !words(choices[index].split('(').next().unwrap_or_default())
                .any(|word| LASTING.contains(&word))
        }),
        Choice::Several(_) | Choice::Text(_) => None,
        Choice::Deny | Choice::DenyBecause(_) => {
            choices.iter().position(|text| begins_with(text, &NO))
        }
        Choice::Named(name) => {
            // For choices whose texts are numbers themselves.
            if let Some(Ok(number)) = name.strip_prefix('#').map(str::parse::<usize>) {
                return number.checked_sub(1).filter(|&index| index < choices.len());
            }
            let name = name.to_lowercase();
            let exact = choices.iter().position(|text| text.lines().next() == Some(&name));
            let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
            let mut begun = (0..choices.len()).filter(|&index| choices[index].starts_with(&name));
            let only_begun = begun.next().filter(|_| begun.next().is_none());
            exact.or(numbered.filter(|&index| index < choices.len())).or(only_begun)
        }
    }
}

pub fn list_of_choices(titles: &[String]) -> String {
    let list: String =
        (1..).zip(titles).map(|(number, title)| format!("\n  {number}. {title}")).collect();
    format!("That is not one of the choices. Answer with a number:{list}")
}

/// Returns whether the row holds more than lines, blocks and dots that make a drawing.
pub fn has_words(row: &str) -> bool {
    let is_drawing = |each| matches!(each, '\u{2500}'..='\u{259f}' | '\u{2800}'..='\u{28ff}');
    row.contains(|each: char| !each.is_whitespace() && !is_drawing(each))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|each: char| !each.is_alphanumeric() && !"'-".contains(each))
}

/// The text between the dialog's top edge and its choices.
pub fn question_above(rows: &[String]) -> String {
    let is_earlier_talk = |row: &String| {
        row.starts_with(['›', '•', '❯']) || row.starts_with("  >_ ") || row.starts_with("    ▸ ")
    };
    let inside = rows
        .iter()
        .rev()
        .take_while(|row| !is_rule(row) && !is_earlier_talk(row))
        .take(MAX_QUESTION_ROWS);
    let texts = inside.map(|row| row.replace(BORDERS, " ").trim().to_owned());
    let mut texts: Vec<_> = texts.filter(|text| has_words(text)).collect();
    texts.reverse();
    texts.join("\n")
}

pub fn is_rule(row: &str) -> bool {
    let row = row.trim_start().trim_start_matches(['╭', '┌', '╰', '└']);
    row.starts_with("────") || row.starts_with("▔▔▔▔")
}

#[test]
fn a_wrapped_choice_is_whole_and_a_description_is_left_out() {
    let rule = "─".repeat(50);
    let rows = [
        &rule,
        "❯ 1. Yes",
        "     Just once",
        "  2. Yes, and always allow access to",
        "     /a/folder/with/a/long/name",
    ];
    let menu = Menu::find(&rows.map(String::from)).unwrap();
    assert_eq!(
        menu.titles(),
        ["Yes", "Yes, and always allow access to /a/folder/with/a/long/name"]
    );
}

#[test]
fn a_hash_means_the_place_even_when_the_choices_are_numbers() {
    let menu = Menu::find(&["❯ 1. 2", "  2. 4"].map(String::from)).unwrap();
    let place = |name: &str| position_of(&Choice::Named(name.into()), &menu.choices);
    assert_eq!([place("2"), place("#2"), place("#3")], [Some(0), Some(1), None]);
}
