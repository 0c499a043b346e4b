//! Terminal emulation, snapshots and viewer pacing, free of I/O.
//!
//! vte parses a program's output and alacritty's grid holds the cells. Viewers never get that output as it came:
//! they get the *relay*, in which each action that the emulator carried out is written again in a plain form. So the
//! relay holds whole characters and sequences only, no query, and nothing that a snapshot could not reproduce.
//!
//! Control functions follow xterm.js, which draws the portal's terminal. alacritty's own `Term` differs from it in
//! erasing, wrapping and history, and each difference would show after a reconnect.

mod cell;
mod control;
mod emit;
mod emulator;
mod history;
mod machine;
mod modes;
mod osc;
mod overlay;
mod pacer;
mod paint;
mod print;
mod query;
mod resize;
mod screen;
mod sgr;
mod snapshot;
mod style;
mod text;
mod window;

pub use emulator::Emulator;
pub use history::HISTORY_ROWS;
pub use machine::{Effects, Signal};
pub use pacer::{Pacer, Step, frame_length};
pub use print::char_width;
pub use resize::Size;
pub use snapshot::Depth;

/// Whether a byte of UTF-8 belongs to a character that began before it.
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}
