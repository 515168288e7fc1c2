//! A laptop and a devbox in one scratch folder, and the `janus` commands that tests keep typing.

use std::cell::Cell;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::processes::{self, Process, Signal};
use crate::sshd::{self, DOWN_SIGN, Sshd};
use crate::strain::Strain;
use crate::{Account, DEADLINE, Machine, Network, Ran, Window, furnishing, until};

pub struct World {
    pub laptop: Machine,
    /// Its home is its project, so that a bare `on devbox` finds the repository.
    pub devbox: Machine,
    pub(crate) is_furnished: bool,
    sshd: OnceLock<Sshd>,
    strain: Option<Strain>,
    root: TempDir,
}

thread_local! {
    /// What the settings of every machine begin with.
    static COMMON_SETTINGS: Cell<&'static str> = const { Cell::new("") };
}

/// In the worlds that the test makes, both machines use the tmux driver.
pub fn with_tmux(test: impl FnOnce()) {
    COMMON_SETTINGS.set("terminal: {driver: tmux}\n");
    test();
    COMMON_SETTINGS.set("");
}

/// A program of this workspace, built beside the running test or tool.
pub fn built(name: &str) -> PathBuf {
    let own = std::env::current_exe().unwrap();
    let path =
        own.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|path| path.is_file());
    path.unwrap_or_else(|| panic!("{name} is not built: run scripts/test"))
}

/// The `janus` of the last release, which `scripts/tools.sh` builds from the repository's history.
pub fn released() -> PathBuf {
    other_build("released")
}

/// A `janus` built from today's sources, with the next protocol version.
pub fn next_version() -> PathBuf {
    other_build("next")
}

fn other_build(name: &str) -> PathBuf {
    let tools = PathBuf::from(std::env::var_os("JANUS_TEST_TOOLS").expect("use scripts/test"));
    let path = tools.join(name).join("janus");
    assert!(path.is_file(), "the {name} janus is not built: run scripts/test");
    path
}

impl World {
    /// Without an sshd.
    pub fn local() -> Self {
        let root = tempfile::Builder::new().prefix("janus-").tempdir().unwrap();
        let path = root.path().canonicalize().unwrap();
        let (laptop, devbox) =
            (Machine::new(path.join("laptop"), "proj"), Machine::new(path.join("devbox"), "."));
        for machine in [&laptop, &devbox] {
            machine.install("janus", &built("janus"));
            machine.install("stand-in", &built("stand-in"));
            if !COMMON_SETTINGS.get().is_empty() {
                machine.write(".janus/config.yaml", COMMON_SETTINGS.get());
            }
        }
        laptop.write(".gitconfig", "[user]\nname = Laptop User\nemail = laptop@example.com\n");
        laptop.sh(
            "git init -q -b main; echo old > README.md; printf '.env\\ntarget/\\n' > .gitignore; git add .; git commit -qm First
             git clone -q --bare . ../../origin.git; git remote add origin \"$(cd ../../origin.git; pwd)\"; git fetch -q",
        );
        let (strain, is_furnished) = (Strain::if_wanted(path, &laptop), furnishing::is_wanted());
        let mut world = Self { laptop, devbox, is_furnished, sshd: OnceLock::new(), strain, root };
        if is_furnished {
            sshd::prepare_forge(&world.root().join("forge"));
            world.laptop.furnish_home();
            world.devbox.furnish_home();
            world.furnish_project_of(&world.laptop);
        }
        world
    }

    fn furnish_project_of(&self, machine: &Machine) {
        machine.furnish_project();
        machine.sh(r"echo '*.secret filter=scramble' > .git/info/attributes; printf '/dotfiles\n/plugin\n' >> .git/info/exclude");
        machine.reach_origin_by_ssh(&self.root().join("forge"));
    }

    pub fn remote() -> Self {
        Self::remote_with("")
    }

    pub fn remote_with(sshd_configuration: &str) -> Self {
        Self::with_sshd(sshd_configuration, None)
    }

