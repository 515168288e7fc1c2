//! The hub's ties to hosts. This is the only place where local and remote differ, and it knows
//! nothing of tabs but their ids.

mod channel;
mod client;
mod pane;
mod redial;
mod session;
mod sign_in;
mod ssh;
mod traffic;
mod views;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use futures_util::future::BoxFuture;
use janus_home::Home;
use janus_home::login::Login;
use janus_protocol::client::{Reply, Request};
use janus_protocol::link::calls::Greeting;
use janus_protocol::link::{Owner, SendOutcome};
use janus_protocol::{Failure, HostId, HubId, LogEntry, SendId, Status, TabId};
use janus_sys::locked;

pub use client::{HostClient, RelayFailure};
pub use pane::Pane;
pub use redial::{Attempt, PROMPT_QUIET, Redials};
pub use session::{Link, Origin, Plan, Session};
pub use sign_in::ENDED_EARLY;
pub use ssh::arguments as ssh_arguments;
pub use views::ViewNews;

/// Whoever knows the tabs is told all that happens on a session. Each method names the host, which
/// speaks only for its own tabs.
pub trait Observer: Send + Sync {
    /// This comes before the link counts as up, and before any news of a tab on that link.
    fn greeted(self: Arc<Self>, session: &Session, greeting: Greeting);

    fn link_changed(self: Arc<Self>, session: &Session, link: &Link);

    /// An error drops the link.
    fn status(self: Arc<Self>, host: HostId, tab: TabId, status: Status) -> Result<()>;

    fn notice(self: Arc<Self>, host: HostId, tab: TabId, text: String);

    fn send_ended(self: Arc<Self>, host: HostId, tab: TabId, id: SendId, outcome: SendOutcome);

    /// `recorded` is to be given the offset up to which the host may forget the tab's output.
    fn output(
        self: Arc<Self>,
        host: HostId,
        tab: TabId,
        entry: LogEntry,
        recorded: Box<dyn FnOnce(u64) + Send>,
    );

    /// A program in the tab has run `janus`.
    fn call(
        self: Arc<Self>,
        host: HostId,
        tab: TabId,
        is_acp: bool,
        request: Request,
    ) -> BoxFuture<'static, Result<Reply, Failure>>;
}

pub struct Hosts {
    home: Home,
    /// Hosts know this hub as this.
    pub owner: Owner,
    pub login: Login,
    pub redials: Redials,
    sessions: Mutex<HashMap<HostId, Arc<Session>>>,
}

impl Hosts {
    pub fn new(home: Home, hub: HubId) -> Arc<Self> {
        let owner = Owner { hub, machine: janus_sys::machine_name() };
        let login = Login::new(home.daemon_environment());
        Arc::new(Self {
            home,
            owner,
            login,
            redials: Redials::default(),
            sessions: Mutex::default(),
        })
    }

    pub fn sessions(&self) -> Vec<Arc<Session>> {
        locked(&self.sessions).values().cloned().collect()
    }

    pub fn session(&self, host: HostId) -> Option<Arc<Session>> {
        locked(&self.sessions).get(&host).cloned()
    }

    /// Returns the host's session, after opening it if need be. A local session that has failed is
    /// replaced, so that a later command tries again.
    pub fn open(self: &Arc<Self>, plan: Plan, observer: Arc<dyn Observer>) -> Arc<Session> {
        let mut sessions = locked(&self.sessions);
        let is_usable = |session: &&Arc<Session>| {
            session.address.is_some() || !matches!(session.link(), Link::Failed(_))
        };
        if let Some(session) = sessions.get(&plan.id).filter(is_usable) {
            return session.clone();
        }
        let session = Session::open(self.clone(), plan, observer);
        sessions.insert(session.id, session.clone());
        session
    }

    /// Lets a new session take the place of one that is over.
    pub fn forget(&self, failed: &Arc<Session>) {
        locked(&self.sessions).retain(|_, session| !Arc::ptr_eq(session, failed));
    }

    /// Has the host exit, and forgets its session.
    pub async fn end(&self, host: HostId) {
        let session = locked(&self.sessions).remove(&host);
        if let Some(session) = session {
            session.end().await;
        }
    }
}
