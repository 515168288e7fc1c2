//! `scripts/fuzz` builds and runs this.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("TARGET").as_deref() {
    Ok("frames") => janus_fuzz::frames,
    Ok("commands") => janus_fuzz::commands,
    Ok("screen") => janus_fuzz::screen,
    _ => panic!("The targets are frames, commands and screen."),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
