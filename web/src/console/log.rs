//! The end of the queue manager's log.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use axum::extract::State;
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::require_administrator;
use crate::{ApiError, Caller, Json, Web};

const BYTES_MAX: u64 = 128 * 1024;

#[derive(Serialize)]
pub struct Line {
    time: String,
    level: String,
    process: String,
    text: String,
}

impl Line {
    fn read(line: &str) -> Option<Self> {
        let mut rest = line;
        let mut word = || {
            let word;
            (word, rest) = rest.trim_start().split_once(' ')?;
            Some(word.to_owned())
        };
        Some(Self { time: word()?, level: word()?, process: word()?, text: rest.to_owned() })
    }
}

pub async fn show(State(web): State<Web>, caller: Caller) -> Result<Json<Vec<Line>>, ApiError> {
    require_administrator(&caller, "read the log")?;
    spawn_blocking(move || {
        let (latest, is_whole) = tail(&web.folder().log(1), BYTES_MAX)?;
        // A log that has just been rotated is short.
        let room = if is_whole { BYTES_MAX.saturating_sub(latest.len() as u64) } else { 0 };
        let (earlier, _) = tail(&web.folder().log(2), room)?;
        Ok(Json(earlier.lines().chain(latest.lines()).filter_map(Line::read).collect()))
    })
    .await?
}

/// The whole lines among the last `bytes` of a file, and whether they are all that it has.
fn tail(path: &Path, bytes: u64) -> io::Result<(String, bool)> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok((String::new(), true)),
        opened => opened?,
    };
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    let mut read = Vec::new();
    file.take(bytes).read_to_end(&mut read)?;
    let text = String::from_utf8_lossy(&read);
    let lines = text.split_inclusive('\n').skip((start > 0).into());
    Ok((lines.filter(|line| line.ends_with('\n')).collect(), start == 0))
}
