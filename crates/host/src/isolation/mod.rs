//! An isolated workspace: what its processes may reach, and the home that they get in place of the
//! user's.

mod arguments;
pub mod caches;
mod cloud;
mod copies;
pub mod credentials;
mod dotfiles;
mod named;
pub mod network;
pub mod own_home;
mod plan;
mod proxy;
pub mod registries;
mod services;
mod serving;
mod shell;
mod startup;
mod tools;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_harness::{Named, Needs, Places, Sharing};
use janus_home::{Grants, Home};
use janus_protocol::{Environment, Grant};
use janus_sys::files;
use janus_sys::isolation::{Access, Method, Policy, Reach};
use serde::{Deserialize, Serialize};

pub use copies::Copies;
pub use plan::Omission;
use plan::{Entry, Plan};
pub use proxy::Endpoint;
pub use services::Services;
pub use serving::{Service, Serving};
pub use startup::learn_secrets as learn_start_up_secrets;

/// What ssh needs besides a key.
const FOR_THE_KEY_AGENT: [&str; 3] = [".ssh/config", ".ssh/known_hosts", ".ssh/*.pub"];

pub fn find_method(home: &Home) -> Option<Method> {
    let highest_abi =
        home.settings().unwrap_or_default().workspace.landlock_abi.unwrap_or(u32::MAX);
    Method::find(&janus_sys::own_environment(), highest_abi)
}

/// Returns the folder that an isolated workspace's processes see as `/tmp`. It lies outside their
/// home, where they could put a link in its place.
pub fn own_tmp(workspace: &Path) -> PathBuf {
    workspace.with_added_extension("tmp")
}

/// Returns the folder of what Janus keeps for a workspace, which its processes can only read.
pub fn janus_folder(workspace: &Path) -> PathBuf {
    workspace.with_added_extension("janus")
}

/// What the source's own untracked set-up named when the clone was made. The clone's copies of
/// these files are the workspace's to change, and so are never read for this.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inherited {
    /// These are commands and paths in git's settings.
    pub named: Vec<String>,
    /// These are the proxies in git's settings.
    pub proxies: Vec<String>,
    /// These are git's certificates, and what copied links lead to.
    pub linked: Vec<PathBuf>,
    /// This is the file of the ssh keys whose signatures git trusts.
    pub signers: Option<PathBuf>,
    /// These are the texts of the hooks that were copied.
    pub hooks: Vec<String>,
    pub hook_folders: Vec<PathBuf>,
    pub local_files: BTreeMap<String, String>,
    pub submodules: Vec<Submodule>,
    /// The `copy` of another machine named these files, which came in a parcel.
    pub copied: Vec<PathBuf>,
}

/// A submodule that was filled from the source.
#[derive(Serialize, Deserialize)]
pub struct Submodule {
    pub origin: String,
    /// This is its repository's folder, as a path in the clone.
    pub git_folder: PathBuf,
    /// This is the same folder of the source's submodule.
    pub source: PathBuf,
}

impl Inherited {
    /// Returns the proxies and the package registries that the user's own settings name. This blocks.
    pub fn tool_addresses(&self, outside: &Environment) -> Vec<String> {
        let user = Path::new(outside.text("HOME").unwrap_or("/"));
        [self.proxies.clone(), registries::addresses(user, outside)].concat()
    }

    /// Adds what a submodule has. Its own local settings are not the project's.
    pub fn add(&mut self, other: Self) {
        self.named.extend(other.named);
        self.linked.extend(other.linked);
        self.hooks.extend(other.hooks);
        self.hook_folders.extend(other.hook_folders);
    }
}

/// What the isolation of one workspace is made from.
pub struct Sandbox<'a> {
    pub janus: &'a Home,
    pub places: Places<'a>,
    pub origin: &'a str,
    pub grants: Grants,
    pub inherited: &'a Inherited,
}

pub struct Isolated {
    pub policy: Policy,
    pub environment: Environment,
    pub omissions: Vec<Omission>,
}

