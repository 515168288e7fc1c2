//! The larger values that a request carries.

use serde::{Deserialize, Serialize};

use crate::program::Program;
use crate::{Address, Environment, Size};

pub const MAX_LABEL_CHARS: usize = 48;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub program: Program,
    pub label: Option<String>,
    pub address: Option<Address>,
    pub beside: Option<String>,
    pub from: Option<String>,
    pub workspace: bool,
    pub offline: bool,
    pub no_isolation: bool,
    /// The workspace starts as the launching project is now.
    pub here: bool,
    /// This conversation was begun outside Janus.
    pub resume: Option<String>,
    /// With `here`, this folder stands in for a project on another machine.
    pub stand_in: Option<String>,
}

impl Launch {
    /// Returns a launch in the asker's own folder, with no options.
    pub fn of(program: Program) -> Self {
        Self {
            program,
            label: None,
            address: None,
            beside: None,
            from: None,
            workspace: false,
            offline: false,
            no_isolation: false,
            here: false,
            resume: None,
            stand_in: None,
        }
    }
}

/// A new tab that goes on from another's conversation and work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Offshoot {
    /// With no `address`, it is on the same machine.
    Fork {
        label: String,
        new_label: Option<String>,
        address: Option<Address>,
        prompt: Option<String>,
    },
    /// The `label` may also be a closed tab's id.
    Reopen { label: String, address: Option<Address> },
}

/// The shell that a command was typed in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub folder: String,
    pub environment: Environment,
    pub size: Size,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Allow,
    Deny,
    /// A choice's number or text.
    Named(String),
    /// Denies, and tells the agent this reason.
    DenyBecause(String),
    /// These are the numbers of choices, from 1.
    Several(Vec<usize>),
    /// These are the person's own words.
    Text(String),
}

impl Choice {
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Deny | Self::DenyBecause(_))
    }
}

/// Labels become parts of file names and git refs.
pub fn check_label(label: &str) -> Result<(), String> {
    if label == "all" {
        return Err("`all` means the whole team. Choose another label.".into());
    }
    let is_valid = label.starts_with(char::is_alphanumeric)
        && label.chars().all(|each| each.is_alphanumeric() || "-_.".contains(each))
        && label.chars().count() <= MAX_LABEL_CHARS
        && !label.contains("..");
    is_valid.then_some(()).ok_or_else(|| {
        format!(
            "Invalid label \"{}\". Use up to {MAX_LABEL_CHARS} letters, digits and - _ . and \
             start with a letter or digit.",
            crate::plain_line(label)
        )
    })
}
