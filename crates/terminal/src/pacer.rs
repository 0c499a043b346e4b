//! Decides what one viewer is sent next. It never holds the program up: a viewer that falls behind skips ahead.

use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};

use crate::{Depth, is_continuation, window::Window};

/// The most that waits for one viewer.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// A backlog over this is worth skipping, once it has lasted for [`MAX_LAG`].
const LAGGING_BYTES: usize = 32 << 10;
/// Long enough for a burst to get through, or for a browser to finish a slow frame.
const MAX_LAG: Duration = Duration::from_millis(400);
/// About the cost of a repaint. In a flood, and after Ctrl-C, more than this is skipped at once.
const REPAINT_BYTES: usize = 8 << 10;
/// About 30 repaints a second.
const REPAINT_INTERVAL: Duration = Duration::from_millis(30);
/// The history fills a slow link for a while, so it waits until skipping and typing have paused for this long.
const CALM_TIME: Duration = Duration::from_secs(1);
/// Larger frames keep a viewer waiting for the first byte, and a WebSocket keeps room for the largest that it has sent.
const MAX_FRAME_BYTES: usize = 32 << 10;
/// After a frame this large, output gathers for [`GATHER_TIME`] or until it fills one: each wakes two more processes.
const BULK_BYTES: usize = 2 << 10;
const GATHER_TIME: Duration = Duration::from_millis(1);

/// How much of `output` to send in a frame of at most `limit`. xterm.js can lose a character that is cut in two.
pub fn frame_length(output: &[u8], limit: usize) -> usize {
    let is_boundary = |&length: &usize| output.get(length).is_none_or(|&byte| !is_continuation(byte));
    (0..=output.len().min(limit)).rfind(is_boundary).unwrap_or(0)
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Send(Bytes),
    /// Send a snapshot, and call [`Pacer::painted`] before any more output is pushed.
    Paint(Depth),
    /// Ask again after the next output or acknowledgement, or at the time given.
    Wait(Option<Instant>),
    /// The viewer has everything.
    UpToDate,
}

pub struct Pacer {
    backlog: BytesMut,
    /// While a snapshot is due, output is dropped: the snapshot will show it.
    due: Option<Depth>,
    /// None for a viewer that only its socket paces.
    window: Option<Window>,
    lagging_since: Option<Instant>,
    /// A snapshot is on its way, and output that waits behind it is not the viewer's lag.
    painting: bool,
    next_paint: Instant,
    gather_until: Instant,
    /// Set while the viewer lacks the history.
    history_at: Option<Instant>,
}

impl Pacer {
    pub fn new(acks: bool, now: Instant) -> Self {
        Self {
            backlog: BytesMut::new(),
            due: Some(Depth::Full),
            window: acks.then(Window::new),
            lagging_since: None,
            painting: false,
            next_paint: now,
            gather_until: now,
            history_at: None,
        }
    }

    pub fn push(&mut self, relay: &[u8]) {
        if self.due.is_some() {
            return;
        }
        let limit = if self.history_at.is_some() { REPAINT_BYTES } else { MAX_BACKLOG_BYTES };
        if self.backlog.len() + relay.len() > limit {
            self.skip_to(Depth::Screen);
        } else {
            self.backlog.extend_from_slice(relay);
        }
    }

    /// The viewer's picture no longer holds, as after a resize.
    pub fn invalidate(&mut self) {
        self.skip_to(if self.history_at.is_some() { Depth::Screen } else { Depth::Full });
    }

    /// `total` counts all the bytes that the viewer has processed.
    pub fn ack(&mut self, total: u64, now: Instant) {
        if let Some(window) = &mut self.window {
            window.ack(total, now);
        }
    }

    pub fn typed(&mut self, now: Instant) {
        self.history_at = self.history_at.map(|_| now + CALM_TIME);
    }

    /// Whoever presses Ctrl-C does not want to read the backlog first.
    pub fn interrupted(&mut self) {
        if self.backlog.len() > REPAINT_BYTES {
            self.skip_to(Depth::Screen);
        }
    }

    /// No more output will come, so the history need not wait for calm.
    pub fn finish(&mut self) {
        if self.history_at.is_some() || self.due.is_some() {
            self.skip_to(Depth::Full);
        }
    }

    /// Call only when the viewer's socket can take more.
    pub fn next(&mut self, now: Instant) -> Step {
        let drained = self.window.as_ref().is_none_or(Window::is_drained);
        self.painting &= !drained;
        let lagging = self.backlog.len() > LAGGING_BYTES && !self.painting;
        self.lagging_since = lagging.then(|| self.lagging_since.unwrap_or(now));
        if self.lagging_since.is_some_and(|since| now >= since + MAX_LAG) {
            self.skip_to(Depth::Screen);
        } else if self.due.is_none() && self.history_at.is_some_and(|at| now >= at) {
            self.skip_to(Depth::Full);
        }

        // After a repaint, output gathers for an interval too: that shows whether the flood goes on.
        if (self.due.is_some() || self.history_at.is_some()) && now < self.next_paint {
            return Step::Wait(Some(self.next_paint));
        }
        match self.due {
            Some(depth) if drained => Step::Paint(depth),
            Some(_) => Step::Wait(None),
            None if !self.backlog.is_empty() => self.take_output(now),
            None => self.history_at.map_or(Step::UpToDate, |at| Step::Wait(Some(at))),
        }
    }

    pub fn painted(&mut self, depth: Depth, bytes: usize, now: Instant) {
        if let Some(window) = &mut self.window {
            window.sent_snapshot(bytes);
        }
        self.due = None;
        self.painting = true;
        self.next_paint = now + REPAINT_INTERVAL;
        self.history_at = (depth == Depth::Screen).then(|| now + CALM_TIME);
    }

    fn skip_to(&mut self, depth: Depth) {
        self.backlog = BytesMut::new();
        self.lagging_since = None;
        if self.due != Some(Depth::Full) {
            self.due = Some(depth);
        }
    }

    fn take_output(&mut self, now: Instant) -> Step {
        let room = self.window.as_ref().map_or(usize::MAX, Window::room).min(MAX_FRAME_BYTES);
        let length = frame_length(&self.backlog, room);
        if length == 0 {
            return Step::Wait(None);
        }
        if self.backlog.len() < room && now < self.gather_until {
            return Step::Wait(Some(self.gather_until));
        }
        if length >= BULK_BYTES {
            self.gather_until = now + GATHER_TIME;
        }
        if let Some(window) = &mut self.window {
            window.sent_output(length, now);
        }
        let frame = self.backlog.split_to(length).freeze();
        if self.backlog.is_empty() {
            // An idle viewer holds no buffer.
            self.backlog = BytesMut::new();
        }
        Step::Send(frame)
    }
}
