//! Linux: bubblewrap where it runs, else Landlock.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::Environment;
use serde::{Deserialize, Serialize};

use super::inside::{self, Order};
use super::{Access, Policy, Reach, Remedy, bubblewrap, landlock, remedy};

const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/etc/resolv.conf",
    "/opt",
    "/sys",
    "/snap",
    "/nix/store",
    "/run/current-system",
    "/var/lib/dpkg",
];
/// Programs that cannot open a socket find the accounts of a directory service here.
const ACCOUNT_CACHES: [&str; 2] = ["/var/lib/sss/mc", "/var/lib/extrausers/passwd"];
/// The names in `/dev` of NVIDIA's, Intel's and AMD's GPUs, and of WSL's, begin with these.
const GPUS: [&str; 4] = ["nvidia", "dri", "kfd", "dxg"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method {
    /// The program, and the options that it runs with here.
    pub(super) bubblewrap: Option<Vec<String>>,
    /// 0 is none.
    pub(super) abi: u32,
}

impl Method {
    /// Says what would make isolation whole on this machine. This blocks.
    pub fn advice() -> Remedy {
        remedy::find(&crate::own_environment())
    }

    pub fn name(&self) -> String {
        self.bubblewrap
            .as_ref()
            .map_or(format!("Landlock ABI {}", self.abi), |_| "bubblewrap".into())
    }

    /// Blocks while it tries bubblewrap.
    pub fn find(environment: &Environment, highest_abi: u32) -> Option<Self> {
        let method = Self {
            bubblewrap: bubblewrap::find(environment),
            abi: landlock::abi().min(highest_abi),
        };
        (method.bubblewrap.is_some() || method.abi >= landlock::RENAMES).then_some(method)
    }

    /// Landlock knows ports but not addresses, so it cannot let one proxy through and nothing else.
    pub fn can_cut_network(&self) -> bool {
        self.bubblewrap.is_some()
    }

    pub(crate) fn in_new_network(&self, program: &Path) -> Option<Vec<OsString>> {
        Some(bubblewrap::in_new_network(self.bubblewrap.as_ref()?, program))
    }

    pub fn tells_sockets_apart(&self) -> bool {
        self.bubblewrap.is_some() || self.abi >= landlock::SOCKETS
    }
}

impl Policy {
    pub fn allow_system(&mut self) {
        SYSTEM.iter().chain(&ACCOUNT_CACHES).for_each(|path| self.set(path.as_ref(), Access::Read));
        for device in Path::new("/dev").read_dir().into_iter().flatten().flatten() {
            if GPUS.iter().any(|start| device.file_name().to_string_lossy().starts_with(start)) {
                self.set(&device.path(), Access::Write);
            }
        }
        if self.method.bubblewrap.is_some() {
            // In there root's files seem to be nobody's, and ssh refuses to include those.
            self.set("/etc/ssh/ssh_config.d".as_ref(), Access::Hidden);
        }
        if rustix::process::geteuid().is_root() {
            self.hide_private_files("/etc".as_ref(), 2);
        }
    }

    /// Gives a name to an account that only a directory service knows, whose socket is out of reach.
    /// The list of accounts that this needs is written in `folder`.
    pub fn name_account(
        &mut self,
        folder: &Path,
        environment: &Environment,
    ) -> std::io::Result<()> {
        const ACCOUNTS: &str = "/etc/passwd";
        let (user, group) =
            (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        let accounts = std::fs::read_to_string(ACCOUNTS)?;
        let is_listed =
            accounts.lines().any(|line| line.split(':').nth(2) == Some(&user.to_string()));
        if is_listed || self.method.bubblewrap.is_none() {
            return Ok(());
        }
        let value = |name| environment.text(name).unwrap_or_default().replace([':', '\n'], "");
        let name = crate::platform::account_name().unwrap_or(value("USER"));
        let entry = format!("{name}:x:{user}:{group}::{}:{}\n", value("HOME"), value("SHELL"));
        let copy = folder.join("passwd");
        crate::files::refresh(&copy, (entry + &accounts).as_bytes())?;
        self.substitute(ACCOUNTS.as_ref(), &copy);
        Ok(())
    }

    /// Root needs no capability to read what root owns.
    fn hide_private_files(&mut self, folder: &Path, depth: usize) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            // Locks and drafts, such as `group.lock` and `shadow+`, are gone before they can be
            // covered.
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_passing = name.ends_with('+')
                || name
                    .rsplit_once('.')
                    .is_some_and(|(_, end)| end == "lock" || end.parse::<u32>().is_ok());
            match entry.metadata() {
                _ if is_passing => {}
                Ok(metadata) if metadata.permissions().mode() & 0o004 == 0 => {
                    self.set(&entry.path(), Access::Hidden)
                }
                Ok(metadata) if metadata.is_dir() && depth > 1 => {
                    self.hide_private_files(&entry.path(), depth - 1)
                }
                _ => {}
            }
        }
    }

    /// Where the method cannot tell one socket from another, none can be opened.
    pub fn allows_sockets(&self) -> bool {
        self.method.tells_sockets_apart() || self.needs_sockets
    }

    /// What it does not cover, and how to get that.
    pub fn shortfall(&self) -> Option<String> {
        let abi = self.method.abi;
        if self.method.bubblewrap.is_some() {
            let sockets = std::fs::read_to_string("/proc/net/unix").unwrap_or_default();
            let is_open = abi < landlock::SCOPES
                && self.network == Reach::Machine
                && ["@/tmp/.X11-unix", "@/tmp/dbus-"].iter().any(|name| sockets.contains(name));
            return is_open.then(|| "it does not cover the abstract sockets of X11 or D-Bus. Linux 6.12 or a network of its own does".into());
        }
        let gaps = [
            (true, "the modes and times of files outside"),
            (true, "your other terminals, /dev/shm and the list of processes"),
            (abi < landlock::TRUNCATION, "emptying files outside"),
            (abi < landlock::SCOPES, "signals to your other processes"),
            (
                self.needs_sockets && abi < landlock::SOCKETS,
                "any Unix socket, since one is granted",
            ),
        ];
        let gaps: Vec<_> =
            gaps.into_iter().filter_map(|(is_open, gap)| is_open.then_some(gap)).collect();
        let price = if self.allows_sockets() { "" } else { " No Unix socket can be opened." };
        Some(format!(
            "Landlock ABI {abi} does not cover {}.{price} {}",
            gaps.join("; "),
            Method::advice()
        ))
    }

    /// The words that go ahead of a program's own. They run in `/`, where a workspace can put no
    /// library.
    pub(crate) fn wrapper(&self, folder: &Path) -> Result<(Vec<OsString>, PathBuf)> {
        let (mut words, mut policy) = (Vec::new(), self.clone());
        if let Some(start) = &self.method.bubblewrap {
            words = bubblewrap::words(start, self);
            policy.rules.clear();
        }
        policy.links.clear();
        policy.substitutes.clear();
        let order = serde_json::to_string(&Order { policy, folder: folder.into() })?;
        words.extend([crate::daemon::own_program()?.into(), inside::ROLE.into(), order.into()]);
        Ok((words, "/".into()))
    }
}

/// Runs a role that this system needs `janus` to play, if the words name one.
pub fn run_role(words: &[OsString]) -> Option<Result<()>> {
    match words {
        [role, order, program, args @ ..] if role == inside::ROLE => {
            Some(inside::confine(order, program, args))
        }
        _ => None,
    }
}
