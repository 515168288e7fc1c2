//! `janus confine`: restricts itself, and becomes the program.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_no_new_privs};
use serde::{Deserialize, Serialize};

use super::{Policy, landlock, seccomp};

pub const ROLE: &str = "confine";

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub policy: Policy,
    pub folder: PathBuf,
}

pub fn confine(order: &OsStr, program: &OsStr, args: &[OsString]) -> Result<()> {
    let Order { policy, folder } = serde_json::from_slice(order.as_encoded_bytes())?;

    set_no_new_privs(true)?;
    if policy.method.bubblewrap.is_none() {
        let none = CapabilitySet::empty();
        set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
    }
    landlock::restrict(&policy).context("Cannot apply Landlock")?;
    seccomp::restrict(&policy).context("Cannot apply seccomp")?;
    // Taken only now, so that Ctrl-C and job control concern the program and not bubblewrap.
    let _ = rustix::process::setsid();
    let _ = rustix::process::ioctl_tiocsctty(rustix::stdio::stderr());
    let error = Command::new(program).args(args).current_dir(folder).exec();
    Err(error).with_context(|| {
        format!("Cannot start {} in isolation. If it needs more of this machine, add that to allow.read for the project in config.yaml", program.display())
    })
}
