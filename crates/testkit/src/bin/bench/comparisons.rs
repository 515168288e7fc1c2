//! What is measured on both Janus and tmux.

use std::time::Instant;

use crate::alone::{RECORDED, recording_of};
use crate::server::{Peer, Place, Server, Style};
use crate::terminal::Terminal;
use crate::{median, milliseconds_since, percentile};

const FLOOD_BYTES: usize = 50_000_000;
const FLOOD: &str = "seq -f '12:00:00 id=%.0f build linking warning unused module request' 1e12";

type Measure = fn(&Server) -> f64;

pub const ALL: [(&str, Place, Measure); 16] = [
    ("CPU seconds to show 50 MB, plain", Place::Local, |server| flood(server, Style::Plain)),
    ("CPU seconds to show 50 MB, coloured", Place::Local, |server| flood(server, Style::Coloured)),
    ("CPU seconds to show 50 MB, Chinese", Place::Local, |server| flood(server, Style::Chinese)),
    ("CPU seconds to show 50 MB of agents' recordings", Place::Local, recordings),
    ("MiB for 20 terminals of 10,000 lines", Place::Local, full),
    ("MiB for 200 empty terminals", Place::Local, empty),
    ("ms to echo a key", Place::Local, |server| median(echoes(server))),
    ("ms to echo a key while another tab floods", Place::Local, |server| {
        median(echoes_in_flood(server))
    }),
    ("ms to echo a key, remote", Place::Remote, |server| median(echoes(server))),
    ("ms to echo a key while another tab floods, remote", Place::Remote, |server| {
        median(echoes_in_flood(server))
    }),
    ("ms for 99 in 100 keys while another tab floods, remote", Place::Remote, |server| {
        percentile(99, echoes_in_flood(server))
    }),
    ("ms for 9 in 10 keys while every core is busy, remote", Place::Remote, |server| {
        percentile(90, echoes_under_load(server))
    }),
    ("ms from Ctrl-C to the prompt, slow link", Place::Distant, interrupt),
    ("ms to attach to a full screen", Place::Local, attach),
    ("ms to print a screen", Place::Local, screen),
    ("ms from a remote launch to its prompt", Place::Remote, launch),
];

fn flood(server: &Server, style: Style) -> f64 {
    show(server, &server.log(style, |bytes, _| bytes >= FLOOD_BYTES))
}

fn recordings(server: &Server) -> f64 {
    let once = RECORDED.map(|name| server.world.recorded(&recording_of(name))).concat();
    let path = server.world.laptop.write("log", once.repeat(FLOOD_BYTES.div_ceil(once.len())));
    show(server, &format!("cat {}", path.display()))
}

/// Returns the CPU seconds that it takes to show the script's output in an attached terminal.
fn show(server: &Server, script: &str) -> f64 {
    let whole =
        format!("stty -echo; echo ready; read go; {script}; echo; echo the-very-end; sleep 1000");
    let name = server.open(&["sh", "-c", &whole]);
    let mut terminal = Terminal::open(&server.world.laptop, &server.attach(&name));
    terminal.time("", "ready");
    let before = server.cpu_seconds();
    terminal.time("\r", "the-very-end");
    // The scrollback that a viewer has skipped is still to come, and so is its packing.
    terminal.watch_for(500.0);
    server.await_recording(&name, "the-very-end");
    for recording in server.world.laptop.files(".janus/recordings") {
        assert!(
            !server.world.laptop.read(recording).contains("gap: "),
            "the recording skipped output"
        );
    }
    server.cpu_seconds() - before
}

fn full(server: &Server) -> f64 {
    let script = server.log(Style::Plain, |_, lines| lines == 10_000);
    (0..20).for_each(|_| drop(server.add(&script)));
    server.mebibytes_at_rest()
}

fn empty(server: &Server) -> f64 {
    (1..200).for_each(|_| drop(server.add("true")));
    server.mebibytes_at_rest()
}

fn echoes(server: &Server) -> Vec<f64> {
    let mut terminal = Terminal::open(&server.world.laptop, &server.attach(&server.add("true")));
    terminal.time("", "end");
    terminal.watch_for(300.0);
    Vec::from_iter((0..300).map(|_| {
        std::thread::sleep(crate::POLL / 10);
        terminal.time("#", "#")
    }))
}

fn echoes_in_flood(server: &Server) -> Vec<f64> {
    server.open(&["sh", "-c", FLOOD]);
    echoes(server)
}

fn echoes_under_load(server: &Server) -> Vec<f64> {
    for _ in 0..std::thread::available_parallelism().unwrap().get() * 2 {
        server.open(&["sh", "-c", "while :; do :; done"]);
    }
    echoes(server)
}

fn interrupt(server: &Server) -> f64 {
    let shell = server.open(&["env", "PS1=READY>", "bash", "--norc"]);
    let mut terminal = Terminal::open(&server.world.laptop, &server.attach(&shell));
    terminal.time("", "READY>");
    median((0..5).map(|round| {
        // Until the scrollback of the last flood has arrived.
        terminal.watch_for(2500.0);
        terminal.time(&format!("{FLOOD}\r"), "id=1");
        // Each at another point in the link's rhythm.
        terminal.watch_for(2000.0 + f64::from(round) * 30.0);
        terminal.time("\x03", "READY>")
    }))
}

fn with_full_screen(server: &Server, act: impl Fn(&str)) -> f64 {
    let name = server.add(&server.log(Style::Coloured, |_, lines| lines == 40));
    median((0..30).map(|_| {
        std::thread::sleep(crate::POLL / 5);
        let start = Instant::now();
        act(&name);
        milliseconds_since(start)
    }))
}

fn attach(server: &Server) -> f64 {
    with_full_screen(server, |name| {
        Terminal::open(&server.world.laptop, &server.attach(name)).time("", "end");
    })
}

fn screen(server: &Server) -> f64 {
    with_full_screen(server, |name| assert!(server.screen(name).output().unwrap().status.success()))
}

/// In tmux's place, one login that clones.
fn launch(server: &Server) -> f64 {
    let world = &server.world;
    world.devbox.sh("for d in $(seq 100); do mkdir d$d; for f in $(seq 100); do seq $d $f 900 > d$d/$f; done; done
        git add .; git -c gc.auto=0 commit -qm Many; git gc -q; git push -q origin main; sync");
    world.devbox.append(".bashrc", "PS1='READY>'\n");
    let words = match server.peer {
        Peer::Janus => vec!["janus", "agent", "on", "devbox"],
        Peer::Tmux => vec![
            "ssh",
            "-t",
            "devbox",
            "git clone -q --no-hardlinks . .clone && cd .clone && exec bash -li",
        ],
    };
    Terminal::open(&world.laptop, &words).time("", "READY>")
}
