//! A file for each command that does more than ask the hub and print its reply.

mod attach;
mod doctor;
mod launch;
mod send;
mod stop;
mod token;
mod transcript;
mod wait;

use std::io::IsTerminal;

use anyhow::Result;
use janus_command::Command;
use janus_protocol::VERSION;
use janus_protocol::client::Request;

pub use doctor::serve as serve_doctor;

use crate::{hub, print};

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Ask { request, json } => print::reply(hub::ask(request).await?, json),
        Command::Launch { launch, project, detached } => {
            launch::run(launch, project, detached).await
        }
        Command::Attach { label, typing } => attach::run(&label, typing).await,
        Command::Send { label, text, now } => send::run(label, text, now).await,
        Command::Wait { request, timeout } => wait::run(request, timeout).await,
        Command::Transcript { label, json } => transcript::run(label, json).await,
        Command::Doctor { address } => doctor::run(address).await,
        Command::Stop => stop::run().await,
        Command::SetToken { token, in_project } => token::set(token, in_project).await,
        Command::ListTokens { json } => {
            print::reply(hub::ask(Request::Tokens { origin: hub::origin(None)? }).await?, json)
        }
        Command::Help(text) => print::text(&text),
        Command::Version => {
            print::text(&format!("janus {} (protocol {VERSION})", env!("CARGO_PKG_VERSION")))
        }
    }
}

fn is_at_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}
