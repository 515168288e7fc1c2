//! Writes a terminal's journal, and goes on from the one that an earlier host wrote.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use janus_harness::{Agent, Memo};
use janus_protocol::link::SendOutcome;
use janus_protocol::{LogEntry, LogEvent, Secret, SendId, Size};
use janus_screen::{SavedScreen, Screen};
use janus_sys::keeper::Receipt;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Terminal;
use super::feed::SavedFeed;
use crate::driver::Exit;
use crate::keeping::journal::{Contents, Journal, Kind};

const CRASH: &str = "host: it crashed, and another took over. The program kept running";
const CUT: &str = "scrollback: only the recording has what is older than the host's crash";

/// Why a checkpoint is written.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    /// Each terminal always has one of these, so it leaves out what would double its memory.
    Routine,
    HandOver,
}

impl Occasion {
    /// Returns how many rows of scrollback, bytes of unrecorded output and feed entries are saved.
    fn limits(self) -> (usize, usize, usize) {
        match self {
            Self::Routine => (1000, 64 << 10, 3),
            Self::HandOver => (usize::MAX, usize::MAX, usize::MAX),
        }
    }
}

/// This is a stored format. Its parts are the bytes that the mask holds back, the keys that wait,
/// the unrecorded output, and then the screen's.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    occasion: Occasion,
    screen: SavedScreen,
    memo: Memo,
    outcomes: Vec<(SendId, SendOutcome)>,
    exit: Option<Exit>,
    feed: SavedFeed,
    secrets: Vec<Secret>,
    next_offset: u64,
    /// Each entry has its offset and its time.
    unrecorded: Vec<(u64, u64, Unrecorded)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unrecorded {
    Bytes(usize),
    Resize(Size),
}

/// This is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change<M = Box<Memo>> {
    Memo(M),
    Outcome(SendId, SendOutcome),
    Resize(Size),
}

/// A terminal's place with the keeper.
pub struct Kept {
    receipt: Receipt,
    journal: Journal,
    /// The journal has this one.
    memo: Memo,
}

impl Kept {
    pub fn new(receipt: Receipt, journal: Journal) -> Self {
        Self { receipt, journal, memo: Memo::default() }
    }
}

/// Asks a terminal to stand still, so that the host can exit.
pub struct Pause {
    pub paused: oneshot::Sender<Result<()>>,
    pub resumed: CancellationToken,
}

/// What an earlier host knew of a terminal.
pub struct Past {
    occasion: Occasion,
    lacks_older_rows: bool,
    memo: Memo,
    outcomes: Vec<(SendId, SendOutcome)>,
    exit: Option<Exit>,
    feed: SavedFeed,
    pub secrets: Vec<Secret>,
    next_offset: u64,
    unrecorded: Vec<LogEntry>,
    held: Bytes,
    keys: Bytes,
    later: Vec<Later>,
}

enum Later {
    Output(Bytes),
    Change(Change),
}

fn parse<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T> {
    // The parser's own text may quote a secret.
    serde_json::from_slice(json).ok().context("A checkpoint cannot be read.")
}

impl Past {
    /// Also returns the screen as it was at the checkpoint.
    pub fn read(contents: Contents) -> Result<(Self, Screen)> {
        let checkpoint: Checkpoint = parse(&contents.checkpoint)?;
        let ([held, keys, output], of_screen) =
            contents.parts.split_first_chunk().context("A checkpoint lacks a part.")?;
        let (mut output, mut unrecorded) = (Bytes::copy_from_slice(output), Vec::new());
        for (offset, at, entry) in checkpoint.unrecorded {
            let event = match entry {
                Unrecorded::Bytes(length) => {
                    LogEvent::Output(output.split_to(length.min(output.len())))
                }
                Unrecorded::Resize(size) => LogEvent::Resize(size),
            };
            unrecorded.push(LogEntry { offset, at, event });
        }
        let read = |(kind, bytes): (Kind, Bytes)| match kind {
            Kind::Output => Ok(Later::Output(bytes)),
            _ => parse(&bytes).map(Later::Change),
        };
        let past = Self {
            occasion: checkpoint.occasion,
            lacks_older_rows: checkpoint.screen.lacks_older_rows(),
            memo: checkpoint.memo,
            outcomes: checkpoint.outcomes,
            exit: checkpoint.exit,
            feed: checkpoint.feed,
            secrets: checkpoint.secrets,
            next_offset: checkpoint.next_offset,
            unrecorded,
            held: Bytes::copy_from_slice(held),
            keys: Bytes::copy_from_slice(keys),
            later: contents.later.into_iter().map(read).collect::<Result<_>>()?,
        };
        let parts: Vec<_> = of_screen.iter().map(|part| &**part).collect();
        let screen =
            Screen::restore(checkpoint.screen, &parts).context("A screen cannot be read.")?;
        Ok((past, screen))
    }
}

