//! The work that a new workspace is to take from elsewhere, and its way through the hub.

use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::link::calls::{SendParcel, Unpack};
use janus_protocol::link::{Carried, Receiver, Scope, Sender, Unpacked};
use janus_protocol::{Reporter, Step, plain_line};

use super::{Kind, Record, Stopover, Tab, Tabs, queue};
use crate::hosts::{HostClient, RelayFailure, Session};

const MAX_LEFT_BEHIND: usize = 20;

pub struct Seed {
    pub session: Arc<Session>,
    pub sender: Sender,
    pub scope: Scope,
    pub conversations: Vec<Carried>,
    /// This keeps the session up, if no other tab does.
    pub stopover: Option<Stopover>,
}

impl Seed {
    pub fn of_folder(tabs: &Arc<Tabs>, path: String, scope: Scope) -> Self {
        let (session, sender) = (tabs.local_session(), Sender::Checkout { path });
        Self { session, sender, scope, conversations: Vec::new(), stopover: None }
    }

    /// Returns all the work of an open tab, without its conversation.
    pub fn of_tab(tabs: &Arc<Tabs>, tab: &Tab) -> Result<Self> {
        tab.ensure_not_adopted()?;
        let placement = tab.placement();
        let path = placement.cwd.with_context(|| format!("{tab} has no workspace yet."))?;
        let sender =
            placement.workspace.map_or(Sender::Checkout { path }, |id| Sender::Workspace { id });
        let (session, scope) = (tabs.session_of(tab), Scope::Everything);
        Ok(Self { session, sender, scope, conversations: Vec::new(), stopover: None })
    }

    pub async fn host(&self, progress: &Reporter) -> Result<HostClient> {
        match &self.stopover {
            Some(stopover) => stopover.host(progress).await,
            None => reach(&self.session).await,
        }
    }
}

async fn reach(session: &Session) -> Result<HostClient> {
    let machine = session.address.as_ref().map_or("this machine's host", |address| address.host());
    let host = session.reach().await;
    host.with_context(|| format!("The link to {machine} is down. Try again once it is back."))
}

impl Record {
    /// Returns the tab's conversation as it is to travel, if it has one.
    pub async fn carried(&self, tabs: &Tabs) -> Result<Option<Carried>> {
        let (Kind::Harness(_), Some(program), Some(id)) =
            (&self.kind, self.kind.program(), self.conversation.clone())
        else {
            return Ok(None);
        };
        let has_messages = tabs.store.has_conversation(self.id, &id).await?;
        let variables =
            if self.placement.is_local() { self.kept_variables() } else { Default::default() };
        Ok(Some(Carried { program, new_id: id.clone(), id, has_messages, variables }))
    }
}

/// Passes a parcel from one host to another, and never holds it whole.
pub async fn carry(
    (from, parcel): (&Session, SendParcel),
    (to, receiver): (&Session, Receiver),
    progress: &Reporter,
) -> Result<Unpacked> {
    let (sending, receiving) = tokio::try_join!(reach(from), reach(to))?;
    progress.report(Step::Sending, 0, None);
    let advance = |count| progress.report(Step::Sending, count, None);
    match sending.relay(parcel, (&receiving, Unpack { receiver }), advance).await {
        Ok((left_behind, Unpacked { left_behind: more, folder })) => {
            let all = left_behind.iter().chain(&more).take(MAX_LEFT_BEHIND);
            Ok(Unpacked {
                left_behind: all.map(|text| plain_line(text)).collect(),
                folder: plain_line(&folder),
            })
        }
        Err(RelayFailure::Sender(failure)) => Err(from.blame(failure)),
        Err(RelayFailure::Receiver(failure)) => Err(to.blame(failure)),
    }
}

/// Tells the agent of its new folder, unless its CLI does that and there is no other `news`.
pub fn tell_of_folder(tabs: &Tabs, tab: &Tab, folder: &str, news: Option<String>) {
    let Some(program) = tab.record().kind.program() else { return };
    if news.is_none() && janus_harness::for_program(&program).table().tells_of_new_folder {
        return;
    }
    let news = news.unwrap_or("Nothing needs doing now, so just reply OK.".into());
    let text = format!(
        "Janus: this conversation now goes on in the folder {folder} and no longer where earlier \
         messages say, so use that folder from now on. {news}"
    );
    queue::lead_with(tabs, tab, text);
}
