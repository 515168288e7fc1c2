//! Commands from the page, in the same language as the command line.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::future::BoxFuture;
use janus_command::{Command, text};
use janus_protocol::client::{Launch, Origin, Reply, Request};
use janus_protocol::page::Answer;
use janus_protocol::{Environment, Size};

use super::links::Grant;
use crate::Hub;
use crate::requests::{self, Caller};

pub async fn run(
    hub: &Arc<Hub>,
    grant: Grant,
    words: &[String],
    current: Option<String>,
) -> Result<Answer> {
    let command = janus_command::parse_at(words, current.as_deref()).map_err(anyhow::Error::msg)?;
    match &command {
        Command::Send { label, .. }
        | Command::Ask {
            request:
                Request::Answer { label, .. }
                | Request::Keys { label, .. }
                | Request::ClearQueue { label },
            ..
        } => drop(grant.type_into(hub, label)?),
        _ => grant.manage()?,
    }
    // With none given, a tab gets the environment of a fresh login.
    let environment = Environment::default();
    let (request, json) = match command {
        Command::Ask { request: Request::Capture { label }, .. } => {
            return capture(hub, label).await;
        }
        Command::Ask { request: request @ Request::OpenNavigator { .. }, .. } => {
            return Ok(Answer::Open {
                label: text::reply(ask(hub, request).await?, false)?.0,
                typing: false,
            });
        }
        Command::Ask { request, json } => (request, json),
        Command::Launch { launch, project, detached } => {
            return open(hub, launch, project, current, detached).await;
        }
        Command::Attach { label, typing } => {
            return Ok(Answer::Open { label: grant.watch(hub, &label)?.label.clone(), typing });
        }
        Command::Send { label, text, now } => {
            (Request::Send { label, text: text.unwrap_or("-".into()), now }, false)
        }
        Command::Wake { label, anyway } => (Request::Wake { label, anyway, environment }, false),
        Command::Restore => (Request::Restore { environment }, false),
        Command::Reconnect { address } => (Request::Reconnect { address, environment }, false),
        Command::Help(text) => return Ok(Answer::Text { text }),
        _ => bail!("That command works only on the command line. Run it in a terminal."),
    };
    match text::reply(ask(hub, request).await?, json)? {
        (text, None) => Ok(Answer::Text { text }),
        (text, Some(problem)) => bail!("{}", format!("{text}\n{problem}").trim_start()),
    }
}

/// The request goes on if the page leaves, so that nothing stays half done.
fn ask(hub: &Arc<Hub>, request: Request) -> BoxFuture<'static, Result<Reply>> {
    let hub = hub.clone();
    let task = tokio::spawn(async move { requests::answer(&hub, Caller::Person, request).await });
    Box::pin(async { Ok(task.await??) })
}

async fn capture(hub: &Arc<Hub>, label: String) -> Result<Answer> {
    let (path, _) = text::reply(ask(hub, Request::Capture { label }).await?, false)?;
    Ok(Answer::Capture { text: std::fs::read_to_string(&path)?, path })
}

async fn open(
    hub: &Arc<Hub>,
    launch: Launch,
    project: Option<String>,
    current: Option<String>,
    is_detached: bool,
) -> Result<Answer> {
    let mut notices = Vec::new();
    let environment = hub.login.environment(&mut notices).await;
    let home = Path::new(environment.text("HOME").unwrap_or("/"));
    let current = current.and_then(|label| hub.registry.find(&label).ok());
    let usual = current.map(|tab| tab.read(|state| state.record.project.clone()));
    let usual = usual.or(super::folder(hub).await).map_or(home.into(), |folder| home.join(folder));
    let folder = match project.as_deref().map(Path::new) {
        Some(given) => given.strip_prefix("~").map_or(usual.join(given), |rest| home.join(rest)),
        None => usual,
    };
    let folder = folder
        .canonicalize()
        .with_context(|| format!("Cannot use the folder {}", folder.display()))?;
    let origin =
        Origin { folder: folder.display().to_string(), environment, size: Size::default() };
    let (label, _) =
        text::reply(ask(hub, Request::Launch { launch: Box::new(launch), origin }).await?, false)?;
    let tab = hub.registry.find(&label)?;
    tab.amend(hub, |state| notices.into_iter().for_each(|notice| state.add_notice(notice)));
    Ok(if is_detached {
        Answer::Text { text: label }
    } else {
        Answer::Open { label, typing: true }
    })
}
