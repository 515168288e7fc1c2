//! How a workspace's processes are confined, Janus's own git among them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use janus_git::Git;
use janus_git::url::{self, Transport};
use janus_harness::{Cli, Needs, Places, own_home, storage};
use janus_home::{Grants, Home};
use janus_protocol::Environment;
use janus_sys::isolation::{Access, Method, Policy};
use janus_sys::{Confinement, files, locked};
use tokio::runtime::Handle;
use tokio::task::block_in_place;
use walkdir::WalkDir;

use super::{Joined, Workspace};
use crate::isolation::{self, Inherited, Isolated, Omission, Sandbox, Submodule, janus_folder};
use crate::lending::Lender;
use crate::outside::{self, Facts, Origin, Outside};

const INHERITED: &str = "inherited.json";
/// Files of secrets are small, and lie at the top of their folder.
const MAX_GIVEN_FILES: usize = 100;
const MAX_GIVEN_BYTES: u64 = 64 << 10;

/// How a program is to be started in a workspace.
pub struct Enclosed {
    pub confinement: Confinement,
    pub environment: Environment,
    pub omissions: Vec<Omission>,
}

/// This owns what a CLI's [`Places`] borrow.
pub struct Surroundings {
    pub environment: Environment,
    pub source: PathBuf,
    pub clone: PathBuf,
    pub home: PathBuf,
    pub inherited: Inherited,
    pub is_offline: bool,
    helper_command: String,
}

impl Surroundings {
    /// These are the surroundings of an isolated workspace at `clone` that has a network.
    pub fn new(outside: &Environment, source: &Path, clone: &Path, inherited: Inherited) -> Self {
        Self {
            environment: outside.clone(),
            source: source.into(),
            clone: clone.into(),
            home: own_home(clone),
            inherited,
            is_offline: false,
            helper_command: outside::command(&janus_folder(clone), "helper"),
        }
    }

    pub fn places(&self) -> Places<'_> {
        Places {
            environment: &self.environment,
            source: &self.source,
            clone: &self.clone,
            home: &self.home,
            local_files: &self.inherited.local_files,
            is_offline: self.is_offline,
            helper_command: &self.helper_command,
        }
    }

    pub fn sandbox<'a>(&'a self, janus: &'a Home, origin: &'a str, grants: Grants) -> Sandbox<'a> {
        Sandbox { janus, places: self.places(), origin, grants, inherited: &self.inherited }
    }
}

/// Whether a new workspace is isolated.
pub fn choose(home: &Home, is_wanted: bool, is_offline: bool) -> Result<bool> {
    let method = is_wanted.then(|| isolation::find_method(home)).flatten();
    let advice = || {
        if is_wanted {
            Method::advice().to_string()
        } else {
            "Set workspace.isolation to true there.".into()
        }
    };
    ensure!(
        !is_offline || method.as_ref().is_some_and(Method::can_cut_network),
        "--offline cannot be enforced on the workspace's machine, {}. {}",
        janus_sys::machine_name(),
        advice()
    );
    Ok(method.is_some())
}

/// A confined git is costly to make, so it is kept for as long as what it was made from holds.
pub struct KeptGit {
    git: Git,
    network: Joined,
    grants: Grants,
}

impl Workspace {
    fn within(&self, policy: Option<Policy>) -> Confinement {
        Confinement::Workspace {
            id: self.claim.record.id,
            root: self.path(),
            policy: policy.map(Box::new),
        }
    }

    /// Only while it is being made, when nothing of its own has run yet.
    pub(super) fn unconfined(&self) -> Confinement {
        self.within(None)
    }

    /// What this git writes is synced afterwards, all at once.
    pub(super) fn first_git(&self) -> Git {
        Git::new(&self.claim.folder, &self.environment, self.unconfined())
            .exactly_at(&self.claim.folder)
            .without_syncing()
    }

    /// Bad settings are reported at a launch, and must not keep work from being rescued.
    pub fn grants(&self) -> Grants {
        self.janus.settings().unwrap_or_default().project(self.claim.record.source.as_ref()).allow
    }

    /// This blocks.
    pub fn surroundings(&self, outside: &Environment) -> Surroundings {
        let (record, clone) = (&self.claim.record, &self.claim.folder);
        let inherited = self.inherited();
        let mut surroundings = Surroundings::new(outside, record.source.as_ref(), clone, inherited);
        surroundings.is_offline = record.is_offline;
        if !record.is_isolated {
            surroundings.home = outside.text("HOME").unwrap_or_default().into();
        }
        surroundings
    }

