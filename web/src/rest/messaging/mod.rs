//! `/messaging`: text messages, with their descriptors in headers.

mod headers;
mod ids;
mod properties;
mod receive;
mod send;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

pub use self::receive::{browse, list, take};
pub use self::send::{publish, put};
use super::{Version, require_manager};
use crate::{ApiError, Caller, Path, Web};

/// What every messaging request has.
pub struct Call {
    caller: Caller,
    version: Version,
    /// What follows `queue/` or `topic/` in the path.
    name: String,
}

impl FromRequestParts<Web> for Call {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, web: &Web) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, web).await?;
        let Path((manager, name)) = Path::<(String, _)>::from_request_parts(parts, web).await?;
        require_manager(web, &manager)?;
        let version = *parts.extensions.get().expect("the router adds the version");
        Ok(Self { caller, version, name })
    }
}
