//! Decides how much bulk data may be on its way over a link.
//!
//! Keys share one ssh session with that data, and wait behind all of it that the network has not
//! yet carried. So the window is kept just above what the link itself holds, which is its rate
//! times its shortest round trip. The link is then full, and the queue ahead of a key is a fraction
//! of one round trip.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// OpenSSH lets no more than 2 MiB be on its way, so a larger window gains nothing.
pub const MAX_WINDOW: usize = 3 << 20;
const FIRST_WINDOW: usize = 16 << 10;
const MIN_WINDOW: usize = 4 << 10;
pub const MAX_PIECE: usize = 64 << 10;
const MIN_PIECE: usize = 1 << 10;
const PIECES_IN_WINDOW: usize = 16;
/// While no queue shows, the window grows by this factor in each round trip.
const GROWTH: f64 = 2.5;
/// A shorter round trip is mostly the scheduler's doing, and says little about the link.
const MIN_ROUND_TRIP: Duration = Duration::from_millis(1);
/// The best rate is remembered for between one and two such periods.
const MIN_RATE_PERIOD: Duration = Duration::from_millis(100);
const ROUND_TRIPS_IN_RATE_PERIOD: u32 = 3;
/// After this long with nothing sent, the link may have changed, so it is measured anew.
const IDLE_LIMIT: Duration = Duration::from_secs(2);
/// A delay that outlasts the smallest window for this long is the route's, and no queue.
const STARVATION_LIMIT: Duration = Duration::from_secs(3);

/// Traffic of a lower priority keeps a shorter queue, and so gives way to the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Priority {
    /// Someone is waiting for the data.
    Foreground,
    Background,
}

impl Priority {
    /// The queue to keep, as a share of the round trip.
    fn queue(self) -> f64 {
        match self {
            Self::Foreground => 0.5,
            Self::Background => 0.25,
        }
    }
}

struct Unacknowledged {
    /// The count of all bytes sent, up to and with these.
    end: u64,
    sent_at: Instant,
    acknowledged_before: u64,
}

/// The best rate of late, in bytes a second.
#[derive(Default)]
struct BestRate {
    current: f64,
    previous: f64,
    period_start: Option<Instant>,
}

impl BestRate {
    fn add(&mut self, rate: f64, now: Instant, period: Duration) -> f64 {
        if now - *self.period_start.get_or_insert(now) > period {
            *self = Self { current: 0.0, previous: self.current, period_start: Some(now) };
        }
        self.current = self.current.max(rate);
        self.current.max(self.previous)
    }
}

pub struct Window {
    priority: Priority,
    size: usize,
    sent: u64,
    acknowledged: u64,
    unacknowledged: VecDeque<Unacknowledged>,
    shortest_round_trip: Duration,
    best_rate: BestRate,
    last_acknowledged: Option<Instant>,
    starved_since: Option<Instant>,
}

impl Window {
    pub fn new(priority: Priority) -> Self {
        Self {
            priority,
            size: FIRST_WINDOW,
            sent: 0,
            acknowledged: 0,
            unacknowledged: VecDeque::new(),
            shortest_round_trip: Duration::MAX,
            best_rate: BestRate::default(),
            last_acknowledged: None,
            starved_since: None,
        }
    }

    fn in_flight(&self) -> usize {
        (self.sent - self.acknowledged) as usize
    }

    pub fn has_room(&self) -> bool {
        self.in_flight() < self.size
    }

    /// Returns how much to send in one piece now. Small pieces on a slow link let keys in between.
    pub fn piece_at(&mut self, now: Instant) -> usize {
        self.forget_if_idle(now);
        (self.size / PIECES_IN_WINDOW).clamp(MIN_PIECE, MAX_PIECE)
    }

    fn forget_if_idle(&mut self, now: Instant) {
        let was_idle = self.last_acknowledged.is_some_and(|last| now - last > IDLE_LIMIT);
        if was_idle && self.in_flight() == 0 {
            self.size = FIRST_WINDOW;
            self.best_rate = BestRate::default();
            self.starved_since = None;
        }
    }

    pub fn send(&mut self, bytes: usize, now: Instant) {
        self.forget_if_idle(now);
        self.sent += bytes as u64;
        self.unacknowledged.push_back(Unacknowledged {
            end: self.sent,
            sent_at: now,
            acknowledged_before: self.acknowledged,
        });
    }

    /// An acknowledgement of more than was sent counts for what was sent.
    pub fn acknowledge(&mut self, bytes: usize, now: Instant) {
        self.acknowledged += bytes.min(self.in_flight()) as u64;
        self.last_acknowledged = Some(now);
        let arrived = self.unacknowledged.partition_point(|piece| piece.end <= self.acknowledged);
        let Some(latest) = self.unacknowledged.drain(..arrived).next_back() else { return };
        let round_trip = MIN_ROUND_TRIP.max(now - latest.sent_at);
        let carried = self.acknowledged - latest.acknowledged_before;
        self.resize(round_trip, carried as f64 / round_trip.as_secs_f64(), now);
    }

    fn resize(&mut self, round_trip: Duration, rate: f64, now: Instant) {
        self.shortest_round_trip = self.shortest_round_trip.min(round_trip);
        let period = MIN_RATE_PERIOD.max(round_trip * ROUND_TRIPS_IN_RATE_PERIOD);
        let capacity =
            self.best_rate.add(rate, now, period) * self.shortest_round_trip.as_secs_f64();
        let queue = round_trip.div_duration_f64(self.shortest_round_trip) - 1.0;
        let wanted = if queue < self.priority.queue() / 2.0 {
            FIRST_WINDOW.max((capacity * GROWTH) as usize)
        } else {
            (capacity * (1.0 + self.priority.queue())) as usize
        };
        self.size = wanted.clamp(MIN_WINDOW, MAX_WINDOW);

        // Background traffic is meant to starve while a transfer keeps its own queue.
        if wanted > MIN_WINDOW || self.priority == Priority::Background {
            self.starved_since = None;
        } else if now - *self.starved_since.get_or_insert(now) > STARVATION_LIMIT {
            self.shortest_round_trip = round_trip;
            self.starved_since = None;
        }
    }
}
