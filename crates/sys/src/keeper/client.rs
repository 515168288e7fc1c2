//! A host's side of its keeper.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use janus_protocol::unique_number;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot, watch};

use super::wire::{self, News, Number, Order};
use super::{Handle, ROLE};
use crate::daemon::{self, Peer};
use crate::{Invocation, Spawn, Tty, locked};

const LOST: &str = "the keeper of this machine's programs has ended";

/// The keeper starts with the first deposit, and again if it has been killed.
pub struct Keeper {
    folder: PathBuf,
    revival: Invocation,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
}

/// Stands for one deposit. Dropping it has the keeper let go of that.
pub struct Receipt {
    number: Number,
    connection: Arc<Connection>,
    status: watch::Receiver<Option<i32>>,
}

struct Connection {
    /// Each sender is dropped once its order has been written.
    orders: mpsc::UnboundedSender<(Order, Vec<Handle>, oneshot::Sender<()>)>,
    /// This is `None` once the keeper has gone.
    waiting: Mutex<Option<HashMap<Number, Waiting>>>,
}

struct Waiting {
    pid: Option<oneshot::Sender<Result<u32, String>>>,
    status: watch::Sender<Option<i32>>,
}

struct Held {
    number: Number,
    handles: Vec<Handle>,
    status: Option<i32>,
}

/// Returns the handles of each deposit of the keeper in this folder, and changes nothing.
pub async fn look_into(folder: PathBuf) -> Result<Vec<Vec<Handle>>> {
    let Some(peer) = daemon::connect(&folder).await? else { return Ok(Vec::new()) };
    let (mut input, mut output) = peer.stream.into_split();
    let all = list(&mut input, &mut output).await?;
    Ok(all.into_iter().map(|held| held.handles).collect())
}

async fn list(input: &mut OwnedReadHalf, output: &mut OwnedWriteHalf) -> Result<Vec<Held>> {
    wire::send(output, &Order::List, &[]).await?;
    let mut all = Vec::<Held>::new();
    loop {
        match wire::receive(input).await? {
            (News::Held { number, handles: count, status }, handles) => {
                ensure!(handles.len() == count, "Too many files are open. Raise `ulimit -Hn`.");
                all.push(Held { number, handles, status });
            }
            (News::Listed, _) => return Ok(all),
            // The list, which has yet to begin, says the same.
            (News::Spawned { .. } | News::Exited { .. }, _) => {}
        }
    }
}

impl Keeper {
    /// The keeper runs `revival` if this process goes while it holds anything.
    pub fn new(folder: PathBuf, revival: Invocation) -> Self {
        Self { folder, revival, connection: Default::default() }
    }

    pub async fn is_running(&self) -> bool {
        daemon::connect(&self.folder).await.is_ok_and(|peer| peer.is_some())
    }

    /// Returns what an earlier host has left, once `check` has passed it. Else nothing is touched.
    pub async fn take_over<T>(
        &self,
        check: impl Fn(Vec<Handle>) -> Result<T>,
    ) -> Result<Vec<(Receipt, T)>> {
        let Some(peer) = daemon::connect(&self.folder).await? else { return Ok(Vec::new()) };
        let (mut input, mut output) = peer.stream.into_split();
        let listing = async {
            wire::send(&mut output, &Order::Attend { revival: self.revival.clone() }, &[]).await?;
            list(&mut input, &mut output).await
        };
        let all = match listing.await {
            // A keeper that holds nothing exits as soon as its host has.
            Err(error) if error.is::<std::io::Error>() => return Ok(Vec::new()),
            all => all?,
        };
        let check = |held: Held| Ok((held.number, held.status, check(held.handles)?));
        let all = all.into_iter().map(check).collect::<Result<Vec<_>>>()?;
        let connection = Connection::writing_to(output);
        let issue = |(number, status, checked)| (connection.issue(number, status), checked);
        let receipts = all.into_iter().map(issue).collect();
        tokio::spawn(connection.clone().listen(input));
        *self.connection.lock().await = Some(connection);
        Ok(receipts)
    }

    /// Opens a deposit that holds nothing yet.
    pub async fn reserve(&self) -> Result<Receipt> {
        let mut slot = self.connection.lock().await;
        let connection = match slot.take().filter(|connection| connection.is_up()) {
            Some(connection) => connection,
            None => self.start().await?,
        };
        Ok(slot.insert(connection).issue(unique_number(), None))
    }

    async fn start(&self) -> Result<Arc<Connection>> {
        let args = [ROLE, &self.folder.to_string_lossy()];
        let Peer { stream, .. } =
            daemon::connect_or_start(&self.folder, &args, crate::own_environment).await?;
        let (input, output) = stream.into_split();
        let connection = Connection::writing_to(output);
        connection.order(Order::Attend { revival: self.revival.clone() }, Vec::new()).await;
        tokio::spawn(connection.clone().listen(input));
        Ok(connection)
    }