impl Sandbox<'_> {
    /// Fills the workspace's home from the user's. What a cloud provider needs is added to `needs`.
    /// This blocks.
    pub fn enclose(&self, needs: &mut Needs) -> Result<Isolated> {
        let Places { clone, home, source, is_offline, environment: outside, .. } = self.places;
        let (mut plan, environment) = self.plan(needs)?;
        // An offline workspace could pass things to one that is not by way of a cache.
        if !is_offline && source != clone {
            caches::share(&mut plan, self.janus).unwrap_or_else(janus_sys::log);
        }
        let (own, tmp) = (janus_folder(clone), own_tmp(clone));
        let _ = files::create_private_folder(&own);
        own_home::fill(home, &own.join("edited"), &mut plan)?;
        let Plan { mut policy, omissions, .. } = plan;
        files::create_private_folder(&tmp)?;
        policy.tmp = Some(tmp);
        policy.set(&own, Access::Connect);
        policy.name_account(&own, outside).unwrap_or_else(janus_sys::log);
        [clone, home].iter().for_each(|path| policy.set(path, Access::Write));
        policy.needs_sockets = self.grants.key_agent || !self.grants.sockets.is_empty();
        policy.network = if is_offline { Reach::NONE } else { Reach::Machine };
        Ok(Isolated { policy, environment, omissions })
    }

    /// Returns what a workspace would lack, and changes nothing. This blocks.
    pub fn survey(&self, needs: &mut Needs) -> Result<Vec<Omission>> {
        let (mut plan, _) = self.plan(needs)?;
        for path in
            dotfiles::secrets(plan.user).filter(|path| plan.policy.hides(path)).collect::<Vec<_>>()
        {
            let reason = match path.ends_with(".ssh") {
                true => {
                    "it holds keys, which git does not need here to reach the origin or to sign"
                }
                false => "it holds credentials",
            };
            plan.omit_path(&path, reason);
        }
        Ok(plan.omissions)
    }

    fn plan(&self, needs: &mut Needs) -> Result<(Plan<'_>, Environment)> {
        let Places { environment: outside, source, home, helper_command, .. } = self.places;
        let method = find_method(self.janus).with_context(|| {
            let advice = Method::advice();
            format!("This workspace is isolated, and this machine no longer can do that. {advice}")
        })?;
        let user = Path::new(outside.text("HOME").context("HOME is not set.")?);
        let mut policy = Policy::new(method);
        policy.allow_system();
        let repository = ["objects", "config"].map(|name| source.join(name)).into_iter();
        let repository =
            repository.filter(|_| !source.join(".git").exists()).chain([source.join(".git")]);
        let own = [self.janus.path().into(), source.join(".janus")];
        for path in dotfiles::hidden(user, outside).into_iter().chain(repository).chain(own) {
            policy.set(&path, Access::Hidden);
        }
        let mut plan = Plan::new(outside, user, source, policy);
        for path in tools::find(outside) {
            plan.offer(&path);
        }
        if self.places.is_offline {
            offer_history(&mut plan, self.origin.as_ref());
        }
        cloud::bring(&mut plan, needs, helper_command);

        let keeps = |name: &str| {
            needs.keeps(name) || self.grants.variables.iter().any(|granted| granted == name)
        };
        let (environment, dropped) = variables::inside(outside, home, keeps);
        (plan.dropped, plan.granted_variables) = (dropped, &self.grants.variables);
        // Start-up files come first, so that no later mention brings one with its secrets.
        startup::bring_all(&mut plan);
        needs.literals.append(&mut plan.literals);
        dotfiles::bring(&mut plan);
        registries::bring(&mut plan);
        bring_needs(&mut plan, needs);
        self.bring_inherited(&mut plan);
        for name in std::mem::take(&mut plan.dropped) {
            let grant = Some(Grant::Variable(name.clone()));
            plan.omit(Omission { what: name, reason: "it may hold a secret".into(), grant });
        }
        self.apply_grants(&mut plan);
        // It runs outside too, so not even a grant of its folder may let a workspace replace it.
        plan.policy.set(janus_sys::daemon::own_program()?, Access::Read);
        Ok((plan, environment))
    }

    fn bring_inherited(&self, plan: &mut Plan) {
        let Inherited { named, hooks, hook_folders, linked, .. } = self.inherited;
        // This list of public keys often lies in `~/.ssh`, which is hidden.
        if let Some(signers) = self.inherited.signers.as_ref().filter(|file| file.is_file()) {
            let text = startup::read_script(signers).filter(|text| !text.contains("PRIVATE KEY"));
            if let Some((text, to)) = text.zip(plan.place_in_home(signers))
                && plan.policy.hides(signers)
            {
                plan.entries.insert(to, Entry::Edited(text));
            } else {
                plan.bring(signers);
            }
        }
        linked.iter().for_each(|target| named::bring_target(plan, target));
        for text in named {
            named::bring(plan, &Named { text: text.clone(), folder: None });
        }
        hooks.iter().for_each(|text| named::bring_for_script(plan, text, Path::new("")));
        hook_folders.iter().for_each(|folder| named::bring_hooks(plan, folder));
    }

    fn apply_grants(&self, plan: &mut Plan) {
        let Grants { read, write, sockets, key_agent, .. } = &self.grants;
        let user = plan.user;
        let lists = [(read, Access::Read), (sockets, Access::Connect), (write, Access::Write)];
        let named = lists.into_iter().flat_map(|(paths, access)| {
            paths.iter().map(move |path| (janus_home::in_home(user, path), access))
        });
        let patterns = FOR_THE_KEY_AGENT.iter().filter(|_| *key_agent);
        let for_ssh = patterns.flat_map(|pattern| {
            glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&user.to_string_lossy())))
        });
        let all = for_ssh.flatten().flatten().map(|path| (path, Access::Read)).chain(named);
        for (path, access) in all.filter(|(path, _)| path.exists()) {
            plan.policy.grant(&path, access);
            let spelt = plan.spell(&path);
            plan.omissions.retain(|omission| {
                let what = if let Some(Grant::Read(file)) = &omission.grant {
                    file
                } else {
                    &omission.what
                };
                let left = janus_home::in_home(user, what);
                *what != spelt && (!left.starts_with(&path) || plan.policy.hides(&left))
            });
            if let Some(to) = plan.place_in_home(&path) {
                // Only the copies in a granted folder stay, which a CLI needs to be able to change.
                plan.entries.retain(|other, entry| {
                    !other.starts_with(&to) || matches!(entry, Entry::Copy(_))
                });
                plan.originals.remove(&to);
                plan.entries.insert(to, Entry::Link(path));
            }
        }
    }
}

