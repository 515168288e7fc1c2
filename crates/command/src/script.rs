//! The commands that scripts are built from.

use std::time::Duration;

use janus_protocol::State;
use janus_protocol::client::{ReadLastReply, Search};
use janus_protocol::link::{HarnessSpec, Program};

use crate::words::Words;
use crate::{Command, launch, work};

const MAX_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub labels: Vec<String>,
    /// The first tab that gets there ends the wait.
    pub is_for_any: bool,
    pub states: Vec<State>,
    pub text: Option<String>,
    pub timeout: Option<Duration>,
}

pub fn run(words: &mut Words) -> Result<Command, String> {
    let prompt = launch::prompt(words)?.ok_or_else(|| words.usage())?;
    let closes = words.flag("--close");
    let spec = HarnessSpec {
        name: words.operand()?.into(),
        prompt: Some(prompt),
        ..HarnessSpec::default()
    };
    match launch::clauses(words, Program::Harness(spec))? {
        Command::Launch { launch, project, detached: false } => {
            Ok(Command::Run { launch, project, closes })
        }
        Command::Launch { .. } => {
            Err("run waits for the reply, so it takes no -d. Use harness.".into())
        }
        _ => Err(words.usage()),
    }
}

pub fn transcript(words: &mut Words) -> Result<Command, String> {
    let (json, is_last, follows) =
        (words.flag("--json"), words.flag("--last"), words.flag("--follow"));
    let label = words.label()?;
    match (is_last, follows) {
        (true, true) => Err("Give either --last or --follow.".into()),
        (true, false) => Ok(Command::Ask { request: ReadLastReply { label }.into(), json }),
        (false, _) => Ok(Command::Transcript { label, json, follows }),
    }
}

/// After a leading `--`, the text may begin with `in`.
pub fn search(words: &mut Words) -> Result<Command, String> {
    let json = words.flag("--json");
    let label = words.next_is("in").then(|| words.label()).transpose()?;
    words.next_is("--");
    Ok(Command::Ask { request: Search { text: words.rest()?.join(" "), label }.into(), json })
}

pub fn wait(words: &mut Words) -> Result<Command, String> {
    let text = words.value("--text")?.map(String::from);
    let states = words.value("--for")?.into_iter().flat_map(|names| names.split(','));
    let states = states.map(state).collect::<Result<_, _>>()?;
    let timeout = words.value("--timeout")?.map(|seconds| {
        let timeout =
            seconds.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
        let timeout = timeout.map(|timeout| timeout.min(MAX_TIMEOUT));
        timeout.ok_or_else(|| format!("--timeout takes a number of seconds, not {seconds:?}."))
    });
    let timeout = timeout.transpose()?;
    let is_for_any = words.flag("--any");
    Ok(Command::Wait(Wait { labels: work::labels(words)?, is_for_any, states, text, timeout }))
}

fn state(name: &str) -> Result<State, String> {
    State::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(name.trim())).ok_or_else(
        || {
            format!(
                "Unknown state {name:?}. The states are {}.",
                State::ALL.map(State::name).join(", ")
            )
        },
    )
}
