//! Adds to what a workspace's project is allowed.

use anyhow::{Result, ensure};
use janus_protocol::Grant;
use janus_sys::machine_name;

use super::Workspace;

impl Workspace {
    /// Returns what was written, and where.
    pub async fn grant(&self, grant: Grant) -> Result<String> {
        if let Grant::Read(path) | Grant::Write(path) | Grant::Socket(path) = &grant {
            let path = janus_home::in_home(&std::env::home_dir().unwrap_or_default(), path);
            ensure!(
                path.exists(),
                "{} does not exist on {}. A relative path starts at the home there, and so does a ~ in quotes.",
                path.display(),
                machine_name()
            );
        }
        let source = &self.claim.record.source;
        tokio::task::block_in_place(|| self.janus.add_grant(source.as_ref(), &grant))?;
        self.renew_network().await;
        Ok(format!("Granted {grant} for {source} in {}", self.janus.settings_file().display()))
    }
}
