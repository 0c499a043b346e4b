//! What the PTY's task and the viewers' tasks share. Nothing here waits.

use std::{
    collections::BTreeMap,
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use agentwire_protocol::api::Person;
use agentwire_terminal::{Depth, Effects, Emulator, Pacer, Size};
use tokio::sync::{Notify, broadcast};

use crate::{
    InputFull, Signal,
    device::Device,
    input::{CTRL_C, Input},
};

pub(crate) struct Shared {
    state: Mutex<State>,
    changed: Arc<Notify>,
}

#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub code: Option<i32>,
}

pub(crate) type ViewerId = u64;

/// One attached viewer.
pub(crate) struct Seat {
    pub person: Person,
    pub size: Option<Size>,
    pub pacer: Pacer,
    /// It has yet to be told who is attached.
    pub viewers_changed: bool,
    pub wake: Arc<Notify>,
}

pub(crate) struct State {
    emulator: Emulator,
    /// The device and the sender go when the program ends.
    device: Option<Device>,
    signals: Option<broadcast::Sender<Signal>>,
    pub input: Input,
    pub seats: BTreeMap<ViewerId, Seat>,
    next_viewer: ViewerId,
    /// The viewer who typed last, whose size the PTY has.
    pub typist: Option<ViewerId>,
    pub typed_at: Instant,
    pub printed_at: Instant,
    pub unsaved: bool,
    pub exit: Option<Exit>,
    /// Told when `input`, `unsaved` or `exit` changes in a way that someone may be waiting for.
    changed: Arc<Notify>,
}

impl Shared {
    pub fn running(emulator: Emulator, device: Device, signals: broadcast::Sender<Signal>) -> Self {
        Self::new(emulator, Some(device), Some(signals), None)
    }

    pub fn ended(emulator: Emulator, code: Option<i32>) -> Self {
        Self::new(emulator, None, None, Some(Exit { code }))
    }

    fn new(
        emulator: Emulator,
        device: Option<Device>,
        signals: Option<broadcast::Sender<Signal>>,
        exit: Option<Exit>,
    ) -> Self {
        let changed = Arc::new(Notify::new());
        let state = State {
            emulator,
            device,
            signals,
            input: Input::default(),
            seats: BTreeMap::new(),
            next_viewer: 0,
            typist: None,
            typed_at: Instant::now(),
            printed_at: Instant::now(),
            unsaved: false,
            exit,
            changed: changed.clone(),
        };
        Self { state: Mutex::new(state), changed }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `check` now and after each change, until it gives a value.
    pub async fn wait_for<T>(&self, mut check: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(value) = check(&mut self.lock()) {
                return value;
            }
            changed.await;
        }
    }
}

impl State {
    pub fn size(&self) -> Size {
        self.emulator.size()
    }

    /// A panic in the emulator costs its picture. The program, the viewers and other terminals go on.
    pub fn emulate<T: Default>(&mut self, action: impl FnOnce(&mut Emulator) -> T) -> T {
        catch_unwind(AssertUnwindSafe(|| action(&mut self.emulator))).unwrap_or_else(|_| {
            tracing::error!("the terminal emulator failed; its screen starts again empty");
            self.emulator = Emulator::new(self.size());
            self.repaint();
            T::default()
        })
    }

    pub fn snapshot(&mut self, depth: Depth) -> Vec<u8> {
        self.emulate(|emulator| Some(emulator.snapshot(depth))).unwrap_or_else(|| self.emulator.snapshot(depth))
    }

    /// Viewers hear of it at the next [`State::wake_viewers`]. `effects` is only a buffer to reuse.
    pub fn take_output(&mut self, output: &[u8], effects: &mut Effects) {
        self.emulate(|emulator| emulator.feed(output, effects));
        self.seats.values_mut().for_each(|seat| seat.pacer.push(&effects.relay));
        effects.relay.clear();
        self.printed_at = Instant::now();
        if !effects.replies.is_empty() {
            // A program that has left the whole queue unread is not waiting for an answer.
            let _ = self.type_bytes(&std::mem::take(&mut effects.replies));
        }
        for signal in effects.signals.drain(..) {
            self.signal(match signal {
                agentwire_terminal::Signal::Osc { code, payload } => Signal::Osc { code, payload },
                agentwire_terminal::Signal::Title(title) => Signal::Title(title),
            });
        }
        self.mark_unsaved();
    }

