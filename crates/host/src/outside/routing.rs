//! The settings by which a workspace's git reaches its origins through the host.

use std::path::Path;

use anyhow::Result;
use janus_git::url::{self, Transport};
use janus_git::{add_setting, literal_pattern, setting_text};
use janus_protocol::Environment;
use janus_sys::files;

use super::{Outside, command};

impl Outside {
    /// Routes each origin whose address is not `direct`. The addresses stay as they are, since other
    /// programs read them.
    pub fn route_origins(
        &self,
        clone: &Path,
        inside: &mut Environment,
        is_direct: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let facts = &self.shared.facts;
        let origins = facts.origins.iter().enumerate();
        let is_routed = |address: &str| !address.is_empty() && !is_direct(address);
        for (number, origin) in origins.filter(|(_, origin)| is_routed(&origin.url)) {
            let file = facts.folder.join(format!("origin-{number}.gitconfig"));
            files::refresh(&file, settings(&facts.folder, number, &origin.url)?.as_bytes())?;
            let own = literal_pattern(&clone.join(&origin.git_folder).to_string_lossy());
            for place in ["", "/worktrees/"] {
                let key = format!("includeIf.gitdir:{own}{place}.path");
                add_setting(inside, &key, &file.to_string_lossy());
            }
        }
        Ok(())
    }
}

fn settings(folder: &Path, number: usize, address: &str) -> Result<String> {
    let program = janus_sys::daemon::own_program()?.to_string_lossy();
    let number = number.to_string();
    let words = [super::inside::ROLE, &folder.to_string_lossy(), "lfs", &number];
    let words = words.map(super::quoted).join(" ");
    let helper = format!("!{} {number}", command(folder, "remote"));
    let mut settings = vec![
        ("alias.remote-janus", helper.as_str()),
        ("remote.origin.vcs", "janus"),
        ("protocol.version", "2"),
        ("lfs.standalonetransferagent", "janus"),
        ("lfs.customtransfer.janus.path", &program),
        ("lfs.customtransfer.janus.args", &words),
        // Git LFS would ask the server about locks itself, and has no credentials here.
        ("lfs.locksverify", "false"),
    ];
    // A helper that the address names would win over `vcs`.
    if address.contains("::") && url::transport(address) == Transport::Other {
        settings.push(("url.janus::origin.insteadOf", address));
    }
    Ok(settings.iter().map(|(key, value)| setting_text(key, value)).collect())
}
