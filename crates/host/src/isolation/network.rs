//! A workspace's own network, as the host runs it: what is open to it, and what it was refused.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;
use janus_harness::Needs;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Destination, Environment, NetworkState, WorkspaceId, unique_number};
use janus_sys::isolation::Method;
use janus_sys::keeper::{Handle, Keepable, Keeper, Receipt};
use janus_sys::network::{self, LOOPBACK, Namespace, Report, Sockets, Started};
use janus_sys::{Stream, locked};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::proxy::{self, Endpoint};
use crate::keeping::{self, Deposit, Kind};

/// The oldest refusal gives way to a further one.
const MAX_REFUSALS: usize = 5;
const LOOKUP_PATIENCE: Duration = Duration::from_millis(10);
const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];
/// curl and SOCKS both assume this.
const USUAL_PROXY_PORT: u16 = 1080;

/// Reads what the settings grant now. It blocks.
pub type ReadGrants = Arc<dyn Fn() -> Vec<Destination> + Send + Sync>;

#[derive(Default)]
pub struct News {
    pub refused: Vec<Destination>,
    pub has_ended: bool,
}

impl News {
    pub fn state(&self) -> NetworkState {
        if self.has_ended { NetworkState::Lost } else { NetworkState::Own }
    }
}

pub struct Network {
    pub namespace: Namespace,
    pub sockets: Sockets,
    pub news: watch::Sender<News>,
    needed: Needed,
    /// Each asks for the gateway to be told anew, and is answered when it has been.
    renewals: mpsc::UnboundedSender<oneshot::Sender<()>>,
    _control: AbortOnDropHandle<()>,
    /// This second handle on the way to the gateway waits to be left with the keeper.
    shared: Mutex<Option<Handle>>,
    receipt: OnceLock<Receipt>,
}

/// This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct NetworkNote {
    pub workspace: WorkspaceId,
    namespace: Namespace,
}

/// What each running program needs to reach, by the number of its [`Membership`].
type Needed = Arc<Mutex<BTreeMap<u64, Vec<Destination>>>>;

/// Keeps open what one program needs. All that run in the workspace can reach that meanwhile.
pub struct Membership {
    pub network: Arc<Network>,
    number: u64,
    lookups: Vec<AbortOnDropHandle<()>>,
}

impl Network {
    pub async fn start(method: &Method, is_offline: bool, grants: ReadGrants) -> Result<Arc<Self>> {
        Self::run(network::start(method, is_offline).await?, grants)
    }

    /// Goes on with a network that an earlier host started.
    pub fn resume(receipt: Receipt, mut deposit: Deposit, grants: ReadGrants) -> Result<Arc<Self>> {
        let NetworkNote { namespace, .. } = deposit.note()?;
        let started = Started { namespace, sockets: deposit.next()?, control: deposit.next()? };
        let network = Self::run(started, grants)?;
        locked(&network.shared).take();
        network.receipt.get_or_init(|| receipt);
        Ok(network)
    }

    /// From now on the network outlasts this host.
    pub async fn leave_with(&self, keeper: &Keeper, workspace: WorkspaceId) -> Result<()> {
        let Some(control) = locked(&self.shared).take() else { return Ok(()) };
        let receipt = keeper.reserve().await?;
        let note = NetworkNote { workspace, namespace: self.namespace };
        let handles = vec![self.sockets.share()?, control];
        keeping::deposit(self.receipt.get_or_init(|| receipt), Kind::Network, &note, handles).await
    }

    pub fn is_kept(&self) -> bool {
        self.receipt.get().is_some_and(Receipt::is_good)
    }

    fn run(
        Started { namespace, sockets, control }: Started,
        grants: ReadGrants,
    ) -> Result<Arc<Self>> {
        let (shared, receipt) = (Mutex::new(Some(control.share()?)), OnceLock::new());
        let (news, needed) = (watch::Sender::new(News::default()), Needed::default());
        let (renewals, asked) = mpsc::unbounded_channel();
        let control =
            Control { news: news.clone(), needed: needed.clone(), grants }.run(control, asked);
        let _control = AbortOnDropHandle::new(tokio::spawn(control));
        Ok(Arc::new(Self { namespace, sockets, news, needed, renewals, _control, shared, receipt }))
    }

    pub fn has_ended(&self) -> bool {
        self.news.borrow().has_ended
    }

    /// Puts the present settings in force. The future need not be awaited.
    pub fn renew(&self) -> oneshot::Receiver<()> {
        let (done, waiting) = oneshot::channel();
        let _ = self.renewals.send(done);
        waiting
    }

    /// A program that waits for its own server to start is refused too, and needs no grant.
    pub fn forget_refusals_of(&self, is_own: impl Fn(u16) -> bool) {
        self.news.send_if_modified(|news| {
            let is_over = |each: &mut Destination| each.address.is_none() && is_own(each.port);
            news.refused.extract_if(.., is_over).count() > 0
        });
    }

    pub fn join(self: &Arc<Self>) -> Membership {
        let number = unique_number();
        locked(&self.needed).insert(number, Vec::new());
        Membership { network: self.clone(), number, lookups: Vec::new() }
    }

    fn add(&self, number: u64, addresses: impl IntoIterator<Item = IpAddr>, port: u16) {
        if let Some(needed) = locked(&self.needed).get_mut(&number) {
            needed.extend(
                addresses.into_iter().map(|address| Destination { address: Some(address), port }),
            );
        }
    }
}

