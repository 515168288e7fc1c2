//! `token set` and `token list`.

use anyhow::{Context, Result};
use janus_protocol::client::{Origin, Reply, TokenInfo};
use janus_protocol::{Secret, Token};
use janus_secrets::tokens::{self, TokenFiles};

use crate::tab::{Project, Tabs};

pub async fn set(
    tabs: &Tabs,
    token: Token,
    value: Secret,
    project: Option<Origin>,
) -> Result<Reply> {
    let value = tokens::parse(value.expose()).context("The token was not stored")?;
    tabs.mask.learn(&value);
    let git = match project {
        Some(origin) => Some(
            Project::find(&origin)
                .await?
                .git
                .context("--project needs a git repository. Run it in one.")?,
        ),
        None => None,
    };
    let path = TokenFiles { home: &tabs.home, project: git.as_ref() }.store(token, &value).await?;
    Ok(Reply::Path { path: path.display().to_string() })
}

pub async fn list(tabs: &Tabs, origin: Origin) -> Result<Reply> {
    let project = Project::find(&origin).await?;
    let mut tokens = Vec::new();
    for name in Token::ALL {
        let found = project.token_files(&tabs.home).find(name).await;
        let problem = found.as_ref().err().map(|error| format!("{error:#}"));
        let source = found.ok().flatten().map(|found| found.path.display().to_string());
        tokens.push(TokenInfo { name, source, problem });
    }
    Ok(Reply::Tokens { tokens })
}
