//! The diffs of a transcript and of a request.

/// A unified diff from its first hunk on.
pub fn hunks(diff: &str) -> String {
    let start =
        if diff.starts_with("@@") { Some(0) } else { diff.find("\n@@").map(|index| index + 1) };
    diff[start.unwrap_or(0)..].into()
}

pub fn new_file_diff(content: &str) -> String {
    let header = format!("@@ -0,0 +1,{} @@\n", content.lines().count());
    header + &marked_lines('+', content)
}

/// Returns the text as the added or the removed lines of a diff.
pub fn marked_lines(mark: char, text: &str) -> String {
    text.split_terminator('\n').map(|line| format!("{mark}{line}\n")).collect()
}
