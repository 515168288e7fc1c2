//! Commands that come as text rather than from a shell: from the dashboard's bar, the console's
//! prompt or a schedule.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::future::BoxFuture;
use janus_command::{Command, text};
use janus_protocol::client::{LaunchOffshoot, LaunchTab, Origin, Reply, Request};
use janus_protocol::team::{AcpOrder, TeamRequest};
use janus_protocol::{Environment, Size};

use super::{Caller, Hub, answer};
use crate::tab::{Notice, Tabs, feed};

const MAX_TRANSCRIPT_BYTES: usize = 1 << 20;

/// Who typed a command, and where.
pub struct Surroundings {
    pub caller: Caller,
    /// The tab that a missing label or project stands for.
    pub current: Option<String>,
    /// With no origin, the command runs as in a fresh login in the dashboard's folder.
    pub origin: Option<Origin>,
}

/// The reply is text, or a tab to show.
pub async fn run(hub: &Arc<Hub>, command: Command, at: Surroundings) -> Result<Reply> {
    let (request, json) = match command {
        Command::Ask { request: request @ Request::OpenNavigator { .. }, .. } => {
            return Ok(Reply::Open {
                label: at.ask_for_text(hub, request, false).await?,
                typing: false,
            });
        }
        Command::Ask { request, json } => (request, json),
        Command::Launch { launch, project, detached } => {
            let request = |origin| LaunchTab { launch: Box::new(launch), origin }.into();
            return at.launch(hub, request, project.as_deref(), detached).await;
        }
        Command::Run { launch, project, closes: false } => {
            let request = |origin| LaunchTab { launch: Box::new(launch), origin }.into();
            return at.launch(hub, request, project.as_deref(), false).await;
        }
        Command::Offshoot { offshoot, detached } => {
            return at
                .launch(hub, |origin| LaunchOffshoot { offshoot, origin }.into(), None, detached)
                .await;
        }
        Command::Move { label, address, now } => {
            let origin = at.origin_in(hub, None, &mut Vec::new()).await?;
            (Request::Move { label, address, now, origin }, false)
        }
        Command::Adopt { address } => (
            Request::Adopt { address, origin: at.origin_in(hub, None, &mut Vec::new()).await? },
            false,
        ),
        Command::ListConversations { harness, project } => {
            let origin = at.origin_in(hub, project.as_deref(), &mut Vec::new()).await?;
            (Request::ListConversations { harness, origin }, false)
        }
        Command::Attach { label, typing } => {
            return Ok(Reply::Open { label: hub.tabs.registry.find(&label)?.label(), typing });
        }
        Command::Send { label, text, now } => {
            (Request::Send { label, text: text.unwrap_or("-".into()), now }, false)
        }
        Command::Wake { label, anyway } => {
            (Request::Wake { label, anyway, environment: at.own_environment() }, false)
        }
        Command::Restore => (Request::Restore { environment: at.own_environment() }, false),
        Command::Reconnect { address } => {
            (Request::Reconnect { address, environment: at.own_environment() }, false)
        }
        Command::Team { request, joined_as, json } => {
            let prompted = match &request {
                TeamRequest::Acp { label, order: AcpOrder::Prompt(_) } => {
                    label.clone().or(at.current.clone())
                }
                _ => None,
            };
            let origin = at.origin_in(hub, None, &mut Vec::new()).await?;
            let request = Request::Team { request, joined_as, current: at.current.clone(), origin };
            let Some(label) = prompted else {
                return Ok(Reply::Text { text: at.ask_for_text(hub, request, json).await? });
            };
            return Ok(match at.ask(hub, request).await? {
                Reply::Acp(reply) => Reply::Answering { label, turn: reply.turn },
                other => other,
            });
        }
        Command::ListTokens { json } => {
            (Request::Tokens { origin: at.origin_in(hub, None, &mut Vec::new()).await? }, json)
        }
        Command::Transcript { label, json: false, follows: false } => {
            return transcript_end(&hub.tabs, &label).await;
        }
        Command::Help(text) => return Ok(Reply::Text { text }),
        _ => bail!("That command works only on the command line. Run it in a terminal."),
    };
    Ok(Reply::Text { text: at.ask_for_text(hub, request, json).await? })
}

async fn transcript_end(tabs: &Tabs, label: &str) -> Result<Reply> {
    let (mut text, mut next, mut heading) = (String::new(), Some(0), "");
    while let Some(after) = next {
        let page = feed::transcript(tabs, label, after).await?;
        next = page.more;
        text += &text::reply(page.into(), false)?.0;
        if text.len() > MAX_TRANSCRIPT_BYTES {
            text.drain(..text.ceil_char_boundary(text.len() - MAX_TRANSCRIPT_BYTES));
            heading = "This is the last 1 MiB. The command line prints all of it.\n\n";
        }
    }
    Ok(Reply::Text { text: format!("{heading}{text}") })
}

impl Surroundings {
    /// The request goes on if its asker leaves, so that nothing stays half done.
    fn ask(&self, hub: &Arc<Hub>, request: Request) -> BoxFuture<'static, Result<Reply>> {
        let (hub, caller) = (hub.clone(), self.caller.clone());
        let task = tokio::spawn(async move { answer(&hub, caller, request).await });
        Box::pin(async { Ok(task.await??) })
    }

    async fn ask_for_text(
        &self,
        hub: &Arc<Hub>,
        request: Request,
        as_json: bool,
    ) -> Result<String> {
        match text::reply(self.ask(hub, request).await?, as_json)? {
            (text, None) => Ok(text),
            (text, Some(problem)) => bail!("{}", format!("{text}\n{problem}").trim_start()),
        }
    }

    /// The reply shows the first of the new tabs, unless the launch is `detached`.
    async fn launch(
        &self,
        hub: &Arc<Hub>,
        request: impl FnOnce(Origin) -> Request,
        project: Option<&str>,
        detached: bool,
    ) -> Result<Reply> {
        let mut notices = Vec::new();
        let origin = self.origin_in(hub, project, &mut notices).await?;
        let text = self.ask_for_text(hub, request(origin), false).await?;
        for label in text.lines() {
            hub.tabs.registry.find(label)?.amend(&hub.tabs, |state| {
                notices
                    .iter()
                    .for_each(|notice| state.add_notice(Notice::FromMachine(notice.clone())));
            });
        }
        Ok(match text.lines().next().filter(|_| !detached) {
            Some(label) => Reply::Open { label: label.into(), typing: true },
            None => Reply::Text { text },
        })
    }

    /// Returns the variables that the asker adds to those which the hub or a host has. A page adds
    /// none.
    fn own_environment(&self) -> Environment {
        self.origin.as_ref().map(|origin| origin.environment.clone()).unwrap_or_default()
    }

    async fn origin_in(
        &self,
        hub: &Hub,
        project: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<Origin> {
        let (folder, environment, size) = match self.origin.clone() {
            Some(Origin { folder, environment, size }) => (Some(folder), environment, size),
            None => {
                let environment = hub.tabs.hosts.login.environment(notices).await;
                (hub.access.folder().await, environment, Size::default())
            }
        };
        let home = Path::new(environment.text("HOME").unwrap_or("/"));
        let current = self.current.as_ref().and_then(|label| hub.tabs.registry.find(label).ok());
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
