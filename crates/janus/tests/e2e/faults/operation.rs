//! The operations that faults are aimed at: what comes before each, its commands, and what must
//! hold once the fault has passed.

use std::process::{Child, Stdio};

use janus_testkit::{DEADLINE, Random};

use super::plan::{Operation, Side};
use super::recovery::patiently;
use super::tab::Tab;
use super::work::Work;

const TIMED_OUT: i32 = 124;

/// What the user was told.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Done,
    FailedOrKilled,
}

impl Tab<'_> {
    /// Gives the tab work and messages to lose. Before a launch there are none.
    pub fn prepare(&self, operation: Operation, random: &mut Random) -> Option<Work> {
        if operation == Operation::Launch {
            return None;
        }
        self.world.open(&self.launch_line());
        let work = self.write_work(random);
        self.send();
        self.world.settle(&self.label);
        match operation {
            Operation::Launch | Operation::Send => return Some(work),
            // Closing a tab gives up its queue, so the message is accounted for beforehand.
            Operation::Close => {
                self.assert_no_message_is_lost();
                return Some(work);
            }
            Operation::Wake => {
                self.command("sleep");
            }
            Operation::Sleep | Operation::Fetch | Operation::Move => {
                self.world.janus(&format!("send {} work", self.label));
                self.world.wait_for(&self.label, "working");
            }
        }
        self.send();
        self.send();
        Some(work)
    }

    /// Starts the commands in a shell on the laptop, so that they die with the laptop.
    pub fn start(&self, operation: Operation) -> Child {
        let label = &self.label;
        let send = || {
            let text = self.messages.next_text(label);
            format!("janus send {label} {text}; echo acknowledged {text}")
        };
        let script = match operation {
            Operation::Launch => format!(
                "janus {}; {}; test $(janus wait {label} --for idle,offline) = idle",
                self.launch_line(),
                send()
            ),
            Operation::Close => format!("janus close {label}"),
            Operation::Sleep => format!("janus sleep {label}"),
            Operation::Wake => format!("janus wake {label}"),
            Operation::Fetch => format!("janus fetch {label}"),
            Operation::Move if self.plan.side == Side::Laptop => {
                format!("janus move {label} on devbox --now")
            }
            Operation::Move => format!("janus move {label} here --now"),
            Operation::Send => [(); 4].map(|()| send()).join("; "),
        };
        let mut shell = self.world.laptop.command("timeout");
        shell.args([&DEADLINE.as_secs().to_string(), "sh", "-ec", &script]);
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn await_answer(&self, commands: Child) -> Answer {
        let output = commands.wait_with_output().unwrap();
        assert_ne!(output.status.code(), Some(TIMED_OUT), "the command hung: {output:?}");
        let printed = String::from_utf8_lossy(&output.stdout);
        for text in printed.lines().filter_map(|line| line.strip_prefix("acknowledged ")) {
            self.messages.acknowledge(text);
        }
        if output.status.success() { Answer::Done } else { Answer::FailedOrKilled }
    }

    /// Holds Janus to its answer, recovers the tab, and then closes it.
    pub fn follow_up(
        &self,
        operation: Operation,
        answer: Answer,
        work: Option<Work>,
        random: &mut Random,
    ) {
        let Some(mut work) = work else { return self.follow_up_launch(answer, random) };
        match (operation, answer) {
            (Operation::Close, Answer::Done) => {
                self.await_listing("a tab that was reported closed is open", |tab| tab.is_none());
                return self.close_and_check(Some(&work), random);
            }
            (Operation::Close, _) => return self.close_and_check(Some(&work), random),
            (Operation::Sleep, Answer::Done) => {
                self.await_listing("a tab that was reported asleep is not", |tab| {
                    tab.is_some_and(|tab| tab["state"] == "asleep")
                });
                assert!(self.agents().is_empty(), "a sleeping tab has a process");
            }
            (Operation::Fetch, Answer::Done) => self.assert_fetched(&work),
            (Operation::Move, _) => {
                let is_local = self.listed().expect("the tab is gone")["host"].is_null();
                *self.side.lock().unwrap() = if is_local { Side::Laptop } else { Side::Devbox };
                assert!(answer != Answer::Done || self.side() != self.plan.side, "it did not move");
            }
            _ => {}
        }
        self.revive();
        self.assert_no_message_is_lost();
        let workspace = self.workspace();
        work.assert_in_workspace(&workspace);
        if operation == Operation::Fetch {
            self.command("fetch");
            self.assert_fetched(&work);
            // Without something new, the close might rightly find nothing to rescue.
            work.add(&workspace, "after-the-fetch", random.lines(1));
            self.rig.flush(self.plan.side);
        }
        self.close_and_check(Some(&work), random);
    }

    fn follow_up_launch(&self, answer: Answer, random: &mut Random) {
        let state = patiently("the launch neither finished nor failed", || {
            match self.listed().map(|tab| tab["state"].clone()) {
                Some(state) if state == "provisioning" || state == "reconnecting" => Err(state),
                settled => Ok(settled),
            }
        });
        let has_launched = answer == Answer::Done || state.is_some_and(|state| state == "idle");
        let mut work = None;
        if has_launched {
            self.revive();
            work = Some(self.write_work(random));
        }
        self.assert_no_message_is_lost();
        self.close_and_check(work.as_ref(), random);
    }
}
