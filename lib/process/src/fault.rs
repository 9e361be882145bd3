//! Named faults for tests. A release build has none.
//!
//! A test names a folder in `PAIRMQ_FAULTS`, and arms a fault by making a file of its name there.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    env::var_os("PAIRMQ_FAULTS").filter(|folder| !folder.is_empty()).map(PathBuf::from)
});

/// Kills this process if the point is armed. Removing the file lets exactly one process die.
#[inline]
pub fn point(name: &str) {
    if file(name).is_some_and(|file| fs::remove_file(file).is_ok()) {
        ipc::crash::kill_self();
    }
}

/// The point `name.stage`, for a step that has a name.
#[inline]
pub fn stage(name: Option<&str>, stage: &str) {
    if let Some(name) = name.filter(|_| cfg!(debug_assertions) && FOLDER.is_some()) {
        point(&format!("{name}.{stage}"));
    }
}

/// Whether a lasting fault is armed.
#[inline]
pub fn is_set(name: &str) -> bool {
    file(name).is_some_and(|file| file.exists())
}

#[inline]
fn file(name: &str) -> Option<PathBuf> {
    if cfg!(debug_assertions) { FOLDER.as_ref().map(|folder| folder.join(name)) } else { None }
}
