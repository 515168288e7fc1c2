//! A background process that starts on demand, once, and is reached through a socket in its folder.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use janus_protocol::{Environment, greeting};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};

use crate::{Confinement, Listener, Stream, files, platform};

const SOCKET: &str = "socket";
/// Held for as long as the daemon lives.
const LIFE_LOCK: &str = "lock";
/// Held by whoever is starting the daemon.
const START_LOCK: &str = "start";
const LOG: &str = "log";
const MAX_LOG_BYTES: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
const RECHECK: Duration = Duration::from_millis(10);

pub struct Peer {
    pub stream: Stream,
    pub version: u32,
}

/// Tells one installed program from the next.
#[derive(PartialEq)]
struct Build {
    path: PathBuf,
    length: u64,
    changed: Option<SystemTime>,
}

impl Build {
    fn at(path: &Path) -> Self {
        let file = path.metadata().ok();
        let length = file.as_ref().map_or(0, fs::Metadata::len);
        Self { path: path.into(), length, changed: file.and_then(|file| file.modified().ok()) }
    }

    fn own() -> Option<&'static Self> {
        static OWN: OnceLock<Option<Build>> = OnceLock::new();
        OWN.get_or_init(|| Some(Self::at(&std::env::current_exe().ok()?))).as_ref()
    }
}

/// This program's path, as it was before any upgrade replaced the file.
pub fn own_program() -> Result<&'static Path> {
    Ok(&Build::own().context("Cannot find the janus program.")?.path)
}

/// Returns whether the file at this path is the one that this process was started from.
pub fn is_own_program(path: &Path) -> bool {
    Build::own() == Some(&Build::at(path))
}

/// Connects without a greeting, for a caller that only carries another's connection.
pub async fn connect_silently(folder: &Path) -> std::io::Result<Stream> {
    crate::connect(&folder.join(SOCKET)).await
}

/// Says of a daemon that does not answer whether it was killed. One that exits removes its socket.
pub fn has_left_its_socket(folder: &Path) -> bool {
    folder.join(SOCKET).exists()
}

/// `None` if no daemon runs.
pub async fn connect(folder: &Path) -> Result<Option<Peer>> {
    let Ok(mut stream) = connect_silently(folder).await else { return Ok(None) };
    let greeted = timeout(PATIENCE, greeting::exchange(&mut stream)).await.with_context(|| {
        format!("The janus process behind {} does not answer.", folder.display())
    })?;
    // One that is exiting accepts the connection and drops it.
    Ok(greeted.ok().map(|version| Peer { stream, version }))
}

pub async fn connect_or_start(
    folder: &Path,
    args: &[&str],
    environment: impl FnOnce() -> Environment,
) -> Result<Peer> {
    if let Some(peer) = connect(folder).await? {
        return Ok(peer);
    }
    StartTurn::take(folder).await?.connect_or_start(args, environment).await
}

/// While one process holds this, no other starts the daemon.
pub struct StartTurn {
    folder: PathBuf,
    _lock: File,
}

impl StartTurn {
    pub async fn take(folder: &Path) -> Result<Self> {
        files::create_private_folder(folder)
            .with_context(|| format!("Cannot create {}", folder.display()))?;
        let turn = files::lock_file(&folder.join(START_LOCK))?;
        let lock = spawn_blocking(move || turn.lock().map(|()| turn)).await??;
        Ok(Self { folder: folder.into(), _lock: lock })
    }

    pub async fn connect_or_start(
        self,
        args: &[&str],
        environment: impl FnOnce() -> Environment,
    ) -> Result<Peer> {
        let folder = self.folder.as_path();
        if let Some(peer) = connect(folder).await? {
            return Ok(peer);
        }
        let log = folder.join(LOG);
        if fs::metadata(&log).is_ok_and(|log| log.len() > MAX_LOG_BYTES) {
            fs::remove_file(&log)?;
        }
        let mut child =
            crate::command(own_program()?, &environment(), folder, &Confinement::Account)?
                .args(args)
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(files::append(&log)?)
                .spawn()?;
        let (mut said, mut complaint) =
            (BufReader::new(child.stdout.take().context("no pipe")?), String::new());
        said.read_line(&mut complaint).await?;
        if !complaint.trim().is_empty() {
            said.read_to_string(&mut complaint).await?;
            bail!("{}", complaint.trim_end());
        }
        connect(folder)
            .await?
            .with_context(|| format!("janus {} did not start. See {}.", args[0], log.display()))
    }
}

/// Returns once no daemon runs in `folder`.
pub async fn wait_for_exit(folder: &Path) -> Result<()> {
    if folder.exists() {
        take_life_lock(folder).await?;
    }
    Ok(())
}

/// Clears away the folder of a daemon that was killed.
pub fn remove_if_dead(folder: &Path) {
    let locks = [START_LOCK, LIFE_LOCK].map(|name| files::lock_file(&folder.join(name)));
    if locks.iter().all(|lock| lock.as_ref().is_ok_and(|lock| lock.try_lock().is_ok())) {
        let _ = files::remove_tree(folder);
    }
}

async fn take_life_lock(folder: &Path) -> Result<File> {
    let lock = files::lock_file(&folder.join(LIFE_LOCK))?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(RECHECK).await,
            Err(error) => bail!("Another janus process holds {}: {error}", folder.display()),
        }
    }
}

/// The daemon's side. Nobody else can hold it for the same folder.
pub struct DaemonLock {
    folder: PathBuf,
    _lock: File,
}

impl DaemonLock {
    /// Waits for a predecessor that is still exiting.
    pub async fn take(folder: &Path) -> Result<Self> {
        own_program()?;
        files::create_private_folder(folder)?;
        Ok(Self { folder: folder.into(), _lock: take_life_lock(folder).await? })
    }

    /// Tells the starter that the daemon is up, with an empty line.
    pub fn listen(&self) -> Result<Listener> {
        let listener = Listener::bind(&self.folder.join(SOCKET))?;
        let _ = std::io::Write::write_all(&mut std::io::stdout(), b"\n");
        platform::close_standard_output()?;
        Ok(listener)
    }
}

/// glibc gives each passing thread a heap of its own, and what is freed in one serves no other.
#[allow(unsafe_code)]
pub fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets a number in the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Keeps glibc from taking large buffers out of its heap, where all their pages must be cleared.
#[allow(unsafe_code)]
pub fn map_large_buffers() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets numbers in the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}

/// Gives the free pages in the middle of glibc's heap back to the system.
#[allow(unsafe_code)]
pub fn shrink_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