    pub fn remote_across(network: &Network) -> Self {
        Self::with_sshd("", Some(network))
    }

    fn with_sshd(sshd_configuration: &str, network: Option<&Network>) -> Self {
        let world = Self::local();
        world.devbox.sh(&format!(
            "git init -q -b main; git remote add origin {}/origin.git; git fetch -q; git checkout -q main; echo '/.*' >> .git/info/exclude",
            world.root().display()
        ));
        if world.is_furnished {
            world.furnish_project_of(&world.devbox);
        }
        let sshd = world
            .sshd
            .get_or_init(|| Sshd::start(&world.root().join("sshd"), sshd_configuration, network));
        sshd.serve(&world.devbox);
        world.laptop.write(".ssh/config", sshd.client_configuration());
        let entrance = network.map(|network| network.entrances()[0].clone()).unwrap_or_default();
        world.laptop.install_script(
            "ssh",
            &format!("exec {entrance} /usr/bin/ssh -F \"$HOME/.ssh/config\" \"$@\""),
        );
        world
    }

    /// Returns a world with another laptop, which has a clone of the project and the same devbox.
    pub fn another_laptop(&self) -> Self {
        let mut other = Self::local();
        other.devbox = self.devbox.clone();
        other.laptop.write(".ssh/config", self.laptop.read(".ssh/config"));
        other.laptop.install("ssh", &self.laptop.bin.join("ssh"));
        let origin = self.root().join("origin.git");
        other.laptop.sh(&format!("rm -r .git .gitignore *; git clone -q {} .", origin.display()));
        other
    }

    /// Replaces the file itself, as an installer does, so running daemons lose their program's path.
    pub fn install_everywhere(&self, janus: &Path) {
        for machine in [&self.laptop, &self.devbox] {
            let installed = machine.bin.join("janus");
            let (janus, installed) = (janus.display(), installed.display());
            machine
                .sh(&format!("rm {installed}; ln {janus} {installed} || cp {janus} {installed}"));
        }
    }

    /// The devbox becomes this account's.
    pub fn hand_devbox_to(&self, account: &Account) {
        std::fs::set_permissions(self.root(), std::fs::Permissions::from_mode(0o755)).unwrap();
        // The build folder may be closed to other users.
        std::fs::remove_file(self.devbox.bin.join("janus")).unwrap();
        // A tool may be a hard link to the one that all tests share.
        self.devbox.sh(&format!(
            "cd; cp {} .tools/janus; find . ! -path './.tools/*' -exec chown -h {} {{}} +",
            built("janus").display(),
            account.name
        ));
    }

    pub fn root(&self) -> PathBuf {
        self.root.path().canonicalize().unwrap()
    }

    /// For the devbox's next sign-ins.
    pub fn set_on_devbox(&mut self, name: &str, value: &str) {
        self.devbox.set(name, value);
        self.sshd.get().unwrap().serve(&self.devbox);
    }

    /// Ahead of the aliases, so that it wins.
    pub fn configure_ssh(&self, lines: &str) {
        self.laptop.write(".ssh/config", format!("{lines}\n{}", self.laptop.read(".ssh/config")));
    }

    pub fn sign_ins(&self) -> usize {
        self.sshd.get().unwrap().log().matches("Accepted ").count()
    }

    pub fn refusals(&self) -> usize {
        self.sshd.get().unwrap().log().matches("[preauth]").count()
    }

