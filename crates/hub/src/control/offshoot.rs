//! `fork` and `reopen`: a new tab that goes on from another's conversation and work.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_harness::conversation;
use janus_protocol::Address;
use janus_protocol::client::{Launch, Offshoot, Origin};
use janus_protocol::link::{Program, Scope, Sender};

use super::launch::{Lineage, Role, launch_from};
use super::resume;
use crate::files::fetch;
use crate::tab::{Opening, Phase, Placement, Record, Seed, Stopover, Tab, Tabs, Work, feed};

pub async fn launch(tabs: &Arc<Tabs>, offshoot: Offshoot, origin: Origin) -> Result<Arc<Tab>> {
    match offshoot {
        Offshoot::Fork { label, new_label, address, prompt } => {
            let (mut launch, lineage) = fork(tabs, &*tabs.registry.find(&label)?, address).await?;
            match &mut launch.program {
                Program::Harness(spec) => spec.prompt = prompt,
                Program::Shell => {
                    ensure!(prompt.is_none(), "{label} is a shell, and takes no prompt.")
                }
            }
            launch_from(tabs, Launch { label: new_label, ..launch }, origin, lineage).await
        }
        Offshoot::Reopen { label, address } => {
            let (launch, lineage) = reopen(tabs, &label, address, &origin).await?;
            // A tab that starts over must not replace what was fetched of the closed one.
            let sender = lineage.opening.seed.as_ref().map(|seed| &seed.sender);
            let has_its_work = !matches!(sender, Some(Sender::Closed { position: None, .. }));
            let closed = lineage.parent.as_ref().filter(|_| has_its_work).map(|parent| parent.id);
            let tab = launch_from(tabs, launch, origin, lineage).await?;
            if let Some(closed) = closed {
                fetch::continue_from(closed, &tab).await.unwrap_or_else(janus_sys::log);
            }
            Ok(tab)
        }
    }
}

async fn fork(tabs: &Arc<Tabs>, tab: &Tab, address: Option<Address>) -> Result<(Launch, Lineage)> {
    tab.ensure_program()?;
    tab.ensure_open()?;
    tab.ensure_not_moving()?;
    ensure!(tab.phase() != Phase::Launching, "{tab} has not started yet. Wait for it.");
    feed::settle(tabs, tab).await;
    let (launch, mut lineage) =
        descend(tabs, tab.record(), address, Seed::of_tab(tabs, tab)?).await?;
    if let Some(carried) = &mut lineage.conversation {
        carried.new_id = conversation::new_id_like(&carried.id);
    }
    Ok((launch, lineage))
}

/// Plans a tab like the parent in a new workspace. With no `address`, that is on the same machine.
async fn descend(
    tabs: &Tabs,
    parent: Record,
    address: Option<Address>,
    seed: Seed,
) -> Result<(Launch, Lineage)> {
    let old = &parent.placement;
    let mut placement = tabs.place_at(address.or(old.address.clone()))?;
    let is_same_machine = placement.machine() == old.machine();
    if let Some(stopover) = seed.stopover.as_ref().filter(|_| is_same_machine) {
        placement.host = stopover.tab.host();
    }
    let source = old.clone.as_ref().filter(|_| is_same_machine).map(|clone| clone.source.clone());
    let launch = Launch {
        address: placement.address.clone(),
        workspace: true,
        offline: old.is_offline(),
        no_isolation: is_same_machine && old.clone.is_some() && !old.is_isolated(),
        ..Launch::of(parent.kind.program().context("The tab has no program.")?)
    };
    let lineage = Lineage {
        placement: Some(placement),
        opening: Opening { source, seed: Some(seed), ..Opening::default() },
        conversation: parent.carried(tabs).await?,
        parent: Some(parent),
        role: None,
    };
    Ok((launch, lineage))
}

async fn reopen(
    tabs: &Arc<Tabs>,
    name: &str,
    address: Option<Address>,
    origin: &Origin,
) -> Result<(Launch, Lineage)> {
    let closed: Vec<Record> = tabs.store.closed_tabs(None).await?;
    let has_run = |record: &Record| record.closure.as_ref().is_some_and(|closure| closure.has_run);
    let named =
        || closed.iter().filter(|record| record.label == name || record.id.to_string() == name);
    ensure!(
        named().next().is_some(),
        "No closed tab is called {name:?}. `janus list --closed` shows them."
    );
    let record = named().rfind(|record| has_run(record)).cloned().with_context(|| {
        format!("{name} was closed before its program had started. Launch it again.")
    })?;
    ensure!(
        record.closure.as_ref().is_none_or(|closure| closure.work != Work::Adopted),
        "Another hub had adopted {name}, so it was closed only here. To take it back: {}",
        record.way_back()
    );
    let workspace = record.placement.workspace;
    let sharers = tabs
        .registry
        .matching(|state| workspace.is_some() && state.record.placement.workspace == workspace);
    let neighbour = sharers.iter().find(|tab| !tab.is_closing());
    ensure!(
        record.phase == Phase::Closed && (neighbour.is_some() || sharers.is_empty()),
        "{name} has not finished closing. Try again once it has."
    );
    record.conversation.iter().try_for_each(|id| resume::ensure_unused(tabs, id))?;
    let role = record.team.clone().zip(record.role.clone()).map(|(team, name)| Role { team, name });
    let label = Some(tabs.registry.free_label(&record.label));

    let folder = record.placement.cwd.clone().context("The tab had no folder.")?;
    let seed = match (neighbour, workspace) {
        (Some(_), _) | (None, None) if address.is_none() => {
            let launch = Launch {
                label,
                beside: neighbour.map(|tab| tab.label()),
                ..Launch::of(record.kind.program().context("The tab has no program.")?)
            };
            let (placement, conversation) =
                (Some(Placement::in_folder(folder)), record.carried(tabs).await?);
            let lineage = Lineage {
                role,
                placement,
                conversation,
                parent: Some(record),
                ..Lineage::default()
            };
            return Ok((launch, lineage));
        }
        (Some(neighbour), _) => Seed::of_tab(tabs, neighbour)?,
        (None, None) => Seed::of_folder(tabs, folder, Scope::Everything),
        (None, Some(_)) => rescued(tabs, &record, &closed, origin)?,
    };
    let (launch, lineage) = descend(tabs, record, address, seed).await?;
    Ok((Launch { label, ..launch }, Lineage { role, ..lineage }))
}

fn rescued(tabs: &Arc<Tabs>, record: &Record, closed: &[Record], origin: &Origin) -> Result<Seed> {
    let Placement { clone, workspace, address, .. } = record.placement.clone();
    let clone = clone.context("The tab had no workspace yet.")?;
    let sharers = closed.iter().filter(|other| other.placement.workspace == workspace);
    let position = sharers.filter_map(|other| other.closure.as_ref()?.position.clone()).next_back();
    let (name, position) = (clone.rescue_name().into(), position.map(Box::new));
    let sender = Sender::Closed { name, source: clone.source, base: clone.commit, position };
    let stopover = Stopover::open(tabs, record, address, origin)?;
    let (session, scope) = (stopover.session.clone(), Scope::Everything);
    Ok(Seed { session, sender, scope, conversations: Vec::new(), stopover: Some(stopover) })
}
