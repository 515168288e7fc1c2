//! What can be done with a rescue after its workspace has closed: look at it, retry it or drop it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use janus_git::Git;
use janus_home::Home;
use janus_protocol::link::{Position, Rescue};
use janus_protocol::{HostId, Reporter, WorkspaceId};
use janus_sys::files;
use tokio::task::block_in_place;

use super::record::{self, Stage};
use super::{Claim, Lease, Record, Workspace, confinement, report, rescue};

/// The rescue of the workspace `name`, which was cloned from `source`.
pub struct Closed<'a> {
    home: &'a Home,
    name: &'a str,
    source: Git,
}

/// Returns the repository that the kept workspace of this name came from.
pub fn source_of(home: &Home, name: &str) -> Option<String> {
    let (record, _) = Record::named(home, name)?;
    (record.stage == Stage::Kept).then(|| record.repository().into())
}

impl<'a> Closed<'a> {
    pub fn new(home: &'a Home, name: &'a str, source: &str) -> Result<Self> {
        // Folders are deleted by this name, so it must not be able to spell any other path.
        let is_name = name.rsplit_once('-').is_some_and(|(label, short_id)| {
            label.chars().all(|each| each.is_alphanumeric() || "-_.".contains(each))
                && !short_id.is_empty()
                && short_id.chars().all(|each| each.is_ascii_hexdigit())
        });
        ensure!(is_name, "{name:?} is not the name of a rescue.");
        if Record::named(home, name).is_some_and(|(record, _)| record.stage == Stage::Ready) {
            bail!(
                "{name} has not been closed yet. `janus hosts` on {} shows the session that has \
                 it, and `janus hosts stop` ends that.",
                janus_sys::machine_name()
            );
        }
        let source = super::copy::git_of_source(source.as_ref(), &janus_sys::own_environment());
        Ok(Self { home, name, source: source.exactly_at(source.folder()) })
    }

    pub fn source(&self) -> &Git {
        &self.source
    }

    pub fn is_kept(&self) -> Result<bool> {
        Ok(record::folder_of(self.home, self.name)?.exists())
    }

    /// Returns the folders of its files and of its conversations.
    pub fn folders(&self) -> (PathBuf, PathBuf) {
        let Self { home, name, .. } = self;
        (report::files_folder(home, name), report::conversations_folder(home, name))
    }

    pub fn position(&self) -> Option<Position> {
        report::saved_position(self.home, self.name)
    }

    /// Returns its objects by name. A retry counts before the first attempt, and that before one
    /// which nobody asked for.
    pub async fn latest_refs(&self) -> Result<BTreeMap<String, String>> {
        let prefix = report::ref_prefix(self.name);
        let listing =
            ["for-each-ref", "--sort=v:refname", "--format=%(refname) %(objectname)", &prefix];
        let listing = self.source.text(&listing).await?;
        let all = listing.lines().filter_map(|line| line.strip_prefix(&prefix)?.split_once(' '));
        let mut ranked: Vec<_> = all
            .map(|(name, object)| match name.splitn(3, '/').collect::<Vec<_>>()[..] {
                ["later", _, name] => (0, name, object),
                ["retry", _, name] => (2, name, object),
                _ => (1, name, object),
            })
            .collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        Ok(ranked.into_iter().map(|(_, name, object)| (name.into(), object.into())).collect())
    }

    /// Returns what the rescue holds now.
    pub async fn inspect(&self) -> Result<Rescue> {
        let mut rescue = report::survey(self.home, self.name, &self.source).await;
        let clone = record::folder_of(self.home, self.name)?;
        if !clone.exists() {
            // A repository that is out of reach must not pass for one that holds no rescue.
            report::rescued_refs(&self.source, self.name).await?;
        } else {
            let saved =
                report::id_of(self.home, self.name).and_then(|id| report::saved(self.home, id));
            let reason = saved
                .and_then(|saved| saved.kept)
                .map_or("its rescue did not finish".into(), |kept| kept.reason);
            rescue.kept = Some(block_in_place(|| report::kept_folder(&clone, reason)));
        }
        Ok(rescue)
    }

