//! What a program on this machine needs in order to start: its folder, environment, credentials
//! and isolation, and the socket through which it reaches the hub.

mod context;
mod credentials;
mod host;
mod provisions;
mod socket;
mod trust;

pub use context::LaunchContext;
pub use host::Host;
pub use provisions::Provisions;
pub use socket::TabSocket;
pub use trust::Trust;
