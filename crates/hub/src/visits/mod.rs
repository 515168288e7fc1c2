//! Carries the commands of `janus --hub` to the hub of another machine.
//!
//! A visit is a stopover there, so it has the sign-in, the redialling and the streams of any session.
//! That machine is asked for nothing but its own hub, and can ask nothing in return.

mod courier;
mod project;
mod tunnels;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use janus_protocol::client::{Arrival, Errand, Welcome};
use janus_protocol::link::calls::{DialHub, Door, MeetHub};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Address, Environment, Failure, FailureCode, Reporter};
use janus_sys::locked;
use serde::Serialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::hosts::{Attempt, HostClient, Link, Origin};
use crate::tab::{Kind, Placement, Record, Stopover, Tabs};

/// A visit ends once nothing has used it for this long. A page may be left and come back to.
const IDLE: Duration = Duration::from_secs(600);
const IDLE_WITH_TUNNELS: Duration = Duration::from_secs(24 * 3600);

pub struct Visits {
    tabs: Arc<Tabs>,
    /// The keys are ssh's destinations.
    open: Mutex<HashMap<String, Arc<Visit>>>,
}

struct Visit {
    stopover: Stopover,
    welcome: OnceCell<Welcome>,
    tunnels: Mutex<HashMap<u16, AbortOnDropHandle<()>>>,
    /// Each connection that uses the visit holds a receiver.
    users: watch::Sender<()>,
}

impl Visits {
    pub fn new(tabs: Arc<Tabs>) -> Arc<Self> {
        Arc::new(Self { tabs, open: Mutex::default() })
    }

    pub async fn serve(
        self: &Arc<Self>,
        address: Address,
        errand: Errand,
        mut reader: Reader<impl AsyncRead + Unpin>,
        mut writer: Writer<impl AsyncWrite + Unpin>,
    ) -> Result<()> {
        let visit = self.visit(&address)?;
        let _user = visit.users.subscribe();
        visit.users.send_replace(());
        let tabs = &self.tabs;
        match errand {
            Errand::Enter { door } => {
                visit.carry(door, reader.into_rest(), writer.into_inner()).await
            }
            Errand::Arrive { environment } => {
                let arriving = self.arrive(&visit, &address, &environment);
                answer(arriving, &mut reader, &mut writer).await
            }
            Errand::Look => {
                let is_up = visit.stopover.session.client().is_some();
                answer(async { Ok(is_up) }, &mut reader, &mut writer).await
            }
            Errand::Tunnel { port } => {
                answer(async { visit.tunnel(port) }, &mut reader, &mut writer).await
            }
            Errand::Forward { label, port, local } => {
                answer(visit.forward(label, port, local), &mut reader, &mut writer).await
            }
            Errand::CopyProject { origin } => {
                project::lend_copy(tabs, &visit, address, origin, reader, writer).await
            }
            Errand::Fetch { label, message, origin } => {
                answer(project::fetch(&visit, label, message, origin), &mut reader, &mut writer)
                    .await
            }
            Errand::Push { label, reference, origin } => {
                let pushing = project::push(tabs, &visit, label, reference, origin);
                answer(pushing, &mut reader, &mut writer).await
            }
        }
    }

