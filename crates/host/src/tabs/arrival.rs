//! Gives a CLI the conversation that came in a parcel, just before it is started with it. Only then
//! is it known where that CLI looks.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use janus_harness::conversation::{self, Intake};
use janus_harness::{Cli, is_conversation_id};
use janus_sys::{disk, files};
use tokio::task::block_in_place;
use tokio::time::timeout;

use crate::isolation::janus_folder;
use crate::program::LaunchContext;
use crate::workspace::ARRIVED;

const IMPORT_TIMEOUT: Duration = Duration::from_secs(300);

pub async fn take_in(
    context: &LaunchContext,
    cli: &dyn Cli,
    program: &[String],
    id: &str,
) -> Result<()> {
    let Some(surroundings) = &context.surroundings else { return Ok(()) };
    let waiting = janus_folder(&surroundings.clone).join(ARRIVED).join(id);
    if !is_conversation_id(id) || !waiting.exists() {
        return Ok(());
    }
    let environment = &context.environment;
    let mut pieces = block_in_place(|| conversation::read_all(&waiting, [waiting.clone()]))?;
    match (cli.intake(&mut pieces, &context.folder, environment), &pieces[..]) {
        (Some(Intake::Folder(folder)), _) => {
            block_in_place(|| conversation::install(cli, id, &pieces, &folder, environment))?;
        }
        (Some(Intake::Command(word)), [piece]) => {
            import(context, program, word, &waiting.join(&piece.name)).await?;
        }
        _ => bail!("{} cannot take the conversation that came.", cli.name()),
    }
    block_in_place(|| {
        let is_there = janus_harness::has_messages(cli, id, environment)?;
        ensure!(is_there, "{} does not find the conversation that came.", cli.name());
        if let Some(record) = cli.find_record(id, environment) {
            disk::sync_tree(&record.with_file_name(""))?;
        }
        // If it came back after a power cut, it would replace the turns that follow.
        let done = waiting.with_file_name(format!(".{id}"));
        disk::rename(&waiting, &done)?;
        Ok(files::remove_tree(&done)?)
    })
}

async fn import(
    context: &LaunchContext,
    program: &[String],
    word: &str,
    file: &Path,
) -> Result<()> {
    let LaunchContext { environment, folder, confinement, .. } = context;
    let mut command = janus_sys::command(&program[0], environment, folder, confinement)?;
    command.args(&program[1..]).arg(word).arg(file).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let output = timeout(IMPORT_TIMEOUT, confinement.spawn(&mut command)?.wait_with_output()).await;
    let output = output.with_context(|| format!("`{} {word}` did not finish", program[0]))??;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{} {word}` failed: {}", program[0], complaint.trim());
    Ok(())
}
