//! Putting and publishing.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use client::{Id, MAX_MESSAGE_BYTES, Open, OpenOptions, Put, PutOptions};

use super::{Call, headers, ids};
use crate::ApiError;
use crate::http::{ContentType, read_body};

const TEXT_TYPES: &[&str] =
    &["text/plain", "text/html", "text/xml", "application/json", "application/xml"];

pub async fn put(call: Call, request: Request) -> Result<impl IntoResponse, ApiError> {
    let id = send(&call, Open::new(&call.name, OpenOptions::OUTPUT), request).await?;
    Ok((StatusCode::CREATED, [(headers::MESSAGE_ID, ids::write(id, call.version))]))
}

/// A topic string may have slashes of its own, so the route cannot name what follows it.
pub async fn publish(call: Call, request: Request) -> Result<StatusCode, ApiError> {
    let topic = call.name.strip_suffix("/message").ok_or_else(ApiError::no_route)?;
    send(&call, Open::topic("", topic, OpenOptions::OUTPUT), request).await?;
    Ok(StatusCode::CREATED)
}

async fn send(call: &Call, destination: Open, request: Request) -> Result<Id, ApiError> {
    ContentType::of(request.headers()).require(TEXT_TYPES)?;
    let (mut descriptor, properties) = headers::read(request.headers(), call.version)?;
    let body = read_body(request.into_body(), MAX_MESSAGE_BYTES).await?;
    let options = PutOptions::SYNC_RESPONSE | PutOptions::FAIL_IF_QUIESCING;
    (call.caller.run(move |connection| {
        let text = body.text()?;
        let put = Put::new(options).properties(&properties);
        connection.put1_with(&destination, &mut descriptor, &put, text.as_bytes())?;
        Ok(descriptor.msg_id)
    }))
    .await
}
