//! A CLI's own commands. Enter runs the first that its list offers, whatever has been typed.

use janus_screen::Screen;

use crate::cli::{CommandList, Table, is_in_name};

const DECORATIONS: [char; 7] = [' ', '┃', '│', '›', '❯', '>', '→'];

/// Returns the row that Enter would pick, from the command's name on. `before` has the rows as they
/// were with an empty input box.
fn first_offer(screen: &Screen, before: &[String], list: CommandList) -> Option<String> {
    let cursor = screen.cursor().row;
    let rows = screen.rows().map(|row| row.text()).enumerate();
    let mut new = rows.filter(|(place, row)| *place != cursor && !before.contains(row));
    new.find_map(|(place, row)| {
        let row = row.trim_start_matches(DECORATIONS);
        let offer = match list {
            CommandList::WithSlashes => row.strip_prefix('/')?,
            _ => Some(row).filter(|_| place > cursor)?,
        };
        let name = offer.split(' ').next()?;
        (!name.is_empty() && name.chars().all(is_in_name)).then(|| offer.into())
    })
}

/// Returns why Enter must not be pressed, unless it would run the command of this name.
pub fn objection(name: &str, table: &Table, screen: &Screen, before: &[String]) -> Option<String> {
    if matches!(table.command_list, CommandList::NotWhenPasted) {
        return None;
    }
    let Some(offer) = first_offer(screen, before, table.command_list) else {
        return Some(format!("{} does not list the command /{name}", table.name));
    };
    // Other names for the same command may follow in brackets.
    let title = offer.split("  ").next().unwrap_or_default();
    let (own, rest) = title.split_once(' ').unwrap_or((title, ""));
    let others = rest.strip_prefix('(').and_then(|rest| rest.split(')').next()).unwrap_or_default();
    let is_meant = own == name
        || others.split([',', ' ', '/']).any(|other| other == name)
        || table.aliases.contains(&(name, own));
    (!is_meant).then(|| format!("{} would have run /{own} in place of /{name}", table.name))
}
