//! `janus serve-network`, the gateway: the only way out of a workspace's network.
//!
//! It makes each connection anew on the machine's own network, if the rules let it. It is a process
//! of its own, so that a download takes no time from terminals.

mod datagrams;
mod device;
mod loopback;
mod packet;
mod refusals;
mod router;
mod rules;
mod tcp;
mod tun;

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_protocol::wire::{Reader, Writer};
use tokio::sync::mpsc;

use super::holder::Sockets;
use super::{Namespace, Report};
use loopback::Loopback;
use refusals::Refusal;
use rules::Rules;
use tun::Tun;

pub const ROLE: &str = "serve-network";
const QUEUED_REFUSALS: usize = 256;

/// Standard input leads to the host, and standard output is for the `holder` command.
pub fn run(is_offline: bool, holder: &[OsString]) -> Result<()> {
    crate::allow_many_open_files();
    crate::daemon::map_large_buffers();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(serve(is_offline, holder));
    runtime.shutdown_background();
    result
}

async fn serve(is_offline: bool, holder: &[OsString]) -> Result<()> {
    let control =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    control.set_nonblocking(true)?;
    let (input, output) = tokio::net::UnixStream::from_std(control)?.into_split();
    let (mut orders, mut host) = (Reader::new(input), Writer::new(output));
    let (refuse, mut refused) = mpsc::channel(QUEUED_REFUSALS);
    let opened = open(is_offline, holder, refuse);
    let greeting = opened.as_ref().map(|(namespace, ..)| namespace);
    host.message(&greeting.map_err(|error| format!("{error:#}"))).await?;
    let Ok((_, rules, mut loopback)) = opened else { return Ok(()) };
    loop {
        tokio::select! {
            granted = orders.message() => {
                let Ok(granted) = granted else { return Ok(()) };
                rules.grant(granted);
                loopback.open_granted().await;
                host.message(&Report::Applied).await?;
            }
            destinations = refusals::next_batch(&mut refused) => {
                // A granted port may have been taken by the workspace itself until now.
                loopback.open_granted().await;
                for destination in destinations {
                    host.message(&Report::Refused(destination)).await?;
                }
            }
        }
    }
}

fn open(
    is_offline: bool,
    holder: &[OsString],
    refuse: mpsc::Sender<Refusal>,
) -> Result<(Namespace, Arc<Rules>, Loopback)> {
    let (program, args) = holder.split_first().context("The holder's command is empty.")?;
    let (sockets, holders_end) = Sockets::pair()?;
    let child =
        Command::new(program).args(args).stdin(holders_end).stderr(Stdio::piped()).spawn()?;
    crate::platform::close_standard_output()?;
    let Ok(namespace) = sockets.namespace() else {
        bail!("{}", String::from_utf8_lossy(&child.wait_with_output()?.stderr).trim());
    };
    let rules = Arc::new(Rules::new(is_offline)?);
    if !is_offline {
        let interface = Tun::new(sockets.interface().context("Cannot make its interface")?)?;
        tokio::spawn(router::route(interface, rules.clone(), refuse.clone()));
    }
    refusals::watch_loopback(&sockets, &refuse);
    Ok((namespace, rules.clone(), Loopback::new(sockets, rules)))
}
