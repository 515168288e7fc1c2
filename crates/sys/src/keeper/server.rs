//! The keeper's own process.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Child, Stdio};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use janus_protocol::greeting;
use rustix::process::{WaitOptions, wait};
use tokio::net::unix::OwnedWriteHalf;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Mutex, watch};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep, timeout};

use super::Handle;
use super::wire::{self, News, Number, Order};
use crate::daemon::{DaemonLock, shrink_heap};
use crate::platform::mark;
use crate::{Invocation, Listener, ProcessSet, Stream, Tty};

/// How long a new keeper waits for the host that started it.
const FIRST_PATIENCE: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// A host that has lasted this long is replaced at once.
const MAX_BACKOFF: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Deposit {
    handles: Rc<[Handle]>,
    status: Option<i32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Attendance {
    Absent,
    Present,
    Dismissed,
}

type Output = Rc<Mutex<OwnedWriteHalf>>;

struct Keeper {
    deposits: RefCell<BTreeMap<Number, Deposit>>,
    children: RefCell<BTreeMap<u32, Number>>,
    revival: RefCell<Option<Invocation>>,
    host: RefCell<Option<Output>>,
    /// A host holds this until its last order has been obeyed.
    seat: Mutex<()>,
    attendance: watch::Sender<Attendance>,
}

/// Returns once it is told to, or has lost its host and holds nothing.
pub async fn serve(folder: &Path) -> Result<()> {
    let lock = DaemonLock::take(folder).await?;
    let listener = lock.listen()?;
    let keeper = Rc::new(Keeper {
        deposits: RefCell::default(),
        children: RefCell::default(),
        revival: RefCell::default(),
        host: RefCell::default(),
        seat: Mutex::default(),
        attendance: watch::Sender::new(Attendance::Absent),
    });
    let tasks = LocalSet::new();
    tasks.spawn_local(accept(keeper.clone(), listener));
    tasks.spawn_local(keeper.clone().reap(signal(SignalKind::child())?));
    tasks.run_until(keeper.keep_a_host()).await
}

async fn accept(keeper: Rc<Keeper>, listener: Listener) {
    loop {
        match listener.accept().await {
            Ok(stream) => drop(spawn_local(keeper.clone().converse(stream))),
            Err(_) => sleep(FIRST_BACKOFF).await,
        }
    }
}

impl Keeper {
    /// Without a host, nobody would read the terminals, and the programs would soon stand still.
    async fn keep_a_host(&self) -> Result<()> {
        let mut changes = self.attendance.subscribe();
        let is_attended = |now: &Attendance| *now != Attendance::Absent;
        timeout(FIRST_PATIENCE, changes.changed()).await??;
        let mut backoff = FIRST_BACKOFF;
        loop {
            let since = Instant::now();
            let attendance = *changes.wait_for(|now| *now != Attendance::Present).await?;
            if attendance == Attendance::Dismissed || self.deposits.borrow().is_empty() {
                return Ok(());
            }
            let has_lasted = since.elapsed() > MAX_BACKOFF;
            backoff = if has_lasted { FIRST_BACKOFF } else { MAX_BACKOFF.min(backoff * 2) };
            if timeout(backoff, changes.wait_for(is_attended)).await.is_err() {
                self.revive().unwrap_or_else(crate::log);
            }
        }
    }

    fn revive(&self) -> Result<()> {
        let mut command = self.revival.borrow().as_ref().context("no host came")?.command()?;
        command.stdin(Stdio::null()).as_std_mut().spawn().context("Cannot start a host")?;
        Ok(())
    }

    async fn converse(self: Rc<Self>, mut stream: Stream) -> Result<()> {
        greeting::exchange(&mut stream).await?;
        let (mut input, output) = stream.into_split();
        let (output, mut seat) = (Rc::new(Mutex::new(output)), None);
        // A host that has died may have left orders behind one whose reply cannot be written.
        while let Ok((order, mut handles)) = wire::receive(&mut input).await {
            match order {
                Order::List => drop(self.list(&output).await),
                Order::Attend { revival } => {
                    if seat.is_none() {
                        seat = Some(self.seat.lock().await);
                    }
                    self.revival.replace(Some(revival));
                    self.host.replace(Some(output.clone()));
                    self.attendance.send_replace(Attendance::Present);
                }
                Order::Hold(number) => {
                    self.deposits.borrow_mut().entry(number).or_default().handles = handles.into();
                    shrink_heap();
                }
                Order::Spawn { number, invocation, processes, takes_terminal } => {
                    let child = spawn(&invocation, processes, takes_terminal, handles.pop());
                    let pid = child.map(|child| self.adopt(number, &child));
                    let pid = pid.map_err(|error| format!("{error:#}"));
                    self.tell(&News::Spawned { number, pid }).await;
                }
                Order::Release(number) => drop(self.deposits.borrow_mut().remove(&number)),
                Order::Quit => {
                    self.attendance.send_replace(Attendance::Dismissed);
                    return std::future::pending().await;
                }
            }
        }
        if seat.is_some() {
            self.host.take();
            self.attendance.send_replace(Attendance::Absent);
        }
        Ok(())
    }

    async fn list(&self, output: &Output) -> std::io::Result<()> {
        let mut output = output.lock().await;
        let describe = |(&number, Deposit { handles, status }): (&Number, &Deposit)| {
            (News::Held { number, handles: handles.len(), status: *status }, handles.clone())
        };
        let all: Vec<_> = self.deposits.borrow().iter().map(describe).collect();
        for (news, handles) in all {
            wire::send(&mut output, &news, &handles).await?;
        }
        wire::send(&mut output, &News::Listed, &[]).await
    }

    fn adopt(&self, number: Number, child: &Child) -> u32 {
        self.deposits.borrow_mut().entry(number).or_default();
        self.children.borrow_mut().insert(child.id(), number);
        child.id()
    }

    /// One wait serves all children, since a task for each would be most of the keeper's memory.
    async fn reap(self: Rc<Self>, mut deaths: Signal) {
        while deaths.recv().await.is_some() {
            while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
                let (pid, status) = (pid.as_raw_pid() as u32, status.as_raw());
                let Some(number) = self.children.borrow_mut().remove(&pid) else { continue };
                self.deposits.borrow_mut().entry(number).and_modify(|it| it.status = Some(status));
                self.tell(&News::Exited { number, status }).await;
            }
        }
    }

    async fn tell(&self, news: &News) {
        let Some(host) = self.host.borrow().clone() else { return };
        let _ = wire::send(&mut *host.lock().await, news, &[]).await;
    }
}

fn spawn(
    invocation: &Invocation,
    processes: ProcessSet,
    takes_terminal: bool,
    terminal: Option<Handle>,
) -> Result<Child> {
    let mut command = invocation.command()?;
    Tty(terminal.context("too many files are open")?).attach(&mut command, takes_terminal)?;
    mark(&mut command, processes.mark);
    Ok(command.as_std_mut().spawn()?)
}
