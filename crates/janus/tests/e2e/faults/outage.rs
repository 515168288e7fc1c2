//! Rounds in which numbered output and numbered messages flow while the link or the hub fails.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::sleep;
use std::time::Duration;

use janus_testkit::processes::{self, Signal};
use janus_testkit::{LinkShape, Random, assert_contains, built, next_version};

use super::plan::{Length, Outage, Plan, Side};
use super::recovery::patiently;
use super::rig::Rig;
use super::tab::Tab;
use super::work::Work;
use crate::assert_counts_without_a_break;

const LONG_OUTAGE: Duration = Duration::from_secs(18);
const SEND_INTERVAL: Duration = Duration::from_millis(250);
/// At this rate, a diff with `LONG_DIFF_LINES` takes as long as a long outage.
const TRICKLE: u64 = 40_000;
const LONG_DIFF_LINES: usize = 40_000;

pub fn play(rig: &Rig, plan: &Plan, outage: Outage, length: Length) {
    let (tab, mut random) = (Tab::new(rig, plan, 1), plan.random());
    let (world, label) = (tab.world, &tab.label);
    world.open(&tab.launch_line());
    let mut work = tab.write_work(&mut random);
    let (agents, recording) = (tab.agents(), world.path(label, "recording"));

    while_sending(&tab, || {
        sleep(random.milliseconds(0..400));
        inflict(&tab, outage, length, &mut work, &mut random);
        // The pause is short, so a second fault can meet a hub or a link that is starting.
        sleep(random.milliseconds(0..400));
        if random.one_in(2) {
            let second = random.pick(&[Outage::KillSsh, Outage::KillRelay, Outage::KillHub]);
            inflict(&tab, second, Length::Brief, &mut work, &mut random);
        }
    });

    // Nobody helps here: the link comes back by itself, and no message is left in doubt.
    tab.send();
    if outage.may_leave_doubt() {
        tab.clear_half_typed_message();
    }
    assert_eq!(world.settle(label), "idle");
    patiently("messages were not delivered", || match tab.queue() {
        queue if queue.is_empty() || outage.may_leave_doubt() => Ok(()),
        queue => Err(queue),
    });
    tab.assert_no_message_is_lost();
    assert_eq!(tab.agents(), agents, "the agent lost its process");
    patiently("the recording stopped", || {
        world
            .recorded(&recording)
            .matches("count ")
            .nth(20)
            .map(drop)
            .ok_or("it lacks a twentieth line")
    });
    tab.close_and_check(Some(&work), &mut random);
    if !outage.may_leave_doubt() {
        assert_counts_without_a_break(world, &recording);
    }
}

fn while_sending(tab: &Tab, act: impl FnOnce()) {
    std::thread::scope(|scope| {
        // The sender stops when this end is dropped, which a panic does too.
        let (_running, stopped) = mpsc::channel::<()>();
        scope.spawn(move || {
            tab.send();
            while stopped.recv_timeout(SEND_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                tab.send();
            }
        });
        act();
    });
}

fn inflict(tab: &Tab, outage: Outage, length: Length, work: &mut Work, random: &mut Random) {
    let duration = match length {
        Length::Brief => random.milliseconds(0..1500),
        Length::Long => LONG_OUTAGE,
    };
    let ssh = || tab.rig.pids(Side::Laptop, "/usr/bin/ssh");
    let relay = || tab.rig.pids(Side::Devbox, "janus remote-serve");
    let hub = || tab.rig.pids(Side::Laptop, "hub-serve");
    match outage {
        Outage::KillSsh => processes::kill(&ssh()),
        Outage::KillRelay => processes::kill(&relay()),
        Outage::KillHub => processes::kill(&hub()),
        Outage::RestartHub => drop(tab.world.janus("restart")),
        Outage::FreezeSsh => freeze(&ssh(), duration),
        Outage::FreezeRelay => freeze(&relay(), duration),
        Outage::FreezeHub => freeze(&hub(), duration),
        Outage::CutNetwork => {
            tab.rig.network().cut();
            sleep(duration);
            tab.rig.network().mend();
        }
        Outage::Throttle => transfer_slowly(tab, length, work, random),
        Outage::KillHost => processes::kill(&tab.rig.pids(tab.side(), "host-serve")),
        Outage::Upgrade => {
            for janus in [next_version(), built("janus")] {
                for machine in [&tab.world.laptop, &tab.world.devbox] {
                    machine.install("janus", &janus);
                }
                tab.world.janus("restart");
            }
        }
        Outage::Adoption => {
            let other_hub = |line| tab.world.laptop.sh(&format!("JANUS_HOME=~/other janus {line}"));
            other_hub("adopt on devbox");
            tab.world.wait_for(&tab.label, "adopted");
            tab.world.janus("adopt on devbox");
            other_hub("stop --local");
        }
    }
}

fn freeze(pids: &[u32], duration: Duration) {
    assert!(!pids.is_empty(), "there is nothing to freeze");
    pids.iter().for_each(|&pid| processes::signal(pid, Signal::STOP));
    sleep(duration);
    pids.iter().for_each(|&pid| processes::signal(pid, Signal::CONT));
}

/// A link that is slow but moving must carry a diff and a fetch without being dropped.
fn transfer_slowly(tab: &Tab, length: Length, work: &mut Work, random: &mut Random) {
    let (rates, lines) = match length {
        Length::Brief => (100_000..2_000_000, 1000),
        Length::Long => (TRICKLE..TRICKLE + 1, LONG_DIFF_LINES),
    };
    let (workspace, sign_ins) = (tab.workspace(), tab.world.sign_ins());
    tab.world.throttle(LinkShape {
        round_trip: random.milliseconds(20..300),
        up: Some(random.within(rates.clone())),
        down: Some(random.within(rates)),
    });
    tab.command("fetch");
    tab.assert_fetched(work);
    work.add(&workspace, "long-text", random.lines(lines) + "the last line\n");
    assert_contains(tab.command("diff"), "+the last line");
    assert_eq!(tab.world.sign_ins(), sign_ins, "the slow link was dropped");
    tab.world.throttle(LinkShape::default());
}
