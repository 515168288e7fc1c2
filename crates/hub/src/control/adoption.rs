//! `adopt`: takes over the tabs that other hubs run in an account.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use janus_protocol::client::Origin;
use janus_protocol::link::calls::AdoptAll;
use janus_protocol::link::{Adoption, Kinship, TabDescription, TabSchedule, WorkspaceInfo};
use janus_protocol::{Address, HostId, State, Step, TabId, plain_line};

use super::launch::variables_to_keep;
use crate::hosts::{Link, Session};
use crate::tab::{
    Event, Kind, Notice, Phase, Placement, Project, Record, Stopover, Tab, Tabs, driver,
};

const MAX_TABS: usize = 2000;

#[derive(Default)]
pub struct Adopted {
    /// Each tab comes with the schedules that it had.
    pub tabs: Vec<(Arc<Tab>, Vec<TabSchedule>)>,
    pub done: Vec<String>,
    pub problems: Vec<String>,
}

struct Adopter<'a> {
    tabs: &'a Arc<Tabs>,
    address: Option<Address>,
    origin: &'a Origin,
    project: Project,
    result: Adopted,
}

/// With no `address`, the account is this hub's own.
pub async fn adopt(tabs: &Arc<Tabs>, address: Option<Address>, origin: &Origin) -> Result<Adopted> {
    let project = Project::find(origin).await?;
    let record = Record::new(Kind::Stopover, project.root.clone(), tabs.place_at(address.clone())?);
    let stopover = Stopover::of(tabs, record, "adopt", origin.clone().into())?;
    let host =
        stopover.tab.with_progress(Step::SigningIn, async |progress| stopover.host(progress).await);
    let taking = host.await?.call(AdoptAll { owner: tabs.hosts.owner.clone() }).await;
    let Adoption { hosts, problems } = taking.map_err(|failure| stopover.session.blame(failure))?;

    let problems = problems.iter().map(|problem| plain_line(problem)).collect();
    let result = Adopted { problems, ..Adopted::default() };
    let mut adopter = Adopter { tabs, address, origin, project, result };
    let described = hosts.into_iter().filter(|(id, _)| *id != HostId::LOCAL);
    let described = described.flat_map(|(id, all)| all.into_iter().map(move |each| (id, each)));
    let described: Vec<_> = described.take(MAX_TABS).collect();
    // This comes first, so that the labels of those tabs are free again.
    adopter.forget_all_but(described.iter().map(|(_, each)| each.id).collect());
    for (host, description) in described {
        let label = plain_line(&description.label);
        if let Err(error) = adopter.take(host, description).await {
            adopter.result.problems.push(format!("{label}: {error:#}"));
        }
    }
    let result = adopter.result;
    // Sessions open only now, since a host reports on all its tabs as soon as it is greeted. They
    // share the stopover's sign-in, so that stays until they are up.
    let joins = result.tabs.iter().map(|(tab, _)| async {
        if tabs.session_of(tab).reach().await.is_some() {
            tab.wait_for(|state| state.state() != State::Reconnecting).await;
        }
    });
    join_all(joins).await;
    tabs.store.flush().await?;
    Ok(result)
}

impl Adopter<'_> {
    async fn take(&mut self, host: HostId, described: TabDescription) -> Result<()> {
        let tabs = self.tabs;
        let (project, is_its_own) = self.project_for(&described.clone).await;
        let known = tabs.registry.get(described.id);
        if let Some(tab) = known.as_ref().filter(|tab| !tab.phase().is_adopted()) {
            let is_astray = tab.read(|state| state.record.notices.contains(&Notice::OtherProject));
            if is_astray && is_its_own {
                tab.amend(tabs, |state| {
                    (state.record.project, state.record.main_worktree) = project;
                    state.record.notices.retain(|notice| *notice != Notice::OtherProject);
                });
                self.result.done.push(format!("{tab} is of this project now."));
            }
            return Ok(());
        }

        let linger = tabs.home.settings()?.remote.linger;
        let place = Placement { host, ..Placement::on(self.address.clone(), linger) };
        let (wanted, schedules, label) =
            (described.wanted, described.schedules.clone(), described.label.clone());
        let mut record = known.as_ref().map(|tab| tab.record()).unwrap_or_else(|| Record {
            phase: Phase::Adopted(String::new()),
            main_worktree: project.1,
            notices: Vec::from_iter((!is_its_own).then_some(Notice::OtherProject)),
            ..Record::new(Kind::Shell, project.0, place.clone())
        });
        record.take_on(described, place)?;
        record.notices.retain(|notice| *notice != Notice::WakeUnreached);
        if self.address.is_some() {
            record.variables = variables_to_keep(&self.origin.environment, &[]);
        }
        let is_over = |session: &Arc<Session>| matches!(session.link(), Link::Adopted(_));
        tabs.hosts.session(host).filter(is_over).inspect(|session| tabs.hosts.forget(session));
        let tab = match known {
            Some(tab) => {
                tab.change(|state| state.record = record);
                tab
            }
            None => tabs.register(record, None, &label).context("It cannot be listed")?,
        };
        driver::apply(tabs, &tab, Event::Adopt(wanted));
        let renamed = if tab.label() == label { String::new() } else { format!(" as {tab}") };
        self.result.done.push(format!("Adopted {label}{renamed}."));
        self.result.tabs.push((tab, schedules));
        Ok(())
    }

    /// Returns the root and the main worktree of the tab's project, and whether it is truly the
    /// tab's. Only the folder that the person chose is considered, since its tokens go to the tab.
    async fn project_for(&self, clone: &WorkspaceInfo) -> ((String, Option<String>), bool) {
        if self.address.is_none() {
            return ((clone.source.clone(), None), true);
        }
        let Project { root, main_worktree, git, .. } = &self.project;
        let kinship = Kinship {
            origin: Some(clone.origin.clone()).filter(|url| !url.is_empty()),
            landmarks: Vec::from_iter(
                Some(clone.commit.clone()).filter(|id| janus_git::is_object_id(id)),
            ),
        };
        let is_its_own = match git {
            Some(git) => git.is_related(&kinship).await.unwrap_or(false),
            None => false,
        };
        ((root.clone(), main_worktree.clone()), is_its_own)
    }

    /// Closes the tabs that the other hub has closed or moved meanwhile.
    fn forget_all_but(&mut self, present: HashSet<TabId>) {
        if !self.result.problems.is_empty() {
            return;
        }
        let machine = self.address.as_ref().map(Address::destination);
        let gone = self.tabs.registry.matching(|state| {
            state.record.phase.is_adopted()
                && state.record.placement.machine() == machine
                && !present.contains(&state.record.id)
        });
        for tab in gone {
            let Phase::Adopted(owner) = tab.phase() else { continue };
            self.result.done.push(format!(
                "{tab} is no longer there: {owner} has closed or moved it. `janus rescue list` on \
                 {owner} shows any work that was saved."
            ));
            driver::apply(self.tabs, &tab, Event::Close { failure: None });
            self.tabs.hide(&tab);
        }
    }
}
