//! Moving work, diffs and output across a link, against git and ssh on the same link.
//!
//! Janus uses the connection that its tab has open, and the others sign in anew, as they would.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use janus_testkit::{DEADLINE, LinkShape, Ran, World, assert_contains, assert_lacks, processes};

use crate::terminal::Terminal;
use crate::{median, percentile};

const MEGABYTE: u64 = 1_000_000;
pub const FAR: Duration = Duration::from_millis(150);
const LINKS: [(&str, LinkShape); 3] = [
    ("loopback", LinkShape { round_trip: Duration::ZERO, up: None, down: None }),
    ("150 ms", LinkShape { round_trip: FAR, up: None, down: None }),
    ("150 ms, 1 MB/s", LinkShape { round_trip: FAR, up: Some(MEGABYTE), down: Some(MEGABYTE) }),
];
pub const SETTINGS: &str =
    "harnesses: {echo: {command: [sh, -c, 'stty raw -echo; printf ready; exec cat']}}";
pub const KEY_INTERVAL: Duration = Duration::from_millis(10);
const IDLE_KEYS: usize = 60;
const QUICK_RUNS: usize = 5;
const RECORDING_POLL: Duration = Duration::from_millis(2);
const BASELINE_MEGABYTES: u64 = 100;

/// All are in megabytes but the count of files.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The larger is left out on a link with a limited rate.
    fetches: [u64; 2],
    small_files: usize,
    output: u64,
}

pub const FULL: Sizes = Sizes { fetches: [10, 100], small_files: 2000, output: 10 };
/// These only show that the benchmark works.
pub const SMALL: Sizes = Sizes { fetches: [1, 2], small_files: 100, output: 1 };

/// A shell on the devbox, with a workspace and a connection of its own.
struct Tab<'a> {
    world: &'a World,
    label: String,
    workspace: PathBuf,
}

impl<'a> Tab<'a> {
    fn open(world: &'a World) -> Self {
        let label = world.open("agent on devbox");
        Self { world, workspace: world.path(&label, "cwd"), label }
    }

    fn sh(&self, script: &str) -> String {
        self.world.devbox.sh_in(&self.workspace, script)
    }

    /// Storing the data uncompressed saves time here, and git sends it as it is stored.
    fn commit_random(&self, megabytes: u64) {
        self.sh(&format!(
            "head -c {} /dev/urandom | split -b {} - random-
             git -c core.compression=0 -c core.bigFileThreshold=1 add .; git commit -qm Random",
            megabytes * MEGABYTE,
            10 * MEGABYTE
        ));
    }

    /// Returns the seconds that it took, and what it printed. It has no deadline.
    fn janus(&self, verb: &str) -> (f64, String) {
        let start = Instant::now();
        let printed = Ran::of(self.world.laptop.command("janus").args([verb, &self.label]), b"");
        (start.elapsed().as_secs_f64(), printed.ok())
    }

    fn seconds_on_laptop(&self, script: &str) -> f64 {
        let start = Instant::now();
        self.world.laptop.sh(script);
        start.elapsed().as_secs_f64()
    }

    /// Fetches into a clone that has what the project had before Janus fetched.
    fn git_fetch(&self) -> f64 {
        self.world.laptop.sh("rm -rf ~/rival; git clone -q $(git remote get-url origin) ~/rival");
        let workspace = self.workspace.display();
        self.seconds_on_laptop(&format!("git -C ~/rival fetch -q devbox:{workspace} HEAD:fetched"))
    }
}

/// Measures on the links whose names have `text`.
pub fn times(sizes: Sizes, text: &str) {
    println!("| Link | Measure | Janus | Against | Which is | Ratio |\n|---|---|---|---|---|---|");
    for (name, link) in LINKS.into_iter().filter(|(name, _)| name.contains(text)) {
        let world = World::remote();
        world.settings(SETTINGS);
        if link != LinkShape::default() {
            world.throttle(link);
        }
        let row = |measure: &str, [janus, other]: [f64; 2], rival: &str| {
            let ratio = janus / other;
            println!("| {name} | {measure} | {janus:.2} | {other:.2} | {rival} | {ratio:.2} |");
        };
        let fetches = if link.down.is_some() { &sizes.fetches[..1] } else { &sizes.fetches };
        for megabytes in fetches {
            let (seconds, echoes) = fetch_commits(&world, *megabytes);
            row(&format!("s to fetch {megabytes} MB"), seconds, "`git fetch`");
            row("ms to echo a key meanwhile, at the 95th percentile", echoes, "idle");
        }
        let files = sizes.small_files;
        let [committed, uncommitted] = fetch_files(&world, files);
        row(&format!("s to fetch {files} small files"), committed, "`git fetch`");
        row("The same, not yet committed", uncommitted, "`ssh git commit`, `git fetch`");
        row("s for a diff of 1.8 MB", diff(&world), "`ssh git diff`");
        row("s to open a file of 2 MB in the dashboard", open_file(&world), "`ssh cat`");
        // On loopback it is over so soon that one run says little.
        let count = if link == LinkShape::default() { QUICK_RUNS } else { 1 };
        let runs: Vec<_> = (0..count).map(|_| record(&world, sizes.output)).collect();
        let seconds = [0, 1].map(|side| median(runs.iter().map(|run| run[side])));
        row(&format!("s to record {} MB of output", sizes.output), seconds, "`ssh cat`");
    }
}

