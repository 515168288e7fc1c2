//! macOS: a policy as a profile for `sandbox-exec`. Windows has no method.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use janus_protocol::Environment;
use serde::{Deserialize, Serialize};

use super::{Access, Policy, Reach, Remedy};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const SYSTEM: [&str; 12] = [
    "/usr",
    "/bin",
    "/sbin",
    "/etc",
    "/opt",
    "/System",
    "/Library",
    "/Applications",
    "/dev",
    "/var/db",
    "/var/select",
    "/nix/store",
];
/// A later rule wins over an earlier one.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-read-data file-write* signal process-info* appleevent-send lsopen job-creation)
(allow signal process-info* (target same-sandbox))
(deny mach-lookup (global-name "com.apple.pasteboard.1"))
(allow file-read-data (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db$"))
(allow file-read-data (literal "/"))
(deny network-outbound (remote unix-socket))
"#;
const DEVICES: &str = r#"(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|fd/|dtracehelper)"))
"#;
const NAME_SERVICE: &str = r#"(allow network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))
"#;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Method;

impl Method {
    pub fn advice() -> Remedy {
        Remedy::saying("Run it on Linux, in WSL or on macOS to get that")
    }

    pub fn name(&self) -> String {
        "the macOS sandbox".into()
    }

    pub fn find(_: &Environment, _: u32) -> Option<Self> {
        (cfg!(target_os = "macos") && Path::new(PROGRAM).exists()).then_some(Self)
    }

    pub fn tells_sockets_apart(&self) -> bool {
        true
    }

    pub fn can_cut_network(&self) -> bool {
        true
    }
}

impl Policy {
    pub fn allow_system(&mut self) {
        SYSTEM.iter().for_each(|path| self.set(path.as_ref(), Access::Read));
        // The way into every home, a second time.
        self.set("/System/Volumes/Data".as_ref(), Access::Hidden);
    }

    /// The directory service answers inside the sandbox too.
    pub fn name_account(&mut self, _: &Path, _: &Environment) -> std::io::Result<()> {
        Ok(())
    }

    pub fn allows_sockets(&self) -> bool {
        true
    }

    pub fn shortfall(&self) -> Option<String> {
        Some(
            "macOS does not cover your other terminals, or system services that start programs"
                .into(),
        )
    }

    /// The words that go ahead of a program's own, and where they run. Paths go in as parameters,
    /// so that none is read as a rule.
    pub(crate) fn wrapper(&self, folder: &Path) -> Result<(Vec<OsString>, PathBuf)> {
        let (mut words, mut profile) = (vec![OsString::from(PROGRAM)], BASE.to_owned());
        for (index, (path, access)) in self.effective_rules().enumerate() {
            words.extend(["-D".into(), format!("P{index}={}", path.display()).into()]);
            let place = format!("(subpath (param \"P{index}\"))");
            let verdict = |least| if access >= least { "allow" } else { "deny" };
            profile += &format!(
                "({} file-read-data {place})\n({} network-outbound (remote unix-socket {place}))\n({} file-write* {place})\n",
                verdict(Access::Read),
                verdict(Access::Connect),
                verdict(Access::Write),
            );
        }
        // Bun, on which two of the agent CLIs run, lists every folder above its own.
        for (index, above) in folder.ancestors().skip(1).enumerate() {
            words.extend(["-D".into(), format!("A{index}={}", above.display()).into()]);
            profile += &format!("(allow file-read-data (literal (param \"A{index}\")))\n");
        }
        profile += DEVICES;
        match &self.network {
            Reach::Machine | Reach::Own(_) => profile += NAME_SERVICE,
            Reach::Cut { outgoing, incoming } => {
                profile +=
                    "(deny network-outbound (remote ip))\n(deny network-inbound (local ip))\n";
                for port in outgoing.iter().chain(incoming) {
                    profile +=
                        &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
                }
                for port in incoming {
                    profile +=
                        &format!("(allow network-inbound (local ip \"localhost:{port}\"))\n");
                }
            }
        }
        words.extend(["-p".into(), profile.into()]);
        Ok((words, folder.into()))
    }
}
