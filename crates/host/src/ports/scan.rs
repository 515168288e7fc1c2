//! One look at what a tab's processes listen on.

use std::path::Path;
use std::time::Instant;

use janus_protocol::OpenPort;
use janus_sys::ProcessSet;
use janus_sys::network::{Listening, Namespace, listening};

/// These hold a tab's program, or serve it.
pub const PLUMBING: [&str; 2] = ["bwrap", "janus"];

#[derive(Clone, PartialEq)]
pub struct Server {
    pub socket: Listening,
    pub pid: u32,
    program: String,
}

/// What several tabs that are looked at together read only once.
pub struct Round {
    began: Instant,
    tables: Vec<(Option<Namespace>, Vec<Listening>)>,
}

impl Round {
    pub fn new() -> Self {
        Self { began: Instant::now(), tables: Vec::new() }
    }

    pub fn listeners(&mut self, namespace: Option<Namespace>) -> &[Listening] {
        let place =
            self.tables.iter().position(|(own, _)| *own == namespace).unwrap_or_else(|| {
                self.tables.push((namespace, listening(namespace)));
                self.tables.len() - 1
            });
        &self.tables[place].1
    }

    pub fn members(&self, processes: ProcessSet) -> Vec<u32> {
        let mut members = processes.members_since(self.began);
        members.sort_unstable();
        members
    }

    /// Returns a server for each port, in order. Of processes that share one, the first counts.
    pub fn servers(&self, processes: ProcessSet, listeners: &[Listening]) -> Vec<Server> {
        let members = if listeners.is_empty() { Vec::new() } else { self.members(processes) };
        let mut servers = Vec::new();
        for pid in members {
            let held = Listening::held_by(listeners, pid).into_iter();
            servers.extend(held.map(|socket| Server { socket, pid, program: program_of(pid) }));
        }
        servers.retain(|server| !server.is_internal());
        servers.sort_by_key(|server| (server.port(), server.socket.address.is_ipv6()));
        servers.dedup_by_key(|server| server.port());
        servers
    }
}

impl Server {
    /// The parts of an agent CLI talk to each other on ports that the system chose.
    fn is_internal(&self) -> bool {
        const FIRST_CHOSEN_PORT: u16 = 32_768;
        self.port() >= FIRST_CHOSEN_PORT
            && janus_harness::known_names().any(|name| name == self.program)
    }

    pub fn port(&self) -> u16 {
        self.socket.address.port()
    }

    pub fn describe(&self) -> OpenPort {
        OpenPort { port: self.port(), program: self.program.clone(), url: None }
    }
}

pub fn program_of(pid: u32) -> String {
    let first = janus_sys::arguments_of(pid).into_iter().next().unwrap_or_default();
    Path::new(&first).file_name().unwrap_or_default().to_string_lossy().into()
}
