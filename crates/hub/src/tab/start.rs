//! Brings a tab's program up on its host, for a launch and for a wake alike.

use std::sync::Arc;

use anyhow::{Context, Result};
use janus_protocol::link::calls::{self, LEFT_OUT, Started};
use janus_protocol::link::{Disposal, Place, Program, StartSpec, Wake};
use janus_protocol::{Environment, Failure, FailureCode, Size, Step, Tokens};
use jiff::Timestamp;

use super::description::offer_adoption;
use super::display::LaunchStep;
use super::driver::Outcome;
use super::{Event, Notice, Opening, Preparation, Project, Tab, TabState, Tabs, tell_of_folder};
use crate::hosts::ENDED_EARLY;

const LOCAL_HOST_ENDED: &str =
    "Janus's host process ended before the tab was ready. Launch it again.";

/// What a start needs and the store must not keep.
pub struct Start {
    pub program: Program,
    pub project: Project,
    pub tokens: Tokens,
    /// The launching shell's environment, while this hub still has it.
    pub environment: Option<Environment>,
    pub size: Size,
    /// Only a launch has this.
    pub opening: Option<Opening>,
    /// A launch has this too, if it goes on with a conversation.
    pub wake: Option<Wake>,
}

pub async fn run(tabs: &Arc<Tabs>, tab: &Arc<Tab>, start: Start) -> Outcome {
    // A hub that is killed from here on must find the tab, or its program would run unlisted.
    if let Err(error) = tabs.store.flush().await {
        let why = Start::refusal(&error);
        return Outcome { failure: Some(Failure::new(&why)), event: Some(Event::WriteFailed(why)) };
    }
    let Err(error) = start.on_host(tabs, tab).await else { return Event::Started.into() };
    let failure = Failure::from(error);
    let event = match failure.code {
        FailureCode::Disconnected if tab.placement().is_local() => {
            Event::StartInterrupted(LOCAL_HOST_ENDED.into())
        }
        FailureCode::Disconnected => Event::StartInterrupted(ENDED_EARLY.into()),
        _ => Event::StartFailed(failure.message.clone()),
    };
    Outcome { event: Some(event), failure: Some(failure) }
}

impl Start {
    /// Says why nothing starts while the store cannot be written.
    pub fn refusal(error: &anyhow::Error) -> String {
        format!("{error:#}. Nothing was started. Free some space, then try again.")
    }

    async fn on_host(mut self, tabs: &Arc<Tabs>, tab: &Arc<Tab>) -> Result<()> {
        let session = tabs.session_of(tab);
        let host = session.current_version().await?;
        let (placement, created) = (tab.placement(), tab.read(|state| state.record.created));
        let environment = self.environment.clone().filter(|_| placement.is_local());
        let mut heading = Vec::new();
        let place = match placement.workspace {
            Some(id) => {
                if let Some(opening) = self.opening.take() {
                    let preparation = Preparation::new(
                        tabs,
                        tab,
                        &self.project,
                        host.clone(),
                        id,
                        environment.clone(),
                    );
                    heading = prepare(tabs, tab, preparation, opening).await?;
                }
                let forwarded = !placement.is_local();
                let is_trusted = forwarded && self.is_trusted_here(tab).await;
                Place::Workspace { id, tokens: self.tokens, forwarded, is_trusted }
            }
            None => Place::Folder { path: placement.cwd.context("The tab has no folder.")? },
        };
        let spec = StartSpec {
            tab: tab.id,
            label: tab.label(),
            program: self.program,
            place,
            environment,
            size: self.size,
            heading,
            age: Timestamp::now().duration_since(created).as_millis().try_into().unwrap_or(0),
            wake: self.wake,
        };
        // The next hub waits for a launch's host only if the store shows that it has a workspace.
        tabs.store.flush().await?;
        if !session.is_established() {
            tokio::spawn(offer_adoption(tabs.clone(), tab.clone(), host.clone()));
        }
        session.establish(&host).await?;
        // No program runs that a hub which adopts its host would not hear of.
        tabs.describe_to(&session).await;
        let Started { notices, notes, credentials } =
            host.call(calls::Start { spec: Box::new(spec) }).await?;
        tab.change(|state| {
            state.record.credentials = credentials;
            state.launch_step = LaunchStep::default();
            state.record.is_dozing = false;
            state.record.notices.retain(|notice| match notice {
                Notice::Routine(text) => !text.starts_with(LEFT_OUT) || notes.contains(text),
                _ => true,
            });
            notes.into_iter().for_each(|note| state.add_notice(Notice::Routine(note)));
            notices.into_iter().for_each(|notice| state.add_notice(Notice::FromMachine(notice)));
        });
        Ok(())
    }

    /// Trust in the launching project carries over to another copy of the same repository.
    async fn is_trusted_here(&self, tab: &Tab) -> bool {
        let cli = janus_harness::for_program(&self.program);
        let origin = tab.placement().clone.map(|clone| clone.origin).unwrap_or_default();
        let environment = self.environment.clone().unwrap_or_else(janus_sys::own_environment);
        cli.trusts(self.project.root.as_ref(), &environment) == Some(true)
            && self.project.has_origin(&origin).await
    }
}

/// Returns the lines that tell a viewer where the tab is.
async fn prepare(
    tabs: &Tabs,
    tab: &Tab,
    mut preparation: Preparation<'_>,
    mut opening: Opening,
) -> Result<Vec<String>> {
    wait_for_neighbour(tabs, tab).await?;
    if opening.seed.is_none() {
        preparation.open(tab.label(), &mut opening, &janus_protocol::Reporter::silent()).await?;
        return preparation.finish().await;
    }
    let filling = tab.with_progress(Step::Preparing, async |progress| {
        preparation.open(tab.label(), &mut opening, progress).await?;
        let Some(seed) = opening.seed.take() else { return anyhow::Ok(()) };
        let unpacked = preparation.fill(&seed, progress).await?;
        if seed.conversations.iter().any(|carried| carried.has_messages) {
            tell_of_folder(tabs, tab, &unpacked.folder, None);
        }
        if !unpacked.left_behind.is_empty() {
            let text =
                format!("start: this did not come along: {}", unpacked.left_behind.join("; "));
            tab.change(|state| state.add_notice(Notice::Start(text)));
        }
        Ok(())
    });
    filling.await?;
    tab.amend(tabs, |state| state.record.disposal = Disposal::Rescue);
    preparation.finish().await
}

/// A tab beside one whose parcel has yet to come would find a workspace that is not whole.
async fn wait_for_neighbour(tabs: &Tabs, tab: &Tab) -> Result<()> {
    let workspace = tab.placement().workspace;
    let is_arriving = |state: &TabState| {
        state.is_arriving()
            && state.record.id != tab.id
            && state.record.placement.workspace == workspace
    };
    for neighbour in tabs.registry.matching(is_arriving) {
        neighbour.wait_for(|state| !is_arriving(state)).await;
        neighbour.ensure_open()?;
    }
    Ok(())
}
