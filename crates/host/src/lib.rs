//! A host: one machine's terminals and workspaces, served to one hub at a time.
//!
//! It is a process of its own, apart from the hub and from `janus remote-serve`, so it outlives its
//! link. A new link displaces the old one. ARCHITECTURE.md gives the order of its folders.

mod acp;
mod admin;
mod driver;
mod files;
mod isolation;
mod keeping;
mod lending;
mod link;
mod outside;
mod parcel;
mod ports;
mod program;
pub mod relay;
mod results;
mod server;
mod tabs;
mod terminal;
mod workspace;

pub use admin::{doctor, rescues, sessions};
pub use driver::serve_window;
pub use files::trash;
pub use outside::inside::{ROLE as OUTSIDE_ROLE, run as ask_outside};
pub use server::{CHECK_ROLE, REVIVAL_ROLE, check_take_over, serve};
pub use workspace::OldTmp;
