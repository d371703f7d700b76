//! Drivers for lenore: moving bytes, and queueing those that must wait.
