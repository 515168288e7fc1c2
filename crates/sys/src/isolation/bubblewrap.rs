//! A policy as mounts in an empty root.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

use janus_protocol::Environment;

use super::{Access, Policy, Reach};

const NAMESPACES: [&str; 4] = ["--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"];
/// Without this, a program could not run bubblewrap itself as root, as Codex does for its commands.
const FOR_ROOT: [&str; 3] = ["--unshare-user", "--cap-add", "CAP_SETFCAP"];
const TMP: &str = "/tmp";
const OWN_MOUNTS: [&str; 4] = ["--proc", "/proc", "--dev", "/dev"];

/// Containers and AppArmor often stop it, so only running it tells.
pub fn find(environment: &Environment) -> Option<Vec<String>> {
    static WORKING: OnceLock<Vec<String>> = OnceLock::new();
    if WORKING.get().is_none() {
        let program = crate::find_program("bwrap", environment, "/".as_ref())?;
        let usual = [&[program.to_str()?], &NAMESPACES[..]].concat();
        let nesting =
            rustix::process::geteuid().is_root().then(|| [&usual[..], &FOR_ROOT].concat());
        let start = nesting
            .into_iter()
            .chain([usual])
            .find(|start| try_out(start).is_some_and(|output| output.status.success()))?;
        WORKING.get_or_init(|| start.into_iter().map(String::from).collect());
    }
    WORKING.get().cloned()
}

/// Returns what bubblewrap says when it fails here, or nothing if it is not installed.
pub fn complaint(environment: &Environment) -> Option<(PathBuf, String)> {
    let program = crate::find_program("bwrap", environment, "/".as_ref())?;
    let output = try_out(&[&[program.to_str()?], &NAMESPACES[..]].concat())?;
    Some((program, String::from_utf8_lossy(&output.stderr).trim().into()))
}

fn try_out(start: &[&str]) -> Option<Output> {
    let mut trial = Command::new(start[0]);
    trial.args(&start[1..]).args(["--ro-bind", "/", "/"]).args(OWN_MOUNTS);
    trial.args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).output().ok()
}

/// Returns the words that run a program in a new network namespace, with the right to set that up.
/// Only bubblewrap may make one where AppArmor has been told to let it.
pub fn in_new_network(start: &[String], program: &Path) -> Vec<OsString> {
    let own = "--unshare-net --cap-add CAP_NET_ADMIN --cap-add CAP_NET_RAW --dev-bind / / --";
    let for_root = start.iter().filter(|word| *word == FOR_ROOT[0]);
    let words = start.iter().take(1).chain(for_root).map(String::as_str).chain(own.split(' '));
    words.map(OsString::from).chain([program.into()]).collect()
}

impl Policy {
    /// Leaves out the files that a later rule has opened.
    fn shown_substitutes(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.substitutes.iter().filter(|(path, _)| self.access_to(path) == Some(Access::Hidden))
    }
}

pub fn words(start: &[String], policy: &Policy) -> Vec<OsString> {
    let mut words: Vec<_> =
        start.iter().map(OsString::from).chain(OWN_MOUNTS.map(OsString::from)).collect();
    let mut add =
        |more: &[&dyn AsRef<OsStr>]| words.extend(more.iter().map(|word| word.as_ref().into()));
    let mut covers = BTreeSet::new();
    match &policy.tmp {
        Some(tmp) if policy.access_to(TMP.as_ref()).is_none() => {
            add(&[&"--bind", tmp, &TMP]);
            covers = make_way_in_tmp(tmp, policy);
        }
        _ => add(&[&"--tmpfs", &TMP]),
    }
    for cover in &covers {
        add(&[&"--tmpfs", cover]);
    }
    if matches!(policy.network, Reach::Cut { .. }) {
        add(&[&"--unshare-net"]);
    }
    for (path, access) in policy.effective_rules() {
        match access {
            Access::Hidden if path.is_dir() => add(&[&"--tmpfs", &path]),
            Access::Hidden => add(&[&"--ro-bind-try", &"/dev/null", &path]),
            Access::Read | Access::Connect => add(&[&"--ro-bind-try", &path, &path]),
            Access::Write if path.starts_with("/dev") => add(&[&"--dev-bind-try", &path, &path]),
            Access::Write => add(&[&"--bind-try", &path, &path]),
        }
    }
    for (path, copy) in policy.shown_substitutes() {
        add(&[&"--ro-bind-try", copy, path]);
    }
    for (link, target) in &policy.links {
        if policy.access_to(link).is_none_or(|access| access == Access::Hidden) {
            add(&[&"--symlink", target, link]);
        }
    }
    // A write outside must fail, not vanish.
    for (path, _) in
        policy.effective_rules().filter(|(path, access)| *access == Access::Hidden && path.is_dir())
    {
        add(&[&"--remount-ro", &path]);
    }
    for cover in &covers {
        add(&[&"--remount-ro", cover]);
    }
    add(&[&"--remount-ro", &"/", &"--"]);
    words
}

/// Bubblewrap makes the way to each mount and link, and follows any link that it meets there. The
/// workspace writes in its own `/tmp`, so links on such a way are removed. This returns the folders
/// in `/tmp` to cover with an empty file system, in which the rest of each way is then made.
fn make_way_in_tmp(tmp: &Path, policy: &Policy) -> BTreeSet<PathBuf> {
    let mounts: BTreeSet<_> = policy.effective_rules().map(|(path, _)| path).collect();
    let mut covers = BTreeSet::new();
    let others = policy.links.keys().chain(policy.substitutes.keys());
    for path in mounts.iter().copied().chain(others.map(PathBuf::as_path)) {
        let Some(name) = path.strip_prefix(TMP).ok().and_then(|rest| rest.iter().next()) else {
            continue;
        };
        if tmp.join(name).is_symlink() {
            let _ = std::fs::remove_file(tmp.join(name));
        }
        let first = Path::new(TMP).join(name);
        if first != path && !mounts.contains(first.as_path()) {
            covers.insert(first);
        }
    }
    covers
}