impl Terminal {
    /// Plays the journal again. The hub ignores the output that it has recorded already.
    pub(super) fn resume(&mut self, mut past: Past, agent: Agent, now: Instant) {
        self.host.logs.resume(self.tab, past.next_offset, past.unrecorded);
        self.companion.feed.resume(past.feed);
        let released = self.recorded.push(&past.held);
        self.record(LogEvent::Output(released.into()));
        let mut reports = Vec::new();
        for each in past.later {
            match each {
                Later::Output(output) => reports.extend(self.show(&output).reports),
                Later::Change(Change::Resize(size)) => self.resize_screen(size),
                Later::Change(Change::Outcome(id, outcome)) => past.outcomes.push((id, outcome)),
                Later::Change(Change::Memo(memo)) => (past.memo, reports) = (*memo, Vec::new()),
            }
        }
        self.agent = agent.recall(past.memo, past.outcomes, now);
        self.agent.saw_output(reports, now);
        self.input.push(past.keys.into());
        if past.exit.is_some() {
            self.leader.send_replace(None);
        }
        self.exit = past.exit;
        let _ = self.pty.resize(self.screen.size());
        if past.occasion == Occasion::Routine {
            self.notices.push(CRASH.into());
            self.notices.extend(past.lacks_older_rows.then(|| CUT.into()));
        }
    }

    pub(super) fn checkpoint(&mut self, occasion: Occasion) {
        let Some(kept) = &mut self.kept else { return };
        let (rows, bytes, entries) = occasion.limits();
        let (screen, of_screen) = self.screen.save(rows);
        let (next_offset, unrecorded) = self.host.logs.save(self.tab, bytes);
        let mut output = Vec::new();
        let describe = |LogEntry { offset, at, event }| match event {
            LogEvent::Output(bytes) => {
                output.extend_from_slice(&bytes);
                (offset, at, Unrecorded::Bytes(bytes.len()))
            }
            LogEvent::Resize(size) => (offset, at, Unrecorded::Resize(size)),
        };
        let unrecorded = unrecorded.into_iter().map(describe).collect();
        // Only a terminal that stands still knows which keys the next host would have to write.
        let keys = if occasion == Occasion::HandOver { self.input.rest() } else { Vec::new() };
        let checkpoint = Checkpoint {
            occasion,
            screen,
            memo: self.agent.memo(self.input.is_pending() && keys.is_empty()),
            outcomes: self.agent.outcomes(),
            exit: self.exit.clone(),
            feed: self.companion.feed.save(entries),
            secrets: self.mask.secrets(),
            next_offset,
            unrecorded,
        };
        let own = [self.recorded.held(), &keys, &output];
        let parts: Vec<_> = own.into_iter().chain(of_screen.iter().map(|part| &**part)).collect();
        kept.journal.begin(&serde_json::to_vec(&checkpoint).unwrap_or_default(), &parts);
        kept.memo = checkpoint.memo;
    }

    pub(super) fn checkpoint_if(&mut self, is_due: fn(&Journal) -> bool) {
        if self.kept.as_ref().is_some_and(|kept| is_due(&kept.journal)) {
            self.checkpoint(Occasion::Routine);
        }
    }

    pub(super) fn note_output(&mut self, output: &[u8]) {
        if let Some(kept) = &mut self.kept {
            kept.journal.add(Kind::Output, output);
        }
    }

    pub(super) fn note_change(&mut self, change: &Change<&Memo>) {
        if let Some(kept) = &mut self.kept {
            kept.journal.add(Kind::Change, &serde_json::to_vec(change).unwrap_or_default());
        }
    }

    /// This must come before the keys that the agent has asked for are written.
    pub(super) fn note_agent(&mut self) {
        let memo = self.agent.memo(self.input.is_pending());
        if self.kept.as_ref().is_some_and(|kept| kept.memo != memo) {
            self.note_change(&Change::Memo(&memo));
            self.kept.iter_mut().zip([memo]).for_each(|(kept, memo)| kept.memo = memo);
        }
    }

    pub(super) fn note_keys_written(&mut self) {
        if !self.input.is_pending()
            && self.kept.as_ref().is_some_and(|kept| kept.memo.awaits_keys())
        {
            self.note_agent();
        }
    }

    pub(super) async fn pause(&mut self, Pause { paused, resumed }: Pause) {
        let _ = paused.send(self.prepare_hand_over());
        resumed.cancelled().await;
        self.checkpoint(Occasion::Routine);
    }

    fn prepare_hand_over(&mut self) -> Result<()> {
        let acp = self.published.as_ref().and_then(|status| status.acp.as_ref());
        ensure!(acp.is_none_or(|agent| !agent.is_in_turn), "an ACP agent is answering");
        self.checkpoint(Occasion::HandOver);
        let is_kept = |kept: &Kept| kept.receipt.is_good() && kept.journal.is_whole();
        ensure!(
            self.kept.as_ref().is_some_and(is_kept) && self.ports.is_network_kept(),
            "no keeper holds one of its programs"
        );
        Ok(())
    }
}
