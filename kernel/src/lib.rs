//! The lenore kernel: events, sessions, timers, signals and I/O sources.
