//! Input that the program has not taken yet.

use std::io;

use agentwire_terminal::is_continuation;
use bytes::{Buf, BytesMut};

use crate::InputFull;

pub(crate) const CTRL_C: &[u8] = b"\x03";
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const MARKER_BYTES: usize = PASTE_START.len();

/// Holds any paste that a person means. A longer one waits in its viewer's socket.
const MAX_QUEUED_BYTES: usize = 4 << 20;
/// Half of what the kernel's line discipline holds. Less cannot be in the way of Ctrl-C.
const CROWDING_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(crate) struct Input {
    queue: BytesMut,
    /// The last bytes that the program was given.
    recent: [u8; MARKER_BYTES],
    /// The program has been given the start of a paste but not its end.
    in_paste: bool,
    written_since_interrupt: usize,
    /// How many times Ctrl-C has emptied the queue.
    pub interrupts: u64,
}

impl Input {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Takes all of the bytes or none. An empty queue takes any one message, whose size the wire limits.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), InputFull> {
        if !self.is_empty() && self.queue.len() + bytes.len() > MAX_QUEUED_BYTES {
            return Err(InputFull);
        }
        self.queue.extend_from_slice(bytes);
        Ok(())
    }

    /// Replaces the queue with Ctrl-C, after finishing any character, marker and paste that the program is inside.
    /// Returns whether the kernel may hold enough earlier input to delay it.
    pub fn interrupt(&mut self) -> bool {
        let mut kept = self.queue.iter().take(3).take_while(|&&byte| is_continuation(byte)).count();
        let mut in_paste = self.in_paste;
        for marker in [PASTE_START, PASTE_END] {
            for (given, missing) in (1..MARKER_BYTES).map(|cut| marker.split_at(cut)) {
                if self.recent.ends_with(given) && self.queue.starts_with(missing) {
                    (kept, in_paste) = (missing.len(), marker == PASTE_START);
                }
            }
        }
        self.queue =
            BytesMut::from(&[&self.queue[..kept], if in_paste { PASTE_END } else { b"" }, CTRL_C].concat()[..]);
        self.interrupts += 1;
        std::mem::take(&mut self.written_since_interrupt) >= CROWDING_BYTES
    }

    /// Hands `write` as much as it takes. `WouldBlock` leaves the rest queued; any other error drops it.
    pub fn flush(&mut self, mut write: impl FnMut(&[u8]) -> io::Result<usize>) -> io::Result<()> {
        while !self.is_empty() {
            match write(&self.queue) {
                Ok(written @ 1..) => self.advance(written),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Err(error),
                _ => break,
            }
        }
        self.queue = BytesMut::new();
        Ok(())
    }

    fn advance(&mut self, written: usize) {
        for &byte in &self.queue[..written] {
            self.recent.copy_within(1.., 0);
            self.recent[MARKER_BYTES - 1] = byte;
            if byte == b'~' {
                self.in_paste = self.recent == PASTE_START || self.in_paste && self.recent != PASTE_END;
            }
        }
        self.queue.advance(written);
        self.written_since_interrupt += written;
    }
}

/// False for what a terminal sends while someone only watches: focus and mouse reports. An empty message counts:
/// it is how a viewer takes the size without a key.
pub(crate) fn is_typing(bytes: &[u8]) -> bool {
    !matches!(bytes, [0x1b, b'[', b'I' | b'O'] | [0x1b, b'[', b'<' | b'M', ..])
}

/// Enter, but not Alt-Enter, which agents take for a new line.
pub(crate) fn is_submit(bytes: &[u8]) -> bool {
    bytes.ends_with(b"\r") && !bytes.ends_with(b"\x1b\r")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lets the program take at most `room` bytes.
    fn take(input: &mut Input, room: usize) -> Vec<u8> {
        let mut taken = Vec::new();
        let _ = input.flush(|bytes| match bytes.len().min(room - taken.len()) {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            length => {
                taken.extend(&bytes[..length]);
                Ok(length)
            }
        });
        taken
    }

    #[test]
    fn an_interrupt_at_any_point_of_a_paste_leaves_it_well_formed() {
        let text = "żółw 🐢 ~";
        let paste = format!("\x1b[200~{text}\x1b[201~");
        for cut in 1..=paste.len() {
            let mut input = Input::default();
            input.push(paste.as_bytes()).unwrap();
            let mut seen = take(&mut input, cut);
            input.interrupt();
            seen.extend(take(&mut input, usize::MAX));

            let seen = String::from_utf8(seen).unwrap();
            let pasted = seen.strip_prefix("\x1b[200~").and_then(|rest| rest.strip_suffix("\x1b[201~\x03"));
            assert!(pasted.is_some_and(|pasted| text.starts_with(pasted) && pasted.len() <= cut), "{cut}: {seen:?}");
        }
    }

    #[test]
    fn a_full_queue_takes_no_part_of_a_message() {
        let mut input = Input::default();
        input.push(&vec![b'a'; MAX_QUEUED_BYTES - 1]).unwrap();
        assert_eq!(input.push(b"bc"), Err(InputFull));
        assert_eq!(take(&mut input, usize::MAX).len(), MAX_QUEUED_BYTES - 1);
    }
}
