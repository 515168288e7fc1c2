//! Goes on with the tabs and networks that an earlier host left with the keeper.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use janus_harness::{Joining, Options, Patterns};
use janus_protocol::WorkspaceId;
use janus_protocol::link::{HarnessSpec, Program};
use janus_screen::Screen;
use janus_secrets::Mask;
use janus_sys::keeper::{Handle, Receipt};
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::note::TabNote;
use super::{MAILBOX_ORDERS, Tabs, viewing_through};
use crate::driver::{Running, Window, window_socket};
use crate::isolation::network::{Network, NetworkNote};
use crate::keeping::journal::Journal;
use crate::keeping::{Deposit, Kind};
use crate::ports::Subject;
use crate::program::{Host, TabSocket, Trust};
use crate::terminal::{Beginning, Circumstances, Companion, Kept, Order, Past, Process};

const NO_NETWORK: &str = "network: its own ended with the last host. Sleep and wake bring another";

type Networks = HashMap<WorkspaceId, Arc<Network>>;

/// A tab's deposit, read as far as can be done without any effect.
struct Found {
    note: TabNote,
    journal: Journal,
    past: Past,
    screen: Screen,
    deposit: Deposit,
}

impl Found {
    fn read(mut deposit: Deposit) -> Result<Self> {
        let note = deposit.note()?;
        let (journal, contents) = Journal::read([deposit.next()?, deposit.next()?])?
            .context("A terminal has no checkpoint.")?;
        let (past, screen) = Past::read(contents)?;
        Ok(Self { note, journal, past, screen, deposit })
    }
}

/// Fails unless this version could go on with the deposit.
pub fn check(handles: Vec<Handle>) -> Result<()> {
    match Deposit::open(handles)? {
        Some(deposit) if deposit.kind() == Kind::Tab => Found::read(deposit).map(drop),
        Some(deposit) => deposit.note::<NetworkNote>().map(drop),
        None => Ok(()),
    }
}

/// A tab that cannot be taken over is let go, and the hub finds it lost.
pub async fn take_over(tabs: &Arc<Tabs>, host: &Arc<Host>) -> Result<()> {
    let all = host.keeper.take_over(Deposit::open).await?.into_iter();
    let whole = all.filter_map(|(receipt, deposit)| Some((receipt, deposit?)));
    let (of_tabs, of_networks): (Vec<_>, Vec<_>) =
        whole.partition(|(_, deposit)| deposit.kind() == Kind::Tab);
    let mut networks = Networks::new();
    for (receipt, deposit) in of_networks {
        networks.extend(resume_network(host, receipt, deposit).await.map_err(janus_sys::log));
    }
    for (receipt, deposit) in of_tabs {
        let (mailbox, orders) = mpsc::channel(MAILBOX_ORDERS);
        match resume_tab(host, &networks, receipt, deposit, mailbox.clone()).await {
            Ok((process, socket)) => tabs.resume(host.clone(), process, socket, (mailbox, orders)),
            Err(error) => janus_sys::log(error.context("A tab cannot be taken over")),
        }
    }
    Ok(())
}

async fn resume_network(
    host: &Host,
    receipt: Receipt,
    deposit: Deposit,
) -> Result<(WorkspaceId, Arc<Network>)> {
    let id = deposit.note::<NetworkNote>()?.workspace;
    Ok((id, host.workspaces.get(id).await?.resume_network(receipt, deposit).await?))
}

async fn resume_tab(
    host: &Arc<Host>,
    networks: &Networks,
    receipt: Receipt,
    deposit: Deposit,
    mailbox: mpsc::Sender<Order>,
) -> Result<(Process, TabSocket)> {
    let Found { note, journal, past, screen, mut deposit } = Found::read(deposit)?;
    let TabNote { tab, pid, processes, environment, provisions, ports, .. } = note;
    let cli = janus_harness::for_program(&note.program);
    let (pty, folder) = (deposit.next()?, host.folder.join(tab.to_string()));
    let mut socket = TabSocket::with_listener(folder, tab, deposit.next()?, note.secret);
    let (mut mask, mut trust, mut network, mut notices) = (Mask::default(), None, None, Vec::new());
    if let Some(provisions) = &provisions {
        let workspace = host.workspaces.get(provisions.workspace).await?;
        let source = workspace.source_git().folder().into();
        (mask, trust) =
            (workspace.mask.clone(), Some(Trust::new(&host.home, cli, source, workspace.path())));
        if let Some(needed) = provisions.needed.clone() {
            network = networks.get(&provisions.workspace).cloned();
            socket.membership = network.as_ref().map(Network::join);
            socket.membership.iter_mut().zip([needed]).for_each(|(own, needed)| own.note(needed));
            notices.extend(network.is_none().then(|| NO_NETWORK.into()));
        }
        if let Err(error) = block_in_place(|| provisions.resume(&workspace, cli, &environment)) {
            notices.push(format!("host: sign-ins and the origin are out of reach: {error:#}"));
        }
    }
    past.secrets.iter().for_each(|secret| mask.learn(secret));
    for service in note.services {
        socket.services.resume(service, deposit.next_handle()?, network.clone())?;
    }
    let program = if note.has_window {
        let (listener, path) = (deposit.next()?, window_socket(host, tab));
        let (viewing, history_from) = (viewing_through(mailbox), screen.rows_scrolled());
        Window { listener, path, pid, processes, viewing, history_from }.serve(None)
    } else {
        Running::kept(&receipt, pid)
    };
    let listener = cli.listener(&ports, &environment, Joining::Midway);
    let workspace = provisions.map(|provisions| provisions.workspace);
    let circumstances = Circumstances { cli, environment, workspace, mask: mask.clone(), trust };
    let (companion, events) = Companion::new(circumstances, listener);
    socket.hooks = Some((cli, events));
    let HarnessSpec { allow_all, habits, .. } = match note.program {
        Program::Harness(spec) => spec,
        Program::Shell => HarnessSpec::default(),
    };
    let patterns = Patterns::new(&habits)?;
    let process = Process {
        program,
        pty,
        processes,
        companion,
        ports: host.ports.watch(tab, Subject { processes, network, hidden: ports }),
        options: Options { allows_all: allow_all, patterns, ..Options::default() },
        screen,
        age: (Timestamp::now().as_millisecond() - note.opened).try_into().unwrap_or(0),
        mask,
        kept: Some(Kept::new(receipt, journal)),
        beginning: Beginning::TakeOver(past.into(), notices),
    };
    Ok((process, socket))
}
