//! Many children at once.

use super::{KILLED, command, is_alone};
use crate::support::Rig;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

fn count(folder: &str) -> usize {
    std::fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_thousand_children_need_no_thread_and_one_descriptor_each() {
    if is_alone() {
        let usual = Rlimit { current: Some(1024), ..getrlimit(Resource::Nofile) };
        setrlimit(Resource::Nofile, usual).unwrap();
        let mut rig = Rig::new();
        let before = (count("/proc/self/task"), count("/proc/self/fd"));
        let mut sleep = || command(&mut rig, &["sleep", "600"], |run| run);
        (0..1000).for_each(|_| _ = sleep().unwrap());
        assert_eq!(count("/proc/self/task"), before.0);

        let error = std::iter::repeat_with(sleep).find_map(Result::err).unwrap().to_string();
        assert!(error.contains("out of file descriptors (`ulimit -n` is 1024)"), "{error}");
        rig.act(|me, _| me.runs.iter().for_each(|run| run.kill().unwrap()));
        let started = rig.act(|me, _| me.runs.len());
        rig.expect(&vec![KILLED; started]);
        assert_eq!(count("/proc/self/fd"), before.1);
    }
}
