//! A copy of a queue's messages, as an `.mqsdb` file.

use std::fs::File;
use std::io::{self, Read};
use std::pin::Pin;
use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use client::{Connection, Get, GetOptions, Message, Queue, Reason};
use hyper::body::Frame;
use mqsdb::{Row, Writer};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::messages::browsing;
use super::{Named, queue_name};
use crate::{ApiError, Caller, Json};

/// The file is made in the temporary folder, and the browser holds all of it before saving it.
const BYTES_MAX: usize = 256 << 20;
const AT_ONCE_MAX: usize = 2;
const CHUNK_BYTES: u64 = 64 * 1024;

static PLACES: Semaphore = Semaphore::const_new(AT_ONCE_MAX);

pub async fn copy(caller: Caller, Json(named): Json<Named>) -> Result<Response, ApiError> {
    let name = queue_name(&named.queue)?;
    let place = PLACES.try_acquire().map_err(|_| {
        ApiError::unavailable(format_args!("{AT_ONCE_MAX} downloads are under way already"))
    })?;
    caller
        .run(move |connection| {
            let file = browsing(connection, name, write)?;
            let saved_as = mqsdb::file_name(connection.queue_manager_name(), name.as_str());
            let headers = [
                (header::CONTENT_TYPE, "application/vnd.sqlite3".to_owned()),
                (header::CONTENT_LENGTH, file.metadata()?.len().to_string()),
                (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{saved_as}\"")),
            ];
            Ok((headers, Body::new(Download { file, _place: place })).into_response())
        })
        .await
}

/// The file has no name by the time it is returned.
fn write(connection: &mut Connection, queue: Queue) -> Result<File, ApiError> {
    let folder = tempfile::TempDir::with_prefix("pairmq-")?;
    let path = folder.path().join("download.mqsdb");
    let mut writer = Writer::open(&path).map_err(ApiError::internal)?;
    let how = GetOptions::BROWSE_NEXT | GetOptions::PROPERTIES_FORCE_MQRFH2;
    let (get, mut bytes) = (Get::new(how | GetOptions::FAIL_IF_QUIESCING), 0);
    loop {
        let messages = match connection.get_batch(queue, &get, usize::MAX) {
            Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => break,
            Err(error) if error.reason() == Reason::FILE_SYSTEM_ERROR => continue,
            result => result?,
        };
        bytes +=
            messages.iter().map(|it| size_of_val(&it.descriptor) + it.data.len()).sum::<usize>();
        if bytes > BYTES_MAX {
            return Err(ApiError::bad_request(format_args!(
                "A download holds at most {} MiB. Use 'pairmq dump' for this queue",
                BYTES_MAX >> 20
            )));
        }
        let row = |Message { descriptor, data, .. }| Row { descriptor, data };
        writer
            .append(&Vec::from_iter(messages.into_iter().map(row)))
            .map_err(ApiError::internal)?;
    }
    writer.commit().map_err(ApiError::internal)?;
    Ok(File::open(&path)?)
}

struct Download {
    file: File,
    _place: SemaphorePermit<'static>,
}

impl HttpBody for Download {
    type Data = Bytes;
    type Error = io::Error;

    /// The file has just been written, so a read comes from memory and does not hold others up.
    fn poll_frame(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let mut chunk = Vec::new();
        Poll::Ready(match (&self.file).take(CHUNK_BYTES).read_to_end(&mut chunk) {
            Ok(0) => None,
            read => Some(read.map(|_| Frame::data(chunk.into()))),
        })
    }
}
