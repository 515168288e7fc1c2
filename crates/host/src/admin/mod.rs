//! Commands that look at this machine directly, with no hub.

pub mod doctor;
pub mod rescues;
pub mod sessions;
