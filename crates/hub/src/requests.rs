//! Every request comes through here, with its caller: the one place that decides who may do what.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_home::tokens::{self, TokenFiles};
use janus_protocol::client::{Choice, Origin, Reply, Request, TokenInfo};
use janus_protocol::link::HostRequest;
use janus_protocol::{Failure, Secret, State, Token};
use janus_sys::files;

use crate::project::Project;
use crate::tab::{Body, Tab};
use crate::{
    Hub, closing, connections, dashboard, feed, fleet, launch, line, recovery, resting, results,
    sends, suggestions, waiting, waking,
};

pub enum Caller {
    /// It showed the secret in `JANUS_HOME`.
    Person,
    /// A link vouches for it, and speaks only for its own tabs.
    Tab(Arc<Tab>),
}

pub async fn answer(hub: &Arc<Hub>, caller: Caller, request: Request) -> Result<Reply, Failure> {
    let confined = match caller {
        Caller::Tab(tab) if tab.read(|state| state.record.is_confined()) => tab,
        _ => return Ok(perform(hub, request).await?),
    };
    match request {
        Request::List => {
            let project = confined.read(|state| state.record.project.clone());
            let team = hub
                .registry
                .tabs()
                .into_iter()
                .filter(|tab| tab.read(|state| state.record.project == project));
            Ok(Reply::Tabs { tabs: team.map(|tab| tab.info(hub).for_teammate()).collect() })
        }
        Request::Launch { .. } => {
            Err(Failure::new("A remote or isolated tab cannot launch a tab. Launch it yourself."))
        }
        _ => {
            Err(Failure::new("A remote or isolated tab may only list its team. Run this yourself."))
        }
    }
}

async fn perform(hub: &Arc<Hub>, request: Request) -> Result<Reply> {
    match request {
        Request::Launch { .. }
        | Request::Send { .. }
        | Request::Keys { .. }
        | Request::Wake { .. } => recovery::begin(hub, true),
        Request::Begin { is_restart } => recovery::begin(hub, !is_restart),
        Request::Restore { .. } | Request::StopAll { .. } => recovery::begin(hub, false),
        _ => {}
    }
    let find = |label: &str| hub.registry.find(label);
    Ok(match request {
        Request::Launch { launch, origin } => {
            Reply::Launched { label: launch::launch(hub, *launch, origin).await? }
        }
        Request::List => {
            Reply::Tabs { tabs: hub.registry.tabs().iter().map(|tab| tab.info(hub)).collect() }
        }
        Request::ListClosed => Reply::ClosedTabs { tabs: hub.store.closed_tabs(None).await? },
        Request::Line { line, current, origin } => {
            let command = line::parse(hub, &line, current.as_deref())?;
            line::run(hub, command, line::Surroundings { current, origin: Some(origin) }).await?
        }
        Request::Complete { line } => {
            Reply::Completions { lines: suggestions::complete(hub, &line).await?, line }
        }
        Request::Duplicate { label, origin } => {
            let launch = launch::like(&*find(&label)?)?;
            Reply::Open { label: launch::launch(hub, launch, origin).await?, typing: true }
        }
        Request::Attach { .. } | Request::Watch => {
            bail!("attach does not work inside a tab. Run it in another terminal.")
        }
        Request::Send { label, text, now } => {
            Reply::Sent { outcome: sends::send(hub, &*find(&label)?, &text, now).await? }
        }
        Request::Queue { label } => {
            Reply::Queue { messages: hub.store.messages(hub.latest_tab(&label).await?).await? }
        }
        Request::ClearQueue { label } => {
            sends::clear(hub, &*find(&label)?).await?;
            Reply::Done
        }
        Request::Transcript { label, after } => feed::transcript(hub, &label, after).await?,
        Request::Conversation { .. } => {
            bail!("Only a hook inside a tab can name its conversation.")
        }
        Request::Keys { label, keys } => {
            find(&label)?.press(keys).await?;
            Reply::Done
        }
        Request::Wait { label, states, text } => {
            Reply::State { state: waiting::wait(hub, &label, &states, text.as_deref()).await? }
        }
        Request::Screen { label, history } => {
            let tab = find(&label)?;
            tab.mark_read();
            Reply::Text { text: tab.screen(history, None).await?.0 }
        }
        Request::Capture { label } => capture(hub, &*find(&label)?).await?,
        Request::Answer { label, choice, dialog } => {
            settle(&*find(&label)?, choice, dialog).await?
        }
        Request::Close { label } => {
            Reply::Closed { tabs: closing::close_all(hub, vec![find(&label)?]).await }
        }
        Request::Connections { label } => {
            Reply::Connections { connections: connections::list(hub, label.as_deref())? }
        }
        Request::CloseConnection { name, label } => Reply::Closed {
            tabs: closing::close_all(hub, connections::users(hub, &name, label.as_deref())?).await,
        },
        Request::Sleep { label } => {
            resting::rest(hub, &find(&label)?, State::Asleep).await.map(|()| Reply::Done)?
        }
        Request::Wake { label, anyway, environment } => {
            waking::wake(hub, &find(&label)?, anyway, environment).await.map(|()| Reply::Done)?
        }
        Request::StopAll { address } => fleet::stop_all(hub, address).await?,
        Request::Restore { environment } => fleet::restore(hub, &environment).await,
        Request::Reconnect { address, environment } => {
            fleet::reconnect(hub, address.as_ref(), &environment).await?
        }
        Request::Upgrade => {
            fleet::report("Moved to the new version:", recovery::upgrade(hub).await)
        }
        Request::Begin { .. } => Reply::Done,
        Request::Exit => {
            fleet::exit(hub).await;
            Reply::Done
        }
        Request::Stop { is_local } => fleet::stop(hub, is_local).await?,
        Request::SetToken { token, value, project } => {
            set_token(hub, token, value, project).await?
        }
        Request::Link { label, is_view_only, port, origin } => {
            dashboard::link(hub, label, is_view_only, port, origin).await?
        }
        Request::OpenNavigator { label } => results::open_navigator(hub, &*find(&label)?)?,
        Request::Diff { label } => results::diff(hub, &*find(&label)?).await?,
        Request::Fetch { label } => results::fetch(hub, &*find(&label)?).await?,
        Request::ForgetRescue { name } => {
            hub.store.forget_rescue(name).await?;
            hub.registry.announce();
            Reply::Done
        }
        Request::RevokeLinks => dashboard::revoke(hub).await?,
        Request::Tokens { origin } => list_tokens(hub, origin).await?,
    })
}

