//! How much may be on its way to a viewer that acknowledges: enough to keep its link busy, and little more.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// The protocol lets a viewer leave less than this unacknowledged.
const ACK_BYTES: usize = 4 << 10;
/// Two acknowledgements' worth, so that one is always due before the window closes.
const MIN_BYTES: usize = 2 * ACK_BYTES;
/// Bounds the stale output that a link holds if it suddenly slows.
const MAX_BYTES: usize = 512 << 10;
/// How long output may queue on the way. A person waits this long after Ctrl-C.
const QUEUE_TIME: Duration = Duration::from_millis(20);
/// A few samples in each round trip are enough.
const MAX_PROBES: usize = 16;

pub(crate) struct Window {
    sent: u64,
    acked: u64,
    size: usize,
    probes: VecDeque<Probe>,
    round_trip: Duration,
}

/// A send whose acknowledgement measures the link.
struct Probe {
    end: u64,
    sent_at: Instant,
    acked_before: u64,
}

impl Window {
    pub fn new() -> Self {
        Self { sent: 0, acked: 0, size: MIN_BYTES, probes: VecDeque::new(), round_trip: Duration::MAX }
    }

    fn in_flight(&self) -> usize {
        (self.sent - self.acked) as usize
    }

    /// Whether the viewer owes no acknowledgement.
    pub fn is_drained(&self) -> bool {
        self.in_flight() < ACK_BYTES
    }

    /// The most to send in one frame now. Half the window, so that one half travels while the other is acknowledged.
    pub fn room(&self) -> usize {
        self.size.saturating_sub(self.in_flight()).min(self.size / 2)
    }

    /// A snapshot goes out whole, whatever the window, and so says nothing about it.
    pub fn sent_snapshot(&mut self, bytes: usize) {
        self.sent += bytes as u64;
    }

    pub fn sent_output(&mut self, bytes: usize, now: Instant) {
        self.sent += bytes as u64;
        // A trickle would measure the program instead of the link.
        if self.in_flight() >= self.size / 2 && self.probes.len() < MAX_PROBES {
            self.probes.push_back(Probe { end: self.sent, sent_at: now, acked_before: self.acked });
        }
    }

    pub fn ack(&mut self, total: u64, now: Instant) {
        let total = total.clamp(self.acked, self.sent);
        let newly_acked = (total - self.acked) as usize;
        self.acked = total;
        let answered = self.probes.iter().take_while(|probe| probe.end <= total).count();
        let Some(probe) = self.probes.drain(..answered).next_back() else { return };

        let elapsed = now - probe.sent_at;
        self.round_trip = self.round_trip.min(elapsed);
        let rate = (total - probe.acked_before) as f64 / elapsed.as_secs_f64();
        // The extra quarter lets the window grow on a long link. It at most doubles in a round trip.
        let wanted = rate * (self.round_trip.mul_f64(1.25) + QUEUE_TIME).as_secs_f64();
        self.size = (wanted as usize).min(self.size + newly_acked).clamp(MIN_BYTES, MAX_BYTES);
    }
}
