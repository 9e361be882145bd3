//! The processes and their takeovers, and switching over.

use axum::extract::State;
use axum::http::StatusCode;
use process::operator;
use protocol::operator::{Answer, Request};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::commands::require_done;
use super::require_administrator;
use crate::{ApiError, Caller, Json, Web};

pub async fn show(State(web): State<Web>, caller: Caller) -> Result<Json<Value>, ApiError> {
    // An administrator needs no controller's word, and so can watch while there is none.
    if !caller.is_administrator() {
        caller.run(|connection| require_done(connection.mqsc("DISPLAY QMGR DESCR")?)).await?;
    }
    let traffic = async {
        let totals = web.observer().totals().await?;
        Some(json!({
            "unix_ms": jiff::Timestamp::now().as_millisecond(),
            "puts": totals.counts.puts,
            "gets": totals.counts.gets,
            "connections": totals.connections,
            "application_connections": totals.application_connections,
        }))
    };
    let (picture, traffic) = tokio::join!(web.observer().picture(), traffic);
    let picture = picture.ok_or_else(|| ApiError::unavailable("The supervisor does not answer"))?;
    Ok(Json(json!({
        "unix_ms": picture.unix_ms,
        "status": picture.status,
        "usage": picture.usage,
        "history": picture.history,
        "traffic": traffic,
    })))
}

#[derive(Deserialize)]
pub struct Switch {
    /// The process that the user saw, so that asking twice switches once.
    primary: u32,
}

pub async fn switch(
    State(web): State<Web>,
    caller: Caller,
    Json(Switch { primary }): Json<Switch>,
) -> Result<StatusCode, ApiError> {
    require_administrator(&caller, "switch over")?;
    tracing::info!("'{}' asks in the console for a switchover from {primary}", caller.user());
    let ask = move || operator::ask(web.folder(), &Request::Switch { primary });
    match spawn_blocking(ask).await?? {
        Answer::Switching => Ok(StatusCode::ACCEPTED),
        _ => Err(ApiError::unavailable("There is no filled backup controller to switch to")),
    }
}