    fn visit(self: &Arc<Self>, address: &Address) -> Result<Arc<Visit>> {
        let mut open = locked(&self.open);
        open.retain(|_, visit| !visit.stopover.tab.is_closing());
        if let Some(visit) = open.get(address.destination()) {
            return Ok(visit.clone());
        }
        // Its host is its own, since the other hub may adopt any that has tabs.
        let placement = Placement::on(Some(address.clone()), IDLE);
        let record = Record::new(Kind::Stopover, "/".into(), placement);
        let origin = Origin::Record { kept: Environment::default() };
        let visit = Arc::new(Visit {
            stopover: Stopover::of(&self.tabs, record, "hub-sign-in", origin)?,
            welcome: OnceCell::new(),
            tunnels: Mutex::default(),
            users: watch::Sender::default(),
        });
        open.insert(address.destination().into(), visit.clone());
        let (visits, watched) = (self.clone(), visit.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = watched.until_idle() => {}
                () = watched.list_while_ssh_asks() => {}
                () = watched.stopover.tab.wait_for(|state| state.record.phase.is_closing()) => {}
            }
            visits.end(&watched);
        });
        Ok(visit)
    }

    fn end(&self, visit: &Arc<Visit>) {
        locked(&self.open).retain(|_, other| !Arc::ptr_eq(other, visit));
        locked(&visit.tunnels).clear();
        visit.stopover.close();
    }

    async fn arrive(
        &self,
        visit: &Arc<Visit>,
        address: &Address,
        environment: &Environment,
    ) -> Result<Arrival> {
        let Stopover { session, tab, .. } = &visit.stopover;
        let is_asking = |link: &Link| matches!(link, Link::Down(Attempt::Prompting(_)));
        if session.client().is_none() && !is_asking(&session.link()) {
            self.tabs.hosts.redials.to(address).nudge(environment);
            // The next thing that the link shows is to be of this try.
            tokio::task::yield_now().await;
        }
        let is_decided =
            |link: &Link| !matches!(link, Link::Connecting | Link::Down(Attempt::Trying));
        let problem = match session.until(is_decided).await {
            Link::Up(_) => {
                let host = session.current_version().await?;
                let welcome = visit.welcome.get_or_try_init(|| host.call(MeetHub {})).await;
                return Ok(Arrival::Welcome(
                    welcome.map_err(|failure| session.blame(failure))?.clone(),
                ));
            }
            link if is_asking(&link) => {
                visit.stopover.set_listed(true);
                return Ok(Arrival::SignIn(tab.label()));
            }
            Link::Down(Attempt::Failed(reason)) | Link::Failed(reason) => reason,
            _ => format!("{} refused the sign-in.", address.host()),
        };
        if visit.welcome.initialized() {
            let message = format!("The link to {} is down: {problem}", address.host());
            bail!(Failure::with_code(FailureCode::Disconnected, message));
        }
        self.end(visit);
        bail!("Cannot reach the hub on {}: {problem}", address.host())
    }
}

/// The work is dropped if its asker hangs up.
async fn answer<T: Serialize>(
    work: impl Future<Output = Result<T>>,
    reader: &mut Reader<impl AsyncRead + Unpin>,
    writer: &mut Writer<impl AsyncWrite + Unpin>,
) -> Result<()> {
    tokio::select! {
        result = work => Ok(writer.message(&result.map_err(Failure::from)).await?),
        _ = reader.next() => Ok(()),
    }
}

impl Visit {
    async fn until_idle(&self) {
        loop {
            self.users.closed().await;
            let patience = if locked(&self.tunnels).is_empty() { IDLE } else { IDLE_WITH_TUNNELS };
            // A receiver of its own would count as a user, so this one does not outlast the wait.
            if timeout(patience, self.users.subscribe().changed()).await.is_err() {
                return;
            }
        }
    }

    /// This never returns.
    async fn list_while_ssh_asks(&self) {
        let needs_person =
            |link: &Link| matches!(link, Link::Down(Attempt::Prompting(_) | Attempt::Refused(_)));
        loop {
            self.stopover.session.until(needs_person).await;
            self.stopover.set_listed(true);
            self.stopover.session.until(|link| matches!(link, Link::Up(_))).await;
            self.stopover.set_listed(false);
        }
    }

    async fn host(&self) -> Result<HostClient> {
        self.stopover.session.reach().await.context("The link is down. Try again once it is back.")
    }

    async fn carry(
        &self,
        door: Door,
        source: impl AsyncRead + Unpin,
        target: impl AsyncWrite + Unpin,
    ) -> Result<()> {
        let host = self.host().await?;
        // The first bytes follow the call at once, which saves a round trip.
        let pending = host.begin(DialHub { door }, &Reporter::silent()).await?;
        host.stream_of(&pending).carry(source, target).await
    }
}
