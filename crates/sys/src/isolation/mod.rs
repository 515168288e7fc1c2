//! What an isolated process may reach, and the ways that systems have to hold it to that.

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(target_os = "linux")]
mod inside;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod remedy;
#[cfg(not(target_os = "linux"))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod seccomp;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

#[cfg(target_os = "linux")]
pub use linux::{Method, run_role};
#[cfg(not(target_os = "linux"))]
pub use seatbelt::Method;
use serde::{Deserialize, Serialize};

use crate::network::Namespace;

const MAX_LINKS_FOLLOWED: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    /// Read, and connect to the sockets there.
    Connect,
    Write,
}

/// What would make isolation whole on a machine.
pub struct Remedy {
    pub text: String,
    /// This is for a shell, and needs root.
    pub command: Option<String>,
}

impl Remedy {
    pub fn by(text: impl Into<String>, command: impl Into<String>) -> Self {
        Self { text: text.into(), command: Some(command.into()) }
    }

    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), command: None }
    }
}

/// The command comes last, so that it can be copied.
impl std::fmt::Display for Remedy {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.text)?;
        self.command.iter().try_for_each(|command| write!(f, ": {command}"))
    }
}

/// The network that a process is in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    #[default]
    Machine,
    /// It is the workspace's own.
    Own(Namespace),
    /// It has none. On macOS it may still call the `outgoing` ports of loopback, and listen on the
    /// `incoming` ones.
    Cut { outgoing: Vec<u16>, incoming: Vec<u16> },
}

impl Reach {
    pub const NONE: Self = Self::Cut { outgoing: Vec::new(), incoming: Vec::new() };
}

/// Whatever no rule covers is out of reach.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub method: Method,
    /// By real path. The nearest one above a path counts.
    rules: BTreeMap<PathBuf, Access>,
    /// The links on the way to them.
    links: BTreeMap<PathBuf, PathBuf>,
    /// Files that are seen in place of others, where the method can do that. Elsewhere those others
    /// are only hidden.
    #[serde(default)]
    substitutes: BTreeMap<PathBuf, PathBuf>,
    /// The user has granted a socket.
    pub needs_sockets: bool,
    #[serde(default)]
    pub network: Reach,
    /// The folder that is seen as `/tmp`, where the method gives processes one of their own.
    #[serde(default)]
    pub tmp: Option<PathBuf>,
}

impl Policy {
    pub fn new(method: Method) -> Self {
        Self {
            method,
            rules: BTreeMap::new(),
            links: BTreeMap::new(),
            substitutes: BTreeMap::new(),
            needs_sockets: false,
            network: Reach::Machine,
            tmp: None,
        }
    }

    /// Replaces an earlier rule for the same place. A path that does not exist is passed over.
    pub fn set(&mut self, path: &Path, access: Access) {
        if let Some((real, links)) = resolve(path) {
            self.rules.insert(real, access);
            self.links.extend(links.into_iter().filter(|_| access != Access::Hidden));
        }
    }

    /// Gives this access to all that lies below the path as well, except in what is hidden there.
    pub fn grant(&mut self, path: &Path, access: Access) {
        self.set(path, access);
        let Some((real, _)) = resolve(path) else { return };
        let below = self.rules.iter().filter(|(place, _)| place.starts_with(&real));
        let hidden = below.filter(|(_, own)| **own == Access::Hidden);
        let hidden: Vec<_> = hidden.map(|(place, _)| place.clone()).collect();
        self.rules.retain(|place, own| {
            *own >= access
                || !place.starts_with(&real)
                || hidden.iter().any(|above| place.starts_with(above))
        });
    }

    /// Makes the path readable, unless the way to it leads through something hidden, or it holds
    /// `spared`. Returns whether it is readable now.
    pub fn offer(&mut self, path: &Path, spared: &Path) -> bool {
        let Some((real, links)) = resolve(path) else { return false };
        if spared.starts_with(&real) || self.hides(path) {
            return false;
        }
        if self.access_to(&real).is_none() {
            self.rules.insert(real, Access::Read);
        }
        self.links.extend(links);
        true
    }

    /// Returns whether the path, or a link on the way to it, lies in something hidden.
    pub fn hides(&self, path: &Path) -> bool {
        let Some((real, links)) = resolve(path) else { return false };
        let mut way = links.iter().map(|(link, _)| link).chain([&real]);
        way.any(|place| self.access_to(place) == Some(Access::Hidden))
    }

    /// Hides the file, and shows `copy` there instead where the method can.
    pub fn substitute(&mut self, path: &Path, copy: &Path) {
        if let Some((real, links)) = resolve(path) {
            self.rules.insert(real.clone(), Access::Hidden);
            self.links.extend(links);
            self.substitutes.insert(real, copy.into());
        }
    }

    pub fn access_to(&self, path: &Path) -> Option<Access> {
        path.ancestors().find_map(|place| self.rules.get(place).copied())
    }

    /// The rules that make a difference, each before those below it.
    fn effective_rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        let rules = self.rules.iter().map(|(path, &access)| (path.as_path(), access));
        rules.filter(|&(path, access)| {
            access
                != path.parent().and_then(|parent| self.access_to(parent)).unwrap_or(Access::Hidden)
        })
    }
}

/// The real path, and each link on the way with what it holds.
fn resolve(path: &Path) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
    let (mut real, mut rest, mut links) =
        (PathBuf::new(), path.is_absolute().then(|| path.to_owned())?, Vec::new());
    loop {
        let mut components = rest.components();
        let Some(next) = components.next() else {
            // A policy travels as JSON, which has no room for other names.
            let is_text = links.iter().all(|(link, target): &(PathBuf, PathBuf)| {
                link.to_str().and(target.to_str()).is_some()
            });
            return (is_text && real.to_str().is_some() && real.exists()).then_some((real, links));
        };
        match next {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            _ => real.push(next),
        }
        rest = match real.read_link() {
            Ok(_) if links.len() == MAX_LINKS_FOLLOWED => return None,
            Ok(target) => {
                links.push((real.clone(), target.clone()));
                real.pop();
                target.join(components.as_path())
            }
            Err(_) => components.as_path().into(),
        };
    }
}
