//! A child's environment and folder, and the search for its program in them.

use super::blame;
use rustix::fs::{Access, access};
use rustix::io::Errno;
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Searched for a child that has no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

#[derive(Default)]
pub(super) struct Surroundings {
    pub(super) is_cleared: bool,
    /// `None` removes the variable.
    pub(super) changes: BTreeMap<OsString, Option<OsString>>,
    pub(super) folder: Option<PathBuf>,
}

impl Surroundings {
    /// The `NAME=value` entries, or `None` if ours serve as they are.
    pub(super) fn environment(&self) -> io::Result<Option<Vec<CString>>> {
        if !self.is_cleared && self.changes.is_empty() {
            return Ok(None);
        }
        let kept = env::vars_os()
            .filter(|(name, _)| !self.is_cleared && !self.changes.contains_key(name))
            .map(|(name, value)| entry(&name, &value));
        let set = self.changes.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let set =
            set.map(|(name, value)| match name.is_empty() || name.as_bytes().contains(&b'=') {
                true => Err(blame(format_args!("variable name {name:?}"), ErrorKind::InvalidInput)),
                false => entry(name, value),
            });
        kept.chain(set).collect::<io::Result<_>>().map(Some)
    }

    /// Checks the folder first, since a failed start does not say which of its steps failed.
    pub(super) fn checked_folder(&self) -> io::Result<Option<CString>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        let check = || {
            if !fs::metadata(folder)?.is_dir() {
                return Err(Errno::NOTDIR.into());
            }
            access(folder, Access::EXEC_OK)?;
            c_string(folder)
        };
        check().map(Some).map_err(|error| blame(format_args!("folder {folder:?}"), error))
    }

    /// What a shell with the child's `PATH`, in the child's folder, would run.
    pub(super) fn find(&self, program: &OsStr) -> io::Result<CString> {
        if program.as_bytes().contains(&b'/') {
            return c_string(program);
        }
        let path = match self.changes.get(OsStr::new("PATH")) {
            Some(changed) => changed.clone(),
            None => env::var_os("PATH").filter(|_| !self.is_cleared),
        };
        let base = self.folder.as_deref().unwrap_or(Path::new(""));
        let mut failure = Errno::NOENT;
        for place in env::split_paths(&path.unwrap_or(DEFAULT_PATH.into())) {
            let candidate = Path::new(".").join(place).join(program);
            let from_here = base.join(&candidate);
            if from_here.is_file() {
                match access(&from_here, Access::EXEC_OK) {
                    Ok(()) => return c_string(candidate),
                    Err(error) => failure = error,
                }
            }
        }
        Err(failure.into())
    }
}

fn entry(name: &OsStr, value: &OsStr) -> io::Result<CString> {
    CString::new([name, value].join("=".as_ref()).into_vec())
        .map_err(|error| blame(format_args!("variable {name:?}"), error))
}

pub(super) fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}