    pub fn settings(&self, yaml: &str) {
        self.laptop.write(".janus/config.yaml", format!("{}{yaml}", COMMON_SETTINGS.get()));
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = self.laptop.command("timeout");
        command.arg((DEADLINE.as_secs() * 2).to_string());
        if let Some(strain) = self.strain.as_ref().filter(|_| words.first() == Some(&"harness")) {
            command.args(["sh", "-c", r#"exec "$@" < "$0""#, &strain.terminal]);
        }
        command.arg("janus").args(words);
        command
    }

    pub fn run(&self, words: &[&str]) -> Ran {
        Ran::of(&mut self.command(words), b"")
    }

    /// The words are split at spaces.
    pub fn try_janus(&self, line: &str) -> Ran {
        self.run(&line.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn janus(&self, line: &str) -> String {
        self.try_janus(line).ok()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Vec<Value> {
        serde_json::from_str(&self.janus(&format!("{line} --json"))).unwrap()
    }

    pub fn labels(&self) -> Vec<String> {
        self.json("list").iter().map(|tab| tab["label"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    pub fn tab(&self, label: &str) -> Value {
        let tabs = self.json("list");
        tabs.iter()
            .find(|tab| tab["label"] == label)
            .unwrap_or_else(|| panic!("no {label} in {tabs:#?}"))
            .clone()
    }

    pub fn pid(&self, label: &str) -> u32 {
        self.tab(label)["pid"].as_u64().unwrap() as u32
    }

    pub fn path(&self, label: &str, field: &str) -> PathBuf {
        self.tab(label)[field].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn wait_with(&self, label: &str, options: &[&str]) -> String {
        let waited = self.run(
            &[&["wait", label, "--timeout", &DEADLINE.as_secs().to_string()], options].concat(),
        );
        assert_eq!(waited.code, Some(0), "wait {label} {options:?}: {}", waited.stderr);
        waited.stdout
    }

    /// Until the tab has worked through what it was sent. Returns its state, or `failed`.
    #[track_caller]
    pub fn settle(&self, label: &str) -> String {
        let waited = self.run(&["wait", label, "--timeout", &DEADLINE.as_secs().to_string()]);
        if waited.code == Some(1) && waited.stderr.starts_with(&format!("{label}: ")) {
            return "failed".into();
        }
        assert_eq!(waited.code, Some(0), "wait {label}: {}", waited.stderr);
        waited.stdout
    }

    #[track_caller]
    pub fn wait_for(&self, label: &str, state: &str) {
        self.wait_with(label, &["--for", state]);
    }

    #[track_caller]
    pub fn wait_text(&self, label: &str, text: &str) {
        self.wait_with(label, &["--text", text]);
    }

    /// Launches a tab, waits until it is idle and returns its label.
    #[track_caller]
    pub fn open(&self, line: &str) -> String {
        let label = self.janus(line);
        self.wait_for(&label, "idle");
        label
    }

    /// The message that a launch fails with.
    #[track_caller]
    pub fn failure_of(&self, line: &str) -> String {
        self.run(&["wait", &self.janus(line), "--timeout", &DEADLINE.as_secs().to_string()])
            .failed(1)
    }

    /// The HOME of the tab's programs, if it is isolated.
    pub fn own_home(&self, label: &str) -> Option<PathBuf> {
        self.wait_for(label, "idle,working,waiting,reconnecting,asleep,stopped,offline");
        Some(self.path(label, "cwd").with_added_extension("home")).filter(|home| home.exists())
    }

    /// Runs a script in a shell tab and returns what it printed.
    #[track_caller]
    pub fn in_tab(&self, label: &str, script: &str) -> String {
        // An isolated tab can write in its own home, and next to nowhere else.
        let output =
            tempfile::NamedTempFile::new_in(self.own_home(label).unwrap_or(self.root())).unwrap();
        output.as_file().set_permissions(std::fs::Permissions::from_mode(0o666)).unwrap();
        self.run(&["send", label, &format!("{{ {script}; }} >{} 2>&1", output.path().display())])
            .ok();
        assert_eq!(self.settle(label), "idle");
        std::fs::read_to_string(output.path()).unwrap().trim_end().into()
    }

    /// A terminal on the laptop, running a shell command.
    pub fn window(&self, columns: u16, rows: u16, command: &str) -> Window {
        Window::open(&self.laptop, columns, rows, command)
    }

    pub fn processes(&self, machine: &Machine, containing: &str) -> Vec<Process> {
        processes::at_home_in(&machine.home)
            .into_iter()
            .filter(|process| process.command.contains(containing))
            .collect()
    }

    /// Signals the matching processes, of which there must be some.
    #[track_caller]
    pub fn signal(&self, machine: &Machine, containing: &str, signal: Signal) {
        let found = self.processes(machine, containing);
        assert!(!found.is_empty(), "no process has {containing:?}");
        found.iter().for_each(|process| processes::signal(process.pid, signal));
        if signal == Signal::KILL {
            until(
                || found.iter().any(|process| processes::is_alive(process.pid)),
                |is_alive| !is_alive,
            );
        }
    }

    /// Kills the machine's hosts with their keepers, so that their terminals are lost.
    pub fn lose_hosts(&self, machine: &Machine) {
        let find = |name| self.processes(machine, name).into_iter().map(|process| process.pid);
        let pids: Vec<_> = find("host-serve").chain(find("keeper-serve")).collect();
        pids.iter().for_each(|&pid| processes::signal(pid, Signal::STOP));
        processes::kill(&pids);
    }

    /// Every process on the machine ends at the same instant, as in a power cut.
    pub fn reboot(&self, machine: &Machine) {
        let find = || self.processes(machine, "").iter().map(|process| process.pid).collect();
        processes::kill(&processes::freeze(find));
    }

    /// Sign-ins to the devbox wait until `act` has returned, as if it were booting.
    pub fn while_devbox_is_down<T>(&self, act: impl FnOnce() -> T) -> T {
        let sign = self.sshd.get().unwrap().folder.join(DOWN_SIGN);
        std::fs::write(&sign, "").unwrap();
        let result = act();
        std::fs::remove_file(sign).unwrap();
        result
    }

    /// No process, host or workspace remains on the devbox, and no ssh on the laptop.
    #[track_caller]
    pub fn assert_nothing_left(&self) {
        until(
            || {
                [self.processes(&self.devbox, ""), self.processes(&self.laptop, "/usr/bin/ssh")]
                    .concat()
            },
            Vec::is_empty,
        );
        for folder in [".janus/hosts", ".janus/workspaces"] {
            let left: Vec<_> =
                std::fs::read_dir(self.devbox.home.join(folder)).into_iter().flatten().collect();
            assert!(left.is_empty(), "{left:?}");
        }
    }

    /// All the output in a recording, which must be well formed.
    pub fn recorded(&self, path: &Path) -> String {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).skip(1);
        let events =
            whole_lines.map(|line| serde_json::from_str::<(f64, String, String)>(line).unwrap());
        events.filter(|(_, code, _)| code == "o").map(|(_, _, data)| data).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() && !self.processes(&self.laptop, "hub-serve").is_empty() {
            let ask = |words: &[&str]| {
                Ran::of(self.laptop.command("timeout").args(["5", "janus"]).args(words), b"").stdout
            };
            let listing = ask(&["list"]);
            eprintln!("{listing}");
            for row in listing.lines().skip(1).filter(|row| !row.starts_with(' ')).take(3) {
                eprintln!("{}", ask(&["screen", row.split(' ').next().unwrap_or_default()]));
            }
        }
        drop((self.sshd.take(), self.strain.take()));
        let started = || processes::at_home_in(&self.root());
        for _ in 0..20 {
            let left = started();
            if left.is_empty() {
                break;
            }
            left.iter().for_each(|process| processes::signal(process.pid, Signal::KILL));
        }
        if std::thread::panicking() {
            if std::env::var_os("JANUS_TEST_KEEP").is_some() {
                self.root.disable_cleanup(true);
                eprintln!("The machines are kept in {}", self.root().display());
            }
            for machine in [&self.laptop, &self.devbox] {
                let logs = machine.files(".janus").into_iter().filter(|path| path.ends_with("log"));
                logs.for_each(|log| eprint!("{}", machine.read(log)));
            }
        }
    }
}
