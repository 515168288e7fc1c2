//! The few tasks that the host does outside the isolation for a workspace's programs, because they
//! need a key: reaching the origin, signing commits, and running the user's credential helpers.
//!
//! A program chooses the task and gives its input. Which command runs is the user's choice alone.

mod created;
pub mod inside;
mod large_files;
mod lfs_agent;
mod origin;
mod push;
mod remote_helper;
mod routing;
mod session;
mod signing;
mod wire;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use janus_git::Git;
use janus_home::Home;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Environment, PushRule, Secret};
use janus_secrets::Mask;
use janus_sys::{Confinement, Listener, Stream, files, locked, serve_each};
use tokio::process::{Child, Command};
use tokio_util::task::AbortOnDropHandle;

pub use created::CREATED_REFS;
pub use origin::Origin;
use session::{Session, start_piped};
pub use signing::{SIGNER, settings_for_signing};
use wire::{Answer, COMPLAINTS, CONTACT, Call, Contact, OriginTask, Task};

/// What the tasks need to know of their workspace.
pub struct Facts {
    pub janus: Home,
    /// This is Janus's folder for the workspace.
    pub folder: PathBuf,
    pub source: PathBuf,
    /// The settings know the source by this path, which may be a worktree that has gone since.
    pub project: PathBuf,
    pub label: String,
    /// The clone's comes first, and then those of its submodules.
    pub origins: Vec<Origin>,
    pub is_offline: bool,
    /// This learns the credentials that helpers print.
    pub mask: Mask,
}

impl Facts {
    /// These are for a program that has no repository.
    pub fn for_helpers_only(janus: &Home, folder: PathBuf, mask: Mask) -> Self {
        Self {
            janus: janus.clone(),
            source: folder.clone(),
            project: folder.clone(),
            folder,
            label: String::new(),
            origins: Vec::new(),
            is_offline: true,
            mask,
        }
    }
}

struct Shared {
    facts: Facts,
    secret: Secret,
    /// This is the user's own, as the latest start had it.
    environment: Mutex<Environment>,
    helpers: Mutex<BTreeMap<String, String>>,
}

pub struct Outside {
    shared: Arc<Shared>,
    _task: AbortOnDropHandle<()>,
}

/// Returns the command by which a program asks for a task of this kind.
pub fn command(folder: &Path, kind: &str) -> String {
    let program =
        janus_sys::daemon::own_program().map_or("janus".into(), |path| path.to_string_lossy());
    format!("{} {} {} {kind}", quoted(&program), inside::ROLE, quoted(&folder.to_string_lossy()))
}

/// Returns the text as one word of a shell.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into()
}

impl Outside {
    /// Where the workspace can open no Unix socket, this listens on a port. It blocks.
    pub fn start(facts: Facts, allows_sockets: bool) -> Result<Self> {
        let (secret, folder) = (Secret::random(), facts.folder.clone());
        let shared = Shared {
            facts,
            secret: secret.clone(),
            environment: Mutex::default(),
            helpers: Mutex::default(),
        };
        let shared = Arc::new(shared);
        let serving = shared.clone();
        let (address, task) = if allows_sockets {
            let address = folder.join("socket");
            let listener = Listener::bind(&address)?;
            let serve = async move {
                serve_each(|| listener.accept(), |stream| serve(serving.clone(), stream)).await
            };
            (address, tokio::spawn(serve))
        } else {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let address = listener.local_addr()?.to_string().into();
            let serve = async move {
                let accept = async || janus_sys::stream_of(listener.accept().await?.0);
                serve_each(accept, |stream| serve(serving.clone(), stream)).await;
            };
            (address, tokio::spawn(serve))
        };
        let task = AbortOnDropHandle::new(task);
        files::refresh(&folder.join(CONTACT), &serde_json::to_vec(&Contact { address, secret })?)?;
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", command(&folder, "sign"));
        files::refresh(&folder.join(SIGNER), script.as_bytes())?;
        files::make_executable(&folder.join(SIGNER))?;
        Ok(Self { shared, _task: task })
    }

