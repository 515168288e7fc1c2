//! Starts a workspace's network, and has a process join it.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result, anyhow};
use janus_protocol::wire::Reader;
use rustix::thread::move_into_link_name_space;
use tokio::process::Command;

use super::holder::{self, Sockets, TUN_DEVICE};
use super::{Namespace, Started, gateway};
use crate::Confinement;
use crate::daemon::own_program;
use crate::isolation::{Method, Remedy};

/// Returns why a workspace can have no network of its own here, and the command that would mend
/// that. This blocks.
pub fn obstacle(method: &Method, is_offline: bool) -> Option<Remedy> {
    if !method.can_cut_network() {
        let Remedy { text, command } = Method::advice();
        return Some(Remedy { text: format!("Closing that takes bubblewrap. {text}"), command });
    }
    let error = File::options().read(true).write(true).open(TUN_DEVICE).err()?;
    let (way, command) = match error.kind() {
        _ if is_offline => return None,
        ErrorKind::PermissionDenied => {
            ("To close that".into(), format!("sudo chmod 666 {TUN_DEVICE}"))
        }
        _ => (
            format!("To close that, give a container --device {TUN_DEVICE}, and elsewhere"),
            "sudo modprobe tun".into(),
        ),
    };
    Some(Remedy::by(format!("{TUN_DEVICE} cannot be opened. {way}"), command))
}

/// Its processes belong to no workspace, so that it lasts through a rescue.
pub async fn start(method: &Method, is_offline: bool) -> Result<Started> {
    let ((control, gateways_end), (sockets, holders_end)) = (UnixStream::pair()?, Sockets::pair()?);
    let holder = method.in_new_network(own_program()?).context("Bubblewrap is missing.")?;
    let environment = crate::own_environment().only(|name| name == "HOME");
    let mut command =
        crate::command(own_program()?, &environment, "/".as_ref(), &Confinement::Account)?;
    command.args([gateway::ROLE, if is_offline { "offline" } else { "online" }]);
    command.args(holder).arg(holder::ROLE).stdin(OwnedFd::from(gateways_end)).stdout(holders_end);
    let mut gateway = command.spawn()?;
    drop(command);
    tokio::spawn(async move { gateway.wait().await });
    control.set_nonblocking(true)?;
    let mut control = tokio::net::UnixStream::from_std(control)?;
    let greeting: Result<Namespace, String> = Reader::new(&mut control).message().await?;
    Ok(Started { namespace: greeting.map_err(|problem| anyhow!(problem))?, sockets, control })
}

/// Makes the command start in the namespace.
pub fn join(command: &mut Command, Namespace { holder, inode }: Namespace) -> Result<()> {
    let open = |kind| File::open(format!("/proc/{holder}/ns/{kind}")).ok();
    let is = |file: &File, inode| file.metadata().is_ok_and(|metadata| metadata.ino() == inode);
    let (users, network) = open("user")
        .zip(open("net").filter(|network| is(network, inode)))
        .context("The workspace's network has ended. Try again.")?;
    // Root may have made it without a user namespace, and nobody can join their own.
    let users = (!is(&users, std::fs::metadata("/proc/self/ns/user")?.ino())).then_some(users);
    // SAFETY: the closure makes only system calls.
    unsafe {
        command.pre_exec(move || {
            for namespace in users.iter().chain([&network]) {
                move_into_link_name_space(namespace.as_fd(), None)?;
            }
            Ok(())
        });
    }
    Ok(())
}

pub fn run_role(words: &[OsString]) -> Option<Result<()>> {
    match words {
        [role] if role == holder::ROLE => Some(holder::serve()),
        [role, reach, holder @ ..] if role == gateway::ROLE => {
            Some(gateway::run(reach == "offline", holder))
        }
        _ => None,
    }
}
