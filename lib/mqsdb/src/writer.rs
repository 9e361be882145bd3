//! Writing a file.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use rusqlite::{Connection, params_from_iter};

use crate::columns::{COLUMNS, TABLE};
use crate::{Error, Row};

/// Adds rows to a file. Those since the last [`Self::commit`] are gone if it is dropped or killed.
pub struct Writer {
    path: PathBuf,
    database: Connection,
    insert: String,
    /// Closed after the database, since any close of the file drops SQLite's locks on it.
    file: File,
}

impl Writer {
    /// Makes the file, for its owner's eyes only, and its table, if they are missing.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(path).map_err(Error::of_file(path))?;
        let file = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .map_err(Error::of_file(&path))?;
        let database = Connection::open(&path).map_err(Error::of_file(&path))?;
        let insert = format!("INSERT INTO {TABLE} VALUES({})", ["?"; COLUMNS.len()].join(","));
        let writer = Self { path, database, insert, file };
        let columns = COLUMNS.map(|(name, column)| format!("{name} {}", column.declared_type()));
        // A commit ends by deleting SQLite's journal, which only EXTRA makes durable.
        writer.run(&format!(
            "PRAGMA synchronous = EXTRA; PRAGMA page_size = 16384; PRAGMA trusted_schema = OFF;
             CREATE TABLE IF NOT EXISTS {TABLE}({}); BEGIN",
            columns.join(", ")
        ))?;
        Ok(writer)
    }

    pub fn append(&mut self, rows: &[Row]) -> Result<(), Error> {
        let failed = Error::of_file(&self.path);
        let mut insert = self.database.prepare(&self.insert).map_err(&failed)?;
        for row in rows {
            let values = COLUMNS.iter().map(|(_, it)| it.value(row));
            insert.execute(params_from_iter(values)).map_err(&failed)?;
        }
        Ok(())
    }

    /// Sets the disk to work on the rows so far, which leaves less for the commit to wait for.
    pub(crate) fn write_ahead(&mut self) -> Result<(), Error> {
        self.database.cache_flush().map_err(Error::of_file(&self.path))?;
        // It is only advice.
        let _ = posix_fadvise(&self.file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        Ok(())
    }

    /// Returns once the rows are on the disk.
    pub fn commit(&mut self) -> Result<(), Error> {
        self.run("COMMIT; BEGIN")
    }

    /// Removes all but the first `rows`.
    pub(crate) fn truncate(&mut self, rows: u64) -> Result<(), Error> {
        self.run(&format!("DELETE FROM {TABLE} WHERE rowid > {rows}; COMMIT; BEGIN"))
    }

    fn run(&self, statements: &str) -> Result<(), Error> {
        self.database.execute_batch(statements).map_err(Error::of_file(&self.path))
    }
}