    /// Names the command that is to bring the next host.
    pub async fn appoint(&self, revival: Invocation) {
        if let Some(connection) = &*self.connection.lock().await {
            connection.order(Order::Attend { revival }, Vec::new()).await;
        }
    }

    /// Returns once the keeper has exited.
    pub async fn dismiss(&self) -> Result<()> {
        if let Some(connection) = self.connection.lock().await.take() {
            connection.order(Order::Quit, Vec::new()).await;
            daemon::wait_for_exit(&self.folder).await?;
        }
        Ok(())
    }
}

impl Connection {
    fn writing_to(mut output: OwnedWriteHalf) -> Arc<Self> {
        let (orders, mut queue) = mpsc::unbounded_channel::<(Order, Vec<Handle>, _)>();
        tokio::spawn(async move {
            while let Some((order, handles, _written)) = queue.recv().await {
                wire::send(&mut output, &order, &handles).await?;
            }
            std::io::Result::Ok(())
        });
        Arc::new(Self { orders, waiting: Mutex::new(Some(HashMap::new())) })
    }

    fn is_up(&self) -> bool {
        locked(&self.waiting).is_some()
    }

    /// The order is on its way when this returns. The future says when it has been written.
    fn order(&self, order: Order, handles: Vec<Handle>) -> impl Future<Output = ()> + use<> {
        let (written, writing) = oneshot::channel();
        let _ = self.orders.send((order, handles, written));
        async { drop(writing.await) }
    }

    fn issue(self: &Arc<Self>, number: Number, status: Option<i32>) -> Receipt {
        let (sender, status) = watch::channel(status);
        if let Some(all) = &mut *locked(&self.waiting) {
            all.insert(number, Waiting { pid: None, status: sender });
        }
        Receipt { number, connection: self.clone(), status }
    }

    fn with_waiting(&self, number: Number, act: impl FnOnce(&mut Waiting)) {
        if let Some(waiting) = locked(&self.waiting).as_mut().and_then(|all| all.get_mut(&number)) {
            act(waiting);
        }
    }

    async fn listen(self: Arc<Self>, mut input: OwnedReadHalf) {
        while let Ok((news, _)) = wire::receive(&mut input).await {
            match news {
                News::Spawned { number, pid } => self.with_waiting(number, |waiting| {
                    waiting.pid.take().map(|asker| asker.send(pid));
                }),
                News::Exited { number, status } => self.with_waiting(number, |waiting| {
                    waiting.status.send_replace(Some(status));
                }),
                News::Held { .. } | News::Listed => {}
            }
        }
        *locked(&self.waiting) = None;
    }
}

impl Receipt {
    /// Returns whether the keeper still runs.
    pub fn is_good(&self) -> bool {
        self.connection.is_up()
    }

    pub async fn hold(&self, handles: Vec<Handle>) {
        self.connection.order(Order::Hold(self.number), handles).await;
    }

    /// Has the keeper start the program, and returns its process id.
    pub async fn spawn(&self, spawn: &Spawn, tty: Tty) -> Result<u32> {
        let order = Order::Spawn {
            number: self.number,
            invocation: spawn.invocation()?,
            processes: spawn.processes,
            takes_terminal: spawn.takes_terminal(),
        };
        let (asker, answer) = oneshot::channel();
        self.connection.with_waiting(self.number, |waiting| waiting.pid = Some(asker));
        self.connection.order(order, vec![tty.0]).await;
        let pid = answer.await.ok().context(LOST).and_then(|pid| pid.map_err(|why| anyhow!(why)));
        pid.with_context(|| spawn.failure())
    }

    /// Waits for the end of the program with this id. Its status is lost if the keeper is.
    pub fn exit(&self, pid: u32) -> impl Future<Output = Option<ExitStatus>> + use<> {
        let mut changes = self.status.clone();
        async move {
            let status = changes.wait_for(Option::is_some).await.ok().and_then(|status| *status);
            if status.is_none() {
                end_of_orphan(pid).await;
            }
            status.map(ExitStatus::from_raw)
        }
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        locked(&self.connection.waiting).as_mut().map(|all| all.remove(&self.number));
        drop(self.connection.order(Order::Release(self.number), Vec::new()));
    }
}

#[cfg(target_os = "linux")]
use crate::network::exit_of as end_of_orphan;

#[cfg(not(target_os = "linux"))]
async fn end_of_orphan(pid: u32) {
    const RECHECK: std::time::Duration = std::time::Duration::from_millis(500);
    let pid = rustix::process::Pid::from_raw(pid as i32);
    while pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok()) {
        tokio::time::sleep(RECHECK).await;
    }
}
