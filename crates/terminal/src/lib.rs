//! Terminal emulation, snapshots and viewer pacing, free of I/O.