    pub(super) fn inherited(&self) -> Inherited {
        let saved = std::fs::read(janus_folder(&self.claim.folder).join(INHERITED));
        serde_json::from_slice(&saved.unwrap_or_default()).unwrap_or_default()
    }

    pub(super) fn save_inherited(&self, inherited: &Inherited) -> Result<()> {
        let path = janus_folder(&self.claim.folder).join(INHERITED);
        Ok(files::refresh(&path, &serde_json::to_vec(inherited)?)?)
    }

    /// Returns the paths in the clone that `copy` names, here or on a machine that the work came from.
    pub fn copied(&self) -> Vec<PathBuf> {
        let project =
            self.janus.settings().unwrap_or_default().project(self.claim.record.source.as_ref());
        let own = project.copy.iter().map(|name| PathBuf::from(name.trim_end_matches('/')));
        own.chain(self.inherited().copied).collect()
    }

    /// This blocks.
    pub fn note_copied(&self, copied: Vec<PathBuf>) -> Result<()> {
        self.save_inherited(&Inherited { copied, ..self.inherited() })
    }

    /// Confines a process that would have this environment outside. It blocks.
    fn enclose(&self, outside: &Environment, needs: &mut Needs) -> Result<Enclosed> {
        let record = &self.claim.record;
        if !record.is_isolated {
            let (confinement, environment) = (self.within(None), outside.clone());
            return Ok(Enclosed { confinement, environment, omissions: Vec::new() });
        }
        let surroundings = self.surroundings(outside);
        let Isolated { policy, environment, omissions } =
            surroundings.sandbox(&self.janus, &record.origin, self.grants()).enclose(needs)?;
        ensure!(
            !record.is_offline || policy.method.can_cut_network(),
            "This workspace is offline, and this machine no longer can enforce that. {}",
            Method::advice()
        );
        Ok(Enclosed { confinement: self.within(Some(policy)), environment, omissions })
    }

    /// Does the same for a program of the user's, which can also have the host do what needs a key.
    pub fn enclose_program(
        &self,
        outside: &Environment,
        needs: &mut Needs,
        has_github_token: bool,
    ) -> Result<Enclosed> {
        let mut enclosed = self.enclose(outside, needs)?;
        let Some(policy) = enclosed.confinement.policy() else { return Ok(enclosed) };
        let record = &self.claim.record;
        let service =
            self.serve_outside(outside, &needs.helpers, policy.method.tells_sockets_apart())?;
        let key_agent = self.grants().key_agent;
        let is_direct = |origin: &str| match url::transport(origin) {
            _ if record.is_offline || has_github_token && url::is_on_github(origin) => true,
            Transport::Ssh { .. } => key_agent,
            Transport::Folder(path) => files::real_path(path)
                .is_ok_and(|real| policy.access_to(&real) == Some(Access::Write)),
            Transport::Http | Transport::Other => false,
        };
        service.route_origins(&self.claim.folder, &mut enclosed.environment, is_direct)?;
        Ok(enclosed)
    }

    /// Has the host do for the workspace what needs a key. This blocks.
    pub fn serve_outside(
        &self,
        outside: &Environment,
        helpers: &BTreeMap<String, String>,
        allows_sockets: bool,
    ) -> Result<Arc<Outside>> {
        let mut slot = locked(&self.outside);
        let service = match slot.take() {
            Some(service) => service,
            None => Arc::new(Outside::start(self.facts(), allows_sockets)?),
        };
        service.renew(outside, helpers);
        Ok(slot.insert(service).clone())
    }

    fn facts(&self) -> Facts {
        let record = &self.claim.record;
        let own = Origin {
            url: record.origin.clone(),
            git_folder: ".git".into(),
            source: record.repository().into(),
            branch: record.branch.clone(),
            commit: Some(record.commit.clone()),
            ..Origin::default()
        };
        let of_submodule = |Submodule { origin, git_folder, source }| Origin {
            url: origin,
            git_folder,
            source,
            ..Origin::default()
        };
        let others = self.inherited().submodules.into_iter().map(of_submodule);
        Facts {
            janus: self.janus.clone(),
            folder: janus_folder(&self.claim.folder),
            source: record.repository().into(),
            project: record.source.clone().into(),
            label: record
                .name
                .rsplit_once('-')
                .map_or(record.name.as_str(), |(label, _)| label)
                .into(),
            origins: [own].into_iter().chain(others).collect(),
            mask: self.mask.clone(),
            is_offline: record.is_offline,
        }
    }

