//! Every request comes through here, with its caller: the one place that decides who may do what.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_protocol::client::{Choice, Origin, Reply, Request};
use janus_protocol::link::HostRequest;
use janus_protocol::{Failure, State};
use janus_sys::files;

use crate::errands::{self, Asker};
use crate::tab::{Body, Tab};
use crate::{
    Hub, closing, connections, dashboard, feed, fleet, launch, line, messages, recovery, resting,
    results, sends, suggestions, tokens, waiting, waking,
};
use janus_protocol::team::TeamRequest;

pub enum Caller {
    /// It showed the secret in `JANUS_HOME`.
    Person,
    /// A link vouches for it, and speaks only for its own tabs.
    Tab { tab: Arc<Tab>, is_acp: bool },
}

pub async fn answer(hub: &Arc<Hub>, caller: Caller, request: Request) -> Result<Reply, Failure> {
    let (own, is_acp) = match caller {
        Caller::Person => (None, false),
        Caller::Tab { tab, is_acp } => (Some(tab), is_acp),
    };
    let confined = own.as_ref().filter(|tab| tab.read(|state| state.record.is_confined()));
    let request = match confined {
        Some(tab) => limit(tab, is_acp, request)?,
        None => request,
    };
    if let (None, Request::Send { label, .. } | Request::Keys { label, .. }) = (&own, &request) {
        messages::attend(&*hub.registry.find(label)?);
    }
    let Request::Team { request, joined_as, current, origin } = request else {
        return Ok(perform(hub, request).await?);
    };
    let tab = joined_as.map(|label| messages::seat(hub, &label)).transpose()?.or(own);
    if tab.is_some() && matches!(request, TeamRequest::Release { .. }) {
        return Err(Failure::new("Only a person can release a message. Run this outside any tab."));
    } else if matches!(
        request,
        TeamRequest::Schedule { .. }
            | TeamRequest::LaunchProfile { .. }
            | TeamRequest::Acp { .. }
            | TeamRequest::Monitor { .. }
    ) {
        recovery::begin(hub, true);
    }
    let current = current.and_then(|label| hub.registry.find(&label).ok());
    Ok(errands::run(hub, Asker { tab, current, origin }, request).await?)
}

/// What a remote or isolated tab may ask. Nothing that it says of itself or its surroundings is used.
fn limit(tab: &Tab, is_acp: bool, request: Request) -> Result<Request, Failure> {
    let is_own = |label: &Option<String>| label.as_ref().is_none_or(|label| *label == tab.label);
    let request = match request {
        Request::List => Some(TeamRequest::Members),
        Request::Launch { .. } => {
            return Err(Failure::new(
                "A remote or isolated tab cannot launch a tab. Launch it yourself.",
            ));
        }
        Request::Team { request, joined_as: None, .. } => {
            Some(request).filter(|request| match request {
                TeamRequest::Members | TeamRequest::Message { .. } => true,
                TeamRequest::Inbox { label, .. } => is_own(label),
                TeamRequest::Database { label, .. } | TeamRequest::Browser { label, .. } => {
                    is_acp && is_own(label)
                }
                _ => false,
            })
        }
        _ => None,
    };
    let request = request.ok_or_else(|| Failure::new("A remote or isolated tab may only list its team and exchange messages with it. Run this yourself."))?;
    let origin = Origin {
        folder: tab.read(|state| state.record.project.clone()),
        environment: Default::default(),
        size: Default::default(),
    };
    Ok(Request::Team { request, joined_as: None, current: None, origin })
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
        Request::Launch { launch, origin } => Reply::Launched {
            label: launch::launch(hub, *launch, origin, None).await?.label.clone(),
        },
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
            Reply::Open {
                label: launch::launch(hub, launch, origin, None).await?.label.clone(),
                typing: true,
            }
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
            Reply::Text { text: shown(&tab, history).await? }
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
        Request::CloseConnection { name, label } => {
            connections::close(hub, &name, label.as_deref()).await?
        }
        Request::Team { .. } => bail!("An request needs its asker."),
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
            tokens::set(hub, token, value, project).await?
        }
        Request::Link { label, is_view_only, port, origin } => {
            dashboard::link(hub, label, is_view_only, port, origin).await?
        }
        Request::OpenNavigator { label } => Reply::Launched {
            label: results::open_navigator(hub, &*find(&label)?, None)?.label.clone(),
        },
        Request::Diff { label } => results::diff(hub, &*find(&label)?).await?,
        Request::Fetch { label } => results::fetch(hub, &*find(&label)?).await?,
        Request::ListRescues => Reply::ClosedTabs {
            tabs: hub
                .store
                .closed_tabs(None)
                .await?
                .into_iter()
                .filter(|tab| tab.saved.is_some())
                .collect(),
        },
        Request::UpdateRescue { name, contents } => {
            match contents {
                Some(contents) => hub.store.update_rescue(name, contents).await?,
                None => hub.store.forget_rescue(name).await?,
            }
            hub.registry.announce();
            Reply::Done
        }
        Request::RevokeLinks => dashboard::revoke(hub).await?,
        Request::Tokens { origin } => tokens::list(hub, origin).await?,
    })
}

async fn shown(tab: &Tab, history: bool) -> Result<String> {
    let is_old = matches!(tab.body(), Body::Away(_));
    let caveat = if is_old { "[The link is down, and this screen may be old.]\n" } else { "" };
    Ok(tab.screen(history, None).await?.0 + caveat)
}

async fn capture(hub: &Hub, tab: &Tab) -> Result<Reply> {
    if matches!(tab.body(), Body::SignIn(_)) {
        bail!(
            "{} is signing in, and a sign-in is never written to disk. `janus screen` shows it.",
            tab.label
        );
    }
    let text = shown(tab, false).await?;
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
