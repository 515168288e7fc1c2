//! The `janus` binary.

mod commands;

mod print;
mod roles;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use janus_client as hub;
use janus_protocol::{Address, Failure, FailureCode, HUB_VARIABLE};

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    if error
        .downcast_ref::<print::ClosedOutput>()
        .is_some_and(|closed| closed.0.kind() == ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    let failure = Failure::from(error);
    print::aside(&failure.message);
    ExitCode::from(match failure.code {
        FailureCode::Usage => 2,
        FailureCode::NeedsPerson => 3,
        FailureCode::TimedOut => 124,
        _ => 1,
    })
}

fn run() -> Result<()> {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some(result) = janus_sys::run_role(&words) {
        return result;
    }
    let words = words.into_iter().map(|word| {
        word.into_string()
            .map_err(|word| Failure::usage(format!("The argument {word:?} is not valid UTF-8.")))
    });
    let words = words.collect::<Result<Vec<_>, _>>()?;
    if let Some(result) = roles::run(&words) {
        return result;
    }
    let (named, words) = janus_command::split_hub(&words).map_err(Failure::usage)?;
    let command = janus_command::parse(words).map_err(Failure::usage)?;
    match named.map_or_else(usual_hub, |address| Ok(Some(address)))? {
        Some(address) => roles::single_threaded(|| commands::visit::run(address, command, words)),
        None => roles::single_threaded(|| commands::run(command)),
    }
}

/// A tab's commands are for its own hub, whatever its start-up files set.
fn usual_hub() -> Result<Option<Address>> {
    let text = std::env::var(HUB_VARIABLE)
        .ok()
        .filter(|text| !text.is_empty() && hub::own_tab().is_none());
    let parsed = text.map(|text| text.parse()).transpose();
    Ok(parsed.map_err(|complaint| Failure::usage(format!("{HUB_VARIABLE}: {complaint}")))?)
}
