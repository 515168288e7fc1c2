//! The hub's tie to one host, over one link after another.

mod traffic;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use janus_protocol::client::UPGRADE_REASON;
use janus_protocol::link::{HostReply, HostRequest};
use janus_protocol::{Address, Environment, HostId, Size, State, VERSION};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::link::{self, Attempt, Channel, HostClient, Ssh};
use crate::pane::Pane;
use crate::tab::{Body, Tab};
use crate::{Hub, closing, resting, results};

const FIRST_TRY_TIMEOUT: Duration = Duration::from_secs(25);
const RETRY_CHANCE: Duration = Duration::from_secs(2);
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
    is_ending: AtomicBool,
    /// Since the link was last up.
    has_tried_in_vain: watch::Sender<bool>,
    pub sign_in: Arc<Pane>,
    phase: watch::Sender<Phase>,
    ending: CancellationToken,
}

pub struct Plan {
    pub id: HostId,
    pub address: Option<Address>,
    pub linger: Duration,
    pub is_established: bool,
    /// For ssh. With none it gets that of a login, with `kept` set over it.
    pub environment: Option<Environment>,
    pub kept: Environment,
    pub size: Size,
}

impl Session {
    pub fn open(hub: &Arc<Hub>, plan: Plan) -> Arc<Self> {
        let session = Arc::new(Self {
            id: plan.id,
            address: plan.address.clone(),
            linger: plan.linger,
            is_established: plan.is_established.into(),
            is_ending: false.into(),
            has_tried_in_vain: watch::Sender::new(false),
            sign_in: Pane::new(plan.size),
            phase: watch::Sender::new(Phase::Connecting),
            ending: CancellationToken::new(),
        });
        let (hub, running) = (hub.clone(), session.clone());
        tokio::spawn(async move {
            let ended = running.ending.run_until_cancelled(running.keep_up(&hub, &plan)).await;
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

    pub async fn current_version(&self) -> Result<HostClient> {
        let client = self.connected().await?;
        anyhow::ensure!(
            client.version == VERSION,
            "Nothing can start there: {}.",
            client.upgrade_advice()
        );
        Ok(client)
    }

    pub fn is_of_another_version(&self) -> bool {
        self.client().is_some_and(|client| client.version != VERSION)
    }

    /// The link, if it is up or the try that is under way succeeds.
    pub async fn reach(&self) -> Option<HostClient> {
        let mut failures = self.has_tried_in_vain.subscribe();
        let in_vain = async {
            let _ = timeout(FIRST_TRY_TIMEOUT, failures.wait_for(|in_vain| *in_vain)).await;
            sleep(RETRY_CHANCE).await;
        };
        tokio::select! {
            connected = self.connected() => connected.ok(),
            () = in_vain => None,
        }
    }

    /// Returns once the link is down and does not come back soon.
    pub async fn is_out_of_reach(&self) {
        loop {
            let _ = self.phase.subscribe().wait_for(|phase| matches!(phase, Phase::Down)).await;
            if self.reach().await.is_none() {
                return;
            }
        }
    }

    /// From now on the host outlives its link.
    pub async fn establish(&self, client: &HostClient) -> Result<()> {
        if !self.is_established.swap(true, Ordering::Relaxed) {
            client.request(HostRequest::Linger { seconds: self.linger_seconds() }).await?;
        }
        Ok(())
    }

    pub async fn end(&self) {
        self.is_ending.store(true, Ordering::Relaxed);
        self.replace_host().await;
        self.ending.cancel();
    }

    /// Has the host exit. Unless the session is ending, rejoining starts another.
    pub async fn replace_host(&self) {
        if let Some(client) = self.client() {
            // No reply comes: the host exits, and so the link ends.
            drop(client.request(HostRequest::Shutdown));
            let _ = timeout(SHUTDOWN_TIMEOUT, client.ended.cancelled()).await;
        }
    }

    fn linger_seconds(&self) -> Option<u64> {
        self.address.as_ref().map(|_| if self.is_established() { self.linger.as_secs() } else { 0 })
    }

    pub fn tabs(&self, hub: &Hub) -> Vec<Arc<Tab>> {
        hub.registry.all_on(self.id).into_iter().filter(|tab| !tab.closing.is_cancelled()).collect()
    }

    /// Returns why the session is over.
    async fn keep_up(&self, hub: &Arc<Hub>, plan: &Plan) -> anyhow::Error {
        loop {
            let channel = match self.connect(hub, plan).await {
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
            if self.is_ending.load(Ordering::Relaxed) {
                return std::future::pending().await;
            } else if !self.is_established() && self.address.is_some() {
                return anyhow!(link::ENDED_EARLY);
            } else if let Some(address) = self.address.as_ref().filter(|_| self.linger.is_zero()) {
                return anyhow!("The connection to {} dropped: {reason:#}.", address.host());
            }
            self.phase.send_replace(Phase::Down);
            self.show_attempt(hub, &Attempt::Retrying(None));
            sleep(REJOIN_PAUSE).await;
        }
    }

    async fn connect(&self, hub: &Arc<Hub>, plan: &Plan) -> Result<Channel> {
        let Some(address) = &self.address else { return link::open_local(&hub.home).await };
        let redial = hub.redials.to(address);
        if let Some(environment) = plan.environment.as_ref().filter(|_| !self.is_established()) {
            self.sign_in.say(&format!("Connecting to {}", address.destination()));
            let ssh = Ssh::sign_in(address, environment, &self.sign_in, true).await?;
            redial.offer(&ssh, environment);
            return ssh.join(self.id).await;
        } else if self.linger.is_zero() {
            bail!("The connection to {} ended with the last hub.", address.host());
        }
        self.phase.send_replace(Phase::Down);
        redial
            .default_to(async {
                let mut environment = hub.login.environment(&mut Vec::new()).await;
                environment.overlay(&plan.kept);
                environment
            })
            .await;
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
        self.has_tried_in_vain.send_replace(!matches!(attempt, Attempt::Retrying(None)));
        for tab in self.tabs(hub) {
            tab.change(|state| {
                let (reason, pane) = match attempt {
                    // A tab that rests says so, unless there is a prompt that it must show.
                    Attempt::Retrying(said) => match state
                        .record
                        .rest
                        .clone()
                        .filter(|rest| rest.is_complete || !rest.is_asked_for())
                    {
                        Some(rest) => return state.show_rest(&rest),
                        None => {
                            return state.show_away(said.as_deref().unwrap_or("the link dropped"));
                        }
                    },
                    Attempt::Prompting(pane) => ("sign-in: ssh asks in the tab", pane),
                    Attempt::Refused(pane) => {
                        ("sign-in: refused; `janus reconnect` tries again", pane)
                    }
                };
                state.enter(State::Waiting, reason);
                state.body = Body::SignIn(pane.clone());
            });
        }
    }

    /// Compares what the host has with what the hub expects.
    async fn greet(&self, hub: &Arc<Hub>, client: &HostClient) -> Result<()> {
        let was_down = matches!(*self.phase.borrow(), Phase::Down);
        if was_down {
            self.show_attempt(hub, &Attempt::Retrying(None));
        }
        let hello = HostRequest::Hello {
            linger_seconds: self.linger_seconds(),
            machine: janus_sys::machine_name(),
        };
        let hello = client.request(hello).await?;
        let HostReply::Hello { tabs: running, workspaces } = hello else {
            return Err(hello.unexpected().into());
        };
        // Woken while the store could not be written. What the host said of it was ignored.
        if let Some(tab) = self.tabs(hub).into_iter().find(|tab| {
            running.contains(&tab.id)
                && tab.read(|state| state.record.rest.as_ref().is_some_and(|rest| rest.is_complete))
        }) {
            tab.amend(hub, |state| state.record.rest = None);
            return Box::pin(self.greet(hub, client)).await;
        }
        for tab in self.tabs(hub).into_iter().filter(|tab| tab.read(|state| state.record.is_open()))
        {
            let is_there = running.contains(&tab.id);
            if let Some(address) = self
                .address
                .as_ref()
                .filter(|_| tab.workspace.is_some_and(|id| !workspaces.contains(&id)))
            {
                let host = address.host();
                closing::lose(
                    hub,
                    &tab,
                    format!(
                        "The session ended on {host}: remote.linger ran out, or someone stopped it there."
                    ),
                );
                continue;
            } else if tab.read(|state| !state.record.has_process()) {
                if self.address.is_some() {
                    tab.change(results::show_navigator);
                }
                continue;
            } else if is_there && client.version != VERSION {
                tab.change(|state| {
                    state.enter(
                        State::Waiting,
                        format!("{UPGRADE_REASON}{}", client.upgrade_advice()),
                    )
                });
            }
            resting::reconcile(hub, &tab, client, is_there);
        }
        self.phase.send_replace(Phase::Up(client.clone()));
        Ok(())
    }

    /// Tabs that are still launching fail by themselves.
    fn give_up_tabs(&self, hub: &Arc<Hub>, reason: &str) {
        for tab in self.tabs(hub).into_iter().filter(|tab| tab.read(|state| state.record.is_open()))
        {
            match self.address {
                Some(_) => closing::lose(hub, &tab, reason.into()),
                // The host may well be running, so nothing is concluded about the process.
                None => tab.change(|state| state.show_away(reason)),
            }
        }
    }
}
