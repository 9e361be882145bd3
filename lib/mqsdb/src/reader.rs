//! Reading a file, whoever wrote it.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use client::MessageDescriptor;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::columns::{COLUMNS, TABLE};
use crate::{Error, Row};

pub struct Reader {
    path: PathBuf,
    database: Connection,
}

impl Reader {
    /// Fails unless the file has the table, with all its columns.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let refuse = Error::of_file::<String>(path);
        if !fs::metadata(path).map_err(Error::of_file(path))?.is_file() {
            return Err(refuse("it is not a file".to_owned()));
        }
        // SQLite gives some relative names a meaning, such as `:memory:` and `file:x`.
        let absolute = std::path::absolute(path).map_err(Error::of_file(path))?;
        // It writes only to undo the last transaction of a writer that was killed.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database =
            Connection::open_with_flags(absolute, flags).map_err(Error::of_file(path))?;
        let present = column_names(&database).map_err(|error| match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => refuse("it is not an SQLite database".to_owned()),
            _ => refuse(error.to_string()),
        })?;
        let is_present = |name: &str| present.iter().any(|it| it.eq_ignore_ascii_case(name));
        match COLUMNS.iter().find(|(name, _)| !is_present(name)) {
            _ if present.is_empty() => Err(refuse(format!("it has no table {TABLE}"))),
            Some((name, _)) => Err(refuse(format!("its table {TABLE} has no column {name}"))),
            None => Ok(Self { path: path.to_owned(), database }),
        }
    }

    /// The number of rows if none was deleted, which is known without reading them.
    pub fn estimate(&self) -> u64 {
        let query = format!("SELECT max(_rowid_) FROM {TABLE}");
        let last = self.database.query_row(&query, [], |row| row.get::<_, i64>(0));
        last.ok().and_then(|last| last.try_into().ok()).unwrap_or(0)
    }

    /// Gives each row and its rowid to `take`, in order, and stops at a bad one.
    pub fn read(&self, mut take: impl FnMut(i64, Row) -> ControlFlow<()>) -> Result<(), Error> {
        let failed = Error::of_file(&self.path);
        let names = COLUMNS.map(|(name, _)| name).join(", ");
        let query = format!("SELECT {names}, _rowid_ FROM {TABLE} ORDER BY _rowid_");
        let mut select = self.database.prepare(&query).map_err(&failed)?;
        let mut found = select.query([]).map_err(&failed)?;
        while let Some(values) = found.next().map_err(&failed)? {
            let id = values.get(COLUMNS.len()).map_err(&failed)?;
            let mut row = Row { descriptor: MessageDescriptor::default(), data: Vec::new() };
            for (index, &(column, holds)) in COLUMNS.iter().enumerate() {
                holds.read(values.get_ref(index).map_err(&failed)?, &mut row).map_err(|cause| {
                    Error::Row { path: self.path.clone(), row: id, column, cause }
                })?;
            }
            if take(id, row).is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// A view does not count, since it could be made to run for ever.
fn column_names(database: &Connection) -> rusqlite::Result<Vec<String>> {
    database.execute_batch("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")?;
    let query = "SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c
                 WHERE t.type = 'table' AND t.name = ? COLLATE NOCASE";
    database.prepare(query)?.query_map([TABLE], |row| row.get(0))?.collect()
}
