//! The hub's tie to one host, over one link after another.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::FutureExt;
use janus_protocol::link::calls::{Hello, Linger, Shutdown};
use janus_protocol::{Address, Environment, Failure, HostId, Reporter, Size};
use janus_sys::locked;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::channel::{self, Channel};
use super::ssh::Ssh;
use super::traffic::Traffic;
use super::{Attempt, ENDED_EARLY, HostClient, Hosts, Observer, Pane};

const FIRST_TRY_TIMEOUT: Duration = Duration::from_secs(25);
const RETRY_CHANCE: Duration = Duration::from_secs(2);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps a host that drops every link from being rejoined in a tight loop.
const REJOIN_PAUSE: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub enum Link {
    /// This hub has not reached the host yet.
    Connecting,
    /// A launch is signing in, and the pane shows what ssh says.
    SigningIn(Arc<Pane>),
    Up(HostClient),
    Down(Attempt),
    /// The session is over, for this reason.
    Failed(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// No tab has started there, so a dropped link is a failed launch.
    New,
    /// The host outlives its link.
    Established,
    Ending,
}

/// How a session comes about, which decides the environment that ssh gets.
pub enum Origin {
    /// A person is launching from a shell with this environment and this size of terminal.
    Launch { environment: Environment, size: Size },
    /// The host is known from before. ssh gets a login's environment, with `kept` set over it.
    Record { kept: Environment },
}

pub struct Plan {
    pub id: HostId,
    pub address: Option<Address>,
    /// How long a remote host goes on without its link.
    pub linger: Duration,
    pub origin: Origin,
}

pub struct Session {
    pub id: HostId,
    pub address: Option<Address>,
    /// Launches take turns to send a project's history, so that it is sent once.
    pub stocking: tokio::sync::Mutex<()>,
    linger: Duration,
    stage: Mutex<Stage>,
    link: watch::Sender<Link>,
    observer: Arc<dyn Observer>,
    closed: CancellationToken,
}

impl Session {
    pub(super) fn open(hosts: Arc<Hosts>, plan: Plan, observer: Arc<dyn Observer>) -> Arc<Self> {
        let Plan { id, address, linger, origin } = plan;
        let (stage, link) = match (&address, &origin) {
            (Some(_), Origin::Launch { size, .. }) => {
                (Stage::New, Link::SigningIn(Pane::new(*size)))
            }
            _ => (Stage::Established, Link::Connecting),
        };
        let session = Arc::new(Self {
            id,
            address,
            stocking: Default::default(),
            linger,
            stage: Mutex::new(stage),
            link: watch::Sender::new(link),
            observer,
            closed: CancellationToken::new(),
        });
        let running = session.clone();
        tokio::spawn(async move {
            match running.closed.run_until_cancelled(running.keep_up(&hosts, &origin)).await {
                Some(Err(error)) => running.set_link(Link::Failed(format!("{error:#}"))),
                None => {
                    drop(running.link.send_replace(Link::Failed("The session was closed.".into())))
                }
            }
        });
        session
    }

    pub fn link(&self) -> Link {
        self.link.borrow().clone()
    }

    /// A remote host's error names paths, and would not say on which machine they are.
    pub fn blame(&self, error: impl Into<anyhow::Error>) -> anyhow::Error {
        match &self.address {
            Some(address) => error.into().context(format!("On {}", address.host())),
            None => error.into(),
        }
    }

    pub fn is_established(&self) -> bool {
        self.stage() != Stage::New
    }

    pub fn client(&self) -> Option<HostClient> {
        match self.link() {
            Link::Up(client) if !client.ended.is_cancelled() => Some(client),
            _ => None,
        }
    }

    /// Waits for a link, and fails once the session is over.
    pub async fn connected(&self) -> Result<HostClient> {
        let mut changes = self.link.subscribe();
        loop {
            if let Some(client) = self.client() {
                return Ok(client);
            } else if let Link::Failed(reason) = self.link() {
                bail!(reason);
            }
            changes.changed().await?;
        }
    }

    /// Waits for a link on which programs can be started.
    pub async fn current_version(&self) -> Result<HostClient> {
        let client = self.connected().await?;
        anyhow::ensure!(
            !client.is_outdated(),
            "Nothing can start there: {}.",
            client.upgrade_advice()
        );
        Ok(client)
    }

    /// Returns the link if it is up, or if the try that is under way succeeds.
    pub async fn reach(&self) -> Option<HostClient> {
        let mut changes = self.link.subscribe();
        let in_vain = async {
            let has_failed =
                |link: &Link| matches!(link, Link::Down(last) if !matches!(last, Attempt::Trying));
            let _ = timeout(FIRST_TRY_TIMEOUT, changes.wait_for(has_failed)).await;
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
            let _ = self.link.subscribe().wait_for(|link| matches!(link, Link::Down(_))).await;
            if self.reach().await.is_none() {
                return;
            }
        }
    }

    /// From now on the host outlives its link. The host takes requests in order, so this does not
    /// wait for its reply.
    pub async fn establish(&self, client: &HostClient) -> Result<(), Failure> {
        if self.stage() == Stage::New {
            *locked(&self.stage) = Stage::Established;
            client.begin(Linger { seconds: self.linger_seconds() }, &Reporter::silent()).await?;
        }
        Ok(())
    }

    pub(super) async fn end(&self) {
        *locked(&self.stage) = Stage::Ending;
        self.replace_host().await;
        self.closed.cancel();
    }

    /// Has the host exit. Unless the session is ending, rejoining starts another.
    pub async fn replace_host(&self) {
        if let Some(client) = self.client() {
            // No reply says that the host has exited. Only the end of its link does.
            let _ = client.begin(Shutdown {}, &Reporter::silent()).await;
            let _ = timeout(SHUTDOWN_TIMEOUT, client.ended.cancelled()).await;
        }
    }

    fn stage(&self) -> Stage {
        *locked(&self.stage)
    }

    fn linger_seconds(&self) -> Option<u64> {
        self.address.as_ref().map(|_| if self.is_established() { self.linger.as_secs() } else { 0 })
    }

    fn set_link(&self, link: Link) {
        self.link.send_replace(link.clone());
        self.observer.clone().link_changed(self, &link);
    }

    /// The error says why the session is over.
    async fn keep_up(&self, hosts: &Hosts, origin: &Origin) -> Result<Infallible> {
        loop {
            let channel = match &self.address {
                None => channel::open_local(&hosts.home).await?,
                Some(address) => self.connect(hosts, address, origin).await?,
            };
            let Err(reason) = self.serve(channel).await;
            match (self.stage(), &self.address) {
                (Stage::Ending, _) => return std::future::pending().await,
                (Stage::New, _) => bail!(ENDED_EARLY),
                (_, Some(address)) if self.linger.is_zero() => {
                    bail!("The connection to {} dropped: {reason:#}.", address.host())
                }
                _ => self.set_link(Link::Down(Attempt::Trying)),
            }
            sleep(REJOIN_PAUSE).await;
        }
    }

    /// Greets the host, then handles what it sends. The error says why the link ended.
    async fn serve(&self, channel: Channel) -> Result<Infallible> {
        let client = HostClient::new(&channel);
        let _end_on_drop = client.ended.clone().drop_guard();
        let mut traffic = Traffic::new(self.observer.clone(), self.id, client.clone(), channel);
        let hello =
            Hello { linger_seconds: self.linger_seconds(), machine: janus_sys::machine_name() };
        let mut reply = pin!(client.call(hello));
        // The reply is looked for after each frame, so that it is acted on before the next one.
        let greeting = loop {
            match tokio::task::unconstrained(&mut reply).now_or_never() {
                Some(greeting) => break greeting?,
                None => traffic.step().await?,
            }
        };
        self.observer.clone().greeted(self, greeting);
        self.set_link(Link::Up(client.clone()));
        loop {
            traffic.step().await?;
        }
    }

    async fn connect(&self, hosts: &Hosts, address: &Address, origin: &Origin) -> Result<Channel> {
        let redial = hosts.redials.to(address);
        match (origin, self.link()) {
            (Origin::Launch { environment, .. }, Link::SigningIn(pane)) => {
                pane.say(&format!("Connecting to {}", address.destination()));
                let ssh = Ssh::sign_in(address, environment, &pane, true).await?;
                redial.offer(&ssh, environment);
                return ssh.join(self.id).await;
            }
            _ if self.linger.is_zero() => {
                return Err(anyhow!(
                    "The connection to {} ended with the last hub.",
                    address.host()
                ));
            }
            (Origin::Record { kept }, _) => {
                self.set_link(Link::Down(Attempt::Trying));
                let login = async {
                    let mut environment = hosts.login.environment(&mut Vec::new()).await;
                    environment.overlay(kept);
                    environment
                };
                redial.default_to(login).await;
            }
            (Origin::Launch { .. }, _) => {}
        }
        let rejoin = async {
            loop {
                let ssh = redial.link(address).await;
                self.set_link(Link::Down(Attempt::Trying));
                match ssh.clone().join(self.id).await {
                    Ok(channel) => return channel,
                    Err(error) => self.set_link(Link::Down(Attempt::Failed(format!("{error:#}")))),
                }
                let _ = timeout(SHUTDOWN_TIMEOUT, ssh.ended.cancelled()).await;
            }
        };
        let mut attempts = redial.attempt.subscribe();
        let follow = async {
            loop {
                let attempt = attempts.borrow_and_update().clone();
                self.set_link(Link::Down(attempt));
                let _ = attempts.changed().await;
            }
        };
        tokio::select! {
            channel = rejoin => Ok(channel),
            never = follow => never,
        }
    }
}
