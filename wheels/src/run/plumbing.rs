//! Opening both ends of a child's three streams.

use super::Redirect;
use super::pty::{Pty, Terminal};
use crate::ReadWrite;
use lenore_drivers::{Conn, SysRW};
use rustix::fs::fstat;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

pub(super) const STDIN: usize = 0;
pub(super) const STDOUT: usize = 1;
pub(super) const STDERR: usize = 2;

pub(super) type Setup<S> = Box<dyn FnOnce(&ReadWrite<S>)>;

/// What was asked for one stream.
pub(super) enum Route<S> {
    Unset,
    Wheel(Setup<S>),
    Redirect(Redirect),
    /// For stderr only.
    Merged,
}

pub(super) struct Plumbing {
    pub(super) ours: [Option<Conn>; 3],
    pub(super) theirs: [Option<OwnedFd>; 3],
    pub(super) terminal: Option<Terminal>,
}

impl Plumbing {
    pub(super) fn open<S>(routes: &[Route<S>; 3], pty: Option<Pty>) -> io::Result<Self> {
        let terminal = pty.map(Pty::open).transpose()?;
        let mut plumbing = Self { ours: [None, None, None], theirs: [None, None, None], terminal };
        for (stream, route) in routes.iter().enumerate() {
            (plumbing.ours[stream], plumbing.theirs[stream]) = plumbing.ends(stream, route)?;
        }
        // Opened twice, one file would have each stream overwrite the other.
        let is_path = |route: &Route<S>| matches!(route, Route::Redirect(to) if to.is_path());
        if let [_, Some(stdout), Some(stderr)] = &mut plumbing.theirs
            && routes[STDOUT..].iter().all(is_path)
            && let (first, second) = (fstat(&*stdout)?, fstat(&*stderr)?)
            && (first.st_dev, first.st_ino) == (second.st_dev, second.st_ino)
        {
            *stderr = stdout.try_clone()?;
        }
        Ok(plumbing)
    }

    fn ends<S>(
        &self,
        stream: usize,
        route: &Route<S>,
    ) -> io::Result<(Option<Conn>, Option<OwnedFd>)> {
        let is_input = stream == STDIN;
        let both = |(ours, theirs)| (Some(ours), Some(theirs));
        Ok(match (route, &self.terminal) {
            (Route::Redirect(redirect), _) => (None, redirect.open(is_input)?),
            (Route::Unset | Route::Wheel(_), Some(terminal)) if stream != STDERR => {
                both(terminal.ends(is_input)?)
            }
            (Route::Wheel(_), _) => both(pipe(is_input)?),
            (Route::Merged, _) | (Route::Unset, Some(_)) => {
                let ours = io::stdout();
                let stdout = self.theirs[STDOUT].as_ref().map_or(ours.as_fd(), AsFd::as_fd);
                (None, Some(stdout.try_clone_to_owned()?))
            }
            (Route::Unset, None) if is_input => (None, Redirect::Null.open(true)?),
            (Route::Unset, None) => (None, None),
        })
    }
}

/// Our end of a pipe, and the child's, which stays blocking.
fn pipe(we_write: bool) -> io::Result<(Conn, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok(match we_write {
        true => (SysRW::pair(None, Some(writer.into()))?.into(), reader.into()),
        false => (SysRW::pair(Some(reader.into()), None)?.into(), writer.into()),
    })
}
