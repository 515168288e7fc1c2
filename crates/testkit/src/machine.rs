//! One account's home on one side of the link, with an environment built from nothing.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const SYSTEM_PATH: &str = "/usr/bin:/bin";

#[derive(Clone)]
pub struct Machine {
    pub home: PathBuf,
    /// First on the PATH.
    pub bin: PathBuf,
    /// A repository with one commit and an origin. Commands run in it.
    pub project: PathBuf,
    pub environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// What it said when it failed with this status.
    #[track_caller]
    pub fn failed(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self.stderr
    }
}

impl Machine {
    pub fn new(home: PathBuf, project: &str) -> Self {
        let bin = home.join(".tools");
        let environment = [
            ("HOME", home.display().to_string()),
            ("PATH", format!("{}:{SYSTEM_PATH}", bin.display())),
            ("SHELL", "/bin/bash".into()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let environment = environment.map(|(name, value)| (name.into(), value)).into();
        let machine = Self { project: home.join(project), home, bin, environment };
        fs::create_dir_all(&machine.bin).unwrap();
        fs::create_dir_all(&machine.project).unwrap();
        machine.write(".bashrc", "PS1='$ '\nunset HISTFILE\n");
        machine.write(
            ".bash_profile",
            format!("PATH={}:{SYSTEM_PATH}\n. ~/.bashrc\n", machine.bin.display()),
        );
        machine
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<str>) {
        self.environment.retain(|(other, _)| other != name);
        self.environment.push((name.into(), value.as_ref().into()));
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(&self.project);
        command
    }

    /// Runs a shell script in the project.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.project, script)
    }

    #[track_caller]
    pub fn sh_in(&self, folder: &Path, script: &str) -> String {
        let mut command = self.command("sh");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "Fixture")
                .env(format!("GIT_{role}_EMAIL"), "fixture@example.com");
        }
        Ran::of(command.args(["-ec", script]).current_dir(folder), b"").ok()
    }

    /// The path is relative to the home.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn append(&self, path: &str, content: &str) {
        self.write(path, self.read(path) + content);
    }

    /// A missing file reads as empty.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.home.join(path)).unwrap_or_default()).into()
    }

    pub fn install(&self, name: &str, program: &Path) {
        // A command that starts meanwhile finds the one or the other.
        let draft = self.bin.join(format!(".{name}"));
        std::os::unix::fs::symlink(program, &draft).unwrap();
        fs::rename(draft, self.bin.join(name)).unwrap();
    }

    /// Written by another process: a file that this one holds open may be busy when a test runs it.
    pub fn install_script(&self, name: &str, script: &str) {
        let path = self.bin.join(name);
        let _ = fs::remove_file(&path);
        Ran::of(Command::new("tee").arg(&path), format!("#!/bin/sh\n{script}\n").as_bytes()).ok();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Every file below a folder of the home.
    pub fn files(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.home.join(folder)).into_iter().flatten().flatten();
        let below = |entry: fs::DirEntry| match entry.file_type() {
            Ok(kind) if kind.is_dir() => self.files(entry.path()),
            _ => vec![entry.path()],
        };
        entries.flat_map(below).collect()
    }

    /// The files below the home that hold `text`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let files = self
            .files("")
            .into_iter()
            .filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file()));
        files.filter(|path| self.read(path).contains(text)).collect()
    }

    /// The names of the refs that rescues have made in the project, without the workspace's name.
    pub fn rescued(&self) -> Vec<String> {
        self.sh("git for-each-ref --format='%(refname:lstrip=4)' refs/janus/rescue")
            .lines()
            .map(Into::into)
            .collect()
    }

    #[track_caller]
    pub fn rescued_file(&self, name: &str, path: &str) -> String {
        self.sh(&format!(
            "git show $(git for-each-ref --format='%(refname)' 'refs/janus/rescue/*/{name}'):{path}"
        ))
    }
}
