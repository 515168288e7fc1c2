//! Which hub owns this host, and how that has described its tabs.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use janus_protocol::link::{Owner, TabDescription};
use janus_sys::{files, locked};
use serde::{Deserialize, Serialize};

const FILE: &str = "custody.json";

/// This is a stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    pub owner: Option<Owner>,
    pub tabs: Vec<TabDescription>,
}

impl Charge {
    /// `folder` is a host's.
    pub fn read(folder: &Path) -> Self {
        let json = std::fs::read(folder.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }
}

pub struct Custody {
    path: PathBuf,
    charge: Mutex<Charge>,
    /// This is what the file holds. Writers take turns, so that an older one never comes last.
    stored: Mutex<Charge>,
}

impl Custody {
    pub fn open(folder: &Path) -> Self {
        let charge = Charge::read(folder);
        Self { path: folder.join(FILE), stored: charge.clone().into(), charge: charge.into() }
    }

    /// The first hub to come becomes the owner. Any other is told the owner's machine.
    pub fn admit(&self, visitor: Owner) -> Result<(), String> {
        match &mut locked(&self.charge).owner {
            Some(owner) if owner.hub != visitor.hub => Err(owner.machine.clone()),
            owner => {
                *owner = Some(visitor);
                Ok(())
            }
        }
    }

    /// Returns whether another hub had it until now.
    pub fn give_to(&self, owner: Owner) -> bool {
        let hub = owner.hub;
        locked(&self.charge).owner.replace(owner).is_none_or(|former| former.hub != hub)
    }

    pub fn describe(&self, tabs: Vec<TabDescription>) {
        locked(&self.charge).tabs = tabs;
    }

    pub fn tabs(&self) -> Vec<TabDescription> {
        locked(&self.charge).tabs.clone()
    }

    /// This blocks.
    pub fn store(&self) -> Result<()> {
        let mut stored = locked(&self.stored);
        let charge = locked(&self.charge).clone();
        if charge != *stored {
            files::replace(&self.path, &serde_json::to_vec(&charge)?)
                .with_context(|| format!("Cannot write {}", self.path.display()))?;
            *stored = charge;
        }
        Ok(())
    }
}
