//! The hub's tie to one host, over one link after another.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures_util::FutureExt;
use janus_protocol::link::calls::{Entrust, Greeting, Hello, Linger, Shutdown};
use janus_protocol::link::{Owner, TabDescription};
use janus_protocol::{
    Address, Environment, Failure, HostId, Reporter, Size, client, plain_line, shorten,
};
use janus_sys::locked;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::channel::{self, Channel};
use super::ssh::Ssh;
use super::traffic::{HostLeft, Traffic};
use super::{Attempt, ENDED_EARLY, HostClient, Hosts, Observer, Pane};

const FIRST_TRY_TIMEOUT: Duration = Duration::from_secs(25);
const RETRY_CHANCE: Duration = Duration::from_secs(2);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps a host that drops every link from being rejoined in a tight loop.
const REJOIN_PAUSE: Duration = Duration::from_millis(200);
const MAX_NAME_BYTES: usize = 255;

/// The hub of this machine has the host.
struct Adopted(String);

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
    /// The host serves the hub of this machine now, so this one leaves it alone.
    Adopted(String),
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
    /// The hub of this machine is known to have the host, so nothing is dialled.
    Adopted(String),
}

impl From<client::Origin> for Origin {
    fn from(client::Origin { environment, size, .. }: client::Origin) -> Self {
        Self::Launch { environment, size }
    }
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
    /// The host was last told this, over that link.
    entrusted: tokio::sync::Mutex<Option<(HostClient, Vec<TabDescription>)>>,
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
            (_, Origin::Adopted(machine)) => (Stage::Established, Link::Adopted(machine.clone())),
            _ => (Stage::Established, Link::Connecting),
        };
        let session = Arc::new(Self {
            id,
            address,
            stocking: Default::default(),
            linger,
            stage: Mutex::new(stage),
            entrusted: Default::default(),
            link: watch::Sender::new(link),
            observer,
            closed: CancellationToken::new(),
        });
        let running = session.clone();
        tokio::spawn(async move {
            match running.closed.run_until_cancelled(running.keep_up(&hosts, &origin)).await {
                Some(Ok(Adopted(machine))) => running.set_link(Link::Adopted(machine)),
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

    /// Returns the link once it is as wanted.
    pub async fn until(&self, is_wanted: impl Fn(&Link) -> bool) -> Link {
        let _ = self.link.subscribe().wait_for(is_wanted).await;
        self.link()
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
            }
            match self.link() {
                Link::Failed(reason) => bail!(reason),
                Link::Adopted(machine) => bail!("{machine} has adopted that session."),
                _ => {}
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

    /// Tells the host of its tabs, unless it knows. This does not wait for its reply.
    pub async fn entrust(&self, describe: impl FnOnce() -> Vec<TabDescription>) {
        let mut entrusted = self.entrusted.lock().await;
        let Some(client) = self.client().filter(|_| self.id != HostId::LOCAL) else { return };
        let latest = (client, describe());
        if entrusted.as_ref() != Some(&latest) {
            let _ = latest.0.begin(Entrust { tabs: latest.1.clone() }, &Reporter::silent()).await;
            *entrusted = Some(latest);
        }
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

    /// Either result says why the session is over.
    async fn keep_up(&self, hosts: &Hosts, origin: &Origin) -> Result<Adopted> {
        if let Origin::Adopted(machine) = origin {
            return Ok(Adopted(machine.clone()));
        }
        let mut working_ssh = None::<Arc<Ssh>>;
        loop {
            let rejoined = async { working_ssh.take()?.join(self.id).await.ok() }.await;
            let channel = match (rejoined, &self.address) {
                (Some(channel), _) => channel,
                (None, None) => channel::open_local(&hosts.home, self.id).await?,
                (None, Some(address)) => self.connect(hosts, address, origin).await?,
            };
            let carrier = channel.carrier.clone();
            let reason = match self.serve(channel, hosts.owner.clone()).await {
                Ok(adopted) => return Ok(adopted),
                Err(reason) => reason,
            };
            // A host that has crashed or changed hands must not cost another sign-in.
            working_ssh =
                carrier.filter(|_| reason.is::<HostLeft>() && self.stage() != Stage::Ending);
            match (self.stage(), &self.address) {
                (Stage::Ending, _) => return std::future::pending().await,
                (Stage::New, _) if reason.is::<Failure>() => return Err(reason),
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
    async fn serve(&self, channel: Channel, Owner { hub, machine }: Owner) -> Result<Adopted> {
        let client = HostClient::new(&channel);
        let _end_on_drop = client.ended.clone().drop_guard();
        let mut traffic = Traffic::new(self.observer.clone(), self.id, client.clone(), channel);
        let hello = Hello { linger_seconds: self.linger_seconds(), machine, hub: Some(hub) };
        let mut reply = pin!(client.begin(hello, &Reporter::silent()).await?.reply());
        let come_up = |greeting| {
            self.observer.clone().greeted(self, greeting);
            self.set_link(Link::Up(client.clone()));
        };
        // A new host has nothing to tell, so a launch need not spend a round trip on hearing that.
        let is_new = self.stage() == Stage::New;
        if is_new {
            come_up(Greeting::default());
        }
        // The reply is looked for after each frame, so that it is acted on before the next one.
        let greeting = loop {
            match tokio::task::unconstrained(&mut reply).now_or_never() {
                Some(greeting) => break greeting?,
                None => match traffic.step().await {
                    Err(error) if is_new && error.is::<HostLeft>() => {
                        bail!(client.refuse_all(&error.to_string()))
                    }
                    stepped => stepped?,
                },
            }
        };
        if let Some(mut machine) = greeting.adopted_by.clone() {
            shorten(&mut machine, MAX_NAME_BYTES);
            return Ok(Adopted(plain_line(&machine)));
        }
        if !is_new {
            come_up(greeting);
        }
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
                return ssh.join_new(self.id).await;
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
            (Origin::Launch { .. } | Origin::Adopted(_), _) => {}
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
