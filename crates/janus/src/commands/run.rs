//! `run`: sees a launch through to its final reply.

use anyhow::{Result, bail};
use futures_util::future::join_all;
use janus_command::text;
use janus_protocol::client::{AwaitStart, Launched, List, ReadLastReply, Request};
use janus_protocol::{Failure, FailureCode, Outcome, State, Status};

use super::wait;
use crate::{hub, print};

/// With several agents, each reply has its tab's label above it.
pub async fn see_through(launched: Launched, closes: bool) -> Result<()> {
    let labels = [vec![launched.label], launched.others].concat();
    let results = join_all(labels.iter().map(|label| see_one_through(label, closes))).await;
    let mut failures = Vec::new();
    for (label, result) in labels.iter().zip(results) {
        match result {
            Ok(reply) if labels.len() == 1 => print::text(&reply)?,
            Ok(reply) => print::text(&format!("== {label}\n{reply}\n"))?,
            Err(error) => failures.push(Failure::from(error)),
        }
    }
    if failures.is_empty() {
        return Ok(());
    }
    let needs_person = failures.iter().all(|failure| failure.code == FailureCode::NeedsPerson);
    let code = if needs_person { FailureCode::NeedsPerson } else { FailureCode::Failed };
    let messages: Vec<_> = failures.into_iter().map(|failure| failure.message).collect();
    Err(Failure::with_code(code, messages.join("\n")).into())
}

async fn see_one_through(label: &str, closes: bool) -> Result<String> {
    let start =
        hub::outlasting(async || hub::query(AwaitStart { label: label.into() }).await).await?;
    if start.is_at_sign_in {
        return Err(needs_person(
            label,
            Status { reason: Some("ssh asks something.".into()), ..Status::default() },
        ));
    }
    start.warnings.iter().for_each(|warning| print::aside(&format!("{label}: {warning}")));
    let id = start.id;
    let result = match wait::until(|| id.clone(), Vec::new(), None).await {
        Ok(State::Waiting) => return Err(needs_person(label, status_of(&id).await?)),
        Ok(State::Idle | State::Offline) => final_reply(label, &id).await,
        Ok(state) => bail!("{label} is {state}, and did not finish. `janus wake {label}` goes on."),
        Err(error) => Err(error),
    };
    let result = result.map_err(Failure::from);
    // Without a hub nothing is known of the turn, which may still be running.
    let closes = closes && !result.as_ref().is_err_and(|it| it.code == FailureCode::Disconnected);
    if closes {
        let closed = hub::ask(Request::Close { label: id })
            .await
            .and_then(|reply| text::reply(reply, false));
        match closed {
            Ok((report, None)) => print::aside(&report),
            Ok((_, Some(problem))) => print::aside(&problem),
            Err(error) => print::aside(&format!("{error:#}")),
        }
    }
    Ok(result?)
}

async fn status_of(id: &str) -> Result<Status> {
    let tab = hub::query(List {}).await?.tabs.into_iter().find(|tab| tab.id == id);
    Ok(tab.map(|tab| tab.status).unwrap_or_default())
}

async fn final_reply(label: &str, id: &str) -> Result<String> {
    let status = status_of(id).await?;
    match status.state {
        State::Offline if status.exit_status != Some(0) => {
            bail!("{label} went offline: {}.", status.reason.unwrap_or_default())
        }
        State::Idle if status.outcome == Some(Outcome::Interrupted) => {
            bail!(
                "{label} was interrupted. `janus harness transcript {label}` shows how far it came."
            )
        }
        _ => Ok(hub::query(ReadLastReply { label: id.into() }).await?.text),
    }
}

fn needs_person(label: &str, status: Status) -> anyhow::Error {
    let (lines, shortcut) = match &status.request {
        Some(request) => (text::request_lines(request), format!("`janus answer {label}` or ")),
        None => (Vec::from_iter(status.reason), String::new()),
    };
    let asked: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    let message = format!(
        "{label} needs you:\n{asked}Answer with {shortcut}`janus attach {label}`. \
         Then `janus wait {label}` and `janus harness transcript {label} --last` give the reply."
    );
    Failure::with_code(FailureCode::NeedsPerson, message).into()
}
