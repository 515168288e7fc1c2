//! The sockets that listen, as `/proc` shows them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::IpAddr;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::{Listening, Namespace};
use crate::Descriptor;

const LISTEN: &str = "0A";

/// Returns the listeners in the namespace, or else in this process's own, in order. This blocks.
pub fn listening(namespace: Option<Namespace>) -> Vec<Listening> {
    let process = namespace.map_or("self".into(), |namespace| namespace.holder.to_string());
    let path = |name: String| format!("/proc/{process}/net/{name}");
    // Even an empty table takes milliseconds, since the kernel walks all of its buckets.
    let is_empty = |suffix| {
        let counts = fs::read_to_string(path(format!("sockstat{suffix}"))).unwrap_or_default();
        counts
            .lines()
            .any(|line| line.split(' ').take(3).eq([&format!("TCP{suffix}:"), "inuse", "0"]))
    };
    let used = ["", "6"].into_iter().filter(|suffix| !is_empty(*suffix));
    let tables = used.map(|suffix| File::open(path(format!("tcp{suffix}"))));
    // A table has its listeners first, and may have a hundred thousand connections after them.
    let read = |table| BufReader::new(table).lines().skip(1).map_while(|row| parse(&row.ok()?));
    let mut found: Vec<_> = tables.flatten().flat_map(read).collect();
    found.sort();
    found
}

fn parse(row: &str) -> Option<Listening> {
    let [_, local, _, LISTEN, _, _, _, _, _, inode, ..] =
        row.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let (address, port) = local.split_once(':')?;
    // The kernel prints each four bytes of an address as a number in the machine's own byte order.
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(short) => IpAddr::from(short),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    let port = u16::from_str_radix(port, 16).ok()?;
    Some(Listening { address: (address, port).into(), id: inode.parse().ok()? })
}

impl Listening {
    /// Returns those of the sockets that the process holds. This blocks.
    pub fn held_by(sockets: &[Self], pid: u32) -> Vec<Self> {
        let inode = |entry: fs::DirEntry| {
            let target = fs::read_link(entry.path()).ok()?;
            target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
        };
        let open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let held: BTreeSet<u64> = open.filter_map(inode).collect();
        sockets.iter().copied().filter(|socket| held.contains(&socket.id)).collect()
    }
}

/// Returns when the process has ended. Where that cannot be watched, it never returns.
pub async fn exit_of(pid: u32) {
    let opened = Pid::from_raw(pid as i32).map(|pid| pidfd_open(pid, PidfdFlags::empty()));
    match opened.map(|process| process.map(Descriptor::new)) {
        Some(Ok(Ok(process))) => drop(process.when_readable(|_| Ok(())).await),
        Some(Err(Errno::SRCH)) => {}
        _ => std::future::pending().await,
    }
}

#[test]
fn a_listener_is_found_with_its_address_and_its_process() {
    for address in super::LOOPBACK {
        let listener = std::net::TcpListener::bind((address, 0)).unwrap();
        let own = Listening::held_by(&listening(None), std::process::id());
        assert!(own.iter().any(|socket| socket.target() == listener.local_addr().unwrap()));
    }
}