    /// Has the mask learn the secrets in start-up files, and in the files that `copy` and `allow.read`
    /// give the workspace. This blocks.
    pub fn learn_given_secrets(&self, outside: &Environment) {
        isolation::learn_start_up_secrets(outside, &self.mask);
        let source = Path::new(&self.claim.record.source);
        let project = self.janus.settings().unwrap_or_default().project(source);
        let user = Path::new(outside.text("HOME").unwrap_or_default());
        let copied = project.copy.iter().map(|name| source.join(name));
        let granted = project.allow.read.iter().map(|path| janus_home::in_home(user, path));
        let search = |path| WalkDir::new(path).max_depth(1).into_iter().take(MAX_GIVEN_FILES);
        for file in copied.chain(granted).flat_map(search).flatten() {
            if file.path().is_file()
                && let Ok(text) = janus_home::read_text(file.path(), MAX_GIVEN_BYTES)
            {
                self.mask.learn_in_text(&text);
            }
        }
        let Ok(tree) = files::open_folder(&self.claim.folder) else { return };
        for path in self.inherited().copied {
            let below = tree.read_dir(&path).into_iter().flatten().flatten().take(MAX_GIVEN_FILES);
            for file in below.map(|entry| path.join(entry.file_name())).chain([path.clone()]) {
                self.mask.learn_in_text(
                    &files::read_in(&tree, &file, MAX_GIVEN_BYTES).unwrap_or_default(),
                );
            }
        }
    }

    /// The first use goes on with what an earlier host had lent. This blocks.
    pub(super) fn lender(&self) -> &Lender {
        let clone = &self.claim.folder;
        self.lender.get_or_init(|| {
            let lender = Lender::open(
                &self.janus,
                &own_home(clone),
                &janus_folder(clone),
                self.mask.clone(),
            );
            if !self.claim.record.has_ledger {
                lender.begin_ledger().unwrap_or_else(janus_sys::log);
            }
            lender
        })
    }

    /// Gives the CLI its sign-ins if it is isolated, and its memory of the source. This blocks.
    pub fn lend(&self, cli: &dyn Cli, outside: &Environment, inside: &Environment) -> Result<()> {
        let (record, clone) = (&self.claim.record, &self.claim.folder);
        if record.is_isolated && !cli.sign_ins(outside).is_empty() {
            self.lender().lend_sign_ins(cli, outside)?;
        }
        let project = record.main_worktree.as_ref().unwrap_or(&record.source);
        let folders = cli.memory(project.as_ref(), outside).zip(cli.memory(clone, inside));
        // An isolated workspace's own settings must not send the host anywhere but to its home.
        let is_sound =
            |own: &Path| !record.is_isolated || storage::fence(own) == Some(&own_home(clone));
        match folders.filter(|(users, own)| users != own && is_sound(own)) {
            Some((users, own)) => self.lender().lend_memory(cli, users, own),
            None => Ok(()),
        }
    }

    /// Whatever the workspace's settings make it run, runs in the same isolation and network.
    pub fn git(&self) -> Result<Git> {
        let grants = self.grants();
        let holds = |kept: &&KeptGit| kept.grants == grants && !kept.network.has_ended();
        if let Some(kept) = locked(&self.git).as_ref().filter(holds) {
            return Ok(kept.git.clone());
        }
        let (git, network) = block_in_place(|| Handle::current().block_on(self.confined_git()))?;
        // A policy has no rule for a folder that is missing, and the folder may be put back.
        if self.claim.folder.exists() {
            *locked(&self.git) = Some(KeptGit { git: git.clone(), network, grants });
        }
        Ok(git)
    }

    /// A filter may ask a server for a key. The user's proxies are open while `Joined` lasts.
    pub(super) async fn confined_git(&self) -> Result<(Git, Joined)> {
        let enclose = || self.enclose(&self.environment, &mut Needs::default());
        let Enclosed { mut confinement, environment, .. } = block_in_place(enclose)?;
        // Offline it needs no network at all, so no failure to make one can hold up a rescue.
        let joined = match self.claim.record.is_offline {
            true => Joined::Other(None),
            false => self.join_network_with_proxies(&mut confinement, &environment).await?,
        };
        let git = Git::new(&self.claim.folder, &environment, confinement);
        Ok((git.exactly_at(&self.claim.folder), joined))
    }
}
