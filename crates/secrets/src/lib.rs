//! The secrets that Janus handles: the token files that it reads, and the masking of known values.

mod mask;
mod sensitivity;
pub mod tokens;

pub use mask::{Mask, MaskedStream};
pub use sensitivity::{Sensitivity, passwords_in_urls};