async fn capture(hub: &Hub, tab: &Tab) -> Result<Reply> {
    if matches!(tab.body(), Body::SignIn(_)) {
        bail!(
            "{} is signing in, and a sign-in is never written to disk. `janus screen` shows it.",
            tab.label
        );
    }
    let (text, _) = tab.screen(false, None).await?;
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let path = hub.home.folder("captures")?.join(format!("{}-{time}.txt", tab.label));
    files::replace(&path, hub.mask.text(&text).as_bytes())
        .with_context(|| format!("Cannot write {}", path.display()))?;
    Ok(Reply::Path { path: path.display().to_string() })
}

async fn settle(tab: &Tab, choice: Choice, dialog: Option<u64>) -> Result<Reply> {
    let status = tab.read(|state| state.status.clone());
    let (Body::Hosted(host), Some(open)) = (tab.body(), status.request) else {
        bail!("{} has no open request: it is {}. Nothing was answered.", tab.label, status.state);
    };
    host.request(HostRequest::Answer { tab: tab.id, dialog: dialog.unwrap_or(open.id), choice })
        .await?;
    Ok(Reply::Done)
}

async fn set_token(
    hub: &Hub,
    token: Token,
    value: Secret,
    project: Option<Origin>,
) -> Result<Reply> {
    let value = tokens::parse(value.expose()).context("The token was not stored")?;
    hub.mask.learn(&value);
    let git = match project {
        Some(origin) => Some(
            Project::find(&origin)
                .await?
                .git
                .context("--project needs a git repository. Run it in one.")?,
        ),
        None => None,
    };
    let path = TokenFiles { home: &hub.home, project: git.as_ref() }.store(token, &value).await?;
    Ok(Reply::Path { path: path.display().to_string() })
}

async fn list_tokens(hub: &Hub, origin: Origin) -> Result<Reply> {
    let project = Project::find(&origin).await?;
    let mut tokens = Vec::new();
    for name in Token::ALL {
        let found = project.token_files(&hub.home).find(name).await;
        let problem = found.as_ref().err().map(|error| format!("{error:#}"));
        let source = found.ok().flatten().map(|found| found.path.display().to_string());
        tokens.push(TokenInfo { name, source, problem });
    }
    Ok(Reply::Tokens { tokens })
}
