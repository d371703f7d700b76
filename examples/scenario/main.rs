//! Runs a scenario from stdin on a simulated kernel, and prints its trace.
//!
//! A scenario is a small program for a POE-style kernel, in JSON. Its trace can be compared with
//! that of POE itself, byte for byte. `docs/testing.md` describes the language.

mod actor;
mod script;

use actor::{Actor, World};
use lenore::{Reason, prelude::*};
use script::Scenario;
use std::rc::Rc;

fn main() -> Result {
    let text = std::io::read_to_string(std::io::stdin())?;
    let scenario = Scenario::parse(text.trim_start_matches('\u{feff}'))?;
    let mut kernel = Kernel::simulated()?;
    let world = Rc::new(World::new(scenario.classes, scenario.fuel, kernel.now()));
    for class in &scenario.start {
        kernel.spawn(|cx| Actor::start(cx, &world, class, 0))?;
    }
    let ending = match kernel.run().reason {
        Reason::Stalled => "stalled",
        _ => "done",
    };
    println!("{}end {ending}", world.take_trace());
    Ok(())
}
