//! The fault test. Each round opens a tab, puts work in it, inflicts a fault, recovers with the
//! documented commands and checks that nothing was lost, doubled or left behind.
//!
//! A seed decides all of a round. The tests here run a few rounds of each kind, and
//! `scripts/faults` runs as many as you like.

mod crash;
mod full_disk;
mod messages;
mod operation;
mod outage;
mod plan;
mod recovery;
mod rig;
mod runner;
mod tab;
mod tally;
mod work;

use plan::{Aim, Crash, Fault, Length, Operation, Outage, Plan, Side, Sides};

/// Runs the first round that has each of these faults, with its tab on that side. A close is
/// struck where it is weakest.
fn run(wanted: &[(Fault, Side)]) {
    let seed_of = |&(fault, side): &(Fault, Side)| {
        let aim = if fault.crashes_a_close() { Aim::Deletion } else { Aim::Time };
        let fits = |plan: &Plan| (plan.fault, plan.side, plan.aim) == (fault, side, aim);
        (1..100_000).map(Plan::of).find(fits).unwrap().seed
    };
    runner::run(&wanted.iter().map(seed_of).collect::<Vec<_>>(), 1).assert_clean();
}

fn brief(outage: Outage) -> (Fault, Side) {
    (Fault::Outage(outage, Length::Brief), Side::Devbox)
}

#[test]
fn an_agent_works_on_while_its_link_or_its_hub_is_killed() {
    run(&[Outage::KillSsh, Outage::KillRelay, Outage::KillHub, Outage::RestartHub].map(brief));
}

#[test]
fn an_agent_works_on_while_its_link_or_its_hub_is_frozen() {
    run(&[Outage::FreezeSsh, Outage::FreezeRelay, Outage::FreezeHub].map(brief));
}

#[test]
fn an_agent_works_on_while_the_network_is_cut_for_longer_than_a_link_waits() {
    run(&[(Fault::Outage(Outage::CutNetwork, Length::Long), Side::Devbox)]);
}

#[test]
fn an_agent_works_on_through_a_killed_host_an_upgrade_and_an_adoption() {
    run(&[Outage::KillHost, Outage::Upgrade, Outage::Adoption].map(brief));
}

#[test]
fn a_throttled_link_stays_up() {
    run(&[brief(Outage::Throttle)]);
}

#[test]
fn nothing_is_lost_when_the_host_is_killed() {
    run(&[
        (Fault::Crash(Crash::Host, Operation::Close), Side::Laptop),
        (Fault::Crash(Crash::Host, Operation::Send), Side::Devbox),
    ]);
}

#[test]
fn nothing_is_lost_when_everything_is_killed() {
    let kill = |sides, operation| Fault::Crash(Crash::Everything(sides), operation);
    run(&[
        (kill(Sides::Laptop, Operation::Launch), Side::Devbox),
        (kill(Sides::Both, Operation::Close), Side::Devbox),
        (kill(Sides::Laptop, Operation::Sleep), Side::Laptop),
        (kill(Sides::Devbox, Operation::Wake), Side::Devbox),
        (kill(Sides::Devbox, Operation::Fetch), Side::Devbox),
    ]);
}

#[test]
fn nothing_is_lost_when_the_power_is_cut() {
    run(&[
        (Fault::Crash(Crash::Power(Sides::Laptop), Operation::Close), Side::Laptop),
        (Fault::Crash(Crash::Power(Sides::Both), Operation::Fetch), Side::Devbox),
    ]);
}

#[test]
fn a_tab_whose_move_is_struck_ends_up_whole_on_one_machine() {
    let crash = |crash| Fault::Crash(crash, Operation::Move);
    run(&[
        (crash(Crash::Hub), Side::Laptop),
        (crash(Crash::Host), Side::Devbox),
        (crash(Crash::TargetHost), Side::Laptop),
        (crash(Crash::Link), Side::Devbox),
        (Fault::FullDisk(Side::Devbox, Operation::Move), Side::Laptop),
    ]);
}

#[test]
fn nothing_is_lost_when_a_disk_is_full() {
    run(&[
        (Fault::FullDisk(Side::Laptop, Operation::Launch), Side::Devbox),
        (Fault::FullDisk(Side::Laptop, Operation::Close), Side::Laptop),
        (Fault::FullDisk(Side::Devbox, Operation::Close), Side::Devbox),
    ]);
}

/// `scripts/faults` sets the variables.
#[test]
fn nothing_is_lost_in_a_run_of_seeds() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("JANUS_FAULT_SEED", 1);
    let text = std::env::var("JANUS_FAULT_TEXT").unwrap_or_default();
    let mut seeds: Vec<u64> = (first..first + setting("JANUS_FAULT_ROUNDS", 1)).collect();
    seeds.retain(|&seed| Plan::of(seed).to_string().contains(&text));
    assert!(!seeds.is_empty(), "none of these rounds has {text:?} in its description");
    let tally = runner::run(&seeds, setting("JANUS_FAULT_WORLDS", 1) as usize);
    println!("{tally}");
    tally.assert_clean();
}
