//! The real binary, with real terminals, a real sshd and the real agent CLIs. One program, so that
//! it links once.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod acp;
mod adoption;
mod agent_set_up;
mod agents;
mod attach;
mod callers;
mod calls;
mod console;
mod console_list;
mod console_panes;
mod dashboard;
mod doctor;
mod dozing;
mod drivers;
mod failures;
mod faults;
mod full_disks;
mod git_settings;
mod grants;
mod here;
mod hooks;
mod host_crashes;
mod host_upgrades;
mod hostile_host;
mod install;
mod isolated_work;
mod isolation;
mod lived_in;
mod login_shells;
mod machines;
mod main_job;
mod messages;
mod moving;
mod networks;
mod offshoots;
mod origins;
mod own_work;
mod parcels;
mod pending_close;
mod ports;
mod prediction;
mod profiles;
mod progress;
mod providers;
mod reconnect;
mod recording;
mod refetching;
mod requests;
mod rescue;
mod rescue_commands;
mod rescue_faults;
mod rescue_files;
mod restart;
mod results;
mod review;
mod rows;
mod schedules;
mod scripts;
mod search;
mod sending;
mod service;
mod sign_in;
mod sleep;
mod slow_links;
mod sources;
mod store;
mod subscriptions;
mod tabs;
mod terminals;
mod tokens;
mod tools;
mod trash;
mod turns;
mod unreadable;
mod upgrade;
mod visits;
mod workspaces;

use janus_testkit::{Machine, World};

/// The words that put a tab on each machine, and that machine.
fn both_places(world: &World) -> [(&'static str, &Machine); 2] {
    [("-w", &world.laptop), ("on devbox", &world.devbox)]
}

/// Runs the test in a fresh world for each of `both_places`.
fn on_each_machine(test: impl Fn(&World, &str, &Machine)) {
    for side in 0..2 {
        let world = World::remote();
        let (place, machine) = both_places(&world)[side];
        test(&world, place, machine);
    }
}

/// Defines the harness `stand-in` with these options.
fn use_stand_in(world: &World, options: &str) {
    world
        .settings(&format!("harnesses:\n  stand-in: {{command: [stand-in], args: [{options}]}}\n"));
}

fn notices(world: &World, label: &str) -> String {
    world.tab(label)["notices"].to_string()
}

/// Returns the process ids of the machine's hosts.
fn hosts(world: &World, machine: &Machine) -> Vec<u32> {
    world.processes(machine, "host-serve").iter().map(|process| process.pid).collect()
}

/// What the stand-in agent on this machine has been told.
fn heard(machine: &Machine) -> Vec<String> {
    // In isolation it has a home of its own.
    let logs = machine.sh("cd; cat stand-in.log .janus/workspaces/*.home/stand-in.log .janus/rescue/*/home/stand-in.log 2>/dev/null || true");
    logs.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Checks what `stand-in --count` printed, and returns how many lines that was.
#[track_caller]
fn assert_counts_without_a_break(world: &World, recording: &std::path::Path) -> usize {
    let output = world.recorded(recording);
    let numbers = output
        .split("\x1b[Hcount ")
        .skip(1)
        .map(|rest| rest.split_once('.').unwrap().0.parse::<usize>().unwrap());
    let count =
        numbers.enumerate().inspect(|(expected, number)| assert_eq!(number, expected)).count();
    assert!(count > 10);
    count
}
