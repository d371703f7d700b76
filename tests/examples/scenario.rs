use crate::support::example;
use std::fs::{self, File};
use std::path::Path;

/// Compares each scenario in a folder with the trace stored beside it, and says how many there were.
fn check(folder: &str) -> usize {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios").join(folder);
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let scenarios: Vec<_> = paths.filter(|path| path.extension().unwrap() == "json").collect();
    for path in &scenarios {
        let output = example("scenario").stdin(File::open(path).unwrap()).output().unwrap();
        let expected = fs::read_to_string(path.with_extension("trace")).unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected, "{}", path.display());
    }
    scenarios.len()
}

#[test]
fn traces_equal_those_of_poe() {
    assert!(check("cases") >= 46);
}

#[test]
fn the_deliberate_differences_are_as_documented() {
    assert!(check("differences") >= 7);
}
