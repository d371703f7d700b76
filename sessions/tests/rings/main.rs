//! The rings, and the service around them.

mod limits;
mod model;
mod service;
