//! `move`. The tabs of one workspace go on in a copy of it on another machine.
//!
//! A stopover holds the copy while it is made. Then one write to the store gives the tabs the copy,
//! and the stopover the original. Whatever fails, and whenever the hub is killed, the tabs have one
//! whole workspace, and closing the stopover removes the other. Programs start only where the store
//! says that their tab is, so they never run on both machines.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::{join_all, try_join_all};
use janus_protocol::client::{Origin, Reply};
use janus_protocol::link::calls::{CheckProgram, End, ListJobs};
use janus_protocol::link::{Disposal, Picture, Program, Unpacked};
use janus_protocol::{Address, Reporter, State, Step, WorkspaceId};
use tokio_util::sync::CancellationToken;

use super::end;
use super::wake::{self, Waker};
use crate::hosts::HostClient;
use crate::tab::passage::{self, Leg, Seat};
use crate::tab::{
    Event, Intent, Kind, Opening, Passage, Phase, Preparation, Project, Seed, Stopover, Tab,
    TabState, Tabs, driver, feed, queue, tell_of_folder,
};

struct Move {
    tabs: Arc<Tabs>,
    /// The tab that was named comes first.
    group: Vec<Arc<Tab>>,
    origin: Origin,
    stopover: Stopover,
    patience: CancellationToken,
    /// Whoever asked has left. That calls the move off, unless the work has been copied already.
    abandoned: CancellationToken,
}

/// What a tab was doing when it was stopped.
#[derive(Default)]
struct Interruption {
    was_busy: bool,
    background: Vec<String>,
}

/// With no `address`, the tab comes to this machine.
pub async fn run(
    tabs: &Arc<Tabs>,
    tab: &Arc<Tab>,
    address: Option<Address>,
    now: bool,
    origin: Origin,
) -> Result<Reply> {
    if let Some(passage) = tab.read(|state| state.passage.clone()).filter(|_| now) {
        passage.patience.cancel();
        return Ok(Reply::Text {
            text: format!("The move of {tab} that is under way no longer waits."),
        });
    }
    let group = group_of(tabs, tab, address.as_ref())?;
    let stopover = Stopover::open(tabs, &tab.record(), address, &origin)?;
    let (patience, abandoned) = (CancellationToken::new(), CancellationToken::new());
    if now {
        patience.cancel();
    }
    let _abandon_on_drop = abandoned.clone().drop_guard();
    let moving = Move { tabs: tabs.clone(), group, origin, stopover, patience, abandoned };
    moving.enter(Leg::Preparing);
    tokio::spawn(moving.carry_out()).await?
}

fn group_of(tabs: &Tabs, tab: &Arc<Tab>, address: Option<&Address>) -> Result<Vec<Arc<Tab>>> {
    tab.ensure_program()?;
    tab.ensure_open()?;
    let placement = tab.placement();
    ensure!(
        placement.machine() != address.map(Address::destination),
        "{tab} is on {} already.",
        placement.machine().unwrap_or("this machine")
    );
    let shares = |other: &Arc<Tab>| {
        other.id != tab.id
            && placement.workspace.is_some()
            && other.placement().workspace == placement.workspace
    };
    let group: Vec<_> =
        [tab.clone()].into_iter().chain(tabs.registry.open().into_iter().filter(shares)).collect();
    for member in &group {
        member.ensure_not_moving()?;
        ensure!(member.phase() != Phase::Launching, "{member} has not started yet. Wait for it.");
    }
    Ok(group)
}

/// Starts a tab that a move left stopped, as soon as its host can be reached.
pub fn go_on_when_reached(tabs: &Arc<Tabs>, tab: &Arc<Tab>) {
    if !tab.phase().is_moving() {
        return;
    }
    let (tabs, tab) = (tabs.clone(), tab.clone());
    tokio::spawn(async move {
        while tab.phase().is_moving() && tabs.session_of(&tab).connected().await.is_ok() {
            let woken = match tab.phase().is_moving() {
                true => wake::wake(&tabs, &tab, Waker::default()).await,
                false => return,
            };
            // Only a link that has dropped again is worth another try.
            if woken.is_ok() || tabs.session_of(&tab).client().is_some() {
                return;
            }
        }
    });
}

impl Move {
    fn enter(&self, leg: Leg) {
        for tab in &self.group {
            tab.set_passage(Some(Passage { leg, patience: self.patience.clone() }));
        }
    }

    fn labels(&self) -> String {
        self.group.iter().map(|tab| tab.label()).collect::<Vec<_>>().join(", ")
    }

