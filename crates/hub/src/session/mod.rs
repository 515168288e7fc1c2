//! The hub's tie to one host, over one link after another.

mod traffic;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use janus_protocol::link::{HostReply, HostRequest};
use janus_protocol::{Address, Environment, HostId, Size, State};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::link::{self, Attempt, Channel, HostClient, Ssh};
use crate::pane::Pane;
use crate::tab::{Body, Tab};
use crate::{Hub, closing, sends};

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps a host that drops every link from being rejoined in a tight loop.
const REJOIN_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone)]
enum Phase {
    Connecting,
    Up(HostClient),
    Down,
    Failed(String),
}

pub struct Session {
    pub id: HostId,
    address: Option<Address>,
    /// How long a remote host goes on without its link.
    linger: Duration,
    /// A tab has started there. Until then a dropped link is a failed launch.
    is_established: AtomicBool,
    pub sign_in: Arc<Pane>,
    phase: watch::Sender<Phase>,
    ending: CancellationToken,
}

pub struct Plan {
    pub id: HostId,
    pub address: Option<Address>,
    pub linger: Duration,
    pub is_established: bool,
    /// For ssh.
    pub environment: Environment,
    pub size: Size,
}

impl Session {
    pub fn open(hub: &Arc<Hub>, plan: Plan) -> Arc<Self> {
        let session = Arc::new(Self {
            id: plan.id,
            address: plan.address,
            linger: plan.linger,
            is_established: plan.is_established.into(),
            sign_in: Pane::new(plan.size),
            phase: watch::Sender::new(Phase::Connecting),
            ending: CancellationToken::new(),
        });
        let (hub, running) = (hub.clone(), session.clone());
        tokio::spawn(async move {
            let ended =
                running.ending.run_until_cancelled(running.keep_up(&hub, &plan.environment)).await;
            let reason =
                ended.map_or("The session was closed.".into(), |error| format!("{error:#}"));
            running.phase.send_replace(Phase::Failed(reason.clone()));
            if !running.ending.is_cancelled() {
                running.give_up_tabs(&hub, &reason);
            }
        });
        session
    }

    pub fn has_failed(&self) -> bool {
        matches!(*self.phase.borrow(), Phase::Failed(_))
    }

    pub fn is_established(&self) -> bool {
        self.is_established.load(Ordering::Relaxed)
    }

    pub fn client(&self) -> Option<HostClient> {
        match &*self.phase.borrow() {
            Phase::Up(client) if !client.ended.is_cancelled() => Some(client.clone()),
            _ => None,
        }
    }

    /// Waits for a link.
    pub async fn connected(&self) -> Result<HostClient> {
        let mut phases = self.phase.subscribe();
        loop {
            match phases.borrow_and_update().clone() {
                Phase::Up(client) if !client.ended.is_cancelled() => return Ok(client),
                Phase::Failed(reason) => bail!(reason),
                _ => {}
            }
            phases.changed().await?;
        }
    }

    /// Returns once a remote host is out of reach.
    pub async fn is_out_of_reach(&self) {
        let is_down = |phase: &Phase| self.address.is_some() && matches!(phase, Phase::Down);
        let _ = self.phase.subscribe().wait_for(is_down).await;
    }

    /// From now on the host outlives its link.
    pub async fn establish(&self, client: &HostClient) -> Result<()> {
        if !self.is_established.swap(true, Ordering::Relaxed) {
            client.request(HostRequest::Linger { seconds: self.linger_seconds() }).await?;
        }
        Ok(())
    }

    pub async fn end(&self) {
        if let Some(client) = self.client() {
            self.is_established.store(false, Ordering::Relaxed);
            // No reply comes: the host exits, and so the link ends.
            drop(client.request(HostRequest::Shutdown));
            let _ = timeout(SHUTDOWN_TIMEOUT, client.ended.cancelled()).await;
        }
        self.ending.cancel();
    }

    fn linger_seconds(&self) -> Option<u64> {
        self.address.as_ref().map(|_| if self.is_established() { self.linger.as_secs() } else { 0 })
    }

    fn tabs(&self, hub: &Hub) -> Vec<Arc<Tab>> {
        hub.registry.all_on(self.id).into_iter().filter(|tab| !tab.closing.is_cancelled()).collect()
    }

