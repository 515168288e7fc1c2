//! A workspace's own network against the machine's, and ports against `ssh -L` on the same link.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use janus_testkit::{
    LinkShape, Network, OUTSIDE_ADDRESSES, Ran, Server, Side, World, eventually, until,
};

use crate::terminal::Terminal;
use crate::transfers::{FAR, KEY_INTERVAL, SETTINGS};
use crate::{median, milliseconds_since, percentile};

const RUNS: usize = 5;
const LAUNCHES: usize = 15;
const MODULES: usize = 200;
const SHARED: &str = "projects: {~/: {allow: {machine_network: true}}}";

fn row(measure: &str, [janus, other]: [f64; 2], rival: &str) {
    println!("| {measure} | {janus:.1} | {other:.1} | {rival} | {:.2} |", janus / other);
}

/// The two take turns.
fn medians(runs: usize, mut measure: impl FnMut(usize) -> f64) -> [f64; 2] {
    let runs: Vec<_> = (0..runs).map(|_| [measure(0), measure(1)]).collect();
    [0, 1].map(|side| median(runs.iter().map(|run| run[side])))
}

fn download(url: &str) -> String {
    format!("curl -so /dev/null -w '%{{speed_download}}' {url}")
}

fn megabytes(bytes: String) -> f64 {
    bytes.parse::<f64>().unwrap() / 1e6
}

pub fn run() {
    println!("| Measure | Janus | Against | Which is | Ratio |\n|---|---|---|---|---|");
    own_network();
    let (round_trip, rate) = (Duration::from_millis(2), Some(100_000_000));
    ports("loopback", LinkShape::default(), 300);
    ports("2 ms, 100 MB/s", LinkShape { round_trip, up: rate, down: rate }, 100);
    ports("150 ms", LinkShape { round_trip: FAR, ..LinkShape::default() }, 40);
}

fn own_network() {
    const RIVAL: &str = "the machine's network";
    let network = Network::with_outside_world("the network's benchmark").unwrap();
    let world = World::remote_across(&network);
    let open = |side: usize| {
        world.devbox.write(".janus/config.yaml", ["", SHARED][side]);
        world.open("agent on devbox")
    };
    let launch = |side| {
        let start = Instant::now();
        let label = open(side);
        (milliseconds_since(start), world.janus(&format!("close {label}"))).0
    };
    row("ms to launch a shell", medians(LAUNCHES, launch), RIVAL);

    let _servers = [("[::]:80", 500_000_000), ("[::]:81", 1000)].map(|(address, bytes)| {
        network.within(Side::Near, || Server::of_file_at(address, vec![7; bytes]))
    });
    let (tabs, url) = ([0, 1].map(open), format!("http://{}", OUTSIDE_ADDRESSES[0]));
    let requests = |side: usize| {
        let command = format!(
            "curl -s -H 'Connection: close' -w '%{{stderr}}%{{time_total}}\\n' '{url}:81/[1-500]' >/dev/null"
        );
        median(
            world
                .in_tab(&tabs[side], &command)
                .lines()
                .map(|line| line.parse::<f64>().unwrap() * 1e6),
        )
    };
    row("µs for a connection and a small request", medians(RUNS, requests), RIVAL);
    let speed = |side: usize| megabytes(world.in_tab(&tabs[side], &download(&url)));
    row("MB/s of a download", medians(RUNS, speed), RIVAL);
}

/// The workspace is not isolated for ssh's sake, which could not reach it otherwise.
fn ports(name: &str, link: LinkShape, large_megabytes: usize) {
    let world = World::remote();
    world.settings(SETTINGS);
    if link != LinkShape::default() {
        world.throttle(link);
    }
    world.open("agent a on devbox --no-isolation");
    let folder = world.path("a", "cwd");
    let imports: String = (0..MODULES).map(|number| format!("import './{number}.js';\n")).collect();
    for number in 0..MODULES {
        let module = format!("export default '{}';", "x".repeat(500 + number * 40));
        world.devbox.write(folder.join(format!("{number}.js")), module);
    }
    world.devbox.write(folder.join("main.js"), imports + "document.title = 'loaded';");
    world.devbox.write(folder.join("index.html"), "<script type=module src=/main.js></script>");
    world.devbox.write(folder.join("public/large"), vec![7; large_megabytes * 1_000_000]);

    let [port, own, rivals] =
        [(); 3].map(|()| TcpListener::bind("[::]:0").unwrap().local_addr().unwrap().port());
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let node = Path::new(&std::env::var("JANUS_TEST_TOOLS").unwrap()).join("bin/node");
    let vite = repository.join("node_modules/vite/bin/vite.js");
    world.janus(&format!("send a {} {} --port {port}", node.display(), vite.display()));
    let link = until(|| world.json("ports a"), |ports| !ports.is_empty())[0]["url"].clone();
    world.janus(&format!("forward a {port} {own}"));
    let tunnel = format!("{rivals}:localhost:{port}");
    let mut ssh =
        world.laptop.command("ssh").args(["-N", "-L", &tunnel, "devbox"]).spawn().unwrap();
    eventually(|| TcpStream::connect(("localhost", rivals)));

    let links = [link.as_str().unwrap().into(), format!("http://localhost:{rivals}/")];
    let load = |side: usize| {
        let mut command = world.laptop.command(&node);
        command.arg(repository.join("web/tests/bench-page.mjs")).arg(&links[side]);
        Ran::of(&mut command, b"").ok().parse().unwrap()
    };
    load(1);
    row(&format!("ms to load {MODULES} modules, {name}"), medians(3, load), "`ssh -L`");
    let speed = |side: usize| {
        megabytes(world.laptop.sh(&download(&format!("localhost:{}/large", [own, rivals][side]))))
    };
    row(&format!("MB/s through a forward, {name}"), medians(RUNS, speed), "`ssh -L`");

    world.wait_text(&world.janus("harness echo beside a"), "ready");
    let mut terminal = Terminal::open(&world.laptop, &["janus", "attach", "echo"]);
    terminal.time("", "ready");
    let mut echo_during = |work: &(dyn Fn() + Sync)| {
        std::thread::scope(|threads| {
            let (work, mut echoes) = (threads.spawn(work), Vec::new());
            while !work.is_finished() {
                sleep(KEY_INTERVAL);
                echoes.push(terminal.time("#", "#"));
            }
            percentile(95, echoes)
        })
    };
    let busy = echo_during(&|| (0..2).for_each(|_| assert!(speed(0) > 0.0)));
    let idle = echo_during(&|| sleep(Duration::from_secs(3)));
    row(&format!("ms to echo a key meanwhile, p95, {name}"), [busy, idle], "idle");
    ssh.kill().and_then(|()| ssh.wait()).unwrap();
}