/// Returns the seconds of Janus and of git, and the echo during Janus's fetch and before it.
fn fetch_commits(world: &World, megabytes: u64) -> ([f64; 2], [f64; 2]) {
    let tab = Tab::open(world);
    tab.commit_random(megabytes);
    let echo = world.janus(&format!("harness echo beside {}", tab.label));
    world.wait_text(&echo, "ready");
    let mut terminal = Terminal::open(&world.laptop, &["janus", "attach", &echo]);
    terminal.time("", "ready");
    let mut press = || {
        sleep(KEY_INTERVAL);
        terminal.time("#", "#")
    };
    let idle = percentile(95, (0..IDLE_KEYS).map(|_| press()));
    let (janus, busy) = std::thread::scope(|scope| {
        let fetch = scope.spawn(|| tab.janus("fetch").0);
        let mut echoes = vec![press()];
        while !fetch.is_finished() {
            echoes.push(press());
        }
        (fetch.join().unwrap(), percentile(95, echoes))
    });
    ([janus, tab.git_fetch()], [busy, idle])
}

/// Returns the seconds of Janus and of git for files that are committed, then for files that
/// are not. Git can fetch those only after a commit.
fn fetch_files(world: &World, count: usize) -> [[f64; 2]; 2] {
    const COMMIT: &str = "git add . && git commit -qm Files";
    let tab_with_files = || {
        let tab = Tab::open(world);
        let lines = count * 5;
        tab.sh(&format!(
            "mkdir new; base64 /dev/urandom | head -n {lines} | split -a 4 -l 5 - new/"
        ));
        tab
    };
    let tab = tab_with_files();
    tab.sh(COMMIT);
    let committed = [tab.janus("fetch").0, tab.git_fetch()];

    let tab = tab_with_files();
    let (janus, _) = tab.janus("fetch");
    let commit = format!("ssh devbox 'cd {} && {COMMIT}'", tab.workspace.display());
    [committed, [janus, tab.seconds_on_laptop(&commit) + tab.git_fetch()]]
}

fn diff(world: &World) -> [f64; 2] {
    let tab = Tab::open(world);
    tab.sh("base64 /dev/urandom | head -c 1775000 | split -l 2000 - text-; git add .");
    let (janus, printed) = tab.janus("diff");
    assert!(printed.len() > 1_775_000, "the diff was cut short");
    let workspace = tab.workspace.display();
    [janus, tab.seconds_on_laptop(&format!("ssh devbox git -C {workspace} diff HEAD > ~/diff"))]
}

fn open_file(world: &World) -> [f64; 2] {
    let tab = Tab::open(world);
    tab.sh("(echo first-line; base64 /dev/urandom | head -c 2000000) > large");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/bench-file.mjs");
    let node = Path::new(&std::env::var("JANUS_TEST_TOOLS").unwrap()).join("bin/node");
    let seconds = Ran::of(world.laptop.command(node).args([script, &tab.label]), b"").ok();
    let file = tab.workspace.join("large");
    let ssh = tab.seconds_on_laptop(&format!("ssh devbox cat {} > ~/large", file.display()));
    [seconds.parse().unwrap(), ssh]
}

fn record(world: &World, megabytes: u64) -> [f64; 2] {
    let tab = Tab::open(world);
    tab.sh(&format!("base64 /dev/urandom | head -c {} > log", megabytes * MEGABYTE));
    let recording = world.path(&tab.label, "recording");
    let start = Instant::now();
    world.janus(&format!("send {} cat log; echo end-$((6*7))", tab.label));
    while !tail(&recording).contains("end-42") {
        assert!(start.elapsed() < *DEADLINE, "the output was not recorded");
        sleep(RECORDING_POLL);
    }
    let janus = start.elapsed().as_secs_f64();
    assert_lacks(world.laptop.read(&recording), "gap: ");
    assert_contains(world.recorded(&recording), &tab.sh("head -n 1 log"));
    let log = tab.workspace.join("log");
    [janus, tab.seconds_on_laptop(&format!("ssh devbox cat {} > ~/log", log.display()))]
}

fn tail(path: &Path) -> String {
    let (mut file, mut bytes) = (File::open(path).unwrap(), Vec::new());
    let length = file.metadata().unwrap().len();
    file.seek(SeekFrom::Start(length.saturating_sub(2000))).unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into()
}

/// Prints the most that each daemon ever had resident. The git processes are not counted.
pub fn memory(megabytes: u64) {
    println!(
        "| MB fetched | Seconds | Hub, peak MiB | `remote-serve` | Host |\n|---|---|---|---|---|"
    );
    for megabytes in [BASELINE_MEGABYTES.min(megabytes), megabytes] {
        let world = World::remote();
        let tab = Tab::open(&world);
        tab.commit_random(megabytes);
        let (seconds, _) = tab.janus("fetch");
        let peak = |machine, name| {
            let found = world.processes(machine, name);
            let peaks = found.iter().map(|each| processes::memory(each.pid, "status", "VmHWM"));
            peaks.max().unwrap() as f64 / f64::from(1 << 20)
        };
        println!(
            "| {megabytes} | {seconds:.1} | {:.1} | {:.1} | {:.1} |",
            peak(&world.laptop, "hub-serve"),
            peak(&world.devbox, "remote-serve"),
            peak(&world.devbox, "host-serve")
        );
    }
}
