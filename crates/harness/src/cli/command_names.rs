//! The names of a CLI's own commands.

/// Returns the name of the command, if the text is that and nothing more.
pub fn bare_name(text: &str) -> Option<&str> {
    text.strip_prefix('/').filter(|name| !name.is_empty() && name.chars().all(is_in_name))
}

pub fn is_in_name(each: char) -> bool {
    each.is_alphanumeric() || "-_:.?".contains(each)
}
