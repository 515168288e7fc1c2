//! The one tab of a round.

use std::path::PathBuf;
use std::sync::Mutex;

use janus_testkit::{Machine, Random, World, processes};
use serde_json::Value;

use super::messages::Messages;
use super::plan::{Crash, Fault, Plan, Side};
use super::rig::Rig;
use super::work::Work;

/// `stubborn` outlives its host, so only Janus can keep a wake from making a second process.
pub const HARNESSES: &str = "harnesses:
  plain: {command: [stand-in, --witness]}
  counting: {command: [stand-in, --witness, --count]}
  stubborn: {command: [env, --ignore-signal=HUP, stand-in, --witness]}
";

pub struct Tab<'a> {
    pub rig: &'a Rig,
    pub world: &'a World,
    pub plan: &'a Plan,
    pub label: String,
    pub messages: Messages,
    /// Only a move changes this.
    pub side: Mutex<Side>,
}

impl<'a> Tab<'a> {
    /// Names the tab, and does not launch it yet.
    pub fn new(rig: &'a Rig, plan: &'a Plan, attempt: usize) -> Self {
        let label = format!("s{}a{attempt}", plan.seed);
        Self {
            rig,
            world: &rig.world,
            plan,
            label,
            messages: Messages::default(),
            side: plan.side.into(),
        }
    }

    pub fn side(&self) -> Side {
        *self.side.lock().unwrap()
    }

    pub fn machine(&self) -> &'a Machine {
        self.rig.machine(self.side())
    }

    pub fn launch_line(&self) -> String {
        let harness = match self.plan.fault {
            Fault::Outage(..) => "counting",
            Fault::Crash(Crash::Host | Crash::TargetHost, _) => "stubborn",
            _ => "plain",
        };
        let place = match self.plan.side {
            Side::Laptop => "-w",
            Side::Devbox => "on devbox",
        };
        format!("harness {harness} as {} {place}", self.label)
    }

    /// Runs a command that must succeed, with the label as its last word.
    #[track_caller]
    pub fn command(&self, verb: &str) -> String {
        self.world.janus(&format!("{verb} {}", self.label))
    }

    /// Returns the tab's row in `list`. Any other row is a tab that an earlier round closed.
    #[track_caller]
    pub fn listed(&self) -> Option<Value> {
        let mut tabs = self.world.json("list");
        let is_alone = tabs.len() < 2 && tabs.iter().all(|tab| tab["label"] == self.label);
        assert!(is_alone, "a closed tab came back: {tabs:?}");
        tabs.pop()
    }

    pub fn workspace(&self) -> PathBuf {
        self.world.path(&self.label, "cwd")
    }

    /// The work is flushed, since Janus cannot answer for what an agent has left unwritten.
    pub fn write_work(&self, random: &mut Random) -> Work {
        let work = Work::write(self.machine(), &self.workspace(), random);
        self.rig.flush(self.side());
        work
    }

    pub fn agents(&self) -> Vec<u32> {
        // The programs that start an agent have its words in their command lines too.
        let mut pids =
            [Side::Laptop, Side::Devbox].map(|side| self.rig.pids(side, "--witness")).concat();
        pids.retain(|&pid| processes::read(pid, "comm") == "stand-in\n");
        pids
    }

    #[track_caller]
    pub fn assert_fetched(&self, work: &Work) {
        work.assert_in_repository(&self.world.laptop, &format!("refs/heads/janus/{}*", self.label));
    }
}