    /// Tries again to rescue and delete the kept workspace, and returns what the rescue then holds.
    pub async fn retry(&self, progress: &Reporter) -> Result<Rescue> {
        match block_in_place(|| self.claim())? {
            Some(workspace) => {
                workspace.restore_lost_files().await;
                Ok(workspace.close(progress).await)
            }
            None => self.inspect().await,
        }
    }

    /// Deletes the refs, the files and the kept workspace. None of that needs room on the disk.
    pub async fn delete(&self, progress: &Reporter) -> Result<()> {
        if let Some(workspace) = block_in_place(|| self.claim())? {
            workspace.relearn_secrets().await;
            block_in_place(|| {
                // The tab can then still be reopened.
                rescue::save_conversations(&workspace).unwrap_or_else(janus_sys::log);
                workspace.claim.advance(Stage::Rescued)
            })?;
            workspace.delete(progress).await?;
        }
        let folder = report::files_folder(self.home, self.name);
        block_in_place(|| files::remove_large_tree(&folder, &|_| {}))
            .with_context(|| format!("Cannot delete {}", folder.display()))?;
        report::forget_position(self.home, self.name);
        let id = report::id_of(self.home, self.name);
        if [".git", "HEAD"].iter().any(|name| self.source.folder().join(name).exists()) {
            let refs = report::rescued_refs(&self.source, self.name).await?;
            let deletions: String = refs.iter().map(|name| format!("delete {name}\n")).collect();
            self.source.text_given(&["update-ref", "--stdin"], &deletions).await?;
        } else if id
            .and_then(|id| report::saved(self.home, id))
            .is_some_and(|it| !it.refs.is_empty())
        {
            // Whether the repository was deleted or moved cannot be told from here.
            janus_sys::log(format_args!(
                "{} is gone. If it was moved, the commits are still in it, under {}.",
                self.source.folder().display(),
                report::ref_prefix(self.name)
            ));
        }
        match id {
            Some(id) => report::save(self.home, id, &Rescue::default()),
            None => Ok(()),
        }
    }

    /// Returns `None` if no workspace was kept.
    fn claim(&self) -> Result<Option<Workspace>> {
        let claim = match Record::named(self.home, self.name) {
            Some((record, _)) => Claim::take_over(self.home, record)?.map(|(claim, _)| claim),
            None => self.claim_without_record()?,
        };
        Ok(claim.map(|claim| Workspace::found(self.home, claim)))
    }

    /// Earlier versions deleted the record of a workspace that they kept. What the record said of
    /// isolation is not known, so the new one is as strict as the workspace can have been.
    fn claim_without_record(&self) -> Result<Option<Claim>> {
        let clone = record::folder_of(self.home, self.name)?;
        if !clone.exists() {
            return Ok(None);
        }
        let is_wanted = self.home.settings().unwrap_or_default().workspace.isolation;
        let is_isolated = janus_harness::own_home(&clone).exists()
            || confinement::choose(self.home, is_wanted, false)?;
        let record = Record {
            has_ledger: true,
            id: report::id_of(self.home, self.name).unwrap_or_else(WorkspaceId::random),
            name: self.name.into(),
            owner: HostId::LOCAL,
            source: self.source.folder().display().to_string(),
            main_worktree: None,
            commit: String::new(),
            branch: None,
            subfolder: None,
            origin: String::new(),
            is_unisolated: false,
            is_isolated,
            is_offline: is_isolated && confinement::choose(self.home, true, true).is_ok(),
            lease: Lease::default(),
            stage: Stage::Kept,
        };
        let claim = Claim::lock(self.home, record)?;
        claim.write_record().with_context(|| {
            format!("Cannot write beside {}. Free some space, then try again", clone.display())
        })?;
        Ok(Some(claim))
    }
}
