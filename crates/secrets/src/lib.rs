//! The secrets that Janus handles: the token files that it reads, and the masking of known values.

mod mask;
pub mod tokens;

pub use mask::{Mask, MaskedStream};