/// An origin that is somebody's checkout has more in it than git needs to fetch from it.
fn offer_history(plan: &mut Plan, origin: &Path) {
    let git_folder = origin.join(".git");
    if !git_folder.exists() {
        plan.offer(origin);
    } else if plan.offer(&git_folder) {
        // Git fails on settings that it cannot read, and only bubblewrap can show others.
        let settings = git_folder.join("config");
        let text = std::fs::read_to_string(&settings).unwrap_or_default();
        let kept = credentials::without_secret_lines(&text, &[]);
        if kept != text {
            plan.edit(&settings, kept);
        }
    }
}

fn bring_needs(plan: &mut Plan, needs: &Needs) {
    for belonging in &needs.belongings {
        let (from, to) = (&belonging.from, belonging.to.clone());
        match &belonging.sharing {
            Sharing::Copied(text) => drop(plan.entries.insert(to, Entry::Copy(text.clone()))),
            Sharing::Linked if plan.link(from, Some(to)) => plan.follow_links(from),
            Sharing::Linked => {}
        }
    }
    for path in &needs.readable {
        plan.link(path, None);
    }
    let variables =
        plan.environment.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let files = variables.filter(|(name, value)| needs.keeps(name) && Path::new(value).is_file());
    for (_, path) in files {
        plan.link(path.as_ref(), None);
    }
    needs.named.iter().for_each(|named| named::bring(plan, named));
    needs.instructions.iter().for_each(|instructions| named::bring_imports(plan, instructions));
    for (path, reason) in needs.left.iter().filter(|(path, _)| path.exists()) {
        plan.omit(Omission { what: plan.spell(path), reason: (*reason).into(), grant: None });
    }
}
