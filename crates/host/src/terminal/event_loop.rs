//! A terminal's loop, and the choice of the lane that it runs in.

use std::time::{Duration, Instant};

use janus_protocol::link::Echo;
use janus_protocol::{HostId, LogEvent};
use tokio::time::{sleep_until, timeout};

use super::pacing::{READ_BYTES, REST};
use super::{Order, Terminal};
use crate::link::Lane;

const HEAVY_STEP: Duration = Duration::from_millis(2);
/// How long heavy work keeps a terminal out of the quick lane.
const HEAVY_MEMORY: Duration = Duration::from_secs(1);
/// How long keys and output may go ahead of a look that is due.
const LOOK_SLACK: Duration = Duration::from_millis(2);
const LAST_WORDS: Duration = Duration::from_millis(100);

/// A terminal on its way to the other lane, and an order that it is to obey there.
type Moving = (Box<Terminal>, Option<Order>);

impl Terminal {
    /// Returns early if the terminal panicked.
    pub async fn run(self: Box<Self>) {
        let mut moving = Some((self, None));
        while let Some((terminal, order)) = moving {
            let host = terminal.host.clone();
            let lane = terminal.lane(Instant::now());
            moving = host.lanes.get(lane).spawn(terminal.run_in(lane, order)).await.unwrap_or(None);
        }
    }

    fn lane(&self, now: Instant) -> Lane {
        let is_heavy = self.last_heavy.is_some_and(|last| now - last < HEAVY_MEMORY);
        match self.views.has_typist() && !is_heavy && !self.views.await_history() {
            true => Lane::Quick,
            false => Lane::Bulk,
        }
    }

    async fn run_in(mut self: Box<Self>, lane: Lane, order: Option<Order>) -> Option<Moving> {
        self.pty.move_to_this_runtime();
        order.into_iter().for_each(|order| self.take_order(order));
        loop {
            let now = Instant::now();
            self.look_if_due(now, LOOK_SLACK);
            let echo = if self.views.owes_acknowledgement() { self.echo() } else { Echo::Possible };
            self.views.flush(&self.screen, echo, now);
            if self.lane(now) != lane {
                return Some((self, None));
            }
            let rest = self.last_output.map(|last| last + REST);
            let wake = [self.next_look, self.views.due(&self.screen, now), rest]
                .into_iter()
                .flatten()
                .min();
            let typing = self.input.next(self.agent.is_typing(now));
            tokio::select! {
                biased;
                written = self.pty.write_some(typing), if !typing.is_empty() => {
                    self.input.advance(written.ok());
                    self.note_keys_written();
                }
                Some(order) = self.orders.recv() => match order {
                    order if order.reads_history() && lane == Lane::Quick => {
                        self.last_heavy = Some(Instant::now());
                        return Some((self, Some(order)));
                    }
                    Order::Pause(pause) => self.pause(pause).await,
                    order => self.take_order(order),
                },
                Some(event) = self.companion.events.recv() => {
                    let now = Instant::now();
                    self.companion.pass_on(event, &mut self.agent, now);
                    self.look_soon(now);
                }
                Some(()) = async { self.assistant.as_mut()?.changed().await; Some(()) } => {
                    self.publish();
                }
                () = self.ports.changes_from(self.published.as_ref()) => self.publish(),
                () = self.finished.cancelled() => break,
                exit = &mut self.program.exit, if self.exit.is_none() => {
                    self.leader.send_replace(None);
                    self.read_last_words().await;
                    self.end(exit);
                }
                output = self.pty.read_ready(READ_BYTES), if self.is_open => {
                    let output = self.gather(output.unwrap_or_default(), lane).await;
                    self.digest(&output).await;
                }
                () = sleep_until(wake.unwrap_or(now).into()), if wake.is_some() => {
                    self.look_if_due(Instant::now(), Duration::ZERO);
                    if self.last_output.take_if(|last| last.elapsed() >= REST).is_some() {
                        self.weigh(Self::rest);
                    }
                }
            }
        }
        self.read_last_words().await;
        let rest = self.recorded.finish();
        self.record(LogEvent::Output(rest.into()));
        None
    }

    /// Returns whether the step was heavy.
    fn weigh(&mut self, step: impl FnOnce(&mut Self)) -> bool {
        let start = Instant::now();
        step(self);
        let is_heavy = start.elapsed() > HEAVY_STEP;
        if is_heavy {
            self.last_heavy = Some(start);
        }
        is_heavy
    }

    fn look_if_due(&mut self, now: Instant, slack: Duration) {
        if self.next_look.is_some_and(|due| due + slack <= now) {
            self.weigh(|terminal| terminal.look(now));
        }
    }

    fn take_order(&mut self, order: Order) {
        let host = self.host.clone();
        host.lanes.within(Lane::Bulk, || self.weigh(|terminal| terminal.obey(order)));
    }

    async fn digest(&mut self, output: &[u8]) {
        if self.weigh(|terminal| terminal.take_output(output)) || output.len() >= READ_BYTES {
            self.last_heavy = Some(Instant::now());
            // The runtime looks for other terminals' output only between tasks.
            tokio::task::yield_now().await;
        }
        self.last_output = Some(Instant::now());
        // Only the CPU limits a local recording. A slow network must not slow an agent.
        if self.host.id == HostId::LOCAL {
            self.host.logs.let_recorder_catch_up(self.tab).await;
        }
        tokio::task::consume_budget().await;
    }

    async fn read_last_words(&mut self) {
        let _ = timeout(LAST_WORDS, async {
            while self.is_open {
                let output = self.pty.read_ready(READ_BYTES).await.unwrap_or_default();
                self.note_output(&output);
                self.take_output(&output);
                tokio::task::yield_now().await;
            }
        })
        .await;
    }
}
