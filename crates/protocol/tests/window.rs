//! The window on a simulated link, which has one queue ahead of a wire of some rate and delay.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use janus_protocol::stream::{MAX_WINDOW, Priority, Window};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Link {
    window: Window,
    /// This is in bytes a second.
    rate: f64,
    round_trip: Duration,
    now: Instant,
    wire_free: Instant,
    acknowledgements: VecDeque<(Instant, usize)>,
}

/// What a sender with endless data got from the link.
struct Outcome {
    share_of_rate: f64,
    longest_queue: Duration,
}

impl Link {
    fn new(rate: f64, round_trip: Duration) -> Self {
        let (window, now) = (Window::new(Priority::Foreground), Instant::now());
        Self { window, rate, round_trip, now, wire_free: now, acknowledgements: VecDeque::new() }
    }

    fn run(&mut self, time: Duration) -> Outcome {
        let (end, mut carried, mut longest_queue) = (self.now + time, 0, Duration::ZERO);
        while self.now < end {
            while self.window.has_room() {
                let piece = self.window.piece_at(self.now);
                self.window.send(piece, self.now);
                let on_the_wire = Duration::from_secs_f64(piece as f64 / self.rate);
                self.wire_free = self.wire_free.max(self.now) + on_the_wire;
                self.acknowledgements.push_back((self.wire_free + self.round_trip, piece));
            }
            longest_queue = longest_queue.max(self.wire_free - self.now);
            let (time, bytes) = self.acknowledgements.pop_front().expect("something was sent");
            self.now = self.now.max(time);
            self.window.acknowledge(bytes, self.now);
            carried += bytes;
        }
        Outcome { share_of_rate: carried as f64 / time.as_secs_f64() / self.rate, longest_queue }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn it_fills_a_link_and_keeps_its_queue_under_a_round_trip(
        rate_exponent in 5.0..7.5f64,
        milliseconds in 100..600u64,
    ) {
        let (rate, round_trip) = (10f64.powf(rate_exponent), Duration::from_millis(milliseconds));
        prop_assume!(rate * round_trip.as_secs_f64() < MAX_WINDOW as f64);
        let mut link = Link::new(rate, round_trip);
        link.run(round_trip * 12);
        let Outcome { share_of_rate, longest_queue } = link.run(round_trip * 50);
        prop_assert!(share_of_rate > 0.95, "{share_of_rate}");
        prop_assert!(longest_queue < round_trip, "{longest_queue:?}");
    }
}

#[test]
fn it_shrinks_when_the_link_slows_down() {
    let mut link = Link::new(1e6, Duration::from_millis(150));
    link.run(Duration::from_secs(5));
    link.rate = 1e5;
    link.run(Duration::from_secs(20));
    assert!(link.run(Duration::from_secs(5)).longest_queue < link.round_trip);
}

#[test]
fn it_fills_the_link_again_after_the_route_has_grown_longer() {
    let mut link = Link::new(1e6, Duration::from_millis(20));
    link.run(Duration::from_secs(2));
    link.round_trip = Duration::from_millis(200);
    link.run(Duration::from_secs(15));
    assert!(link.run(Duration::from_secs(5)).share_of_rate > 0.95);
}
