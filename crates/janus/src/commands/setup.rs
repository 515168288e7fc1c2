//! `setup`.

use anyhow::{Context, Result, ensure};
use janus_command::Setup;
use janus_home::{Driver, Home};
use janus_protocol::client::Request;
use janus_protocol::{Failure, Secret, Token};

use super::{ask, confirm, is_at_terminal, question, service};
use crate::print;

pub async fn run(choices: Setup) -> Result<()> {
    if choices == Setup::default() {
        return interview().await;
    }
    choices.driver.as_deref().map(set_driver).transpose()?;
    for (token, path) in choices.tokens {
        let file = std::fs::File::open(&path).with_context(|| format!("Cannot read {path}"))?;
        store(
            token,
            super::send::read_text(file, janus_secrets::tokens::MAX_TOKEN_BYTES as usize)?,
        )
        .await?;
    }
    if choices.service { service::run(true) } else { Ok(()) }
}

async fn interview() -> Result<()> {
    ensure!(
        is_at_terminal(),
        Failure::usage("Without a terminal, setup needs options. `janus help setup` lists them.")
    );
    let current = format!("{:?}", Home::locate()?.settings()?.terminal.driver).to_lowercase();
    let driver = question(&format!(
        "Terminal driver: builtin, tmux, or none to open no agents here? [{current}]"
    ))?;
    set_driver(if driver.is_empty() { &current } else { &driver })?;
    if confirm("Start the hub at login?")? {
        service::run(true).or_else(|error| print::text(&format!("{error:#}")))?;
    }
    print::text(
        "Tokens go to workspaces only, here and on other machines. Enter leaves one as it is.",
    )?;
    for token in Token::ALL {
        let value = rpassword::prompt_password(format!("{} token (not shown): ", token.name()))?;
        if !value.trim().is_empty() {
            store(token, value).await?;
        }
    }
    print::text(
        "Done. `janus doctor` checks this machine, and `janus doctor on <address>` another.",
    )
}

async fn store(token: Token, value: String) -> Result<()> {
    ask(Request::SetToken { token, value: Secret::new(value), project: None }).await
}

fn set_driver(name: &str) -> Result<()> {
    let name = &*name.to_lowercase();
    ensure!(
        Driver::NAMES.contains(&name),
        Failure::usage(format!("The driver is builtin, tmux or none, not {name:?}."))
    );
    Home::locate()?.change_settings(&[janus_home::Setting::Driver(name)])
}
