//! Janus or tmux, behind one interface. Janus has its defaults, recording on, and every process of
//! either is counted, viewers too. Programs in the terminals are not.

use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::Duration;

use janus_testkit::{LinkShape, Machine, World, processes, until};
use serde_json::json;

const TMUX: [&str; 6] = ["tmux", "-u", "-S", "../tmux", "-f", "tmux.conf"];
const SLOW_LINK: LinkShape = LinkShape {
    round_trip: Duration::from_millis(100),
    up: Some(1_000_000),
    down: Some(1_000_000),
};
const WORDS: [&str; 16] = [
    "build", "linking", "warning", "unused", "module", "request", "timeout", "cache", "commit",
    "socket", "parser", "expected", "value", "thread", "buffer", "retry",
];

const CHINESE: &str = "构建链接警告未用模块请求超时缓存提交接口解析预期数值线程缓冲重试完成";

#[derive(Clone, Copy)]
pub enum Style {
    Plain,
    Coloured,
    Chinese,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Janus,
    Tmux,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Local,
    Remote,
    /// Behind `SLOW_LINK`.
    Distant,
}

pub struct Server {
    pub peer: Peer,
    pub world: World,
    place: Place,
}

/// Returns the size of the notes and journals that a keeper holds, which no process maps.
pub fn kept_bytes(pid: u32) -> u64 {
    if !processes::read(pid, "cmdline").contains("keeper-serve") {
        return 0;
    }
    let open =
        std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten().map(|entry| entry.path());
    let in_memory = open
        .filter(|path| path.read_link().is_ok_and(|to| to.starts_with("/memfd:janus (deleted)")));
    in_memory.map(|path| path.metadata().unwrap().blocks() * 512).sum()
}

impl Server {
    pub fn start(peer: Peer, place: Place) -> Self {
        let world = if place == Place::Local { World::local() } else { World::remote() };
        if place == Place::Distant {
            world.throttle(SLOW_LINK);
        }
        let server = Self { peer, world, place };
        let machine = server.machine();
        machine.write(
            machine.project.join("tmux.conf"),
            "set -g history-limit 10000\nset -g status off\nset -g default-size 120x40\n",
        );
        server.add("true");
        server
    }

    fn machine(&self) -> &Machine {
        if self.place == Place::Local { &self.world.laptop } else { &self.world.devbox }
    }

    fn tmux(&self, words: &[&str]) -> String {
        janus_testkit::Ran::of(self.machine().command(TMUX[0]).args(&TMUX[1..]).args(words), b"")
            .ok()
    }

    /// A 120x40 terminal that runs `command`. Returns its name.
    pub fn open(&self, command: &[&str]) -> String {
        if self.peer == Peer::Tmux {
            return self.tmux(&[&["new-session", "-dP", "-F", "#{pane_id}"], command].concat());
        }
        self.world.settings(&json!({"harnesses": {"program": {"command": command}}}).to_string());
        let place = match self.world.labels().first() {
            _ if self.place == Place::Local => String::new(),
            Some(first) => format!(" beside {first}"),
            None => " on devbox".into(),
        };
        self.world.janus(&format!("harness program{place}"))
    }

    /// Waits until the recording of that terminal has this text at its end.
    pub fn await_recording(&self, name: &str, text: &str) {
        if self.peer == Peer::Janus {
            let tail =
                format!("tail -c 200 {} || true", self.world.path(name, "recording").display());
            until(|| self.world.laptop.sh(&tail), |tail| tail.contains(text));
        }
    }

    /// Runs the script and then echoes what is typed. Returns once the server has parsed it all.
    pub fn add(&self, script: &str) -> String {
        let name = self.open(&[
            "sh",
            "-c",
            &format!("{script}; stty raw -echo; printf '\\nthe end'; exec cat"),
        ]);
        let screen = || {
            std::thread::sleep(crate::POLL);
            janus_testkit::Ran::of(&mut self.screen(&name), b"").ok()
        };
        until(screen, |screen| screen.contains("the end"));
        self.await_recording(&name, "the end");
        name
    }

    /// The words that show that terminal on the laptop.
    pub fn attach(&self, name: &str) -> Vec<String> {
        let words = match self.peer {
            Peer::Janus => vec!["janus", "attach", name],
            Peer::Tmux if self.place == Place::Local => {
                [&TMUX[..], &["attach", "-t", name]].concat()
            }
            Peer::Tmux => [&["ssh", "-t", "devbox"], &TMUX[..], &["attach", "-t", name]].concat(),
        };
        words.into_iter().map(Into::into).collect()
    }

    pub fn screen(&self, name: &str) -> Command {
        let (machine, words) = match self.peer {
            Peer::Janus => (&self.world.laptop, vec!["janus", "screen", name]),
            Peer::Tmux => (self.machine(), [&TMUX[..], &["capture-pane", "-pt", name]].concat()),
        };
        let mut command = machine.command(words[0]);
        command.args(&words[1..]);
        command
    }

    fn sum(&self, measure: impl Fn(u32) -> f64) -> f64 {
        let is_counted = |command: &str| match self.peer {
            Peer::Janus => {
                command.contains("-serve")
                    || ["/usr/bin/ssh", "janus "].iter().any(|start| command.starts_with(start))
            }
            Peer::Tmux => command.starts_with("tmux -u"),
        };
        processes::at_home_in(&self.world.root())
            .iter()
            .filter(|process| is_counted(&process.command))
            .map(|process| measure(process.pid))
            .sum()
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.sum(|pid| {
            let stat = processes::read(pid, "stat");
            let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
            ticks.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
        })
    }

    /// To the nanosecond, but only of the threads that are alive.
    pub fn exact_cpu_seconds(&self) -> f64 {
        self.sum(|pid| {
            let threads =
                std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
            let counts = threads.filter_map(|thread| {
                std::fs::read_to_string(thread.path().join("schedstat"))
                    .ok()?
                    .split(' ')
                    .next()?
                    .parse::<f64>()
                    .ok()
            });
            counts.sum::<f64>() / 1e9
        })
    }

    /// Janus packs a terminal a fifth of a second after its last output.
    pub fn mebibytes_at_rest(&self) -> f64 {
        std::thread::sleep(crate::POLL * 15);
        self.mebibytes()
    }

    pub fn mebibytes(&self) -> f64 {
        let bytes = |pid| processes::memory(pid, "smaps_rollup", "Pss") + kept_bytes(pid);
        self.sum(|pid| bytes(pid) as f64 / f64::from(1 << 20))
    }

    /// Seeded lines of a build log.
    pub fn log(&self, style: Style, is_enough: impl Fn(usize, usize) -> bool) -> String {
        let (mut text, mut seed, mut lines) = (String::new(), 1u64, 0);
        let mut random = || {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize
        };
        while !is_enough(text.len(), lines) {
            write!(
                text,
                "2027-03-04T12:{:02}:{:02}.{:03}Z INFO id={:08x}",
                random() % 60,
                random() % 60,
                random() % 1000,
                random()
            )
            .unwrap();
            for _ in 0..3 + random() % 7 {
                let (index, red) = (random() % WORDS.len(), random() % 4 * 60);
                let word = WORDS[index];
                text += &match style {
                    Style::Plain => format!(" {word}"),
                    Style::Coloured => format!(" \x1b[1;38;2;{red};120;221m{word}\x1b[0m"),
                    Style::Chinese => CHINESE.chars().skip(index * 2).take(4).collect(),
                };
            }
            text.push('\n');
            lines += 1;
        }
        format!("cat {}", self.world.laptop.write("log", text).display())
    }
}