    /// Returns why the session is over.
    async fn keep_up(&self, hub: &Arc<Hub>, environment: &Environment) -> anyhow::Error {
        loop {
            let channel = match self.connect(hub, environment).await {
                Ok(channel) => channel,
                Err(error) => return error,
            };
            let client = HostClient::new(&channel);
            let _end_on_drop = client.ended.clone().drop_guard();
            let greeted = async {
                self.greet(hub, &client).await?;
                std::future::pending().await
            };
            let reason = tokio::select! {
                error = traffic::serve(hub, self.id, &client, channel) => error,
                Err::<(), anyhow::Error>(error) = greeted => error,
            };
            client.ended.cancel();
            if !self.is_established() {
                return anyhow!(link::ENDED_EARLY);
            } else if let Some(address) = self.address.as_ref().filter(|_| self.linger.is_zero()) {
                return anyhow!("The connection to {} dropped: {reason:#}.", address.host());
            }
            self.phase.send_replace(Phase::Down);
            self.show_attempt(hub, &Attempt::Retrying(None));
            sleep(REJOIN_PAUSE).await;
        }
    }

    async fn connect(&self, hub: &Arc<Hub>, environment: &Environment) -> Result<Channel> {
        let Some(address) = &self.address else { return link::open_local(&hub.home).await };
        let redial = hub.redials.to(address, environment);
        if !self.is_established() {
            self.sign_in.say(&format!("Connecting to {}", address.destination()));
            let ssh = Ssh::sign_in(address, environment, &self.sign_in).await?;
            redial.offer(&ssh, environment);
            return ssh.join(self.id).await;
        } else if self.linger.is_zero() {
            bail!("The connection to {} ended with the last hub.", address.host());
        }
        self.phase.send_replace(Phase::Down);
        let mut attempts = redial.attempt.subscribe();
        let rejoin = async {
            loop {
                let ssh = redial.link(address).await;
                match ssh.clone().join(self.id).await {
                    Ok(channel) => return channel,
                    Err(error) => {
                        self.show_attempt(hub, &Attempt::Retrying(Some(format!("{error:#}"))))
                    }
                }
                let _ = timeout(SHUTDOWN_TIMEOUT, ssh.ended.cancelled()).await;
            }
        };
        let follow = async {
            loop {
                let attempt = attempts.borrow_and_update().clone();
                self.show_attempt(hub, &attempt);
                let _ = attempts.changed().await;
            }
        };
        tokio::select! {
            channel = rejoin => Ok(channel),
            never = follow => never,
        }
    }

    fn show_attempt(&self, hub: &Hub, attempt: &Attempt) {
        let away = Pane::saying(
            "The link is down. The agent is presumed to be running, and keys are not sent.",
        );
        for tab in self.tabs(hub) {
            tab.change(|state| {
                if state.status.state.has_ended() {
                    return;
                }
                let (status, reason, body) = match attempt.clone() {
                    Attempt::Retrying(said) => (
                        State::Reconnecting,
                        said.unwrap_or("the link dropped".into()),
                        Body::Still(away.clone()),
                    ),
                    Attempt::Prompting(pane) => {
                        (State::Waiting, "sign-in: ssh asks in the tab".into(), Body::SignIn(pane))
                    }
                    Attempt::Refused(pane) => (
                        State::Waiting,
                        "sign-in: refused; `janus reconnect` tries again".into(),
                        Body::SignIn(pane),
                    ),
                };
                state.enter(status, reason);
                state.body = body;
            });
        }
    }

    /// Compares the host's tabs with the hub's.
    async fn greet(&self, hub: &Arc<Hub>, client: &HostClient) -> Result<()> {
        let hello =
            client.request(HostRequest::Hello { linger_seconds: self.linger_seconds() }).await?;
        let HostReply::Hello { tabs: running } = hello else {
            return Err(hello.unexpected().into());
        };
        for tab in self.tabs(hub) {
            if running.contains(&tab.id) {
                sends::connect(hub, &tab, client);
            } else if tab.read(|state| state.record.has_started && !state.status.state.has_ended())
            {
                tab.change(|state| {
                    state.enter(State::Offline, "its host ended");
                    state.body = Body::Still(Pane::saying("The process was lost with its host."));
                });
            }
        }
        self.phase.send_replace(Phase::Up(client.clone()));
        Ok(())
    }

    /// Tabs that are still launching fail by themselves.
    fn give_up_tabs(&self, hub: &Arc<Hub>, reason: &str) {
        for tab in
            self.tabs(hub).into_iter().filter(|tab| tab.read(|state| state.record.has_started))
        {
            match self.address {
                Some(_) => closing::lose(hub, &tab, reason.into()),
                None => tab.change(|state| state.enter(State::Offline, reason)),
            }
        }
    }
}
