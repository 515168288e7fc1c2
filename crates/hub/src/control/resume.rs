//! `--resume`: the conversations that were begun outside Janus.

use std::path::Path;

use anyhow::{Result, ensure};
use janus_harness::conversation::{self, Listed};
use janus_protocol::client::{Launch, Origin, Reply};
use janus_protocol::link::{Carried, HarnessSpec, Program};
use janus_protocol::{Failure, plain_line, shorten};
use jiff::Timestamp;
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::{launch, table};
use crate::tab::Tabs;

const MAX_LISTED: usize = 30;
const MAX_TITLE_BYTES: usize = 70;

#[derive(Serialize)]
struct Conversation {
    id: String,
    changed: Timestamp,
    first_prompt: String,
}

/// Lists those of the origin's folder, the newest first.
pub async fn list(tabs: &Tabs, name: String, origin: Origin) -> Result<Reply> {
    let mut spec = HarnessSpec { name: name.clone(), ..HarnessSpec::default() };
    launch::configure(&mut spec, &tabs.home.settings()?)?;
    let (cli, mask) = (janus_harness::for_program(&Program::Harness(spec)), tabs.mask.clone());
    let folder = origin.folder.clone();
    let read = move || {
        let mut all = cli.conversations(Path::new(&origin.folder), &origin.environment);
        all.sort_by_key(|listed| std::cmp::Reverse(listed.changed));
        let describe = |Listed { id, changed }| {
            let prompt = conversation::first_prompt(cli, &id, &origin.environment)?;
            let mut first_prompt = plain_line(&mask.text(&prompt).replace('\n', " "));
            shorten(&mut first_prompt, MAX_TITLE_BYTES);
            Some(Conversation {
                id: plain_line(&id),
                changed: changed.try_into().ok()?,
                first_prompt,
            })
        };
        all.into_iter().filter_map(describe).take(MAX_LISTED).collect::<Vec<_>>()
    };
    let all = spawn_blocking(read).await?;
    if all.is_empty() {
        return Ok(Reply::Text { text: format!("{name} has had no conversation in {folder}.") });
    }
    table(&all, &["ID", "CHANGED", "FIRST PROMPT"], |each| {
        let changed =
            each.changed.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R");
        (vec![each.id.clone(), changed.to_string(), each.first_prompt.clone()], Vec::new())
    })
}

pub async fn find(tabs: &Tabs, launch: &Launch, id: &str, origin: &Origin) -> Result<Carried> {
    let cli = janus_harness::for_program(&launch.program);
    let (own_id, environment) = (id.to_owned(), origin.environment.clone());
    let exists = janus_harness::is_conversation_id(id)
        && spawn_blocking(move || janus_harness::has_messages(cli, &own_id, &environment))
            .await??;
    ensure!(
        exists,
        Failure::usage(format!(
            "{} has no conversation {id:?} here. --resume with no id lists them.",
            cli.name()
        ))
    );
    // On this machine a workspace goes on with a copy, so that the original stays where it is.
    let is_copied = launch.address.is_none() && launch::wants_workspace(launch);
    let new_id = if is_copied { conversation::new_id_like(id) } else { id.into() };
    ensure_unused(tabs, &new_id)?;
    let is_read = |name: &str| name == "HOME" || cli.table().folder_variables.contains(&name);
    let variables = origin
        .environment
        .only(|name| is_read(name) || cli.table().settings_variables.contains(&name));
    Ok(Carried {
        program: launch.program.clone(),
        id: id.into(),
        new_id,
        has_messages: true,
        variables,
    })
}

pub fn ensure_unused(tabs: &Tabs, id: &str) -> Result<()> {
    match tabs
        .registry
        .open()
        .into_iter()
        .find(|tab| tab.record().conversation.as_deref() == Some(id))
    {
        Some(tab) => anyhow::bail!(
            "That conversation is open in {tab}. `janus fork {tab}` makes a copy of it."
        ),
        None => Ok(()),
    }
}
