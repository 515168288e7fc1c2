//! The real binary, with real terminals, a real sshd and the real agent CLIs. One program, so that
//! it links once.
#![allow(clippy::unwrap_used)]

mod agents;
mod attach;
mod callers;
mod doctor;
mod failures;
mod login_shells;
mod main_job;
mod recording;
mod rescue;
mod sending;
mod sign_in;
mod tabs;
mod terminals;
mod tokens;
mod workspaces;

use janus_testkit::{Machine, World};

/// The words that put a tab on each machine, and that machine.
fn both_places(world: &World) -> [(&'static str, &Machine); 2] {
    [("-w", &world.laptop), ("on devbox", &world.devbox)]
}

/// Defines the harness `stand-in` with these options.
fn use_stand_in(world: &World, options: &str) {
    world
        .settings(&format!("harnesses:\n  stand-in: {{command: [stand-in], args: [{options}]}}\n"));
}

/// What the stand-in agent on this machine has been told.
fn heard(machine: &Machine) -> Vec<String> {
    machine.read("stand-in.log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
