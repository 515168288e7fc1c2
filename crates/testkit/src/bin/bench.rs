//! Janus and tmux side by side, taking turns. Janus has its defaults, recording on, and its hub and
//! host are both counted. Programs in the terminals are not.

use std::fmt::Write;

use janus_testkit::{World, processes, until};

const ROUNDS: usize = 3;
const FLOOD_BYTES: usize = 50_000_000;
const WORDS: [&str; 16] = [
    "build", "linking", "warning", "unused", "module", "request", "timeout", "cache", "commit",
    "socket", "parser", "expected", "value", "thread", "buffer", "retry",
];

#[derive(Clone, Copy)]
enum Peer {
    Janus,
    Tmux,
}

struct Server {
    peer: Peer,
    world: World,
}

impl Server {
    fn start(peer: Peer) -> Self {
        let server = Self { peer, world: World::local() };
        server.world.laptop.write(
            "tmux.conf",
            "set -g history-limit 10000\nset -g status off\nset -g default-size 120x40\n",
        );
        server.add("true");
        server
    }

    /// A 120x40 terminal that runs the script and stays. Returns once the server has parsed it all.
    fn add(&self, script: &str) {
        let laptop = &self.world.laptop;
        let program = laptop
            .write("program", format!("{script}; printf '\\nthe end'; exec sleep 9999"))
            .display()
            .to_string();
        match self.peer {
            Peer::Janus => {
                self.world
                    .settings(&format!("harnesses: {{program: {{command: [sh, {program}]}}}}"));
                let label = self.world.janus("harness program");
                self.world.wait_text(&label, "the end");
                let recording = self.world.path(&label, "recording");
                until(
                    || laptop.sh(&format!("tail -c 200 {} || true", recording.display())),
                    |tail| tail.contains("the end"),
                );
            }
            Peer::Tmux => {
                let tmux = "tmux -u -S ~/tmux -f ~/tmux.conf";
                let pane =
                    laptop.sh(&format!("{tmux} new-session -dP -F '#{{pane_id}}' sh {program}"));
                until(
                    || laptop.sh(&format!("sleep 0.1; {tmux} capture-pane -pt {pane}")),
                    |screen| screen.contains("the end"),
                );
            }
        }
    }

    fn sum(&self, measure: impl Fn(u32) -> f64) -> f64 {
        let name = if matches!(self.peer, Peer::Janus) { "-serve" } else { "tmux -u" };
        self.world
            .processes(&self.world.laptop, name)
            .iter()
            .map(|process| measure(process.pid))
            .sum()
    }

    fn cpu_seconds(&self) -> f64 {
        self.sum(|pid| {
            let stat = processes::read(pid, "stat");
            let ticks = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
            ticks.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
        })
    }

    fn mebibytes(&self) -> f64 {
        self.sum(|pid| processes::memory(pid, "smaps_rollup", "Pss") as f64 / f64::from(1 << 20))
    }

    /// Seeded lines of a build log.
    fn log(&self, is_coloured: bool, is_enough: impl Fn(usize, usize) -> bool) -> String {
        let (mut text, mut seed, mut lines) = (String::new(), 1u64, 0);
        let mut random = || {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize
        };
        while !is_enough(text.len(), lines) {
            write!(text, "12:{:02}:{:02} id={:08x}", random() % 60, random() % 60, random())
                .unwrap();
            for _ in 0..4 + random() % 7 {
                let word = WORDS[random() % WORDS.len()];
                match is_coloured {
                    true => {
                        write!(text, " \x1b[1;38;2;{};120;221m{word}\x1b[0m", random() % 4 * 60)
                            .unwrap()
                    }
                    false => write!(text, " {word}").unwrap(),
                }
            }
            text.push('\n');
            lines += 1;
        }
        format!("cat {}", self.world.laptop.write("log", text).display())
    }
}

fn drain(server: &Server, is_coloured: bool) -> f64 {
    let script = server.log(is_coloured, |bytes, _| bytes >= FLOOD_BYTES);
    let before = server.cpu_seconds();
    server.add(&script);
    for recording in server.world.laptop.files(".janus/recordings") {
        assert!(
            !server.world.laptop.read(recording).contains("gap: "),
            "the recording skipped output"
        );
    }
    server.cpu_seconds() - before
}

fn full(server: &Server) -> f64 {
    let script = server.log(false, |_, lines| lines == 10_040);
    (0..20).for_each(|_| server.add(&script));
    server.mebibytes()
}

fn empty(server: &Server) -> f64 {
    (1..200).for_each(|_| server.add("true"));
    server.mebibytes()
}

fn compare(name: &str, measure: impl Fn(&Server) -> f64) {
    let rounds =
        [(); ROUNDS].map(|()| [Peer::Janus, Peer::Tmux].map(|peer| measure(&Server::start(peer))));
    let [janus, tmux] = [0, 1].map(|peer| {
        let mut figures = rounds.map(|round| round[peer]);
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    });
    println!("| {name} | {janus:.2} | {tmux:.2} | {:.2} |", janus / tmux);
}

fn main() {
    println!("| Median of {ROUNDS} | Janus | tmux | Ratio |\n|---|---|---|---|");
    compare("CPU seconds to drain 50 MB, plain", |server| drain(server, false));
    compare("CPU seconds to drain 50 MB, coloured", |server| drain(server, true));
    compare("MiB for 20 terminals of 10,000 lines", full);
    compare("MiB for 200 empty terminals", empty);
}
