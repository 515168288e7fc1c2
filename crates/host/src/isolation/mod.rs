//! An isolated workspace: what its processes may reach, and the home that they get in place of the
//! user's.

mod copies;
mod own_home;
mod proxy;
mod services;
mod tools;
mod variables;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use janus_harness::{Belonging, Cli, Sharing};
use janus_home::{Grants, Home};
use janus_protocol::Environment;
use janus_sys::isolation::{Access, Method, Policy, Ports};

pub use copies::Copies;
pub use own_home::write_git_settings;
pub use services::Services;

/// Never offered, even if the PATH or a link leads there.
const SECRETS: [&str; 9] = [
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".config/gcloud",
    ".config/gh",
    ".mozilla",
];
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

/// Returns the sign-ins that were renewed in this home, in case a host died before it could.
pub fn take_back_sign_ins(home: &Path, copies: &Copies, outside: &Environment) -> Result<()> {
    for cli in janus_harness::KNOWN {
        // This environment may name another account's file than the one that was lent.
        let was_lent = |belonging: &Belonging| {
            belonging.sharing == Sharing::Lent
                && std::fs::read_to_string(&belonging.from)
                    .is_ok_and(|text| copies.was_written(&belonging.to, &text))
        };
        if cli.belongings(outside).iter().any(was_lent) {
            let inside = variables::inside(outside, home, Some(cli), &Grants::default());
            cli.take_back(&inside, outside).context("cannot return a renewed sign-in")?;
        }
    }
    Ok(())
}

/// What the isolation of one workspace is made from.
pub struct Sandbox<'a> {
    pub janus: &'a Home,
    pub root: &'a Path,
    pub source: &'a Path,
    pub origin: &'a str,
    pub is_offline: bool,
    pub grants: Grants,
}

pub struct Isolated {
    pub policy: Policy,
    pub environment: Environment,
}

impl Sandbox<'_> {
    /// Fills the workspace's home from the user's, whose environment this is.
    pub fn enclose(&self, outside: &Environment, cli: Option<&dyn Cli>) -> Result<Isolated> {
        let method = find_method(self.janus).with_context(|| {
            format!(
                "This workspace is isolated, and this machine no longer can do that. {}.",
                Method::ADVICE
            )
        })?;
        let user = Path::new(outside.text("HOME").context("HOME is not set.")?);
        let (spared, own) =
            (janus_sys::files::real_path(user)?, janus_harness::own_home(self.root));
        let mut belongings = own_home::usual(user, outside);
        belongings.extend(cli.into_iter().flat_map(|cli| cli.belongings(outside)));
        belongings.retain(|belonging| belonging.from.exists());

        let mut policy = Policy::new(method);
        policy.allow_system();
        let secrets = SECRETS.iter().map(|name| user.join(name));
        for path in secrets.chain([
            self.janus.path().into(),
            self.source.join(".janus"),
            self.source.join(".git"),
        ]) {
            policy.set(&path, Access::Hidden);
        }
        let linked = belongings
            .iter()
            .filter(|each| each.sharing == Sharing::Linked)
            .map(|each| each.from.clone());
        for path in tools::find(outside).into_iter().chain(linked).chain([self.origin.into()]) {
            policy.offer(&path, &spared);
        }
        policy.set(janus_sys::daemon::own_program()?, Access::Read);
        for belonging in belongings.iter().filter(|each| each.sharing == Sharing::Shared) {
            policy.set(&belonging.from, Access::Write);
        }
        for (path, access) in self.granted(user) {
            policy.set(&path, access);
            let within = path.strip_prefix(user).ok().filter(|_| path.exists());
            belongings.extend(within.map(|to| Belonging::new(&path, to, Sharing::Linked)));
        }
        let environment = variables::inside(outside, &own, cli, &self.grants);
        if let Some(cli) = cli {
            // A host that died has not returned a renewed sign-in, and the next step replaces it.
            cli.take_back(&environment, outside).context("Cannot return a renewed sign-in")?;
        }
        own_home::fill(&own, &belongings)?;
        let tmp = own_tmp(self.root);
        janus_sys::files::create_private_folder(&tmp)?;
        policy.tmp = Some(tmp);
        [self.root, &own].iter().for_each(|path| policy.set(path, Access::Write));
        policy.needs_sockets = self.grants.key_agent || !self.grants.sockets.is_empty();
        policy.offline = self.is_offline.then(Ports::default);
        Ok(Isolated { policy, environment })
    }

    fn granted(&self, user: &Path) -> Vec<(PathBuf, Access)> {
        let Grants { read, write, sockets, key_agent, .. } = &self.grants;
        let lists = [(read, Access::Read), (sockets, Access::Connect), (write, Access::Write)];
        let named = lists.into_iter().flat_map(|(paths, access)| {
            paths.iter().map(move |path| (janus_home::in_home(user, path), access))
        });
        let patterns = FOR_THE_KEY_AGENT.iter().filter(|_| *key_agent);
        let for_ssh = patterns.flat_map(|pattern| {
            glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(&user.to_string_lossy())))
        });
        for_ssh.flatten().flatten().map(|path| (path, Access::Read)).chain(named).collect()
    }
}
