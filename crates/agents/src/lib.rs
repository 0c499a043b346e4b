//! All that AgentWire knows about each agent CLI, free of I/O.
