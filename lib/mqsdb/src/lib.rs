//! Messages in SQLite files.
