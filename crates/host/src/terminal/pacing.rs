//! What a terminal does at each pace of output: it gathers a flood, and packs its scrollback in a
//! trickle or at rest.

use std::time::{Duration, Instant};

use tokio::time::timeout_at;

use super::Terminal;
use crate::keeping::journal::Journal;
use crate::link::Lane;

/// Small enough that a flood cannot keep a thread from other terminals.
pub const READ_BYTES: usize = 32 << 10;
/// Output that comes in such pieces, this close together, is a flood. That is gathered for a moment,
/// since the screen passes over the lines that scroll straight off.
const FLOOD_BYTES: usize = 1 << 10;
const FLOOD_GAP: Duration = Duration::from_millis(2);
/// The allocator maps fresh pages for anything over 128 KiB.
const GATHERED_BYTES: usize = 120 << 10;
const GATHER: Duration = Duration::from_millis(3);
/// A terminal's buffer takes longer than this to fill. Without the pause a flood would wake the
/// thread for every few lines, and the runtime has no timer as fine.
const REFILL: Duration = Duration::from_micros(80);
/// A terminal that has had no output for this long gives back what memory it can.
pub const REST: Duration = Duration::from_millis(200);
/// Output that trickles on never lets a terminal rest, so its scrollback is packed this often.
const PACKING_INTERVAL: Duration = Duration::from_secs(1);

impl Terminal {
    /// Each piece goes into the journal as it is read, so that a crash loses none.
    pub(super) async fn gather(&mut self, mut output: Vec<u8>, lane: Lane) -> Vec<u8> {
        self.note_output(&output);
        if output.len() >= FLOOD_BYTES
            && self.last_output.is_some_and(|last| last.elapsed() < FLOOD_GAP)
        {
            let deadline = Instant::now() + GATHER;
            output.reserve_exact(GATHERED_BYTES - output.len());
            // Keys go first, since they may be there to stop the flood.
            while output.len() + READ_BYTES <= GATHERED_BYTES
                && self.orders.is_empty()
                && Instant::now() < deadline
                && let Ok(Ok(more)) =
                    timeout_at(deadline.into(), self.pty.read_ready(READ_BYTES)).await
                && !more.is_empty()
            {
                self.note_output(&more);
                output.extend_from_slice(&more);
                if lane == Lane::Bulk && more.len() < READ_BYTES {
                    std::thread::sleep(REFILL);
                }
            }
        }
        output
    }

    pub(super) fn pack_if_trickling(&mut self, output: &[u8], now: Instant) {
        if now - self.last_packed > PACKING_INTERVAL && output.len() < READ_BYTES {
            self.screen.pack_history();
            self.last_packed = now;
        }
    }

    pub(super) fn rest(&mut self) {
        self.screen.pack_history();
        if !self.views.has_typist() {
            self.screen.shrink();
        }
        self.checkpoint_if(Journal::is_due_at_rest);
        self.host.memory_freed.notify_one();
    }
}