    fn mark_unsaved(&mut self) {
        if !std::mem::replace(&mut self.unsaved, true) {
            self.changed.notify_waiters();
        }
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(signals) = &self.signals {
            // The owner need not listen.
            let _ = signals.send(signal);
        }
    }

    pub fn type_bytes(&mut self, bytes: &[u8]) -> Result<(), InputFull> {
        let Some(device) = &self.device else { return Ok(()) };
        let was_waiting = !self.input.is_empty();
        if bytes != CTRL_C {
            self.input.push(bytes)?;
        } else if self.input.interrupt()
            && let Err(error) = device.make_way_for_interrupt()
        {
            tracing::warn!(%error, "cannot discard a terminal's unread input");
        }
        // Writing here saves a key the trip through the PTY's task, which only takes over what does not fit.
        let is_waiting = self.input.flush(|bytes| device.write(bytes)).is_err();
        if is_waiting != was_waiting || bytes == CTRL_C {
            self.changed.notify_waiters();
        }
        Ok(())
    }

    /// `WouldBlock` if some input is still queued.
    pub fn flush_input(&mut self) -> io::Result<()> {
        self.changed.notify_waiters();
        self.input.flush(|bytes| self.device.as_ref().map_or(Ok(0), |device| device.write(bytes)))
    }

    pub fn resize(&mut self, size: Size) {
        let Some(device) = self.device.as_ref().filter(|_| size != self.size()) else { return };
        if let Err(error) = device.resize(size) {
            return tracing::warn!(%error, "cannot resize a terminal");
        }
        self.emulate(|emulator| emulator.resize(size));
        self.repaint();
        self.mark_unsaved();
    }

    fn repaint(&mut self) {
        self.seats.values_mut().for_each(|seat| seat.pacer.invalidate());
        self.wake_viewers();
    }

    pub fn wake_viewers(&self) {
        self.seats.values().for_each(|seat| seat.wake.notify_one());
    }

    pub fn attach(&mut self, seat: Seat) -> ViewerId {
        self.next_viewer += 1;
        self.seats.insert(self.next_viewer, seat);
        self.announce_viewers();
        self.next_viewer
    }

    pub fn detach(&mut self, id: ViewerId) {
        self.seats.remove(&id);
        self.announce_viewers();
    }

    fn announce_viewers(&mut self) {
        self.seats.values_mut().for_each(|seat| seat.viewers_changed = true);
        self.wake_viewers();
    }

    pub fn end(&mut self, code: Option<i32>) {
        (self.device, self.signals, self.exit) = (None, None, Some(Exit { code }));
        self.input = Input::default();
        self.seats.values_mut().for_each(|seat| seat.pacer.finish());
        self.wake_viewers();
        self.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use agentwire_terminal::Step;

    use super::*;

    #[test]
    fn a_panic_in_the_emulator_costs_only_the_picture() {
        let shared = Shared::ended(Emulator::new(Size::clamped(20, 5)), None);
        let (mut state, now) = (shared.lock(), Instant::now());
        let mut pacer = Pacer::new(false, now);
        pacer.painted(Depth::Full, 0, now);
        let person = Person { id: uuid::Uuid::nil(), name: "A".into() };
        let id = state.attach(Seat { person, size: None, pacer, viewers_changed: true, wake: Arc::default() });
        state.take_output(b"before", &mut Effects::default());

        state.emulate::<()>(|_| panic!("a bug in the emulator"));

        state.take_output(b"after", &mut Effects::default());
        assert_eq!(state.emulate(|emulator| emulator.text(9)), "after");
        assert_eq!(state.size(), Size::clamped(20, 5));
        let later = now + std::time::Duration::from_secs(1);
        assert_eq!(state.seats.get_mut(&id).unwrap().pacer.next(later), Step::Paint(Depth::Full));
    }
}
