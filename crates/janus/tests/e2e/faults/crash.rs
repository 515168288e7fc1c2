//! Rounds in which processes die, or the power goes, at a seeded point inside an operation.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Child;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use janus_testkit::Random;
use janus_testkit::processes::{self, Signal};

use super::plan::{Aim, Crash, Operation, Plan, Side};
use super::rig::Rig;
use super::tab::Tab;
use super::tally::Strikes;
use super::work;

const MAX_ATTEMPTS: usize = 8;
const WATCH_INTERVAL: Duration = Duration::from_millis(1);
/// Only a strike that comes too late shows how long an operation takes. Each one that lands
/// stretches the estimate, so that a single quick run cannot keep the ends out of reach.
const STRETCH: f64 = 1.03;

/// How long each operation is thought to take on this machine, under its present load.
static ESTIMATES: Mutex<BTreeMap<(Operation, Side), Duration>> = Mutex::new(BTreeMap::new());

enum Point {
    After(Duration),
    WhenDeleted(PathBuf),
}

impl Point {
    fn choose(tab: &Tab, operation: Operation, attempt: usize, random: &mut Random) -> Self {
        if tab.plan.aim == Aim::Deletion && attempt == 1 {
            return Self::WhenDeleted(tab.workspace().join(work::any_file(random)));
        }
        // An operation that was never timed runs to its end, and the strike follows it.
        let estimate = ESTIMATES.lock().unwrap().get(&(operation, tab.plan.side)).copied();
        let fraction = random.fraction();
        Self::After(estimate.map_or(Duration::MAX, |whole| whole.mul_f64(fraction)))
    }

    fn has_come(&self, start: Instant) -> bool {
        match self {
            Self::After(delay) => start.elapsed() >= *delay,
            Self::WhenDeleted(file) => !file.exists(),
        }
    }
}

/// A strike that comes too late is checked like any other, and the round then tries again.
pub fn play(rig: &Rig, plan: &Plan, crash: Crash, operation: Operation) -> Strikes {
    let mut random = plan.random();
    for attempt in 1..=MAX_ATTEMPTS {
        let tab = Tab::new(rig, plan, attempt);
        let work = tab.prepare(operation, &mut random);
        let point = Point::choose(&tab, operation, attempt, &mut random);
        let known = victims(&tab, crash);

        let (mut commands, start) = (tab.start(operation), Instant::now());
        // Early in a launch there may be nothing to kill yet.
        let is_due =
            || point.has_come(start) && !(known.is_empty() && victims(&tab, crash).is_empty());
        while is_running(&mut commands) && !is_due() {
            std::thread::sleep(WATCH_INTERVAL);
        }
        // Finding processes takes long enough to miss a point, so the known ones stop first.
        known.iter().for_each(|&pid| processes::signal(pid, Signal::STOP));
        let is_inside = is_running(&mut commands);
        learn(operation, plan.side, is_inside, start.elapsed());
        strike(&tab, crash, &mut random);

        let answer = tab.await_answer(commands);
        tab.follow_up(operation, answer, work, &mut random);
        if is_inside {
            return Strikes { inside: 1, after: attempt - 1 };
        }
    }
    panic!("none of {MAX_ATTEMPTS} strikes fell inside the operation");
}

fn is_running(commands: &mut Child) -> bool {
    commands.try_wait().unwrap().is_none()
}

fn learn(operation: Operation, side: Side, is_inside: bool, elapsed: Duration) {
    let mut estimates = ESTIMATES.lock().unwrap();
    if !is_inside {
        estimates.insert((operation, side), elapsed);
    } else if let Some(estimate) = estimates.get_mut(&(operation, side)) {
        *estimate = estimate.mul_f64(STRETCH);
    }
}

fn victims(tab: &Tab, crash: Crash) -> Vec<u32> {
    // In half of the rounds the keeper goes too, and the terminals with it.
    let names = &["host-serve", "keeper-serve"][..1 + tab.plan.seed as usize % 2];
    let host = |side| names.iter().flat_map(|name| tab.rig.pids(side, name)).collect();
    match crash {
        Crash::Hub => tab.rig.pids(Side::Laptop, "hub-serve"),
        Crash::Host => host(tab.plan.side),
        Crash::TargetHost => host(tab.plan.side.other()),
        Crash::Link => tab.rig.pids(Side::Laptop, "/usr/bin/ssh"),
        Crash::Everything(sides) | Crash::Power(sides) => tab.rig.all_pids(sides),
    }
}

fn strike(tab: &Tab, crash: Crash, random: &mut Random) {
    match crash {
        Crash::Hub | Crash::Host | Crash::TargetHost | Crash::Link => {
            processes::kill(&victims(tab, crash))
        }
        Crash::Everything(sides) => tab.rig.kill_everything(sides),
        Crash::Power(sides) => tab.rig.cut_power(sides, random),
    }
}
