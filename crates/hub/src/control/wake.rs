//! Opens a tab's program again: the same conversation, the same options, one process.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use janus_protocol::Environment;
use janus_protocol::link::{Program, Wake};

use super::{end, launch};
use crate::tab::{Event, Harness, Kind, Notice, Phase, Project, Start, Tab, Tabs, driver};

/// What a wake may draw on.
#[derive(Clone, Default)]
pub struct Waker {
    /// The asking shell's environment may supply credentials that a login lacks.
    pub environment: Environment,
    /// A missing credential is no obstacle.
    pub anyway: bool,
}

#[derive(Debug)]
struct OutOfReach(String);

impl fmt::Display for OutOfReach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} is out of reach. `janus reconnect` tries its link now.", self.0)
    }
}

/// Waking a tab that runs does nothing.
pub async fn wake(tabs: &Arc<Tabs>, tab: &Arc<Tab>, waker: Waker) -> Result<()> {
    tab.ensure_not_adopted()?;
    if !tab.phase().is_active() {
        tab.ensure_not_moving()?;
    }
    wake_in_place(tabs, tab, waker).await
}

/// Only a move may call this, since it knows that the tab's work is whole where the tab is.
pub(super) async fn wake_in_place(tabs: &Arc<Tabs>, tab: &Arc<Tab>, waker: Waker) -> Result<()> {
    let (tabs, tab) = (tabs.clone(), tab.clone());
    // This runs on its own, so that a caller who leaves cannot leave it half done.
    let waking = tokio::spawn(async move {
        let woken = tokio::select! {
            biased;
            () = tab.wait_for(|state| state.record.phase.is_closing()) => {
                bail!("{tab} is closing.")
            }
            woken = bring_up(&tabs, &tab, &waker) => woken,
        };
        tab.amend(&tabs, |state| {
            let is_outdated = |notice: &Notice| {
                matches!(
                    notice,
                    Notice::WakeFailed(_) | Notice::WakeUnreached | Notice::DownTooLong
                )
            };
            state.record.notices.retain(|notice| !is_outdated(notice));
            match &woken {
                Err(error) if error.is::<OutOfReach>() => state.add_notice(Notice::WakeUnreached),
                Err(error) => state.add_notice(Notice::WakeFailed(format!("{error:#}"))),
                Ok(()) => {}
            }
        });
        woken
    });
    waking.await?
}

/// Other commands and news can move the tab on at any await, so each turn looks at its phase anew.
async fn bring_up(tabs: &Arc<Tabs>, tab: &Arc<Tab>, waker: &Waker) -> Result<()> {
    let out_of_reach = || OutOfReach(tab.label());
    let is_down = || tab.phase().is_at_rest() || matches!(tab.phase(), Phase::Waking(_));
    while is_down() {
        tabs.session_of(tab).reach().await.with_context(out_of_reach)?;
        match tab.phase() {
            Phase::Exited(_) | Phase::Ending(_) => {
                driver::apply(tabs, tab, Event::Clear);
                end::until_removed(tabs, tab).await.with_context(out_of_reach)??;
            }
            Phase::Ended(_) => {
                let start = plan(tabs, tab, waker).await?;
                // The new terminal numbers its output from zero.
                let name = tab.read(|state| state.record.recording.clone());
                if matches!(tab.phase(), Phase::Ended(_)) {
                    ensure_sole_user(tabs, tab)?;
                    drop(tabs.recorder.finish(name));
                    driver::apply_start(tabs, tab, Event::Wake, start);
                    return until_started(tab).await;
                }
            }
            Phase::Waking(_) => return until_started(tab).await,
            _ => {}
        }
    }
    Ok(())
}

async fn until_started(tab: &Tab) -> Result<()> {
    tab.until(|state| state.task_result()).await?;
    if matches!(tab.phase(), Phase::Ending(_) | Phase::Ended(_)) {
        bail!("{tab} did not wake: it was ended again, or its link dropped.");
    }
    Ok(())
}

async fn plan(tabs: &Tabs, tab: &Tab, waker: &Waker) -> Result<Start> {
    let (record, environment, picture) =
        tab.read(|state| (state.record.clone(), state.environment.clone(), state.picture.clone()));
    let surroundings = environment.clone().unwrap_or_else(|| tabs.home.daemon_environment());
    let project = Project::around(&record.project, &surroundings).await;
    let tokens = match record.placement.workspace {
        Some(_) => project.token_files(&tabs.home).all().await?,
        None => Default::default(),
    };
    tabs.learn_secrets(&tokens, &waker.environment);
    let mut variables = Environment::default();
    if record.placement.is_local() && environment.is_none() {
        let is_needed = |name: &str| record.credentials.iter().any(|needed| needed == name);
        variables = record.kept_variables();
        variables.overlay(&waker.environment.only(is_needed));
    }
    let has_messages = match &record.conversation {
        Some(conversation) => tabs.store.has_conversation(tab.id, conversation).await?,
        None => false,
    };
    let mut program = record.kind.program().context("The tab has no program.")?;
    if let (Kind::Harness(Harness { invocation: None, .. }), Program::Harness(spec)) =
        (&record.kind, &mut program)
    {
        launch::configure(spec, &tabs.home.settings()?)?;
    }
    let last_folder = picture.as_ref().and_then(|picture| picture.folder.clone());
    let wake = Wake {
        conversation: record.conversation,
        has_messages,
        folder: last_folder.filter(|_| program == Program::Shell),
        variables,
        credentials: if waker.anyway { Vec::new() } else { record.credentials },
    };
    Ok(Start {
        opening: None,
        program,
        project,
        tokens,
        environment,
        size: picture.map(|picture| picture.size).unwrap_or_default(),
        wake: Some(wake),
    })
}

/// Another tab can have taken the conversation up, through its CLI's own resume.
fn ensure_sole_user(tabs: &Tabs, tab: &Tab) -> Result<()> {
    let Some(conversation) = tab.read(|state| state.record.conversation.clone()) else {
        return Ok(());
    };
    let users = tabs.registry.matching(|other| {
        other.record.phase.is_active() && other.record.conversation.as_ref() == Some(&conversation)
    });
    match users.first() {
        Some(other) => {
            bail!("The conversation is open in {other}. Close that tab, or put it to sleep.")
        }
        None => Ok(()),
    }
}
