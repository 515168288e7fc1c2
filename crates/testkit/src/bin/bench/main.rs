//! The benchmark. `scripts/bench` builds and runs it.

mod alone;
mod commands;
mod comparisons;
mod echo;
mod hosts;
mod network;
mod screens;
mod search;
mod server;
mod set_up;
mod terminal;
mod transfers;
mod travel;

use std::time::{Duration, Instant};

use server::{Peer, Server};

const ROUNDS: usize = 3;
const POLL: Duration = Duration::from_millis(100);

fn percentile(percent: usize, figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() * percent / 100]
}

fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    percentile(50, figures)
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Janus and tmux take turns.
fn compare(filter: &str) {
    println!("| Median of {ROUNDS} | Janus | tmux | Ratio |\n|---|---|---|---|");
    for (name, place, measure) in
        comparisons::ALL.into_iter().filter(|(name, ..)| name.contains(filter))
    {
        let rounds = [(); ROUNDS]
            .map(|()| [Peer::Janus, Peer::Tmux].map(|peer| measure(&Server::start(peer, place))));
        let [janus, tmux] = [0, 1].map(|peer| median(rounds.map(|round| round[peer])));
        println!("| {name} | {janus:.2} | {tmux:.2} | {:.2} |", janus / tmux);
    }
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["idle"] => alone::idle(),
        ["status"] => alone::status(),
        ["commands"] => commands::small(),
        ["commands", "large"] => commands::large(),
        ["echo"] => echo::run(""),
        ["echo", program] => echo::run(program),
        ["hosts"] => hosts::run(),
        ["network"] => network::run(),
        ["screens"] => screens::run(),
        ["search"] => search::run(),
        ["set-up"] => set_up::run(),
        ["travel"] => travel::run(true),
        ["travel", "small"] => travel::run(false),
        ["scale"] => alone::scale(10, 50),
        ["scale", minutes, sessions] => {
            alone::scale(minutes.parse().unwrap(), sessions.parse().unwrap())
        }
        ["transfers"] => transfers::times(transfers::FULL, ""),
        ["transfers", "small"] => transfers::times(transfers::SMALL, ""),
        ["transfers", "memory"] => transfers::memory(2000),
        ["transfers", "memory", megabytes] => transfers::memory(megabytes.parse().unwrap()),
        ["transfers", link] => transfers::times(transfers::FULL, link),
        _ => compare(&words.join(" ")),
    }
}
