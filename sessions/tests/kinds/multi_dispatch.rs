use crate::{log, logged};
use lenore_kernel::*;
use lenore_sessions::{MultiDispatch, NoSuchLabel};

const RING: Name<&str> = Name::new("ring");

type Bells = MultiDispatch<Tower, &'static str>;

struct Tower(Bells);

impl Session for Tower {}

/// Handlers `a` to `d`. Bell `b` also does what the event's argument says.
fn tower() -> (Bells, impl FnMut(&'static str) -> String) {
    let (mut kernel, mut handle) = (Kernel::simulated().unwrap(), None);
    let tower =
        kernel.spawn(|cx| Ok(Tower(handle.insert(MultiDispatch::define(cx, RING)).clone())));
    let (tower, bells) = (tower.unwrap(), handle.unwrap());
    for label in ["a", "b", "c", "d"] {
        bells.add(label, move |Tower(bells), _, order| {
            log(label);
            match (label, *order) {
                ("b", "stop") => bells.stop(),
                ("b", "waver") => {
                    bells.stop();
                    assert!(bells.is_stopped());
                    bells.go();
                }
                ("b", "move") => bells.last("b").unwrap(),
                ("b", "remove") => bells.remove("c").unwrap(),
                _ => {}
            }
        });
    }
    (bells, move |order| {
        kernel.call(tower, RING, order).unwrap();
        logged()
    })
}

#[test]
fn stop_cuts_one_event_short_and_go_undoes_it() {
    let (_, mut ring) = tower();
    assert_eq!(ring("stop"), "a, b");
    assert_eq!(ring("waver"), "a, b, c, d");
}

#[test]
fn moving_a_handler_leaves_the_others_in_order() {
    let (bells, mut ring) = tower();
    bells.first("c").unwrap();
    assert_eq!(ring(""), "c, a, b, d");
    bells.up("c").and(bells.down("a")).and(bells.down("d")).unwrap();
    assert_eq!(ring(""), "c, b, a, d");
    bells.swap("c", "d").and(bells.up("a")).unwrap();
    assert_eq!(bells.labels(), ["d", "a", "b", "c"]);
    assert_eq!(bells.up("e"), Err(NoSuchLabel("e".into())));
}

#[test]
fn a_change_in_mid_event_runs_nobody_twice() {
    let (bells, mut ring) = tower();
    assert_eq!(ring("move"), "a, b, c, d");
    assert_eq!(ring(""), "a, c, d, b");
    bells.first("b").unwrap();
    assert_eq!(ring("remove"), "b, a, d");
    bells.clear();
    assert_eq!(ring(""), "");
}
