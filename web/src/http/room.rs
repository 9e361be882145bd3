//! The memory that the bodies of all requests and replies share.

use axum::body::{Body, Bytes, to_bytes};
use axum::http::Method;
use axum::response::Response;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::ApiError;

static FREE: Semaphore = Semaphore::const_new(256 << 20);

/// A connection has one reply at a time, so the limit on connections bounds these. Leaving them
/// out keeps the console working while the memory is full.
const UNCOUNTED_REPLY_BYTES: usize = 64 * 1024;

/// Dropping it gives the bytes back.
pub struct Room(SemaphorePermit<'static>);

impl Room {
    pub fn take(bytes: usize) -> Result<Self, ApiError> {
        let permit = bytes.try_into().ok().and_then(|bytes| FREE.try_acquire_many(bytes).ok());
        let full = || ApiError::unavailable("Other requests and replies fill the memory");
        permit.map(Self).ok_or_else(full)
    }

    pub fn for_reply(bytes: usize) -> Result<Self, ApiError> {
        Self::take(if bytes > UNCOUNTED_REPLY_BYTES { bytes } else { 0 })
    }

    pub fn grow(&mut self, bytes: usize) -> Result<(), ApiError> {
        Self::take(bytes).map(|more| self.0.merge(more.0))
    }
}

struct Counted {
    data: Bytes,
    _room: Room,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

/// The same data, which has its room until the last of it has been written or dropped.
pub fn counted(data: Bytes) -> Result<Bytes, ApiError> {
    Ok(Bytes::from_owner(Counted { _room: Room::for_reply(data.len())?, data }))
}

/// For a reply that is all in memory, to a request that has changed nothing and so may be refused.
pub async fn count_reply(reply: Response) -> Result<Response, ApiError> {
    let (head, body) = reply.into_parts();
    let data = to_bytes(body, usize::MAX).await.map_err(ApiError::internal)?;
    Ok(Response::from_parts(head, Body::from(counted(data)?)))
}

pub async fn count_replies_to_get(method: Method, reply: Response) -> Result<Response, ApiError> {
    if method == Method::GET { count_reply(reply).await } else { Ok(reply) }
}
