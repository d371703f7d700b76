//! Wheels for lenore: sockets and child processes as events.
