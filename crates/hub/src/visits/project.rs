//! `--here`, `fetch` and `push`, between this machine's project and the tabs of another's hub.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use janus_git::Git;
use janus_protocol::client::{Cargo, Manifest, Origin, Reply, StandIn};
use janus_protocol::link::calls::Packed;
use janus_protocol::link::{Scope, Unpacked};
use janus_protocol::stream::Stream;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Address, Failure, Reporter, WorkspaceId, plain_line};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::Visit;
use super::courier::Courier;
use crate::files::courier::{next_piece, pass_on};
use crate::files::fetch::land;
use crate::files::push::plan;
use crate::hosts;
use crate::tab::{Kind, Opening, Placement, Preparation, Project, Record, Seed, Stopover, Tabs};

/// A copy stays this long after a command that did not wait until it had been used.
const COPY_LIFE: Duration = Duration::from_secs(900);

async fn repository(origin: &Origin) -> Result<(Project, Git)> {
    let project = Project::find(origin).await?;
    let git = project.git.clone().with_context(|| {
        format!("{} is in no git repository. Run this in your copy of the project.", origin.folder)
    })?;
    Ok((project, git))
}

async fn manifest(visit: &Arc<Visit>, label: &str) -> Result<Manifest> {
    Courier::send(visit, label, Cargo::Nothing).await?.reply().await
}

pub async fn fetch(
    visit: &Arc<Visit>,
    label: String,
    message: Option<String>,
    origin: Origin,
) -> Result<Reply> {
    let ((_, git), manifest) = tokio::try_join!(repository(&origin), manifest(visit, &label))?;
    let project = git.kinship_for_fetch(&manifest.tab.to_string()).await?;
    let mut courier = Courier::send(visit, &label, Cargo::Pack { project, message }).await?;
    if let Some(first) = next_piece(&mut courier.reader).await? {
        let storing = git.store_pack("fetch", async |mut input| {
            input.write_all(&first).await?;
            while let Some(bytes) = next_piece(&mut courier.reader).await? {
                input.write_all(&bytes).await?;
            }
            Ok(input.flush().await?)
        });
        storing.await?;
    }
    land(&git, (manifest.tab, &label), courier.reply::<Packed>().await?).await
}

pub async fn push(
    tabs: &Arc<Tabs>,
    visit: &Arc<Visit>,
    label: String,
    reference: Option<String>,
    origin: Origin,
) -> Result<Reply> {
    let ((_, git), manifest) = tokio::try_join!(repository(&origin), manifest(visit, &label))?;
    ensure!(manifest.known.is_some(), "{label} has no workspace to push into.");
    let (parcel, reply) = plan(&git, &label, manifest, reference).await?;
    let mut courier = Courier::send(visit, &label, Cargo::Parcel).await?;
    let (host, silent) = (tabs.local_session().current_version().await?, Reporter::silent());
    let passing = async |stream: &mut Stream| pass_on(stream, &mut courier.writer).await;
    match host.call_with_stream(parcel, &silent, passing).await {
        // If it is the other side that has stopped, its reply says why.
        Err(error) if !error.is::<std::io::Error>() => Err(error),
        _ => courier.reply::<Unpacked>().await.map(|_| reply),
    }
}

/// The other hub starts `--here` from the copy, as it would from a project of its own machine.
pub async fn lend_copy(
    tabs: &Arc<Tabs>,
    visit: &Visit,
    address: Address,
    origin: Origin,
    mut reader: Reader<impl AsyncRead + Unpin>,
    mut writer: Writer<impl AsyncWrite + Unpin>,
) -> Result<()> {
    let placement = Placement { address: Some(address), ..visit.stopover.tab.placement() };
    let copied = tokio::select! {
        copied = copy(tabs, visit, placement, origin) => copied,
        _ = reader.next() => return Ok(()),
    };
    let reply = copied.as_ref().map(|(_, stand_in)| stand_in);
    writer.message(&reply.map_err(|error| Failure::new(format!("{error:#}")))).await?;
    if copied.is_ok() && !matches!(reader.next().await, Ok(Some(_))) {
        tokio::time::sleep(COPY_LIFE).await;
    }
    Ok(())
}

async fn copy(
    tabs: &Arc<Tabs>,
    visit: &Visit,
    placement: Placement,
    origin: Origin,
) -> Result<(Stopover, StandIn)> {
    let ((project, _), host) = tokio::try_join!(repository(&origin), visit.host())?;
    let record = Record::new(Kind::Stopover, project.root.clone(), placement);
    let stopover = Stopover::of(tabs, record, "here", hosts::Origin::from(origin.clone()))?;
    let seed = Some(Seed::of_folder(tabs, origin.folder, Scope::Work));
    // Nothing ever runs in it.
    let (mut opening, silent) =
        (Opening { seed, is_unisolated: true, ..Opening::default() }, Reporter::silent());
    let mut preparation =
        Preparation::new(tabs, &stopover.tab, &project, host, WorkspaceId::random(), None);
    preparation.open("here".into(), &mut opening, &silent).await?;
    let unpacked =
        preparation.fill(&opening.seed.context("There is nothing to copy.")?, &silent).await?;
    let source = stopover.tab.placement().clone.context("No copy was made.")?.source;
    Ok((stopover, StandIn { folder: unpacked.folder, source: plain_line(&source) }))
}
