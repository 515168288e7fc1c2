//! Two network namespaces joined by one cable, and by nothing else.

use std::process::{Child, Command};

use crate::{Ran, until};

pub const FAR_ADDRESS: &str = "192.0.2.2";

pub struct Network {
    /// Each process only keeps a namespace alive.
    near: Child,
    far: Child,
}

impl Network {
    /// `None`, after saying so, without root.
    pub fn create(test: &str) -> Option<Self> {
        if !crate::has_root(test) {
            return None;
        }
        let namespace = || {
            let holder =
                Command::new("unshare").args(["--net", "sleep", "infinity"]).spawn().unwrap();
            until(|| crate::processes::read(holder.id(), "comm"), |name| name == "sleep\n");
            holder
        };
        let network = Self { near: namespace(), far: namespace() };
        let cable = format!("ip link add near type veth peer name far netns {}", network.far.id());
        run(
            &network.near,
            &format!("{cable}; ip address add 192.0.2.1/24 dev near; ip link set near up"),
        );
        run(&network.far, &format!("ip address add {FAR_ADDRESS}/24 dev far; ip link set far up"));
        Some(network)
    }

    /// Words that run the rest of a command on the laptop's side, and on the devbox's.
    pub fn entrances(&self) -> [String; 2] {
        [&self.near, &self.far]
            .map(|holder| format!("/usr/bin/nsenter --net --target {}", holder.id()))
    }

    /// Packets vanish without a word to either end.
    pub fn cut(&self) {
        for holder in [&self.near, &self.far] {
            run(
                holder,
                "nft 'add table inet cut; add chain inet cut arriving { type filter hook input priority 0; policy drop; }'",
            );
        }
    }

    pub fn mend(&self) {
        [&self.near, &self.far]
            .into_iter()
            .for_each(|holder| run(holder, "nft delete table inet cut"));
    }
}

fn run(holder: &Child, script: &str) {
    let mut command = Command::new("nsenter");
    command
        .args(["--net", "--target", &holder.id().to_string(), "sh", "-ec", script])
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    Ran::of(&mut command, b"").ok();
}

impl Drop for Network {
    fn drop(&mut self) {
        for holder in [&mut self.near, &mut self.far] {
            let _ = holder.kill();
            let _ = holder.wait();
        }
    }
}
