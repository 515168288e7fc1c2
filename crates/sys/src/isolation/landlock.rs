//! A policy as Landlock rules on this process.
#![allow(unsafe_code)]

use std::path::Path;

use anyhow::Result;
use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};

use super::{Access, Policy};

// The ABI that first covers each. Before the first, no file can move to another folder.
pub const RENAMES: u32 = 2;
pub const TRUNCATION: u32 = 3;
pub const SCOPES: u32 = 6;
pub const SOCKETS: u32 = 9;

const DEVICES: [&str; 9] =
    ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm"];

pub fn abi() -> u32 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no memory.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION)
    };
    version.try_into().unwrap_or(0)
}

pub fn restrict(policy: &Policy) -> Result<()> {
    let abi = ABI::from(policy.method.abi.min(SOCKETS) as i32);
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if policy.method.bubblewrap.is_some() {
        // Mounts cover all but the sockets that have no path.
        if policy.method.abi >= SCOPES {
            ruleset.scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
        }
        return Ok(());
    } else if policy.method.abi >= SCOPES {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let mut rules =
        Rules { created: ruleset.handle_access(AccessFs::from_all(abi))?.create()?, abi, policy };
    rules.add("/proc".as_ref(), Access::Read)?;
    DEVICES.iter().try_for_each(|name| rules.add(&Path::new("/dev").join(name), Access::Write))?;
    policy.effective_rules().try_for_each(|(path, access)| rules.add(path, access))?;
    rules.created.restrict_self()?;
    Ok(())
}

struct Rules<'a> {
    created: RulesetCreated,
    abi: ABI,
    policy: &'a Policy,
}

impl Rules<'_> {
    /// Landlock can only allow, so a folder with something hidden in it is allowed entry by entry.
    fn add(&mut self, path: &Path, access: Access) -> Result<()> {
        let reading = AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir;
        let mut rights: BitFlags<_> = match access {
            Access::Hidden => return Ok(()),
            Access::Read => reading,
            Access::Connect => reading | AccessFs::ResolveUnix,
            Access::Write => AccessFs::from_all(self.abi),
        };
        let mut below = self
            .policy
            .rules
            .range(path.to_owned()..)
            .take_while(|(other, _)| other.starts_with(path));
        if below.any(|(_, &other)| other < access) {
            rights = AccessFs::ReadDir.into();
            for entry in path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
                if !self.policy.rules.contains_key(&entry) && !entry.is_symlink() {
                    self.add(&entry, access)?;
                }
            }
        }
        rights &= if path.is_dir() {
            AccessFs::from_all(self.abi)
        } else {
            AccessFs::from_file(self.abi)
        };
        if let Ok(place) = PathFd::new(path) {
            (&mut self.created).add_rule(PathBeneath::new(place, rights))?;
        }
        Ok(())
    }
}
