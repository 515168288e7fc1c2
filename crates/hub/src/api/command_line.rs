//! Commands that come as text rather than from a shell: from the dashboard's bar, the console's prompt or a schedule.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::future::BoxFuture;
use janus_command::{Command, text};
use janus_protocol::Size;
use janus_protocol::client::{Origin, Reply, Request};
use janus_protocol::team::{AcpOrder, TeamRequest};

use crate::requests::{self, Caller};
use crate::{Hub, dashboard, feed, suggestions};

const MAX_TRANSCRIPT_BYTES: usize = 1 << 20;

/// Where a command was typed.
pub struct Surroundings {
    /// The tab that a missing label or project stands for.
    pub current: Option<String>,
    /// With none, a fresh login in the dashboard's folder.
    pub origin: Option<Origin>,
}

pub fn parse(hub: &Hub, line: &str, current: Option<&str>) -> Result<Command> {
    let words = janus_command::split(line, &suggestions::labels(hub));
    words.and_then(|words| janus_command::parse_at(&words, current)).map_err(anyhow::Error::msg)
}

pub fn can_run(command: &Command) -> bool {
    use Command::*;
    matches!(
        command,
        Ask { .. }
            | Launch { .. }
            | Send { .. }
            | Wake { .. }
            | Restore
            | Reconnect { .. }
            | Team { .. }
    )
}

/// The reply is text, or a tab to show.
pub async fn run(hub: &Arc<Hub>, command: Command, at: Surroundings) -> Result<Reply> {
    let environment =
        at.origin.as_ref().map(|origin| origin.environment.clone()).unwrap_or_default();
    let (request, json) = match command {
        Command::Ask { request: request @ Request::OpenNavigator { .. }, .. } => {
            return Ok(Reply::Open {
                label: ask_for_text(hub, request, false).await?,
                typing: false,
            });
        }
        Command::Ask { request, json } => (request, json),
        Command::Launch { launch, project, detached } => {
            let mut notices = Vec::new();
            let origin = at.origin_in(hub, project.as_deref(), &mut notices).await?;
            let label =
                ask_for_text(hub, Request::Launch { launch: Box::new(launch), origin }, false)
                    .await?;
            hub.registry.find(&label)?.amend(hub, |state| {
                notices.into_iter().for_each(|notice| state.add_notice(notice))
            });
            return Ok(if detached {
                Reply::Text { text: label }
            } else {
                Reply::Open { label, typing: true }
            });
        }
        Command::Attach { label, typing } => {
            return Ok(Reply::Open { label: hub.registry.find(&label)?.label.clone(), typing });
        }
        Command::Send { label, text, now } => {
            (Request::Send { label, text: text.unwrap_or("-".into()), now }, false)
        }
        Command::Wake { label, anyway } => (Request::Wake { label, anyway, environment }, false),
        Command::Restore => (Request::Restore { environment }, false),
        Command::Reconnect { address } => (Request::Reconnect { address, environment }, false),
        Command::Team { request, joined_as, json } => {
            let prompted = match &request {
                TeamRequest::Acp { label, order: AcpOrder::Prompt(_) } => {
                    label.clone().or(at.current.clone())
                }
                _ => None,
            };
            let (current, origin) =
                (at.current.clone(), at.origin_in(hub, None, &mut Vec::new()).await?);
            let request = Request::Team { request, joined_as, current, origin };
            let Some(label) = prompted else {
                return Ok(Reply::Text { text: ask_for_text(hub, request, json).await? });
            };
            return Ok(match ask(hub, request).await? {
                Reply::Acp(reply) => Reply::Answering { label, turn: reply.turn },
                other => other,
            });
        }
        Command::ListTokens { json } => {
            (Request::Tokens { origin: at.origin_in(hub, None, &mut Vec::new()).await? }, json)
        }
        Command::Transcript { label, json: false } => return transcript_end(hub, &label).await,
        Command::Help(text) => return Ok(Reply::Text { text }),
        _ => bail!("That command works only on the command line. Run it in a terminal."),
    };
    Ok(Reply::Text { text: ask_for_text(hub, request, json).await? })
}

async fn transcript_end(hub: &Hub, label: &str) -> Result<Reply> {
    let (mut text, mut next, mut heading) = (String::new(), Some(0), "");
    while let Some(after) = next {
        let page = feed::transcript(hub, label, after).await?;
        next = if let Reply::Transcript { more, .. } = page { more } else { None };
        text += &text::reply(page, false)?.0;
        if text.len() > MAX_TRANSCRIPT_BYTES {
            text.drain(..text.ceil_char_boundary(text.len() - MAX_TRANSCRIPT_BYTES));
            heading = "This is the last 1 MiB. The command line prints all of it.\n\n";
        }
    }
    Ok(Reply::Text { text: format!("{heading}{text}") })
}

/// The request goes on if its asker leaves, so that nothing stays half done.
fn ask(hub: &Arc<Hub>, request: Request) -> BoxFuture<'static, Result<Reply>> {
    let hub = hub.clone();
    let task = tokio::spawn(async move { requests::answer(&hub, Caller::Person, request).await });
    Box::pin(async { Ok(task.await??) })
}

async fn ask_for_text(hub: &Arc<Hub>, request: Request, as_json: bool) -> Result<String> {
    match text::reply(ask(hub, request).await?, as_json)? {
        (text, None) => Ok(text),
        (text, Some(problem)) => bail!("{}", format!("{text}\n{problem}").trim_start()),
    }
}

impl Surroundings {
    async fn origin_in(
        self,
        hub: &Hub,
        project: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<Origin> {
        let (folder, environment, size) = match self.origin {
            Some(Origin { folder, environment, size }) => (Some(folder), environment, size),
            None => (
                dashboard::folder(hub).await,
                hub.login.environment(notices).await,
                Size::default(),
            ),
        };
        let home = Path::new(environment.text("HOME").unwrap_or("/"));
        let current = self.current.and_then(|label| hub.registry.find(&label).ok());
        let usual = current.map(|tab| tab.read(|state| state.record.project.clone()));
        let usual = usual.or(folder).map_or(home.into(), |folder| home.join(folder));
        let folder = match project.map(Path::new) {
            Some(given) => {
                given.strip_prefix("~").map_or(usual.join(given), |rest| home.join(rest))
            }
            None => usual,
        };
        let folder = janus_sys::files::real_path(&folder)
            .with_context(|| format!("Cannot use the folder {}", folder.display()))?;
        Ok(Origin { folder: folder.display().to_string(), environment, size })
    }
}
