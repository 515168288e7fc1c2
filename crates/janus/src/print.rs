//! Standard output.

use std::fmt;
use std::io::{self, Write};

use anyhow::{Result, anyhow};
use janus_protocol::client::Reply;

#[derive(Debug)]
pub struct ClosedOutput(pub io::Error);

impl fmt::Display for ClosedOutput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Cannot write the output: {}", self.0)
    }
}

impl std::error::Error for ClosedOutput {}

pub fn plain_lines(text: &str) -> String {
    text.replace(|each: char| each.is_control() && each != '\n' && each != '\t', " ")
}

/// Ends the text with a line break, unless there is no text.
pub fn text(text: &str) -> Result<()> {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok(write!(io::stdout().lock(), "{}{end}", plain_lines(text)).map_err(ClosedOutput)?)
}

/// Writes to standard error.
pub fn aside(text: &str) {
    eprintln!("{}", plain_lines(&for_this_hub(text.trim_end())));
}

/// Under `--hub`, the commands that a message suggests must name that hub too.
fn for_this_hub(text: &str) -> String {
    let Some(visit) = crate::hub::visit::current() else { return text.into() };
    let lines = text.split_inclusive('\n').map(|line| {
        // A line with a bar is a part of a request, which must stay as it is.
        if line.contains("janus --hub") || line.contains('│') {
            return line.into();
        }
        let own = format!("janus --hub {} ", visit.address);
        line.replace("`janus ", &format!("`{own}")).replace(": janus ", &format!(": {own}"))
    });
    lines.collect()
}

/// Shows at once, with no line break added.
pub fn part(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    Ok(write!(output, "{}", plain_lines(text))
        .and_then(|()| output.flush())
        .map_err(ClosedOutput)?)
}

pub fn reply(reply: Reply, as_json: bool) -> Result<()> {
    let has_advice = matches!(reply, Reply::Closed { .. } | Reply::ClosedTabs(_)) && !as_json;
    let (result, problem) = janus_command::text::reply(reply, as_json)?;
    text(&if has_advice { for_this_hub(&result) } else { result })?;
    problem.map_or(Ok(()), |problem| Err(anyhow!(problem)))
}
