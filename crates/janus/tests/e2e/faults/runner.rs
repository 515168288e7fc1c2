//! Runs rounds in several worlds at once, and goes on after one has failed.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::plan::{Fault, Plan};
use super::rig::{Medium, Rig};
use super::tally::{Strikes, Tally};
use super::{crash, full_disk, outage};

/// A world is replaced after this many, since its repositories and its listings only grow.
const ROUNDS_IN_A_WORLD: usize = 25;
const MAX_COMPLAINT_CHARS: usize = 400;

pub fn run(seeds: &[u64], worlds: usize) -> Tally {
    let mut plans: Vec<Plan> = seeds.iter().copied().map(Plan::of).collect();
    // Rounds that need the same kind of disk run together, so that they can share a world.
    plans.sort_by_key(|plan| Medium::for_fault(plan.fault));
    let (next, tally) = (AtomicUsize::new(0), Mutex::new(Tally::default()));
    let take = || plans.get(next.fetch_add(1, Ordering::Relaxed));
    std::thread::scope(|scope| {
        for _ in 0..worlds {
            scope.spawn(|| work_through(std::iter::from_fn(take), &tally));
        }
    });
    tally.into_inner().unwrap()
}

fn work_through<'a>(plans: impl Iterator<Item = &'a Plan>, tally: &Mutex<Tally>) {
    let mut spare: Option<Rig> = None;
    for plan in plans {
        if plan.fault.needs_root() && !janus_testkit::has_root(&plan.kind()) {
            tally.lock().unwrap().count_not_run();
            continue;
        }
        let (medium, start) = (Medium::for_fault(plan.fault), Instant::now());
        // A failure drops the rig while it unwinds, which prints the logs of its daemons.
        let result = catch_unwind(AssertUnwindSafe(|| {
            let fits = |rig: &Rig| rig.medium == medium && rig.rounds < ROUNDS_IN_A_WORLD;
            let mut rig = spare.take().filter(fits).unwrap_or_else(|| Rig::new(medium));
            rig.rounds += 1;
            let strikes = play(&rig, plan);
            spare = Some(rig);
            strikes
        }));
        let verdict = if result.is_ok() { "ok" } else { "FAILED" };
        println!("{plan}: {verdict} in {:.1?}", start.elapsed());
        tally.lock().unwrap().count(plan, result.map_err(complaint));
    }
}

fn play(rig: &Rig, plan: &Plan) -> Strikes {
    match plan.fault {
        Fault::Outage(outage, length) => outage::play(rig, plan, outage, length),
        Fault::Crash(crash, operation) => return crash::play(rig, plan, crash, operation),
        Fault::FullDisk(side, operation) => full_disk::play(rig, plan, side, operation),
    }
    Strikes::default()
}

/// Returns the start of a panic's message, on one line.
fn complaint(panic: Box<dyn Any + Send>) -> String {
    let text = match panic.downcast_ref::<String>() {
        Some(text) => text.as_str(),
        None => panic.downcast_ref::<&str>().copied().unwrap_or_default(),
    };
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.chars().take(MAX_COMPLAINT_CHARS).collect()
}
