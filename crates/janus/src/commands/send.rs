//! `send`.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use janus_protocol::Failure;
use janus_protocol::client::{MAX_TEXT_BYTES, Request};

use crate::{hub, print};

pub async fn run(label: String, text: Option<String>, now: bool) -> Result<()> {
    let text = text.map_or_else(|| read_input(MAX_TEXT_BYTES), Ok)?;
    print::reply(hub::ask(Request::Send { label, text, now }).await?, false)
}

pub fn read_input(limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        Failure::usage(format!(
            "Standard input is over the limit of {} KiB. Nothing was sent.",
            limit >> 10
        ))
    );
    String::from_utf8(bytes).context("Standard input must be UTF-8")
}
