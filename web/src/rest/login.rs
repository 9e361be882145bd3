//! `/login`: trading a password for a cookie.

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::{COOKIE, Proof};
use crate::http::Peer;
use crate::{ApiError, Caller, Json, Web};

/// Anyone may send this much.
const LOGIN_BYTES_MAX: usize = 4096;
const COOKIE_TERMS: &str = "Path=/; Secure; HttpOnly; SameSite=Strict";

#[derive(Deserialize)]
struct Login {
    username: String,
    password: String,
}

/// It needs no CSRF header, since a page of another site cannot send JSON either.
pub async fn begin(
    State(web): State<Web>,
    Extension(peer): Extension<Peer>,
    request: Request,
) -> Result<impl IntoResponse, ApiError> {
    let Login { username, password } = Json::read(request, LOGIN_BYTES_MAX).await?;
    let caller = Caller::with_password(&web, &peer, &username, password.as_bytes()).await?;
    let cookie = format!("{COOKIE}={}; {COOKIE_TERMS}", web.logins().begin(caller.account())?);
    Ok((StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie)]))
}

pub async fn show(caller: Caller) -> Json<Value> {
    let role = if caller.is_administrator() { "MQWebAdmin" } else { "MQWebUser" };
    let mechanism = match caller.proof() {
        Proof::Password => "basic",
        Proof::Session(_) => "form",
    };
    let user = json!({"name": caller.user(), "role": [role], "authenticationMechanism": mechanism});
    Json(json!({ "user": [user] }))
}

pub async fn end(State(web): State<Web>, caller: Caller) -> impl IntoResponse {
    if let Proof::Session(token) = caller.proof() {
        web.logins().end(token);
    }
    (
        StatusCode::NO_CONTENT,
        [(header::SET_COOKIE, format!("{COOKIE}=; Max-Age=0; {COOKIE_TERMS}"))],
    )
}
