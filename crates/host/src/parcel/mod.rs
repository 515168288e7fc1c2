//! Work travels between hosts as one parcel: the commits that the receiver lacks, the index, the
//! files that differ from them, and conversations. Making one only reads.

mod closed;
mod conversations;
mod files;
mod receive;
mod repository;
mod send;
mod status;
mod wire;

pub use receive::{known, unpack};
pub use send::{describe, send};
