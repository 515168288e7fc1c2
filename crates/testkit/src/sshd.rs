//! A private sshd on loopback, whose sessions get a scratch home and a shell of the test's choice.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::network::FAR_ADDRESS;
use crate::processes::{self, Signal};
use crate::{Machine, Network, Ran, until};

const SSHD: &str = "/usr/sbin/sshd";
/// New sessions wait while a file of this name is in the server's folder.
pub const DOWN_SIGN: &str = "down";

pub struct Sshd {
    pub folder: PathBuf,
    address: &'static str,
    port: u16,
    child: Child,
}

impl Sshd {
    /// `extra` comes first in the configuration, so it wins.
    pub fn start(folder: &Path, extra: &str, network: Option<&Network>) -> Self {
        make_keys(folder);
        // sshd cannot pick its own port, and another test may take the one that was free.
        (0..10)
            .find_map(|_| Self::listen(folder, extra, network))
            .unwrap_or_else(|| panic!("{}", log(folder)))
    }

    fn listen(folder: &Path, extra: &str, network: Option<&Network>) -> Option<Self> {
        let address = if network.is_some() { FAR_ADDRESS } else { "127.0.0.1" };
        let entrance = network.map(|network| network.entrances()[1].clone()).unwrap_or_default();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let at = folder.display();
        let configuration = format!(
            "{extra}\nListenAddress {address}:{port}\n{}MaxStartups 200\nForceCommand exec /bin/sh {at}/session\n",
            settings_for_keys(folder)
        );
        fs::write(folder.join("config"), configuration).unwrap();
        fs::write(folder.join("log"), "").unwrap();
        let command = || {
            let mut command = Command::new("/usr/bin/env");
            command
                .args(entrance.split_whitespace())
                .arg(SSHD)
                .env_clear()
                .arg("-f")
                .arg(folder.join("config"));
            command
        };
        // From 9.8 on, sshd shuts an address out after failed sign-ins.
        let lenient = ["-o", "PerSourcePenalties=no"];
        let knows_penalties = Ran::of(command().arg("-t").args(lenient), b"").code == Some(0);
        let mut command = command();
        command
            .args(lenient.iter().filter(|_| knows_penalties))
            .args(["-D", "-E"])
            .arg(folder.join("log"));
        let child = command.stdin(Stdio::null()).spawn().expect("install sshd: run scripts/test");
        let mut sshd = Self { folder: folder.into(), address, port, child };
        let is_up = || log(folder).contains("Server listening");
        until(|| is_up() || sshd.child.try_wait().unwrap().is_some(), |is_decided| *is_decided);
        is_up().then_some(sshd)
    }

    /// Each new session runs as a login on `machine` would.
    pub fn serve(&self, machine: &Machine) {
        let variables = machine.environment.iter().filter(|(name, _)| name != "PATH");
        let exports: String =
            variables.map(|(name, value)| format!("export {name}='{value}'\n")).collect();
        let script = "export PATH=/usr/bin:/bin\ncd\nset -- \"$SSH_ORIGINAL_COMMAND\"\nunset SSH_ORIGINAL_COMMAND\nexec \"$SHELL\" -c \"$1\"\n";
        let sign = self.folder.join(DOWN_SIGN);
        let boot = format!("while [ -e '{}' ]; do /bin/sleep 0.05; done\n", sign.display());
        fs::write(self.folder.join("session"), boot + &exports + script).unwrap();
    }

    /// `devbox` signs in unasked, `devbox-new` has an unknown host key, and `devbox-locked` needs
    /// a passphrase. Any other name fails without touching the network.
    pub fn client_configuration(&self) -> String {
        let (at, address, port) = (self.folder.display(), self.address, self.port);
        // The usual key exchange takes much of the tests' time. The benchmark keeps it.
        let exchange =
            if cfg!(debug_assertions) { " KexAlgorithms curve25519-sha256\n" } else { "" };
        format!(
            "Host devbox-new\n UserKnownHostsFile {at}/learnt\n StrictHostKeyChecking ask\n\
             Host devbox-locked\n IdentityFile {at}/locked\n\
             Host devbox* !devbox-locked\n IdentityFile {at}/open\n\
             Host devbox*\n HostName {address}\n Port {port}\n HostKeyAlias scratch\n\
             Host * !devbox*\n ProxyCommand false\n\
             Host *\n UserKnownHostsFile {at}/known\n GlobalKnownHostsFile /dev/null\n StrictHostKeyChecking yes\n\
             UpdateHostKeys no\n IdentitiesOnly yes\n IdentityAgent none\n{exchange}"
        )
    }

    pub fn log(&self) -> String {
        log(&self.folder)
    }
}

fn make_keys(folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    for (name, passphrase) in [("host", ""), ("open", ""), ("locked", "open-sesame")] {
        let options = ["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f"];
        Ran::of(Command::new("ssh-keygen").args(options).arg(folder.join(name)), b"").ok();
    }
    let public = |name| fs::read_to_string(folder.join(format!("{name}.pub"))).unwrap();
    fs::write(folder.join("authorized"), public("open") + &public("locked")).unwrap();
    fs::write(folder.join("known"), format!("scratch {}", public("host"))).unwrap();
    // Needed by an sshd that runs as root.
    let _ = fs::create_dir_all("/run/sshd");
}

/// Returns the settings that let the keys in this folder sign in, and nothing else.
fn settings_for_keys(folder: &Path) -> String {
    let at = folder.display();
    format!(
        "HostKey {at}/host\nPidFile none\nAuthorizedKeysFile {at}/authorized\nStrictModes no\nUsePAM no\n\
         AuthenticationMethods publickey\nPermitUserRC no\nSetEnv HOME={at}\n"
    )
}

/// Writes the keys and the `config` of an sshd that serves git, and is started with `-i`.
pub fn prepare_forge(folder: &Path) {
    make_keys(folder);
    fs::write(folder.join("config"), settings_for_keys(folder)).unwrap();
}

fn log(folder: &Path) -> String {
    fs::read_to_string(folder.join("log")).unwrap_or_default()
}

impl Drop for Sshd {
    fn drop(&mut self) {
        fn end_below(pid: u32) {
            for child in processes::children(pid) {
                end_below(child);
                processes::signal(child, Signal::KILL);
            }
        }
        end_below(self.child.id());
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
