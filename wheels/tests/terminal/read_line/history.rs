use super::repl;
use lenore_wheels::{History, HistoryFile};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::thread;

fn fresh(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("history-{name}"));
    let _ = fs::remove_file(&path);
    path
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn a_history_keeps_its_newest_lines_without_blanks_or_repeats() {
    let mut history = History::default();
    history.set_limit(3);
    ["a", "ab", " ", "c", "c", "ad"].iter().for_each(|line| _ = history.add(line));
    assert!(history.lines().eq(["ab", "c", "ad"]) && history.search("a").eq(["ad", "ab"]));
}

#[test]
fn the_file_is_private_plain_text_that_keeps_any_line() {
    let path = fresh("plain");
    let (file, lines) = (HistoryFile::new(&path), ["one", "two\nlines\r", r"C:\new\\n", "語"]);
    assert!(file.read(..).unwrap().is_empty());
    file.append(lines).unwrap();
    assert_eq!((file.read(..).unwrap(), mode(&path)), (lines.map(String::from).into(), 0o600));
    assert_eq!(file.read(1..=2).unwrap(), lines[1..3]);
    file.keep_newest(1).unwrap();
    assert_eq!((fs::read_to_string(&path).unwrap(), mode(&path)), ("語\n".into(), 0o600));
}

#[test]
fn a_file_from_elsewhere_is_read_and_made_private_and_its_link_kept() {
    let (path, link) = (fresh("foreign"), fresh("link"));
    fs::write(&path, b"\xef\xbb\xbfone\r\n\xff\nthree").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    symlink(&path, &link).unwrap();
    let file = HistoryFile::new(&link);
    file.append(["four"]).unwrap();
    assert_eq!(file.read(..).unwrap(), ["one", "\u{fffd}", "three", "four"]);
    assert_eq!(mode(&path), 0o600);
    file.write(["new"]).unwrap();
    assert!(link.is_symlink() && fs::read(&path).unwrap() == b"new\n");
}

#[test]
fn an_error_names_the_file() {
    let error = HistoryFile::new(fresh("missing").join("file")).append(["x"]).unwrap_err();
    assert!(error.to_string().contains("history-missing/file: "), "{error}");
}

#[test]
fn cutting_loses_no_line_that_another_program_appends() {
    let file = HistoryFile::new(fresh("shared"));
    let new: Vec<_> = (0..100).map(|number| number.to_string()).collect();
    file.append(["old"; 200]).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| new.iter().for_each(|line| file.append([line]).unwrap()));
        (150..200).rev().for_each(|count| file.keep_newest(count).unwrap());
    });
    assert!(file.read(..).unwrap().ends_with(&new));
}

#[test]
fn the_wheel_loads_its_file_and_appends_all_but_secrets() {
    let path = fresh("wheel");
    let shared = path.clone();
    let mut pty = repl(move |console| {
        fs::write(&shared, "oldest\nolder\nold\n")?;
        console.history(|history| history.set_limit(2));
        Ok(console.set_history_file(shared)?)
    });
    pty.send("\x12lder\rhide\rhush\r\x04");
    assert!(pty.wait_for_exit().success());
    assert_eq!(fs::read_to_string(path).unwrap(), "older\nold\nolder\nhide\n");
}
