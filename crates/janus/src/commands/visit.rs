//! `--hub`: the commands that need more than their connections to go to another machine's hub.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_command::Command;
use janus_console::{Attachment, Ending};
use janus_protocol::client::{
    Errand, Launch, LaunchTab, Launched, ListenForLinks, Origin, Reply, Request, StandIn,
};
use janus_protocol::{Address, login};

use super::run::see_through;
use super::{is_at_terminal, launch, over_ssh};
use crate::hub::visit::{self, Visit};
use crate::{hub, print};

pub const ROLE: &str = "remote-command";
const SIGN_IN_CHECK: Duration = Duration::from_millis(200);
/// The other machine names the ports of its links. It is not to choose one that a service here has.
const MIN_CHOSEN_PORT: u16 = 1024;

/// `words` spell the command.
pub async fn run(address: Address, command: Command, words: &[String]) -> Result<()> {
    match command {
        Command::Help(_) | Command::Version | Command::Complete(_) | Command::Install { .. } => {
            return super::run(command).await;
        }
        _ if hub::own_tab().is_some() => {
            bail!("--hub does not work inside a tab. Run it in another terminal.");
        }
        Command::FetchRescue(_) => {
            run_there(&address, words).await?;
            let machine = address.destination();
            print::aside(&format!(
                "That repository is on {machine}. To bring the branch here: git fetch {machine}:<repository> <branch>"
            ));
            return Ok(());
        }
        Command::Doctor { .. }
        | Command::Restart { .. }
        | Command::Stop { .. }
        | Command::ListHosts { .. }
        | Command::StopHosts { .. }
        | Command::Service { .. }
        | Command::Setup(_)
        | Command::RetryRescue(_)
        | Command::DropRescue(_)
        | Command::ListTrash { .. }
        | Command::RestoreFromTrash { .. }
        | Command::DropFromTrash { .. } => {
            return run_there(&address, words).await;
        }
        _ => {}
    }
    arrive(&address).await?;
    let visit = visit::current().context("The sign-in did not finish.")?;
    let errand = match command {
        Command::Ask { request: Request::Fetch { label, message }, .. } => {
            Errand::Fetch { label, message, origin: hub::own_origin(None)? }
        }
        Command::Ask { request: Request::Push { label, reference }, .. } => {
            Errand::Push { label, reference, origin: hub::own_origin(None)? }
        }
        Command::Ask { request: Request::Forward { label, port, local }, .. } => {
            Errand::Forward { label, port, local }
        }
        Command::Ask { request: Request::ListPorts { .. }, .. } | Command::Console => {
            tunnel_links(visit).await.unwrap_or_else(|error| eprintln!("{error:#}"));
            return super::run(command).await;
        }
        Command::Launch { launch, project, detached } if launch.here => {
            return launch_here(visit, launch, project, |it| launch::show(it, detached)).await;
        }
        Command::Run { launch, project, closes } if launch.here => {
            return launch_here(visit, launch, project, |it| see_through(it, closes)).await;
        }
        _ => return super::run(command).await,
    };
    print::reply(visit.errand(errand).await?.0, false)
}

async fn arrive(address: &Address) -> Result<()> {
    let Some(label) = visit::arrive(address).await? else { return Ok(()) };
    ensure!(
        is_at_terminal(),
        "ssh asks something. Run this in a terminal, or answer with `janus attach {label}`."
    );
    let size = janus_sys::terminal_size().unwrap_or_default();
    let view = visit::view_sign_in(label, size).await?;
    let mut attachment = Attachment::open(size).await?;
    let signed_in = async {
        while visit::arrive(address).await?.is_some() {
            tokio::time::sleep(SIGN_IN_CHECK).await;
        }
        anyhow::Ok(())
    };
    let answering = async {
        if !matches!(attachment.run(view.reader, view.writer).await, Ending::Left) {
            std::future::pending::<()>().await;
        }
        bail!("The sign-in did not finish.")
    };
    let result = tokio::select! {
        result = signed_in => result,
        result = answering => result,
    };
    attachment.close();
    result
}

/// Makes the links to tabs' pages work on this machine.
async fn tunnel_links(visit: &Visit) -> Result<()> {
    tunnel(visit, hub::query(ListenForLinks {}).await?.port).await
}

async fn tunnel(visit: &Visit, port: u16) -> Result<()> {
    ensure!(port >= MIN_CHOSEN_PORT, "Port {port} is too low to be brought to this machine.");
    visit.errand::<Reply>(Errand::Tunnel { port }).await.map(drop)
}

/// Makes a dashboard link of the other hub work on this machine.
pub async fn tunnel_dashboard(visit: &Visit, link: &str) -> Result<()> {
    let port = link
        .strip_prefix("http://127.0.0.1:")
        .and_then(|rest| rest.split('/').next()?.parse().ok());
    let is_plain =
        link.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.#-_=".contains(&byte));
    let port =
        port.filter(|_| is_plain).context("The hub there gave a link that is not its own.")?;
    if let Err(error) = tunnel(visit, port).await {
        bail!(
            "{error:#}. Choose another port with `janus --hub {} --port <number>`.",
            visit.address
        );
    }
    tunnel_links(visit).await.unwrap_or_else(|error| eprintln!("{error:#}"));
    Ok(())
}

/// `sequel` does what is to follow the launch.
async fn launch_here<F: Future<Output = Result<()>>>(
    visit: &Visit,
    mut launch: Launch,
    project: Option<String>,
    sequel: impl FnOnce(Launched) -> F,
) -> Result<()> {
    launch::read_prompt(&mut launch)?;
    let origin = hub::own_origin(project.as_deref())?;
    let (StandIn { folder, source }, mut lender) =
        visit.errand(Errand::CopyProject { origin }).await?;
    let origin = Origin { folder: source, ..hub::origin(None)? };
    let launch = Box::new(Launch { stand_in: Some(folder), ..launch });
    let launched = hub::query(LaunchTab { launch, origin }).await;
    let labels = launched.iter().flat_map(|each| each.others.iter().chain([&each.label]));
    let labels = labels.cloned().collect();
    let giving_back = async {
        // While ssh asks something there, the copy has yet to be used.
        if !matches!(hub::ask(Request::AwaitWork { labels }).await, Ok(Reply::Text { .. })) {
            let _ = lender.writer.message(&()).await;
        }
    };
    tokio::join!(async { sequel(launched?).await }, giving_back).0
}

/// The command is about that machine itself, or must work while its hub does not. The words cross
/// the account's shell as digits, so that they stay text.
async fn run_there(address: &Address, words: &[String]) -> Result<()> {
    let digits = hex::encode(serde_json::to_vec(&(address.path(), words))?);
    let command = login::remote_command(&format!("{ROLE} {digits}"));
    let status = over_ssh::run(address, &command, is_at_terminal()).await?;
    ensure!(status.code() != Some(login::NOT_FOUND), login::not_found(address));
    if !status.success() {
        // The command has said why.
        std::process::exit(status.code().unwrap_or(1));
    }
    Ok(())
}

/// This is the other end of that.
pub async fn serve(digits: &str) -> Result<()> {
    let (folder, words): (Option<String>, Vec<String>) =
        serde_json::from_slice(&hex::decode(digits)?)?;
    if let Some(folder) = folder {
        let path = janus_home::in_home(&std::env::home_dir().unwrap_or_default(), &folder);
        std::env::set_current_dir(path)
            .with_context(|| format!("Remote path not found: {folder}"))?;
    }
    super::run(janus_command::parse(&words).map_err(janus_protocol::Failure::usage)?).await
}
