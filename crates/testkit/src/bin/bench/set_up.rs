//! What isolation and all that it brings along cost on a lived-in machine, against a workspace
//! without isolation.

use std::time::Instant;

use janus_testkit::LivedIn;

use crate::{median, milliseconds_since};

const ROUNDS: usize = 11;
/// `$N` differs in each round.
const GIT_COMMANDS: [(&str, &str); 3] = [
    ("for a signed commit", "git commit -q --allow-empty -m $N"),
    ("to fetch over ssh", "git fetch -q"),
    ("to push a new branch over ssh", "git push -q origin HEAD:topic-$N"),
];

pub fn run() {
    let home = LivedIn::new(|_| {});
    let (world, address) = (&home.world, &home.address);
    println!("| Median of {ROUNDS} | Isolated | Not isolated |\n|---|---|---|");
    let row = |name: &str, measure: &dyn Fn(&str, usize) -> f64| {
        let rounds: Vec<_> = (0..ROUNDS)
            .map(|round| ["-w", "--no-isolation"].map(|option| measure(option, round)))
            .collect();
        let [isolated, free] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        println!("| ms {name} | {isolated:.0} | {free:.0} |");
    };
    for (name, program, sign) in
        [("to zsh's prompt", "agent", "$"), ("to Claude Code's input", "harness claude", "❯")]
    {
        row(name, &|option, _| {
            let start = Instant::now();
            let label = world.janus(&format!("{program} on {address} {option}"));
            world.wait_text(&label, sign);
            let taken = milliseconds_since(start);
            // The first start renews the sign-in, which a close should not cut short.
            world.wait_for(&label, "idle");
            world.janus(&format!("close {label}"));
            taken
        });
    }
    for option in ["-w", "--no-isolation"] {
        world.open(&format!("agent tab{option} on {address} {option}"));
    }
    for (name, command) in GIT_COMMANDS {
        row(name, &|option, round| {
            let script = format!(
                "N={round}{option}; start=$(date +%s%N); {command} && echo $(($(date +%s%N) - start))"
            );
            world.in_tab(&format!("tab{option}"), &script).parse::<f64>().unwrap() / 1e6
        });
    }
}