    fn destination(&self) -> &str {
        self.stopover.session.address.as_ref().map_or("this machine", Address::host)
    }

    async fn carry_out(self) -> Result<Reply> {
        let moved = self.group[0]
            .with_progress(Step::Preparing, async |progress| self.travel(progress).await)
            .await;
        // Once the places have been exchanged, neither workspace may go until the store says which.
        let may_close = self.stopover.tab.record().disposal == Disposal::Discard
            || self.tabs.store.flush().await.is_ok();
        if may_close {
            self.stopover.close();
        }
        // After a failure, this starts the programs again where they were.
        let _ = self.wake_all().await;
        for tab in &self.group {
            tab.set_passage(None);
            go_on_when_reached(&self.tabs, tab);
        }
        if !may_close {
            let (tabs, stopover) = (self.tabs.clone(), self.stopover);
            tokio::spawn(async move {
                tabs.store.is_caught_up().await;
                stopover.close();
            });
            let problem = "Janus cannot store where the tab is. Free some space on this machine";
            return Err(moved.err().map_or(anyhow!(problem), |error| error.context(problem)));
        }
        let mut lines = moved.with_context(|| format!("{} did not move", self.labels()))?;
        let tab = &self.stopover.tab;
        if tab.record().disposal == Disposal::Rescue {
            tab.wait_for(|state| state.is_waiting_to_close() || state.task_result().is_some())
                .await;
            lines.extend(
                tab.record()
                    .as_closed(&self.tabs.recorder)
                    .into_iter()
                    .flat_map(|closed| closed.rescue),
            );
        }
        Ok(Reply::Report { done: lines, problems: Vec::new() })
    }

    async fn travel(&self, progress: &Reporter) -> Result<Vec<String>> {
        let (tabs, first) = (&self.tabs, &self.group[0]);
        let (record, environment) = (first.record(), &self.origin.environment);
        let project = Project::around(record.fetch_target(), environment).await;
        let seed = Some(Seed::of_tab(tabs, first)?);
        let mut opening =
            Opening { seed, is_offline: record.placement.is_offline(), ..Opening::default() };
        let get_ready = async {
            let host = self.stopover.host(progress).await?;
            self.check_programs(&host, &project).await?;
            // The target must outlive its link before the tabs depend on it.
            self.stopover.session.establish(&host).await?;
            let environment =
                Some(environment.clone()).filter(|_| self.stopover.session.address.is_none());
            let mut preparation = Preparation::new(
                tabs,
                &self.stopover.tab,
                &project,
                host,
                WorkspaceId::random(),
                environment,
            );
            preparation.open(first.label(), &mut opening, progress).await?;
            self.drain(progress).await?;
            anyhow::Ok(preparation)
        };
        let mut preparation = self.unless_called_off(get_ready).await?;
        let mut seed = opening.seed.take().context("There is nothing to move.")?;
        let copy = async {
            let interruptions = self.stop_all().await?;
            for tab in &self.group {
                seed.conversations.extend(tab.record().carried(tabs).await?);
            }
            let unpacked = preparation.fill(&seed, progress).await?;
            progress.report(Step::Starting, 0, None);
            preparation.finish().await?;
            anyhow::Ok((interruptions, unpacked))
        };
        let (interruptions, unpacked) = self.unless_called_off(copy).await?;
        self.change_places(&unpacked).await?;

        let mut lines = vec![format!(
            "Moved {} to {}, in {}.",
            self.labels(),
            self.destination(),
            unpacked.folder
        )];
        for (tab, interruption) in self.group.iter().zip(interruptions) {
            lines.extend(interruption.describe(tab));
            let is_own =
                |id: &String| seed.conversations.iter().any(|it| it.has_messages && it.id == *id);
            if tab.record().conversation.is_some_and(|id| is_own(&id)) {
                tell_of_folder(tabs, tab, &unpacked.folder, interruption.news());
            }
        }
        lines.extend(unpacked.left_behind.iter().map(|what| format!("This did not move: {what}.")));
        lines.extend(
            record
                .placement
                .cwd
                .filter(|_| record.placement.workspace.is_none())
                .map(|folder| format!("It works on a copy, and {folder} is as it was.")),
        );
        Ok(lines)
    }

