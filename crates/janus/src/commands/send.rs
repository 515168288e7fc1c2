//! `send`.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use janus_protocol::Failure;
use janus_protocol::client::{MAX_TEXT_BYTES, Request};

use super::progress;
use crate::print;

pub async fn run(label: String, text: Option<String>, now: bool) -> Result<()> {
    let text = text.map_or_else(|| read_text(std::io::stdin(), MAX_TEXT_BYTES), Ok)?;
    print::reply(progress::ask(Request::Send { label, text, now }).await?, false)
}

pub fn read_text(input: impl Read, limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        Failure::usage(format!(
            "The text is over the limit of {} KiB. Nothing was sent.",
            limit >> 10
        ))
    );
    String::from_utf8(bytes).context("The text must be UTF-8")
}
