//! The screen, through its public interface.

mod emulator;
mod floods;
mod outputs;
mod prediction;
mod sequences;
mod snapshots;
