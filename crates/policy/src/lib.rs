//! The decision on a tool call, free of I/O.
