//! The end of a workspace: rescue it, record that, and only then delete it.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use janus_harness::Cli;
use janus_home::login::Login;
use janus_protocol::link::{Disposal, Rescue};
use janus_protocol::{Reporter, Step};
use janus_sys::{ProcessSet, disk, files, locked};
use tokio::task::block_in_place;

use super::cloning::objects::ALTERNATES;
use super::record::Stage;
use super::{Workspace, folders_of, report, rescue};

impl Workspace {
    pub(super) async fn close(&self, progress: &Reporter) -> Rescue {
        self.dispose(Disposal::Rescue, progress).await
    }

    /// Goes on from whatever stage the workspace is at. If a step fails, the folder is kept.
    pub(super) async fn dispose(&self, disposal: Disposal, progress: &Reporter) -> Rescue {
        let error = match self.rescue_and_delete(disposal, progress).await {
            Ok(report) => return report,
            Err(error) => error,
        };
        self.stop_borrowing().await.unwrap_or_else(janus_sys::log);
        let reason = block_in_place(|| {
            let reason = self.explain(&error);
            self.claim.advance(Stage::Kept).unwrap_or_else(janus_sys::log);
            reason
        });
        let report = report::survey(&self.janus, self.name(), &self.source_git()).await;
        let kept = block_in_place(|| report::kept_folder(&self.claim.folder, reason));
        let report = Rescue { kept: Some(kept), ..report };
        self.save_report(&report).unwrap_or_else(janus_sys::log);
        self.leave_network().await;
        self.claim.unlock();
        report
    }

    async fn rescue_and_delete(&self, disposal: Disposal, progress: &Reporter) -> Result<Rescue> {
        if !self.claim.stage().may_be_deleted() {
            self.end_processes().await?;
            block_in_place(|| self.lender().finish())?;
            self.relearn_secrets().await;
            let rescued = match disposal {
                Disposal::Rescue => rescue::rescue(self, progress).await,
                Disposal::DiscardIfUnchanged
                    if block_in_place(|| self.has_changed_since_copy()) =>
                {
                    rescue::rescue(self, progress).await
                }
                Disposal::Discard | Disposal::DiscardIfUnchanged => {
                    block_in_place(|| rescue::save_conversations(self))
                }
            };
            // The workspace's own git settings may have started more.
            self.end_processes().await?;
            rescued?;
            block_in_place(|| self.claim.advance(Stage::Rescued))?;
        }
        let report = report::survey(&self.janus, self.name(), &self.source_git()).await;
        // The hub may be away, or the reply may be lost.
        let saved = self.save_report(&report);
        self.delete(progress).await?;
        if saved.is_err() {
            // The deletion may have made room.
            self.save_report(&report).unwrap_or_else(janus_sys::log);
        }
        Ok(report)
    }

    /// A person may take a kept clone elsewhere, so it gets objects of its own. Without room for
    /// them it goes on borrowing from Janus's folder, which is kept with it.
    async fn stop_borrowing(&self) -> Result<()> {
        let tree = files::open_folder(&self.claim.folder)?;
        if tree.exists(ALTERNATES) && !disk::is_full(&self.claim.folder) {
            self.git()?.text(&["repack", "-a", "-q", "--window=0"]).await?;
            self.end_processes().await?;
            block_in_place(|| disk::sync_tree(&self.claim.folder))?;
            tree.remove_file(ALTERNATES)?;
        }
        Ok(())
    }

    /// A host that has started no program here knows nothing of the secrets that the last one gave out.
    pub(super) async fn relearn_secrets(&self) {
        let home = janus_harness::own_home(&self.claim.folder);
        let has_talked =
            |cli: &&dyn Cli| cli.table().records.iter().any(|path| home.join(path).exists());
        let talkers: Vec<_> = janus_harness::KNOWN.into_iter().filter(has_talked).collect();
        if talkers.is_empty() || locked(&self.outside).is_some() {
            return;
        }
        let login = Login::new(self.environment.clone()).environment(&mut Vec::new()).await;
        self.mask.learn_from(&login);
        block_in_place(|| {
            let surroundings = self.surroundings(&login);
            self.learn_given_secrets(&login);
            for cli in talkers {
                let mut needs = cli.needs(&surroundings.places());
                // This adds the granted secrets that start-up files set.
                let _ = surroundings.sandbox(&self.janus, "", self.grants()).survey(&mut needs);
                needs
                    .literals
                    .iter()
                    .for_each(|(name, value)| self.mask.learn_setting(name, value));
            }
        });
    }

    fn save_report(&self, report: &Rescue) -> Result<()> {
        block_in_place(|| report::save(&self.janus, self.claim.record.id, report))
    }

    /// Returns the reason that a person is given for a kept workspace.
    fn explain(&self, error: &anyhow::Error) -> String {
        let repository = Path::new(&self.claim.record.source).join(".git");
        let places = [self.janus.path(), &repository];
        match places.into_iter().find(|place| disk::is_full(place)) {
            Some(place) => format!(
                "the disk that holds {} is full, and needs space freed ({error:#})",
                place.display()
            ),
            None => format!("{error:#}"),
        }
    }

    async fn end_processes(&self) -> Result<()> {
        ProcessSet::of_workspace(self.claim.record.id).end(None).await?;
        block_in_place(|| janus_sys::end_unmarked_in(&self.claim.folder));
        Ok(())
    }

    /// This is the only place where a workspace is deleted.
    pub(super) async fn delete(&self, progress: &Reporter) -> Result<()> {
        ensure!(self.claim.stage().may_be_deleted(), "its work has not been rescued");
        if self.claim.stage() == Stage::Making {
            // The git of a host that was killed may still be cloning.
            self.end_processes().await?;
        }
        self.leave_network().await;
        block_in_place(|| {
            janus_harness::forget_workspace(&self.claim.folder, &self.environment);
            let count = Mutex::new(0);
            progress.report(Step::Deleting, 0, None);
            for folder in folders_of(&self.claim.folder) {
                let removed = files::remove_large_tree(&folder, &|files| {
                    let mut count = locked(&count);
                    *count += files;
                    progress.report(Step::Deleting, *count, None);
                });
                removed.with_context(|| format!("{} cannot be deleted", folder.display()))?;
            }
            self.claim.forget()
        })
    }
}
