//! Rounds in which an operation meets a disk that is full, or fills while it runs.

use janus_testkit::processes;

use super::plan::{Operation, Plan, Side};
use super::rig::Rig;
use super::tab::Tab;

/// With a little room, an operation gets part of the way before a write fails.
const SPARE_BYTES: [usize; 6] = [0, 0, 0, 16 << 10, 256 << 10, 4 << 20];

pub fn play(rig: &Rig, plan: &Plan, full: Side, operation: Operation) {
    let (tab, mut random) = (Tab::new(rig, plan, 1), plan.random());
    let work = tab.prepare(operation, &mut random);
    // The hub is to meet the full disk while it runs, and not while it starts.
    tab.listed();

    let disk = rig.disk(full);
    let spare = rig.machine(full).write(".spare", vec![1; random.pick(&SPARE_BYTES)]);
    disk.fill();
    std::fs::remove_file(spare).unwrap();
    let answer = tab.await_answer(tab.start(operation));
    // A hub that dies now takes with it whatever it could not store.
    let loses_hub = full == Side::Laptop && random.one_in(2);
    if loses_hub {
        processes::kill(&rig.pids(Side::Laptop, "hub-serve"));
    }
    disk.free();

    tab.follow_up(operation, answer, work, &mut random);
    tab.restart_hub();
    assert_eq!(tab.listed(), None, "a closed tab came back");
}
