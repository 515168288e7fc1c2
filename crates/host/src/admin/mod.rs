//! Commands that look at this machine directly, with no hub.

pub mod doctor;
mod finding;
pub mod rescues;
pub mod sessions;
mod survey;
