//! One thing that a person allows a project's isolated workspaces.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Destination;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    Read(String),
    Write(String),
    Variable(String),
    Socket(String),
    Port(Destination),
    Push(PushRule),
}

/// What an isolated workspace may change at its origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PushRule {
    None,
    /// It may create branches, change those, and add commits to the branch that it started on
    /// unless that is the default one.
    #[default]
    Own,
    All,
}

impl PushRule {
    pub fn named(name: &str) -> Option<Self> {
        [Self::None, Self::Own, Self::All]
            .into_iter()
            .find(|rule| name.eq_ignore_ascii_case(rule.name()))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Own => "own",
            Self::All => "all",
        }
    }
}

impl Grant {
    pub fn parse(kind: &str, what: &str) -> Result<Self, String> {
        if what.is_empty() || what.contains(char::is_control) {
            return Err(format!("{what:?} cannot be granted. Name it in one line."));
        }
        let is_variable = what.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
        match kind.to_lowercase().as_str() {
            "read" => Ok(Self::Read(what.into())),
            "write" => Ok(Self::Write(what.into())),
            "socket" => Ok(Self::Socket(what.into())),
            "variable" if is_variable => Ok(Self::Variable(what.into())),
            "variable" => Err("Give the variable's name alone, such as NPM_TOKEN.".into()),
            "port" => what.parse().map(Self::Port),
            "push" => {
                PushRule::named(what).map(Self::Push).ok_or("push is own, all or none.".into())
            }
            _ => Err(format!("Grant read, write, variable, socket, port or push, not {kind:?}.")),
        }
    }
}

/// Shows the words that follow the label in `janus grant`.
impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Read(path) => write!(f, "read {}", quoted(path)),
            Self::Write(path) => write!(f, "write {}", quoted(path)),
            Self::Socket(path) => write!(f, "socket {}", quoted(path)),
            Self::Variable(name) => write!(f, "variable {name}"),
            Self::Port(port) => write!(f, "port {port}"),
            Self::Push(rule) => write!(f, "push {}", rule.name()),
        }
    }
}

/// A shell must not expand `~`, which means the home on the tab's machine.
fn quoted(path: &str) -> String {
    let is_plain = path.chars().all(|each| each.is_alphanumeric() || "/._-".contains(each));
    if is_plain { path.into() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
