//! Tabs in a person's own terminal: one with `janus attach`, all of them with `janus term`.

mod attach;
mod input;
mod prefix;
mod term;

use std::time::Duration;

use janus_sys::Descriptor;

pub use attach::{Attachment, Ending};
pub use term::run as term;

const READ_BYTES: usize = 4096;
/// Room for a large paste, so that Ctrl+] is seen even while the program does not read.
const QUEUED_READS: usize = 16 << 10;
/// How long the rest of an escape sequence may take before the start counts as the Esc key.
const SEQUENCE_GAP: Duration = Duration::from_millis(25);
const SAVE_TITLE: &str = "\x1b[22t";
const RESTORE_TITLE: &str = "\x1b[23t";

/// The next keys. Empty if the rest of a sequence did not come in time, `None` if the terminal has
/// gone.
async fn read_keys(device: &Descriptor, is_in_a_sequence: bool) -> Option<Vec<u8>> {
    tokio::select! {
        biased;
        read = device.read_ready(READ_BYTES) => read.ok().filter(|bytes| !bytes.is_empty()),
        () = tokio::time::sleep(SEQUENCE_GAP), if is_in_a_sequence => Some(Vec::new()),
    }
}