    /// Gives the work up as soon as the asker leaves, or one of the tabs begins to close.
    async fn unless_called_off<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let watch = |tab: &Arc<Tab>| {
            let tab = tab.clone();
            async move {
                tab.wait_for(|state| state.record.phase.is_closing()).await;
                tab.ensure_open()
            }
        };
        let closing = try_join_all(self.group.iter().chain([&self.stopover.tab]).map(watch));
        tokio::select! {
            biased;
            Err(error) = closing => Err(error),
            () = self.abandoned.cancelled() => bail!("it was called off"),
            result = work => result,
        }
    }

    /// A program that needs no sign-in shows none on either machine.
    async fn check_programs(&self, target: &HostClient, project: &Project) -> Result<()> {
        let tokens = project.token_files(&self.tabs.home).all().await?;
        let session = &self.stopover.session;
        for tab in &self.group {
            let Some(mut program) = tab.record().kind.program() else { continue };
            if let Program::Harness(spec) = &mut program
                && spec.command.is_empty()
            {
                super::launch::configure(spec, &self.tabs.home.settings()?)?;
            }
            let table = janus_harness::for_program(&program).table();
            let environment =
                Some(self.origin.environment.clone()).filter(|_| session.address.is_none());
            let checked = target.call(CheckProgram { program: program.clone(), environment }).await;
            let is_signed_in = checked.map_err(|failure| session.blame(failure))?;
            if is_signed_in || table.token.is_some_and(|token| tokens.contains_key(&token)) {
                continue;
            }
            let environment = tab.read(|state| {
                state.environment.clone().filter(|_| state.record.placement.is_local())
            });
            let source = self
                .tabs
                .session_of(tab)
                .reach()
                .await
                .with_context(|| format!("{tab} is out of reach."))?;
            let had_sign_in = !tab.record().credentials.is_empty()
                || source.call(CheckProgram { program, environment }).await.unwrap_or(false);
            ensure!(
                !had_sign_in,
                "{} has no sign-in on {}. Sign in there, then try again. `janus doctor` shows the ways.",
                table.name,
                self.destination()
            );
        }
        Ok(())
    }

    /// Holds the queues, and waits until no tab is in the middle of anything.
    async fn drain(&self, progress: &Reporter) -> Result<()> {
        self.enter(Leg::Draining);
        try_join_all(self.group.iter().map(|tab| queue::recall(tab))).await?;
        let all_at_rest = async {
            while let Some(busy) = self.group.iter().find(|tab| tab.read(TabState::is_busy)) {
                progress.report(Step::Waiting, 0, None);
                busy.wait_for(|state| !state.is_busy()).await;
            }
        };
        self.patience.run_until_cancelled(all_at_rest).await;
        for tab in &self.group {
            ensure!(self.tabs.session_of(tab).reach().await.is_some(), "{tab} is out of reach.");
        }
        join_all(self.group.iter().map(|tab| feed::settle(&self.tabs, tab))).await;
        Ok(())
    }

    /// Takes every tab off its host, and says what each was doing.
    async fn stop_all(&self) -> Result<Vec<Interruption>> {
        self.enter(Leg::Leaving);
        let stop = async |tab: &Arc<Tab>| {
            let mut interruption = tab.read(|state| Interruption {
                was_busy: state.is_busy(),
                background: state.shown.status.background.clone().unwrap_or_default(),
            });
            if let Some(host) = tab.client().filter(|_| tab.record().kind == Kind::Shell) {
                let jobs = ListJobs { tab: tab.id, workspace: tab.placement().workspace };
                interruption.background = host.call(jobs).await?;
            }
            self.take_off_host(tab, tab.phase().is_active()).await.map(|()| interruption)
        };
        join_all(self.group.iter().map(stop)).await.into_iter().collect()
    }

    async fn take_off_host(&self, tab: &Arc<Tab>, is_to_run: bool) -> Result<()> {
        if matches!(tab.phase(), Phase::Ended(_)) {
            // A program can outlive a host that was killed.
            let host = self.tabs.session_of(tab).reach().await;
            host.with_context(|| format!("{tab} is out of reach."))?
                .call(End { tab: tab.id })
                .await?;
        }
        driver::apply(
            &self.tabs,
            tab,
            if is_to_run { Event::End(Intent::Move) } else { Event::Clear },
        );
        end::until_removed(&self.tabs, tab)
            .await
            .with_context(|| format!("{tab} is out of reach."))?
    }

    /// Gives the tabs the copy, and starts them there. If they do not start, they go back.
    async fn change_places(&self, unpacked: &Unpacked) -> Result<()> {
        let (tabs, holder) = (&self.tabs, &self.stopover.tab);
        let all = || self.group.iter().chain([holder]);
        all().try_for_each(|tab| tab.ensure_open())?;
        holder.amend(tabs, |state| state.record.disposal = Disposal::DiscardIfUnchanged);
        let before: Vec<_> = all().map(|tab| (tab.clone(), Seat::of(tab))).collect();
        let (target, source) = (Seat::of(holder), Seat::of(&self.group[0]));
        let mut after: Vec<_> =
            self.group.iter().map(|tab| (tab.clone(), seat_at(tab, &target))).collect();
        let disposal = if unpacked.left_behind.is_empty() {
            Disposal::DiscardIfUnchanged
        } else {
            Disposal::Rescue
        };
        after.push((holder.clone(), Seat { disposal, picture: None, ..source }));
        let were_to_run: Vec<_> = self.group.iter().map(|tab| tab.phase().is_moving()).collect();
        passage::reseat(tabs, &after);
        if target.placement.is_local() {
            let environment = Some(self.origin.environment.clone());
            self.group
                .iter()
                .for_each(|tab| tab.change(|state| state.environment.clone_from(&environment)));
        }

        let start = async {
            tabs.store.flush().await?;
            self.wake_all().await
        };
        let Err(error) = start.await else { return Ok(()) };
        let can_go_back = || all().all(|tab| !tab.is_closing());
        let recalls = self
            .group
            .iter()
            .zip(were_to_run)
            .map(|(tab, is_to_run)| self.take_off_host(tab, is_to_run));
        if can_go_back() && join_all(recalls).await.iter().all(Result::is_ok) && can_go_back() {
            passage::reseat(tabs, &before);
            return Err(error);
        }
        // Whether a program runs there cannot be known, so the tabs stay, and nothing is discarded.
        holder.amend(tabs, |state| state.record.disposal = Disposal::Rescue);
        Ok(())
    }

    /// Starts the programs that were stopped for the move, and sees that they come up.
    async fn wake_all(&self) -> Result<()> {
        let wake = async |tab: &Arc<Tab>| {
            wake::wake_in_place(&self.tabs, tab, Waker::default()).await?;
            tab.wait_for(|state| {
                state.state() != State::Provisioning || !state.record.phase.is_active()
            })
            .await;
            let status = tab.read(|state| state.shown.status.clone());
            ensure!(
                !matches!(status.state, State::Offline | State::Reconnecting),
                "{tab} did not come up there: {}.",
                status.reason.unwrap_or_default()
            );
            Ok(())
        };
        let stopped = self.group.iter().filter(|tab| tab.phase().is_moving());
        join_all(stopped.map(wake)).await.into_iter().collect()
    }
}

