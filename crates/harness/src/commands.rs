//! A CLI's own commands. Enter runs the first that its list offers, whatever has been typed.

use janus_screen::Screen;

use crate::cli::{CommandList, Table, UnknownCommand, bare_name, is_in_name};

const DECORATIONS: [char; 7] = [' ', '┃', '│', '›', '❯', '>', '→'];

/// Returns why a text that starts with `!` is not even to be typed.
pub fn refusal(text: &str, table: &Table) -> Option<String> {
    let command = text.strip_prefix('!')?;
    let problem = if !table.runs_pasted_commands {
        format!("{} would pass this to the model, not run it. Type it in the terminal", table.name)
    } else if command.trim().is_empty() && table.has_input_box {
        "there is no command after the !. Add one".into()
    } else {
        return None;
    };
    Some(format!("{problem}, or start it with a space to send it as text"))
}

/// Returns the start of the text, if the CLI would take that for a command and so must list it.
pub fn to_look_up<'a>(text: &'a str, table: &Table) -> Option<&'a str> {
    let command = match table.unknown_command {
        UnknownCommand::GoesToModel => text,
        UnknownCommand::FailsUnlessIndented => text.split(char::is_whitespace).next()?,
        UnknownCommand::Fails => text.split_whitespace().next()?,
    };
    let has_list = table.has_input_box && !matches!(table.command_list, CommandList::NotWhenPasted);
    bare_name(command).filter(|_| has_list).map(|_| command)
}

/// Returns the rows of the list, each from the command's name on. `before` has the screen's rows as
/// they were with an empty input box.
fn offers(screen: &Screen, before: &[String], list: CommandList) -> Vec<String> {
    let cursor = screen.cursor().row;
    let rows = screen.rows().map(|row| row.text()).enumerate();
    let new = rows.filter(|(place, row)| *place != cursor && !before.contains(row));
    let offers = new.filter_map(|(place, row)| {
        let row = row.trim_start_matches(DECORATIONS);
        let offer = match list {
            CommandList::WithSlashes => row.strip_prefix('/')?,
            _ => Some(row).filter(|_| place > cursor)?,
        };
        let name = offer.split(' ').next()?;
        (!name.is_empty() && name.chars().all(is_in_name)).then(|| offer.into())
    });
    offers.collect()
}

fn is_for(offer: &str, name: &str, table: &Table) -> bool {
    // Other names for the same command may follow in brackets.
    let title = offer.split("  ").next().unwrap_or_default();
    let (own, rest) = title.split_once(' ').unwrap_or((title, ""));
    let others = rest.strip_prefix('(').and_then(|rest| rest.split(')').next()).unwrap_or_default();
    own == name
        || others.split([',', ' ', '/']).any(|other| other == name)
        || table.aliases.contains(&(name, own))
}

/// Returns why the text must not be submitted, judging by the list that its command has opened.
pub fn objection(text: &str, table: &Table, screen: &Screen, before: &[String]) -> Option<String> {
    let command = to_look_up(text, table)?;
    let (name, offers) = (bare_name(command)?, offers(screen, before, table.command_list));
    let unlisted = format!("{} does not list the command {command}", table.name);
    if command != text {
        // The rest of the text closes the list, so the order does not matter.
        let advice = match table.unknown_command {
            UnknownCommand::Fails => "Start with another word",
            _ => "Start with a space",
        };
        let is_listed = offers.iter().any(|offer| is_for(offer, name, table));
        return (!is_listed).then(|| format!("{unlisted}. {advice} to send this as text"));
    }
    let Some(first) = offers.first() else { return Some(unlisted) };
    let other = first.split(' ').next().unwrap_or_default();
    (!is_for(first, name, table))
        .then(|| format!("{} would have run /{other} in place of {command}", table.name))
}
