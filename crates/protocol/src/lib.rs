//! What Janus's processes say to each other, and how it is framed.
//!
//! Every connection opens with a greeting that carries [`VERSION`]. [`client`] is spoken between a
//! client and the hub, [`link`] between the hub and a host, [`relay`] to `janus remote-serve`.

mod address;
pub mod client;
mod environment;
mod failure;
pub mod feed;
pub mod files;
mod frame;
pub mod greeting;
mod ids;
pub mod link;
pub mod login;
pub mod page;
pub mod relay;
mod rescue;
mod secret;
mod tab;
pub mod wire;

pub use address::Address;
pub use environment::Environment;
pub use failure::{Failure, FailureCode};
pub use frame::{Body, Codec, Frame, LogEntry, LogEvent, MAX_FRAME_BYTES, VIEW_WINDOW, frame_cost};
pub use ids::{HostId, SendId, TabId, WorkspaceId};
pub use secret::{Secret, Token, Tokens};
pub use tab::{Dialog, MAX_LINE_BYTES, Outcome, Size, State, Status, plain_line, shorten};

/// Raise this whenever an older peer would silently ignore something that matters.
pub const VERSION: u32 = 1;
