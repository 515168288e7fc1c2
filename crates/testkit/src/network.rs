//! Two network namespaces joined by one cable, and by nothing else.

use std::process::{Child, Command};

use crate::{Ran, until};

pub const FAR_ADDRESS: &str = "192.0.2.2";

pub const NEAR_ADDRESS: &str = "192.0.2.1";
/// In [`Network::with_outside_world`], the devbox reaches these by way of the near side.
pub const OUTSIDE_ADDRESSES: [&str; 2] = ["198.51.100.1", "2001:db8:1::1"];

#[derive(Clone, Copy)]
pub enum Side {
    Near,
    Far,
}

pub struct Network {
    /// Each process only keeps a namespace alive.
    near: Child,
    far: Child,
    /// These are the kinds of namespace that the far side has, as options of `nsenter`.
    far_kinds: &'static str,
}

impl Network {
    /// `None`, after saying so, without root.
    pub fn create(test: &str) -> Option<Self> {
        Self::with_far_side(test, "--net")
    }

    /// The near side is the devbox's router, and stands for the world. The devbox has a container
    /// bridge, and mounts of its own.
    pub fn with_outside_world(test: &str) -> Option<Self> {
        let (network, [four, six]) =
            (Self::with_far_side(test, "--net --mount")?, OUTSIDE_ADDRESSES);
        network.sh(Side::Near, &format!(
            "ip link set lo up; ip address add 2001:db8::1/64 dev near nodad
             for address in {four} {six} 169.254.169.254 fd00:ec2::254; do ip address add $address dev lo; done
             ip link add container type veth peer name docker0 netns {}
             ip address add 172.17.0.2/16 dev container; ip link set container up",
            network.far.id()
        ));
        network.sh(
            Side::Far,
            &format!(
                "ip link set lo up; ip address add 2001:db8::2/64 dev far nodad
             ip route add default via {NEAR_ADDRESS}; ip route add default via 2001:db8::1
             ip address add 172.17.0.1/16 dev docker0; ip link set docker0 up"
            ),
        );
        Some(network)
    }

    fn with_far_side(test: &str, far_kinds: &'static str) -> Option<Self> {
        if !crate::has_root(test) {
            return None;
        }
        let namespace = |kinds: &str| {
            let holder = Command::new("unshare")
                .args(kinds.split(' '))
                .args(["sleep", "infinity"])
                .spawn()
                .unwrap();
            until(|| crate::processes::read(holder.id(), "comm"), |name| name == "sleep\n");
            holder
        };
        let network = Self { near: namespace("--net"), far: namespace(far_kinds), far_kinds };
        let cable = format!("ip link add near type veth peer name far netns {}", network.far.id());
        network.sh(
            Side::Near,
            &format!("{cable}; ip address add {NEAR_ADDRESS}/24 dev near; ip link set near up"),
        );
        network
            .sh(Side::Far, &format!("ip address add {FAR_ADDRESS}/24 dev far; ip link set far up"));
        Some(network)
    }

    /// Words that run the rest of a command on the laptop's side, and on the devbox's.
    pub fn entrances(&self) -> [String; 2] {
        [(&self.near, "--net"), (&self.far, self.far_kinds)]
            .map(|(holder, kinds)| format!("/usr/bin/nsenter {kinds} --target {}", holder.id()))
    }

    pub fn sh(&self, side: Side, script: &str) -> String {
        let mut command = Command::new("/usr/bin/env");
        command.args(self.entrances()[side as usize].split(' ')).args(["sh", "-ec", script]);
        Ran::of(command.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"), b"").ok()
    }

    /// The sockets and the threads that `make` makes are in that side's network.
    #[cfg(target_os = "linux")]
    pub fn within<T: Send>(&self, side: Side, make: impl FnOnce() -> T + Send) -> T {
        let holder = [&self.near, &self.far][side as usize].id();
        let namespace = std::fs::File::open(format!("/proc/{holder}/ns/net")).unwrap();
        let enter = || {
            rustix::thread::move_into_link_name_space(std::os::fd::AsFd::as_fd(&namespace), None)
                .unwrap();
            make()
        };
        std::thread::scope(|threads| threads.spawn(enter).join().unwrap())
    }

    /// Packets vanish without a word to either end.
    pub fn cut(&self) {
        for side in [Side::Near, Side::Far] {
            self.sh(side,
                "nft 'add table inet cut; add chain inet cut arriving { type filter hook input priority 0; policy drop; }'",
            );
        }
    }

    pub fn mend(&self) {
        for side in [Side::Near, Side::Far] {
            self.sh(side, "nft delete table inet cut");
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for holder in [&mut self.near, &mut self.far] {
            let _ = holder.kill();
            let _ = holder.wait();
        }
    }
}
