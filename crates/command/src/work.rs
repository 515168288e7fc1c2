//! The commands that show a tab's work, and that take it elsewhere.

use janus_protocol::client::{Offshoot, Request, check_label};
use janus_protocol::link::Disposal;

use crate::words::Words;
use crate::{Command, launch};

pub fn diff(words: &mut Words) -> Result<Request, String> {
    let (base, is_stat) = (words.value("--base")?.map(String::from), words.flag("--stat"));
    Ok(Request::Diff { labels: labels(words)?, base, is_stat })
}

pub fn fetch(words: &mut Words) -> Result<Request, String> {
    let message = words.value("-m")?.map(String::from);
    if message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        return Err("The message is empty.".into());
    }
    Ok(Request::Fetch { label: words.label()?, message })
}

pub fn close(words: &mut Words) -> Result<Request, String> {
    let disposal = if words.flag("--discard") { Disposal::Discard } else { Disposal::Rescue };
    Ok(match (labels(words)?, disposal) {
        // A hub of any version understands this form.
        (mut labels, Disposal::Rescue) if labels.len() == 1 => {
            Request::Close { label: labels.remove(0) }
        }
        (labels, disposal) => Request::CloseSeveral { labels, disposal },
    })
}

pub fn move_tab(words: &mut Words) -> Result<Command, String> {
    let (now, label) = (words.flag("--now"), words.label()?);
    let address = launch::address(words)?;
    if address.is_none() && !words.next_is("here") {
        return Err(words.usage());
    }
    Ok(Command::Move { label, address, now })
}

pub fn fork(words: &mut Words) -> Result<Command, String> {
    let (label, prompt) = (words.label()?, launch::prompt(words)?);
    let new_label = words.value("as")?.map(String::from);
    new_label.as_deref().map(check_label).transpose()?;
    let detached = is_detached(words);
    let offshoot = Offshoot::Fork { label, new_label, address: launch::address(words)?, prompt };
    Ok(Command::Offshoot { offshoot, detached })
}

pub fn reopen(words: &mut Words) -> Result<Command, String> {
    let (detached, label) = (is_detached(words), words.label()?);
    Ok(Command::Offshoot {
        offshoot: Offshoot::Reopen { label, address: launch::address(words)? },
        detached,
    })
}

fn is_detached(words: &mut Words) -> bool {
    words.flag("-d") | words.flag("--detach")
}

/// Returns all the words that are left, each once.
pub fn labels(words: &mut Words) -> Result<Vec<String>, String> {
    let mut labels = vec![words.label()?];
    while let Some(label) = words.optional_label()? {
        if !labels.contains(&label) {
            labels.push(label);
        }
    }
    Ok(labels)
}
