//! What Janus's processes say to each other, and how it is framed.
//!
//! Every connection opens with a greeting that carries [`VERSION`]. [`client`] is spoken between a
//! client and the hub, [`link`] between the hub and a host, [`relay`] to `janus remote-serve`.

mod address;
pub mod client;
mod environment;
pub mod event;
mod failure;
pub mod feed;
pub mod files;
mod frame;
pub mod gauges;
mod grant;
pub mod greeting;
mod hold;
mod ids;
pub mod link;
pub mod login;
pub mod page;
mod ports;
mod program;
mod progress;
pub mod relay;
mod request;
mod rescue;
mod secret;
pub mod stream;
mod tab;
pub mod team;
pub mod wire;

pub use address::Address;
pub use environment::Environment;
pub use failure::{Failure, FailureCode, without_error_numbers};
pub use frame::{
    Body, CREDIT_STEP, Codec, Frame, LogEntry, LogEvent, MAX_FRAME_BYTES, Part, VIEW_WINDOW,
    encode_message, frame_cost,
};
pub use grant::{Grant, PushRule};
pub use hold::Hold;
pub use ids::{HostId, HubId, MonitorId, SendId, TabId, WorkspaceId, unique_name, unique_number};
pub use ports::{Destination, NetworkState, OpenPort, parse_port};
pub use progress::{Progress, Reporter, Step};
pub use request::{Dialog, Inquiry, InquiryOption, MAX_CHOICE_BYTES, Need, RequestSource};
pub use secret::{Secret, Token, Tokens};
pub use tab::{
    AcpStatus, MAX_LINE_BYTES, Outcome, Size, State, Status, TabKind, plain_line, shorten,
};

/// Raise this whenever an older peer would silently ignore something that matters.
pub const VERSION: u32 = 3;
/// From this version on, a host can hand its programs over to the next.
pub const LASTING_SINCE: u32 = 3;

/// This names the machine whose hub a command is for, as `--hub` does.
pub const HUB_VARIABLE: &str = "JANUS_HUB";

/// Set in every tab: where `janus` run there finds its host, and how it proves which tab it is.
pub const TAB_SOCKET: &str = "JANUS_TAB_SOCKET";
/// Agent CLIs hide variables with SECRET, KEY or TOKEN in their names from the commands they run.
pub const TAB_SECRET: &str = "JANUS_TAB_PROOF";
