//! A link with a round trip and a rate in each direction, which ssh uses as its `ProxyCommand`.
//!
//! The shape is kept in a file that the proxy reads as it goes, so that a test can change a link
//! that is up.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use crate::{World, built};

const LARGEST_PACKET: usize = 64 << 10;
const SMALLEST_PACKET: usize = 256;
/// A limited link is cut into this many packets a second, so that bytes trickle in evenly.
const PACKETS_A_SECOND: u64 = 250;
/// A sender waits once this much of the link's time is queued, as it would behind a router.
const QUEUE: Duration = Duration::from_millis(50);
/// This bounds what a link holds when it has no limit, or when its far end does not read.
const PACKETS_IN_FLIGHT: usize = 512;

/// The default is a link that neither delays nor limits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkShape {
    pub round_trip: Duration,
    /// Bytes a second from the laptop to the devbox. Zero holds everything back.
    pub up: Option<u64>,
    /// Bytes a second from the devbox to the laptop.
    pub down: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum Direction {
    Up,
    Down,
}

impl LinkShape {
    /// Replaces the file in one step, because a proxy may be reading it.
    fn save(self, path: &Path) {
        let draft = path.with_extension("new");
        let fields = (self.round_trip, self.up, self.down);
        std::fs::write(&draft, serde_json::to_vec(&fields).unwrap()).unwrap();
        std::fs::rename(draft, path).unwrap();
    }

    /// The file goes with its world, which a proxy can outlive by a moment.
    fn load(path: &Path) -> Self {
        let Ok(text) = std::fs::read(path) else { return Self::default() };
        let (round_trip, up, down) = serde_json::from_slice(&text).unwrap();
        Self { round_trip, up, down }
    }

    fn rate(self, direction: Direction) -> Option<u64> {
        match direction {
            Direction::Up => self.up,
            Direction::Down => self.down,
        }
    }
}

impl World {
    /// Shapes every ssh connection to the devbox that starts after the first call, each on its own.
    /// Later calls also change the connections that are up.
    pub fn throttle(&self, link: LinkShape) {
        let path = self.root().join("link-shape");
        if !path.exists() {
            let (proxy, shape) = (built("slow-link"), path.display());
            self.configure_ssh(&format!(
                "Host devbox*\n ProxyCommand {} {shape} %h %p",
                proxy.display()
            ));
        }
        link.save(&path);
    }
}

/// Carries one direction until either end closes. What is in flight then still arrives.
pub fn carry(shape: &Path, direction: Direction, mut from: impl Read, mut to: impl Write + Send) {
    let (cable, arrivals) = mpsc::sync_channel::<(Instant, Vec<u8>)>(PACKETS_IN_FLIGHT);
    scope(|threads| {
        threads.spawn(move || {
            arrivals.iter().try_for_each(|(due, packet)| {
                sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&packet).and_then(|()| to.flush())
            })
        });
        let mut buffer = vec![0; LARGEST_PACKET];
        let mut free_at = Instant::now();
        'link: while let Ok(length @ 1..) = from.read(&mut buffer) {
            let mut rest = &buffer[..length];
            while !rest.is_empty() {
                let link = LinkShape::load(shape);
                let (size, sending) = match link.rate(direction) {
                    None => (rest.len(), Duration::ZERO),
                    Some(0) => {
                        sleep(QUEUE);
                        continue;
                    }
                    Some(rate) => {
                        let size = SMALLEST_PACKET.max((rate / PACKETS_A_SECOND) as usize);
                        let size = size.min(rest.len());
                        (size, Duration::from_secs_f64(size as f64 / rate as f64))
                    }
                };
                free_at = free_at.max(Instant::now()) + sending;
                if cable.send((free_at + link.round_trip / 2, rest[..size].into())).is_err() {
                    break 'link;
                }
                rest = &rest[size..];
                sleep(free_at.saturating_duration_since(Instant::now() + QUEUE));
            }
        }
        drop(cable);
    });
}
