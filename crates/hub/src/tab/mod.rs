//! Tabs: what is known of each, its lifecycle, and all that the hub does to carry that out.

mod attention;
mod close;
mod closure;
mod description;
mod display;
pub mod driver;
pub mod events;
pub mod feed;
mod glance;
mod handle;
mod info;
mod lifecycle;
mod news;
mod notice;
mod notice_board;
mod opening;
pub mod passage;
mod previews;
mod progress;
mod project;
pub mod queue;
mod record;
mod registry;
mod remove;
mod seed;
mod start;
mod stopover;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;
use janus_home::Home;
use janus_protocol::client::{Reply, Request};
use janus_protocol::{Address, Environment, Failure, HostId, HubId, OpenPort, TabId, Tokens};
use janus_secrets::Mask;
use tokio::sync::Notify;

use crate::hosts::{Hosts, Link, Origin, Plan, Session};
use crate::recorder::Recorder;
use crate::store::Store;
pub use attention::{Attention, Visitor};
pub use closure::{Closure, Work};
pub use display::Source;
pub use events::EventLog;
pub use handle::{Tab, TabState};
pub use lifecycle::{Event, Intent, Phase};
pub use notice::{Notice, refusal_notice};
pub use opening::{Opening, Preparation};
pub use passage::Passage;
pub use previews::PreviewSite;
pub use project::Project;
pub use record::{Harness, Kind, Placement, Record};
pub use registry::Registry;
pub use seed::{Seed, carry, tell_of_folder};
pub use start::Start;
pub use stopover::Stopover;

/// Answers a request that a program in a tab has made. The flag says that it is the tab's ACP
/// agent.
pub type CallHandler = Box<
    dyn Fn(Arc<Tab>, bool, Request) -> BoxFuture<'static, Result<Reply, Failure>> + Send + Sync,
>;

/// All tabs, and what they share.
pub struct Tabs {
    pub home: Home,
    pub mask: Mask,
    pub store: Store,
    pub recorder: Recorder,
    pub registry: Registry,
    pub events: Arc<EventLog>,
    pub hosts: Arc<Hosts>,
    /// Something has changed that hosts may have to be told.
    pub to_describe: Notify,
    /// There is none until a person has looked for a link.
    pub previews: Mutex<Option<PreviewSite>>,
    /// The part of the hub that answers requests lies above this one, so it is handed in.
    pub call_handler: OnceLock<CallHandler>,
}

impl Tabs {
    pub fn new(home: Home, store: Store, hub: HubId) -> Result<Arc<Self>> {
        let mask = Mask::default();
        Ok(Arc::new(Self {
            recorder: Recorder::start(home.path().join("recordings"), mask.clone())?,
            hosts: Hosts::new(home.clone(), hub),
            home,
            mask,
            store,
            registry: Registry::default(),
            events: Arc::default(),
            to_describe: Notify::new(),
            previews: Mutex::default(),
            call_handler: OnceLock::new(),
        }))
    }

    /// Returns the open tab with this label, else the last closed one with this label or id.
    pub async fn latest(&self, label: &str) -> Result<TabId> {
        match self.registry.find(label) {
            Ok(tab) => Ok(tab.id),
            Err(unknown) => self.store.latest_tab(label.into()).await?.ok_or(unknown),
        }
    }

    pub fn add_links(&self, tab: TabId, ports: &mut [OpenPort]) {
        let site = janus_sys::locked(&self.previews);
        for each in ports {
            each.url = site.as_ref().and_then(|site| site.url(tab, each.port));
        }
    }

    pub fn learn_secrets(&self, tokens: &Tokens, environment: &Environment) {
        tokens.values().for_each(|token| self.mask.learn(token));
        self.mask.learn_from(environment);
    }

    /// Returns the session of the tab's host, and connects to that host if there is none.
    pub fn session_of(self: &Arc<Self>, tab: &Tab) -> Arc<Session> {
        let origin = tab.read(|state| match &state.record.phase {
            Phase::Adopted(machine) => Origin::Adopted(machine.clone()),
            _ => Origin::Record { kept: state.record.kept_variables() },
        });
        self.open_session(tab, origin)
    }

    pub fn open_session(self: &Arc<Self>, tab: &Tab, origin: Origin) -> Arc<Session> {
        let Placement { host, address, linger_seconds, .. } = tab.placement();
        let linger = Duration::from_secs(linger_seconds);
        let session = self.hosts.open(Plan { id: host, address, linger, origin }, self.clone());
        if let link @ Link::SigningIn(_) = session.link() {
            tab.change(|state| {
                state.link = link;
                state.refresh();
            });
        }
        session
    }

    /// Returns a place on that machine, in a session that is already up there if there is one.
    pub fn place_at(&self, address: Option<Address>) -> Result<Placement> {
        let mut placement = Placement::on(address, self.home.settings()?.remote.linger);
        let is_usable = |other: &Placement| {
            let client = self.hosts.session(other.host).and_then(|session| session.client());
            other.machine() == placement.machine() && client.is_some_and(|host| !host.is_outdated())
        };
        if let Some(other) = self.registry.open().iter().map(|tab| tab.placement()).find(is_usable)
        {
            (placement.host, placement.linger_seconds) = (other.host, other.linger_seconds);
        }
        Ok(placement)
    }

    pub fn local_session(self: &Arc<Self>) -> Arc<Session> {
        let origin = Origin::Record { kept: Environment::default() };
        let plan = Plan { id: HostId::LOCAL, address: None, linger: Duration::ZERO, origin };
        self.hosts.open(plan, self.clone())
    }
}
