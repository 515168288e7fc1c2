//! `harness` and `agent`, whose clauses come in any order.

use janus_protocol::Address;
use janus_protocol::client::{Launch, check_label};
use janus_protocol::link::{HarnessSpec, Program};

use crate::Command;
use crate::words::Words;

const ON_USAGE: &str = "Usage: on <[user@]host[:path]>.";

pub fn harness(words: &mut Words) -> Result<Command, String> {
    let name = words.operand()?.into();
    let prompt = prompt(words)?;
    clauses(words, Program::Harness(HarnessSpec { name, prompt, ..HarnessSpec::default() }))
}

/// The prompt is set aside first, so that nothing in it is read as a clause.
pub fn prompt(words: &mut Words) -> Result<Option<String>, String> {
    match words.split_off("with").map(|prompt| prompt.join(" ")) {
        Some(prompt) if prompt.trim().is_empty() => Err("Usage: with <prompt>.".into()),
        prompt => Ok(prompt),
    }
}

pub fn agent(words: &mut Words) -> Result<Command, String> {
    clauses(words, Program::Shell)
}

/// An `on` clause by itself.
pub fn address(words: &mut Words) -> Result<Option<Address>, String> {
    words.next_is("on").then(|| words.next().ok_or(ON_USAGE)?.parse()).transpose()
}

pub fn clauses(words: &mut Words, mut program: Program) -> Result<Command, String> {
    let (mut label, mut address, mut beside, mut project) = (None, None, None, None);
    let (mut from, mut no_isolation, mut here, mut resume) = (None, false, false, None);
    let (mut workspace, mut offline, mut detached) = (false, false, false);
    while let Some(word) = words.next() {
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) if name.starts_with("--") => (name, Some(value)),
            _ => (word, None),
        };
        let mut value = |usage: &str| {
            let value = attached.or_else(|| words.next()).filter(|value| !value.is_empty());
            value.map(String::from).ok_or_else(|| usage.to_owned())
        };
        let keyword = if name.starts_with('-') { name.into() } else { name.to_ascii_lowercase() };
        match (keyword.as_str(), &mut program, attached) {
            ("on", ..) => once(&mut address, value(ON_USAGE)?.parse()?, "on")?,
            ("as", ..) => once(&mut label, value("Usage: as <label>.")?, "a label")?,
            ("beside", ..) => once(&mut beside, value("Usage: beside <label>.")?, "beside")?,
            ("--from", ..) => once(&mut from, value("Usage: --from <ref>.")?, name)?,
            ("--project", ..) => once(&mut project, value("Usage: --project <folder>.")?, name)?,
            ("--model", Program::Harness(spec), _) => {
                once(&mut spec.model, value("Usage: --model <name>.")?, name)?;
            }
            ("--effort", Program::Harness(spec), _) => {
                once(&mut spec.effort, value("Usage: --effort <level>.")?, name)?;
            }
            ("--arg", Program::Harness(spec), _) => {
                spec.extra_args.push(value("Usage: --arg <word>.")?)
            }
            ("--resume", Program::Harness(_), _) => {
                // No clause has a digit in it, and every conversation's id has.
                let id = attached.or_else(|| {
                    words.next_if(|next| next.contains(|each: char| each.is_ascii_digit()))
                });
                once(&mut resume, id.map(String::from), name)?;
            }
            ("--here", _, None) => here = true,
            ("--no-isolation", _, None) => no_isolation = true,
            ("-y" | "--yes", Program::Harness(spec), None) => spec.allow_all = true,
            ("-w" | "--workspace", _, None) => workspace = true,
            ("--no-workspace", _, None) => workspace = false,
            ("--offline", _, None) => offline = true,
            ("-d" | "--detach", _, None) => detached = true,
            (_, Program::Shell, _) if label.is_none() && !word.starts_with('-') => {
                label = Some(word.into());
            }
            _ => return Err(words.unexpected(word)),
        }
    }
    label.as_deref().map(check_label).transpose()?;
    if beside.is_some() && (address.is_some() || project.is_some() || from.is_some()) {
        return Err("beside shares the other tab's machine and project, so it takes neither on nor --project nor --from.".into());
    }
    if no_isolation && (offline || beside.is_some()) {
        return Err("--no-isolation is for a new workspace that has a network, so it takes neither beside nor --offline.".into());
    }
    if here && (from.is_some() || beside.is_some()) {
        return Err("--here starts a new workspace as this project is, so it takes neither beside nor --from.".into());
    }
    if resume.is_some() && beside.is_some() {
        return Err(
            "--resume takes a conversation from this folder, so it does not go with beside.".into(),
        );
    }
    if let (Some(None), Program::Harness(spec)) = (&resume, &program) {
        return Ok(Command::ListConversations { harness: spec.name.clone(), project });
    }
    let workspace =
        workspace || address.is_some() || from.is_some() || offline || no_isolation || here;
    let resume = resume.flatten();
    let launch = Launch {
        program,
        label,
        address,
        beside,
        from,
        workspace,
        offline,
        no_isolation,
        here,
        stand_in: None,
        resume,
    };
    Ok(Command::Launch { launch, project, detached })
}

fn once<T>(slot: &mut Option<T>, value: T, what: &str) -> Result<(), String> {
    slot.replace(value).map_or(Ok(()), |_| Err(format!("Give {what} only once.")))
}
