//! A child's environment and folder.

use super::{SUCCESS, command, scratch, shell_with};
use crate::support::Rig;
use std::fs::{self, create_dir};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;

#[test]
fn variables_are_inherited_set_removed_and_cleared() {
    let mut rig = Rig::new();
    let line = r#"echo "${CARGO_PKG_NAME-none} ${A-none} ${B-none}""#;
    shell_with(&mut rig, line, |run| run);
    rig.expect(&["lenore none none", SUCCESS]);
    shell_with(&mut rig, line, |run| run.env("A", "old").envs([("A", "a=1"), ("B", "$A")]));
    rig.expect(&["lenore a=1 $A", SUCCESS]);
    shell_with(&mut rig, line, |run| run.env("A", "").env_remove("CARGO_PKG_NAME"));
    rig.expect(&["none  none", SUCCESS]);
    command(&mut rig, &["env"], |run| run.env("A", "1").env_clear().env("B", "2")).unwrap();
    rig.expect(&["B=2", SUCCESS]);
}

#[test]
fn a_variable_that_cannot_be_passed_is_named() {
    let mut rig = Rig::new();
    for (name, value) in [("A=B", "1"), ("", "1"), ("A", "1\0")] {
        let error = command(&mut rig, &["true"], move |run| run.env(name, value)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(&format!("{name:?}")), "{error}");
    }
}

#[test]
fn the_program_is_found_by_the_childs_path_from_the_childs_folder() {
    let (mut rig, folder) = (Rig::new(), scratch("search"));
    ["bin", "text"].iter().for_each(|name| create_dir(folder.join(name)).unwrap());
    symlink("/bin/sh", folder.join("bin/raven")).unwrap();
    fs::write(folder.join("text/raven"), "").unwrap();
    let mut run = |program, path: &'static str| {
        let folder = folder.clone();
        let words = [program, "-c", "pwd -P"];
        let started = command(&mut rig, &words, move |it| it.current_dir(folder).env("PATH", path));
        started.map(|_| rig.events(2)).map_err(|error| error.kind())
    };
    let success = Ok(vec![folder.display().to_string(), SUCCESS.into()]);
    assert_eq!(run("raven", "/nowhere:text:bin"), success);
    assert_eq!(run("bin/raven", ""), success);
    assert_eq!(run("raven", "text"), Err(ErrorKind::PermissionDenied));
    assert_eq!(run("sh", "bin"), Err(ErrorKind::NotFound));
    fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_folder_that_cannot_be_entered_is_named_as_the_cause() {
    let mut rig = Rig::new();
    let cases = [("/no/such", ErrorKind::NotFound), ("/dev/null", ErrorKind::NotADirectory)];
    for (folder, kind) in cases {
        let error = command(&mut rig, &["true"], move |run| run.current_dir(folder)).unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(error.to_string().contains(&format!("folder {folder:?}")), "{error}");
    }
}
