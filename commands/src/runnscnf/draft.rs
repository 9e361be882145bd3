//! Edits that are saved together or not at all.
//!
//! They are kept as edits, and applied to the file as it is at the moment of saving. So the lock is
//! never held while input is awaited, and another `runnscnf`'s changes are not overwritten.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use protocol::home::Folder;
use settings::{Edit, Editor, Error, Stored};

/// Where a command was read. It prints as the start of a message.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub file: Option<Rc<Path>>,
    /// `None` on a terminal.
    pub line: Option<u64>,
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(formatter, "{}, ", file.display())?;
        }
        self.line.map_or(Ok(()), |line| write!(formatter, "line {line}: "))
    }
}

pub(super) enum Outcome {
    Unchanged,
    /// With the new name of a file that could not be understood.
    Saved {
        kept: Option<PathBuf>,
    },
    Unsound(Vec<(Place, String)>),
}

#[derive(Default)]
pub(super) struct Draft {
    edits: Vec<(Place, Edit)>,
    /// Whether the stored settings no longer matter, which is the way out of a damaged file.
    starts_afresh: bool,
}

impl Draft {
    pub fn push(&mut self, place: Place, edit: Edit) {
        self.starts_afresh |= edit.resets_all();
        self.edits.push((place, edit));
    }

    /// The settings as they would be with these edits.
    pub fn result(&self, folder: &Folder) -> Result<Stored, Error> {
        let mut stored =
            if self.starts_afresh { Stored::default() } else { settings::load(folder)? };
        self.edits.iter().for_each(|(_, edit)| stored.apply(edit));
        Ok(stored)
    }

    /// Each problem of `result`, laid at the door of the last edit that had a part in it.
    pub fn problems(&self, result: &Stored) -> Vec<(Place, String)> {
        let placed = result.problems().into_iter().map(|problem| {
            let has_part = |edit: &Edit| problem.scopes.iter().any(|scope| edit.touches(scope));
            let last = self.edits.iter().rfind(|(_, edit)| has_part(edit));
            (last.map(|(place, _)| place.clone()).unwrap_or_default(), problem.cause)
        });
        let mut problems: Vec<_> = placed.collect();
        problems.sort();
        problems
    }

    pub fn save(&self, folder: &Folder) -> Result<Outcome, Error> {
        if self.edits.is_empty() {
            return Ok(Outcome::Unchanged);
        }
        let editor = Editor::begin(folder)?;
        let result = self.result(folder)?;
        let problems = self.problems(&result);
        if !problems.is_empty() {
            return Ok(Outcome::Unsound(problems));
        }
        let kept = if self.starts_afresh { editor.keep_if_unreadable()? } else { None };
        editor.save(&result)?;
        Ok(Outcome::Saved { kept })
    }
}
