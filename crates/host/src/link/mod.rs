//! The host's end of the link to a hub.

mod calls;
mod custody;
mod lanes;
mod log;
mod neighbour;
mod responder;
mod uplink;

use bytes::Bytes;
use janus_protocol::Size;

pub use calls::Calls;
pub use custody::{Charge, Custody};
pub use lanes::{Lane, Lanes};
pub use log::Logs;
pub use neighbour::describe_host;
pub use responder::{Incoming, Peer, Responder};
pub use uplink::{Link, Uplink};

/// What a viewer at the other end of a link asks of a terminal.
pub enum ViewOrder {
    Open { size: Option<Size>, typing: bool, history_from: u64, predicts: bool },
    Resize(Size),
    Credit(usize),
    Keys(Bytes),
    Close,
}