    /// Returns git as it reaches the origin for the workspace.
    pub fn git_in(&self, repository: &Path) -> Git {
        self.shared.git_in(repository)
    }

    pub fn renew(&self, outside: &Environment, helpers: &BTreeMap<String, String>) {
        *locked(&self.shared.environment) = outside.clone();
        locked(&self.shared.helpers).extend(helpers.clone());
    }
}

impl Shared {
    fn git_in(&self, repository: &Path) -> Git {
        crate::workspace::copy::git_of_source(repository, &locked(&self.environment))
    }

    fn push_rule(&self) -> Result<PushRule> {
        Ok(self.facts.janus.settings()?.project(&self.facts.project).allow.push)
    }

    /// Returns a command that runs in the source with the user's own environment.
    fn command(&self, program: &str) -> Result<Command> {
        let environment = locked(&self.environment).clone();
        janus_sys::command(program, &environment, &self.facts.source, &Confinement::Account)
    }

    fn start_script(&self, script: &str) -> Result<Child> {
        start_piped(self.command("sh")?.args(["-c", script]))
    }
}

async fn serve(shared: Arc<Shared>, stream: Stream) -> std::io::Result<()> {
    let (input, output) = tokio::io::split(stream);
    let mut reader = Reader::new(input);
    let call: Call = reader.message().await?;
    if call.secret != shared.secret {
        return Ok(());
    }
    let session = Session::new(reader, Writer::new(output));
    let succeeded = match perform(&shared, call.task, &session).await {
        Ok(succeeded) => succeeded,
        Err(error) => {
            let _ = session.complain(format!("janus: {error:#}\n").as_bytes()).await;
            false
        }
    };
    session.answer(Answer::Ended { succeeded }).await.map_err(std::io::Error::other)
}

/// Its complaints are passed on as they come, since they may ask the person to sign in.
async fn run_helper(shared: &Shared, session: &Session, name: &str) -> Result<bool> {
    let script = locked(&shared.helpers).get(name).cloned();
    let mut child = shared.start_script(&script.context("your settings have no such helper")?)?;
    if name.ends_with("Refresh") {
        // This kind prints a link for the person and waits, and hands over no credential.
        drop(child.stdin.take());
        return session.pass_output(child).await;
    }
    let complaints = child.stderr.take().context("no pipe")?;
    let (output, passed) =
        tokio::join!(child.wait_with_output(), session.send(COMPLAINTS, complaints));
    let output = passed.and(Ok(output?))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let credentials = serde_json::from_str(&printed).unwrap_or(printed.trim().into());
    shared.facts.mask.learn_in_json("token", &credentials);
    session.print(&printed).await.map(|()| output.status.success())
}

/// Returns whether the task succeeded.
async fn perform(shared: &Shared, task: Task, session: &Session) -> Result<bool> {
    if !matches!(task, Task::Origin { task: OriginTask::Connect, .. }) {
        session.answer(Answer::Begun).await?;
    }
    match task {
        Task::Sign => signing::sign(shared, session).await,
        Task::Helper { name } => run_helper(shared, session, &name).await,
        Task::Origin { number, task } => {
            ensure!(!shared.facts.is_offline, "this workspace is offline");
            let origin = shared.facts.origins.get(number).context("there is no such origin")?;
            perform_at(&origin::Visit { shared, origin, session }, task).await
        }
    }
}

async fn perform_at(visit: &origin::Visit<'_>, task: OriginTask) -> Result<bool> {
    let printed = match task {
        OriginTask::Connect => return visit.connect().await,
        OriginTask::Fetch { refs, known } => return visit.fetch(&refs, &known).await,
        OriginTask::DownloadLarge { id, size } => {
            return large_files::download(visit, &id, size).await;
        }
        OriginTask::UploadLarge => return large_files::upload(visit).await,
        OriginTask::Capability { url } => visit.capability(&url).await?,
        OriginTask::List { for_push } => visit.list(for_push).await?,
        OriginTask::Tips => visit.tips().await?,
        OriginTask::Push { updates, options } => push::push(visit, &updates, &options).await?,
    };
    visit.session.print(&printed).await.map(|()| true)
}
