//! Numbered output and numbered sends flow through a local and a remote tab while things are killed,
//! frozen and cut. `JANUS_FAULT_ROUNDS` and `JANUS_FAULT_SEED` choose the run.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use janus_testkit::processes::{self, Signal};
use janus_testkit::{Machine, Network, World, until};

use crate::{assert_counts_without_a_break, heard, use_stand_in};

const FAULTS: [&str; 8] = [
    "kill ssh",
    "kill remote-serve",
    "kill hub",
    "restart hub",
    "freeze ssh",
    "freeze remote-serve",
    "freeze hub",
    "cut network",
];
/// Longer than either side waits on a silent link.
const LONG_OUTAGE: Duration = Duration::from_secs(18);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn signal_all(world: &World, machine: &Machine, name: &str, signal: Signal) {
    world
        .processes(machine, name)
        .iter()
        .for_each(|process| processes::signal(process.pid, signal));
}

fn inflict(world: &World, network: Option<&Network>, fault: &str, outage: Duration) {
    let (machine, name) = match fault.split_once(' ').unwrap().1 {
        "ssh" => (&world.laptop, "/usr/bin/ssh"),
        "remote-serve" => (&world.devbox, "janus remote-serve"),
        _ => (&world.laptop, "hub-serve"),
    };
    match fault.split_once(' ').unwrap().0 {
        "kill" => signal_all(world, machine, name, Signal::KILL),
        "restart" => drop(world.janus("restart")),
        "freeze" => {
            signal_all(world, machine, name, Signal::STOP);
            sleep(outage);
            signal_all(world, machine, name, Signal::CONT);
        }
        _ => network.into_iter().for_each(|network| {
            network.cut();
            sleep(outage);
            network.mend();
        }),
    }
}

/// Sends until told to stop. Returns whether each was acknowledged.
fn keep_sending(world: &World, label: &str, stop: &AtomicBool) -> Vec<bool> {
    let mut acknowledged = Vec::new();
    while !stop.load(Ordering::Relaxed) {
        let sent = world.try_janus(&format!("send {label} {}", acknowledged.len()));
        assert!(sent.code == Some(0) || sent.stderr.contains("hub"), "{sent:?}");
        acknowledged.push(sent.code == Some(0));
        sleep(Duration::from_millis(700));
    }
    acknowledged
}

#[test]
fn nothing_is_missing_doubled_or_left_running() {
    let network = Network::create("cutting the network");
    let world = network.as_ref().map_or_else(World::remote, World::remote_across);
    use_stand_in(&world, "--count");
    let labels = [
        world.open("harness stand-in as here -w"),
        world.open("harness stand-in as there on devbox"),
    ];
    let pids = labels.clone().map(|label| world.pid(&label));
    let mut seed = setting("JANUS_FAULT_SEED", 1);
    let mut random = |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % limit
    };
    let (stop, mut counts) = (AtomicBool::new(false), BTreeMap::<_, usize>::new());
    let acknowledged = std::thread::scope(|scope| {
        let senders = [0, 1].map(|index| {
            let (world, label, stop) = (&world, &labels[index], &stop);
            scope.spawn(move || keep_sending(world, label, stop))
        });
        let inflicted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for round in 0..setting("JANUS_FAULT_ROUNDS", 10) {
                // Each kind once, then as the seed says.
                let fault =
                    FAULTS.get(round as usize).unwrap_or_else(|| &FAULTS[random(8) as usize]);
                let is_long = !fault.starts_with(['k', 'r']) && (round == 7 || random(10) == 0);
                inflict(
                    &world,
                    network.as_ref(),
                    fault,
                    if is_long { LONG_OUTAGE } else { Duration::from_millis(random(1500)) },
                );
                *counts
                    .entry(format!("{fault}{}", if is_long { " (18 s)" } else { "" }))
                    .or_default() += 1;
                // Often too short to recover in, so that faults also meet a hub or a link in mid-start.
                sleep(Duration::from_millis(random(1500)));
            }
        }));
        stop.store(true, Ordering::Relaxed);
        inflicted.unwrap();
        senders.map(|sender| sender.join().unwrap())
    });

    let mut summary = format!("faults: {counts:?}");
    for (index, machine) in [&world.laptop, &world.devbox].into_iter().enumerate() {
        let (label, acknowledged) = (&labels[index], &acknowledged[index]);
        let mut queued = usize::MAX;
        while queued > 0 {
            queued = until(|| world.json(&format!("queue {label}")).len(), |left| *left < queued);
        }
        assert_eq!((world.settle(label).as_str(), world.pid(label)), ("idle", pids[index]));
        let arrived: Vec<usize> = heard(machine).iter().map(|text| text.parse().unwrap()).collect();
        assert!(
            arrived.is_sorted_by(|one, next| one < next),
            "doubled or out of order: {arrived:?}"
        );
        // One whose hub died before it answered may or may not have been taken.
        let lost: Vec<_> = (0..acknowledged.len())
            .filter(|number| acknowledged[*number] && !arrived.contains(number))
            .collect();
        assert!(lost.is_empty(), "{label} lost {lost:?}");
        let recording = world.path(label, "recording");
        world.janus(&format!("close {label}"));
        let lines = assert_counts_without_a_break(&world, &recording);
        let failed = acknowledged.iter().filter(|is_acknowledged| !**is_acknowledged).count();
        summary += &format!(
            "\n{label}: {lines} lines, {} sends arrived, {failed} of {} send commands lost their hub",
            arrived.len(),
            acknowledged.len()
        );
    }
    world.janus("stop");
    until(|| world.processes(&world.laptop, ""), Vec::is_empty);
    world.assert_nothing_left();
    let _ = writeln!(std::io::stderr(), "{summary}");
}
