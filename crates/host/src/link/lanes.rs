//! The two places where a host's work runs, so that a key never waits behind a flood.
//!
//! A pool of threads cannot promise that alone: while one of them parses, the others may all be
//! asleep, and none is watching for input.

use anyhow::Result;
use tokio::runtime::{Builder, Handle};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// One thread, for the links and the terminals that people type into. Nothing on it may take
    /// long, and `block_in_place` panics there.
    Quick,
    Bulk,
}

pub struct Lanes {
    quick: Handle,
    bulk: Handle,
}

impl Lanes {
    /// The caller's runtime is the bulk lane.
    pub fn open() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let quick = runtime.handle().clone();
        std::thread::Builder::new().name("quick".into()).spawn(move || {
            janus_sys::give_short_turns(None);
            runtime.block_on(std::future::pending::<()>())
        })?;
        Ok(Self { quick, bulk: Handle::current() })
    }

    pub fn get(&self, lane: Lane) -> &Handle {
        match lane {
            Lane::Quick => &self.quick,
            Lane::Bulk => &self.bulk,
        }
    }

    /// Runs `step` here and now. The tasks that it spawns, and the sockets that it opens, go to
    /// that lane.
    pub fn within<T>(&self, lane: Lane, step: impl FnOnce() -> T) -> T {
        let _entered = self.get(lane).enter();
        step()
    }
}
