//! What a user does after a fault, and what must be true when the tab has been closed.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use janus_testkit::{DEADLINE, Random};
use serde_json::Value;

use super::plan::{Side, Sides};
use super::tab::Tab;
use super::work::Work;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Tries until `probe` gives `Ok`. The pauses grow, since each try starts processes and several
/// worlds share the machine.
#[track_caller]
pub fn patiently<T, E: Debug>(complaint: &str, mut probe: impl FnMut() -> Result<T, E>) -> T {
    let (deadline, mut pause) = (Instant::now() + *DEADLINE, FIRST_PAUSE);
    loop {
        match probe() {
            Ok(found) => return found,
            Err(last) => assert!(Instant::now() < deadline, "{complaint}: {last:?}"),
        }
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

impl Tab<'_> {
    #[track_caller]
    pub fn await_listing(&self, complaint: &str, check: impl Fn(Option<&Value>) -> bool) {
        patiently(complaint, || {
            let tab = self.listed();
            if check(tab.as_ref()) { Ok(()) } else { Err(tab.map(|tab| tab.to_string())) }
        });
    }

    /// Brings the tab back until its one process is idle and no message waits for it.
    pub fn revive(&self) {
        patiently("the tab cannot be revived", || {
            let tab = self.listed().expect("a tab that nobody closed is gone");
            let agents = self.agents();
            assert!(agents.len() < 2, "two processes run for the tab: {agents:?}");
            let remedy = match tab["state"].as_str().unwrap() {
                "asleep" | "stopped" | "offline" => format!("wake {}", self.label),
                "reconnecting" => "reconnect".into(),
                // A key can land in a message, whose text then has to be cleared.
                "working" => format!("keys {} C-g C-u", self.label),
                // The hub may not have noticed yet that the process is gone.
                "idle" if agents.iter().any(|pid| tab["pid"] == *pid) => {
                    let queue = self.queue();
                    let waits = queue.iter().any(|message| message["unconfirmed"].is_null());
                    return if waits { Err(format!("{queue:?} still wait")) } else { Ok(()) };
                }
                _ => return Err(tab.to_string()),
            };
            let said = self.world.try_janus(&remedy).stderr;
            Err(format!("{} ({}), and `{remedy}` said {said:?}", tab["state"], tab["reason"]))
        });
    }

    /// Closes the tab unless it is closed, and checks all that must hold at the end of a round.
    pub fn close_and_check(&self, work: Option<&Work>, random: &mut Random) {
        patiently("the tab cannot be closed", || {
            if self.listed().is_none() {
                return Ok(());
            }
            let closed = self.world.run(&["close", &self.label]);
            if self.listed().is_none() { Ok(()) } else { Err(closed) }
        });
        if let Some(work) = work {
            self.check_rescue(work, random);
        }
        if random.one_in(4) {
            self.restart_hub();
        }
        self.assert_nothing_is_unlisted();
        assert_eq!(self.listed(), None, "a closed tab came back");
        for machine in [&self.world.laptop, &self.world.devbox] {
            machine.sh("git fsck --connectivity-only --no-dangling");
        }
    }

    /// A hub refuses to go while it has writes to repeat, so this may take several tries.
    pub fn restart_hub(&self) {
        patiently("the hub cannot be restarted", || {
            let restarted = self.world.try_janus("restart");
            if restarted.code == Some(0) { Ok(()) } else { Err(restarted) }
        });
    }

    fn check_rescue(&self, work: &Work, random: &mut Random) {
        let name = self.await_rescue();
        self.cut_power_if_planned(Sides::Both, random);
        work.assert_in_repository(self.machine(), &format!("refs/janus/rescue/{name}"));
        work.assert_ignored_files_in(&self.machine().home.join(".janus/rescue").join(&name));
        if random.one_in(3) {
            self.world.run(&["rescue", "fetch", &name]).ok();
            self.cut_power_if_planned(Sides::Laptop, random);
            self.assert_fetched(work);
        }
    }

    /// What a command has just reported as saved or fetched must be on the disk already.
    fn cut_power_if_planned(&self, sides: Sides, random: &mut Random) {
        if self.plan.fault.cuts_power() {
            self.rig.cut_power(sides, random);
        }
    }

    /// Returns the name of the tab's rescue, after trying it again if the workspace was kept.
    fn await_rescue(&self) -> String {
        patiently("the work is in no finished rescue", || {
            let rescues = self.world.json("rescue list");
            let Some(tab) = rescues.iter().find(|tab| tab["label"] == self.label) else {
                return Err("`rescue list` lacks it".to_owned());
            };
            let name = tab["saved"]["name"].as_str().unwrap();
            match &tab["saved"]["contents"]["kept"] {
                Value::Null => Ok(name.to_owned()),
                kept => Err(format!("{kept}; {:?}", self.world.run(&["rescue", "retry", name]))),
            }
        })
    }

    /// With no tab open, only the hub, the local host, its keeper and workspaces listed as kept may remain.
    fn assert_nothing_is_unlisted(&self) {
        patiently("no listing shows these", || {
            let mut left = self.stray_processes();
            let workspaces = self.workspace_folders();
            if !workspaces.is_empty() {
                let rescues = self.world.json("rescue list");
                let kept: Vec<_> = rescues
                    .iter()
                    .filter_map(|tab| tab["saved"]["contents"]["kept"]["path"].as_str())
                    .collect();
                let is_kept = |folder: &String| kept.iter().any(|path| folder.starts_with(path));
                left.extend(workspaces.into_iter().filter(|folder| !is_kept(folder)));
            }
            if left.is_empty() {
                return Ok(());
            }
            // After a power cut no hub runs, and it is the hub that finishes a close.
            self.listed();
            Err(left)
        });
    }

    fn stray_processes(&self) -> Vec<String> {
        let mut found = self.world.processes(&self.world.laptop, "");
        found.retain(|process| {
            !["hub-serve", "host-serve", "keeper-serve"]
                .iter()
                .any(|name| process.command.contains(name))
        });
        found.extend(self.world.processes(&self.world.devbox, ""));
        found.into_iter().map(|process| process.command).collect()
    }

    fn workspace_folders(&self) -> Vec<String> {
        let homes = [Side::Laptop, Side::Devbox].map(|side| &self.rig.machine(side).home);
        let listings = homes.iter().flat_map(|home| home.join(".janus/workspaces").read_dir());
        let paths = listings.flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.is_dir()).map(|path| path.display().to_string()).collect()
    }
}
