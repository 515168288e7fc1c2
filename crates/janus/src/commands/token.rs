//! `token set`.

use std::io::IsTerminal;

use anyhow::Result;
use janus_protocol::client::Request;
use janus_protocol::{Secret, Token};
use janus_secrets::tokens::MAX_TOKEN_BYTES;

use super::send::read_text;
use crate::{hub, print};

pub async fn set(token: Token, in_project: bool) -> Result<()> {
    let value = if std::io::stdin().is_terminal() {
        rpassword::prompt_password(format!("Paste the {} token (it is not shown): ", token.name()))?
    } else {
        read_text(std::io::stdin(), MAX_TOKEN_BYTES as usize)?
    };
    let project = in_project.then(|| hub::origin(None)).transpose()?;
    print::reply(
        hub::ask(Request::SetToken { token, value: Secret::new(value), project }).await?,
        false,
    )
}
