//! Runs a command, by default a shell, on a scratch laptop that has a `devbox` behind a real sshd
//! and the real agent CLIs pointed at the scripted model. All of it is deleted afterwards.

use janus_testkit::{AGENTS, World};

fn main() {
    let mut world = World::remote();
    let _models = AGENTS.map(|name| world.use_agent(name));
    let words: Vec<_> = std::env::args().skip(1).collect();
    let mut command = world.laptop.command(words.first().map_or("bash", String::as_str));
    command.args(words.iter().skip(1)).env("TERM", "xterm-256color").status().unwrap();
}
