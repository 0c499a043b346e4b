//! A pacer against a simulated link and clock.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use agentwire_terminal::{Depth, Pacer, Step};

const SCREEN_BYTES: usize = 5_000;
const FULL_BYTES: usize = 200_000;
const TWO_MBIT: usize = 250;

/// Time passes in milliseconds, and rates are in bytes for each.
struct Simulation {
    pacer: Pacer,
    start: Instant,
    time: usize,
    rate: usize,
    round_trip: usize,
    /// When the link has sent all that it was given, in the time that a byte takes.
    busy_until: usize,
    /// For each frame, when it has arrived and the total by then.
    arrivals: VecDeque<(usize, u64)>,
    sent: u64,
    acked: u64,
    paints: Vec<Depth>,
    output: usize,
}

impl Simulation {
    /// A viewer that has had its first snapshot.
    fn new(rate: usize, round_trip: usize) -> Self {
        let (start, arrivals) = (Instant::now(), VecDeque::new());
        let (pacer, paints) = (Pacer::new(true, start), Vec::new());
        let mut simulation = Self {
            pacer,
            start,
            time: 0,
            rate,
            round_trip,
            busy_until: 0,
            arrivals,
            sent: 0,
            acked: 0,
            paints,
            output: 0,
        };
        simulation.run(2000, 0);
        assert_eq!(std::mem::take(&mut simulation.paints), [Depth::Full]);
        simulation
    }

    fn run(&mut self, milliseconds: usize, printed_each: usize) {
        let printed = vec![b'x'; printed_each];
        for _ in 0..milliseconds {
            self.time += 1;
            let now = self.start + Duration::from_millis(self.time as u64);
            self.pacer.push(&printed);
            while let Some((_, total)) = self.arrivals.pop_front_if(|(time, _)| *time + self.round_trip <= self.time) {
                if total - self.acked >= 4096 {
                    self.acked = total;
                    self.pacer.ack(total, now);
                }
            }
            while let Some(bytes) = self.next_frame(now) {
                self.sent += bytes as u64;
                self.busy_until = self.busy_until.max(self.time * self.rate) + bytes;
                self.arrivals.push_back((self.busy_until.div_ceil(self.rate), self.sent));
            }
        }
    }

    fn next_frame(&mut self, now: Instant) -> Option<usize> {
        match self.pacer.next(now) {
            Step::Send(bytes) => {
                self.output += bytes.len();
                Some(bytes.len())
            }
            Step::Paint(depth) => {
                let bytes = if depth == Depth::Full { FULL_BYTES } else { SCREEN_BYTES };
                self.pacer.painted(depth, bytes, now);
                self.paints.push(depth);
                Some(bytes)
            }
            Step::Wait(_) | Step::UpToDate => None,
        }
    }
}

#[test]
fn a_viewer_that_keeps_up_gets_every_byte() {
    for (rate, round_trip, printed) in [(100_000, 1, 20_000), (TWO_MBIT, 10, 150), (2_000, 150, 60)] {
        let mut viewer = Simulation::new(rate, round_trip);
        viewer.run(5000, printed);
        viewer.run(1000, 0);
        assert_eq!((viewer.output, viewer.paints), (5000 * printed, vec![]), "{rate} B/ms, {round_trip} ms");
    }
}

#[test]
fn a_burst_on_a_slow_link_is_not_skipped() {
    let mut viewer = Simulation::new(TWO_MBIT, 40);
    viewer.run(1, 60_000);
    viewer.run(1000, 0);
    assert_eq!((viewer.output, viewer.paints), (60_000, vec![]));
}

#[test]
fn a_slow_link_is_quiet_soon_after_ctrl_c_in_any_flood() {
    for printed in [300, 1_000, 50_000] {
        for duration in (1..1500).step_by(37) {
            let mut viewer = Simulation::new(TWO_MBIT, 1);
            viewer.run(duration, printed);
            viewer.pacer.interrupted();
            let interrupted_at = viewer.time;
            viewer.run(500, 0);
            let delay = (viewer.busy_until / TWO_MBIT).saturating_sub(interrupted_at);
            assert!(delay <= 100, "{delay} ms after {duration} ms of {printed} B/ms");
        }
    }
}

#[test]
fn a_flood_gets_spaced_repaints_and_then_the_history_once() {
    let mut viewer = Simulation::new(TWO_MBIT, 1);
    viewer.run(3000, 50_000);
    assert!((60..=100).contains(&viewer.paints.len()) && !viewer.paints.contains(&Depth::Full), "{:?}", viewer.paints);

    viewer.run(5000, 60);
    assert_eq!(viewer.paints.iter().filter(|&&depth| depth == Depth::Full).count(), 1);
    assert_eq!(viewer.paints.last(), Some(&Depth::Full));
}

#[test]
fn typing_puts_off_the_history() {
    let mut viewer = Simulation::new(TWO_MBIT, 1);
    viewer.run(500, 50_000);
    for _ in 0..10 {
        viewer.run(500, 0);
        viewer.pacer.typed(viewer.start + Duration::from_millis(viewer.time as u64));
    }
    assert!(!viewer.paints.contains(&Depth::Full));
}

#[test]
fn false_acknowledgements_open_no_window() {
    let now = Instant::now();
    let mut pacer = Pacer::new(true, now);
    pacer.ack(u64::MAX, now);
    assert_eq!(pacer.next(now), Step::Paint(Depth::Full));
    pacer.painted(Depth::Full, FULL_BYTES, now);
    pacer.push(b"more");
    pacer.ack(0, now);
    assert_eq!(pacer.next(now), Step::Wait(None));
}

#[test]
fn frames_hold_whole_characters() {
    let now = Instant::now();
    let mut pacer = Pacer::new(false, now);
    pacer.painted(Depth::Full, 0, now);
    let text = "漢".repeat(100_000);
    pacer.push(text.as_bytes());
    let mut received = String::new();
    let mut times = (0..).map(|millisecond| now + Duration::from_millis(millisecond));
    while let Step::Send(frame) = pacer.next(times.next().unwrap()) {
        received += str::from_utf8(&frame).unwrap();
    }
    assert_eq!(received, text);
}