impl Membership {
    /// A name of this machine is found at once. Most are public, and a launch hardly waits for those.
    pub async fn open(&mut self, endpoints: Vec<Endpoint>) {
        self.note(endpoints);
        let _ = timeout(LOOKUP_PATIENCE, join_all(self.lookups.iter_mut())).await;
        self.lookups.retain(|lookup| !lookup.is_finished());
        let _ = self.network.renew().await;
    }

    /// Does the same for endpoints of which the gateway knows already.
    pub fn note(&mut self, endpoints: Vec<Endpoint>) {
        for (host, port) in endpoints {
            let (network, number) = (self.network.clone(), self.number);
            match literal(&host) {
                Some(addresses) => network.add(number, addresses, port),
                None => self.lookups.push(AbortOnDropHandle::new(tokio::spawn(async move {
                    if let Ok(found) = tokio::net::lookup_host((host, port)).await {
                        network.add(number, found.map(|place| place.ip()), port);
                        drop(network.renew());
                    }
                }))),
            }
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        locked(&self.network.needed).remove(&self.number);
        drop(self.network.renew());
    }
}

struct Control {
    news: watch::Sender<News>,
    needed: Needed,
    grants: ReadGrants,
}

impl Control {
    async fn run(self, gateway: Stream, asked: mpsc::UnboundedReceiver<oneshot::Sender<()>>) {
        let _ = self.converse(gateway, asked).await;
        self.news.send_replace(News { refused: Vec::new(), has_ended: true });
    }

    async fn converse(
        &self,
        gateway: Stream,
        mut asked: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    ) -> Result<()> {
        let (input, output) = tokio::io::split(gateway);
        let (mut reports, mut orders) = (Reader::new(input), Writer::new(output));
        let (mut unanswered, mut told) =
            (VecDeque::<Option<oneshot::Sender<()>>>::new(), Vec::new());
        loop {
            let (waiter, refusal) = tokio::select! {
                Some(waiter) = asked.recv() => (Some(waiter), None),
                report = reports.message() => match report? {
                    Report::Refused(destination) => (None, Some(destination)),
                    Report::Applied => {
                        unanswered.pop_front().flatten().map(|waiter| waiter.send(()));
                        continue;
                    }
                },
            };
            // The settings are read after a refusal too, since someone may have edited them.
            let grants = self.grants.clone();
            let mut open = spawn_blocking(move || grants()).await?;
            open.extend(locked(&self.needed).values().flatten());
            self.note(refusal, &open);
            if waiter.is_some() || open != told {
                orders.message(&open).await?;
                unanswered.push_back(waiter);
                told = open;
            }
        }
    }

    fn note(&self, refusal: Option<Destination>, open: &[Destination]) {
        self.news.send_if_modified(|News { refused, .. }| {
            let before = refused.clone();
            refused.extend(refusal.filter(|refusal| !before.contains(refusal)));
            let on_loopback =
                open.iter().filter(|each| each.address.is_some_and(|it| it.is_loopback()));
            let near: Vec<_> = on_loopback.map(|each| Destination::from(each.port)).collect();
            refused.retain(|each| !open.contains(each) && !near.contains(each));
            refused.drain(..refused.len().saturating_sub(MAX_REFUSALS));
            *refused != before
        });
    }
}

/// Returns the addresses of a host that needs no lookup.
fn literal(host: &str) -> Option<Vec<IpAddr>> {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) if !address.is_unspecified() => Some(vec![address.to_canonical()]),
        Ok(_) => Some(LOOPBACK.into()),
        Err(_) => (host == "localhost" || host.ends_with(".localhost")).then(|| LOOPBACK.into()),
    }
}

fn is_loopback(host: &str) -> bool {
    literal(host).is_some_and(|addresses| addresses.iter().all(IpAddr::is_loopback))
}

/// Returns what the user's own set-up tells a program to connect to: its model provider, its
/// proxies, its MCP servers and hooks on loopback, and the addresses that its `tools` use.
pub fn configured(needs: &Needs, environment: &Environment, tools: &[String]) -> Vec<Endpoint> {
    let names = PROXY_VARIABLES.into_iter().flat_map(|name| [name.into(), name.to_uppercase()]);
    let values =
        names.flat_map(|name: String| [environment.text(&name), needs.own_variables.text(&name)]);
    let values = values.flatten().chain(tools.iter().map(String::as_str));
    let proxies = values.filter_map(|url| match url.split_once("://") {
        Some(("http" | "https", _)) => proxy::endpoint(url),
        _ => {
            let uri: http::Uri = url.parse().ok()?;
            Some((uri.host()?.to_lowercase(), uri.port_u16().unwrap_or(USUAL_PROXY_PORT)))
        }
    });
    let servers = needs
        .servers
        .iter()
        .filter_map(|url| proxy::endpoint(url))
        .filter(|(host, _)| is_loopback(host));
    let providers = needs
        .providers
        .iter()
        .chain(&needs.identity_services)
        .filter_map(|url| proxy::endpoint(url));
    let mut all: Vec<_> = providers.chain(proxies).chain(servers).collect();
    all.sort();
    all.dedup();
    all
}

/// `obstacle` says why, and ends with the command that would mend it.
pub fn shared_network_notice(obstacle: &str) -> String {
    format!(
        "it shares this machine's, so every port here and link-local addresses are open to it. {obstacle}"
    )
}