/// Returns the tab's seat in the workspace that the stopover has made.
fn seat_at(tab: &Tab, target: &Seat) -> Seat {
    let old = Seat::of(tab);
    let own = old.notices.into_iter().filter(|notice| !notice.is_of_place());
    let picture = old.picture.map(|picture| {
        // A shell goes on in the same subfolder.
        let top = old.placement.workspace.and(old.placement.cwd).unwrap_or(tab.record().project);
        let below =
            picture.folder.as_ref().and_then(|folder| Path::new(folder).strip_prefix(top).ok());
        let folder = below
            .zip(target.placement.cwd.as_ref())
            .map(|(below, top)| format!("{top}/{}", below.display()));
        Arc::new(Picture { folder, ..Picture::clone(&picture) })
    });
    Seat {
        disposal: Disposal::Rescue,
        notices: own.chain(target.notices.clone()).collect(),
        picture,
        ..target.clone()
    }
}

impl Interruption {
    /// Says to a person what could not move.
    fn describe(&self, tab: &Tab) -> Vec<String> {
        let what = if tab.record().kind == Kind::Shell { "command" } else { "turn" };
        let cut =
            self.was_busy.then(|| format!("The {what} that {tab} was running was cut short."));
        let ended = self.background.iter().map(|command| {
            format!(
                "This command of {tab} was ended, and did not move: {}",
                janus_protocol::plain_line(command)
            )
        });
        cut.into_iter().chain(ended).collect()
    }

    /// Says the same to the agent.
    fn news(&self) -> Option<String> {
        let ended = (!self.background.is_empty()).then_some("Your background commands were ended.");
        let cut = self.was_busy.then_some("The move cut your last turn short, so go on with it.");
        Some(ended.into_iter().chain(cut).collect::<Vec<_>>().join(" "))
            .filter(|news| !news.is_empty())
    }
}
