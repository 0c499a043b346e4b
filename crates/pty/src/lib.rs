//! A live terminal: one PTY, its emulator and its viewers.
