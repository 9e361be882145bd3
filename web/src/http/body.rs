//! Reading a request's body, within limits of size, time and memory.

use std::future::poll_fn;
use std::pin::Pin;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, header};
use tokio::time::{Instant, timeout_at};

use super::Room;
use crate::ApiError;
use crate::error::Kind;

/// A body may take this long, and a second more for each [`BYTES_PER_SECOND`] that have come.
/// It never has more than this left, so one that stalls soon gives its memory back.
const BODY_TIME: Duration = Duration::from_secs(10);
const BYTES_PER_SECOND: u32 = 64 * 1024;

pub struct Received {
    data: Vec<u8>,
    room: Room,
}

impl Received {
    pub fn text(&self) -> Result<&str, ApiError> {
        str::from_utf8(&self.data)
            .map_err(|error| ApiError::bad_request(format_args!("The body has {error}")))
    }
}

pub async fn read_body(mut body: Body, bytes_max: usize) -> Result<Received, ApiError> {
    let too_large = || ApiError::new(Kind::TOO_LARGE, format!("The limit is {bytes_max} bytes"));
    if body.size_hint().lower() > bytes_max as u64 {
        return Err(too_large());
    }
    let mut received = Received { data: Vec::new(), room: Room::take(0)? };
    let mut deadline = Instant::now() + BODY_TIME;
    loop {
        let next = poll_fn(|context| Pin::new(&mut body).poll_frame(context));
        let next = timeout_at(deadline, next).await;
        let next = next.map_err(|_| ApiError::new(Kind::TOO_SLOW, "The body came too slowly"))?;
        let Some(frame) = next else { return Ok(received) };
        let data = frame.map_err(ApiError::bad_request)?.into_data().unwrap_or_default();
        if received.data.len() + data.len() > bytes_max {
            return Err(too_large());
        }
        let bytes = u32::try_from(data.len()).map_err(|_| too_large())?;
        received.room.grow(data.len())?;
        received.data.extend_from_slice(&data);
        let earned = Duration::from_secs(bytes.into()) / BYTES_PER_SECOND;
        deadline = (deadline + earned).min(Instant::now() + BODY_TIME);
    }
}

/// A request's Content-Type, in lower case. A missing one is blank.
pub struct ContentType {
    pub media: String,
    pub charset: Option<String>,
}

impl ContentType {
    pub fn of(headers: &HeaderMap) -> Self {
        let stated = headers.get(header::CONTENT_TYPE).map_or(&[][..], |it| it.as_bytes());
        let stated = String::from_utf8_lossy(stated).to_ascii_lowercase();
        let mut parts = stated.split(';').map(str::trim);
        let media = parts.next().unwrap_or_default().to_owned();
        let charset = parts.find_map(|part| part.strip_prefix("charset="));
        Self { media, charset: charset.map(|name| name.trim_matches('"').to_owned()) }
    }

    pub fn require(&self, media: &[&str]) -> Result<(), ApiError> {
        let is_utf8 = matches!(self.charset.as_deref(), None | Some("utf-8" | "utf8"));
        if is_utf8 && media.contains(&self.media.as_str()) {
            return Ok(());
        }
        let message = format!("The Content-Type must be {}, in UTF-8", media.join(" or "));
        Err(ApiError::new(Kind::WRONG_CONTENT_TYPE, message))
    }
}
