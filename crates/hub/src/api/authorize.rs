//! Every request comes through here with its caller. This is the one place that decides who may do
//! what.

use std::sync::Arc;

use anyhow::Result;
use janus_protocol::Failure;
use janus_protocol::client::{Origin, Reply, Request};
use janus_protocol::team::TeamRequest;

use super::{Hub, dispatch, team};
use crate::control::Asker;
use crate::tab::Tab;
use crate::teams::messages;

const NO_LAUNCH: &str = "A remote or isolated tab cannot launch a tab. Launch it yourself.";
const ONLY_MESSAGES: &str = "A remote or isolated tab may only list its team and exchange messages \
    with it. Run this yourself.";
const ONLY_A_PERSON: &str = "Only a person can release a message. Run this outside any tab.";
const AUTHOR_GONE: &str = "The tab that made this schedule has closed, so it cannot speak for it. \
    Cancel the schedule, and make it again yourself.";

#[derive(Clone)]
pub enum Caller {
    /// The caller showed the secret in `JANUS_HOME`, or a page's link that allows the request.
    Person,
    /// A link vouches for the tab, and speaks only for its own tabs.
    Tab { tab: Arc<Tab>, is_acp: bool },
    /// The caller is a schedule that a tab made before it closed.
    ClosedTab,
}

pub async fn answer(hub: &Arc<Hub>, caller: Caller, request: Request) -> Result<Reply, Failure> {
    let request = match &caller {
        Caller::Tab { tab, is_acp } if tab.is_confined() => limit(tab, *is_acp, request)?,
        _ => request,
    };
    let registry = &hub.tabs.registry;
    if let (Caller::Person, Request::Send { label, .. } | Request::Keys { label, .. }) =
        (&caller, &request)
    {
        registry.find(label)?.attend();
    }
    let Request::Team { request, joined_as, current, origin } = request else {
        return Ok(dispatch::perform(hub, caller, request).await?);
    };
    let speaks_as_someone = matches!(
        request,
        TeamRequest::Message { .. }
            | TeamRequest::Release { .. }
            | TeamRequest::Schedule { .. }
            | TeamRequest::LaunchProfile { .. }
    );
    let tab = match (joined_as, caller) {
        (Some(label), _) => Some(messages::joined(&hub.tabs, &label)?),
        (None, Caller::Tab { tab, .. }) => Some(tab),
        (None, Caller::ClosedTab) if speaks_as_someone => return Err(Failure::new(AUTHOR_GONE)),
        (None, Caller::ClosedTab | Caller::Person) => None,
    };
    if tab.is_some() && matches!(request, TeamRequest::Release { .. }) {
        return Err(Failure::new(ONLY_A_PERSON));
    }
    let current = current.and_then(|label| registry.find(&label).ok());
    Ok(team::perform(hub, Asker { tab, current, origin }, request).await?)
}

/// Returns what a remote or isolated tab may ask. Nothing that it says of itself or its
/// surroundings is used.
fn limit(tab: &Tab, is_acp: bool, request: Request) -> Result<Request, Failure> {
    let is_own = |label: &Option<String>| label.as_ref().is_none_or(|label| *label == tab.label());
    let is_allowed = |request: &TeamRequest| match request {
        TeamRequest::Members | TeamRequest::Message { .. } => true,
        TeamRequest::Inbox { label, .. } => is_own(label),
        TeamRequest::Database { label, .. } | TeamRequest::Browser { label, .. } => {
            is_acp && is_own(label)
        }
        _ => false,
    };
    let request = match request {
        Request::List(_) => TeamRequest::Members,
        Request::Team { request, joined_as: None, .. } if is_allowed(&request) => request,
        Request::LaunchTab(_) => return Err(Failure::new(NO_LAUNCH)),
        _ => return Err(Failure::new(ONLY_MESSAGES)),
    };
    let origin = Origin {
        folder: tab.read(|state| state.record.project.clone()),
        environment: Default::default(),
        size: Default::default(),
    };
    Ok(Request::Team { request, joined_as: None, current: None, origin })
}
