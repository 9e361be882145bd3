//! The console: its files, and JSON routes that are private to it and may change in any release.

mod assets;
mod commands;
mod download;
mod log;
mod messages;
mod overview;
mod queues;
mod unwrapped;

use axum::Router;
use axum::extract::State;
use axum::response::Redirect;
use axum::routing::{get, post};
use mqi::QueueName;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{ApiError, Caller, Json, Web};

pub fn router() -> Router<Web> {
    let api = Router::new()
        .route("/session", get(session))
        .route("/overview", get(overview::show))
        .route("/switch", post(overview::switch))
        .route("/queues", get(queues::list))
        .route("/messages", get(messages::list))
        .route("/message", get(messages::show))
        .route("/download", post(download::copy))
        .route("/clear", post(commands::clear))
        .route("/mqsc", post(commands::run_script))
        .route("/log", get(log::show));
    let entrances = ["/", "/console", "/ibmmq/console", "/ibmmq/console/"];
    (entrances.into_iter())
        .fold(assets::router(), |router, path| {
            router.route(path, get(async || Redirect::temporary("/console/")))
        })
        .nest("/console/api", api)
}

/// Nobody being logged in is no error here, since every visit begins so.
async fn session(State(web): State<Web>, caller: Result<Caller, ApiError>) -> Json<Value> {
    Json(caller.map_or(Value::Null, |caller| {
        json!({
            "queue_manager": web.folder().name().as_str(),
            "user": caller.user(),
            "is_administrator": caller.is_administrator(),
        })
    }))
}

#[derive(Deserialize)]
struct Named {
    queue: String,
}

fn queue_name(text: &str) -> Result<QueueName, ApiError> {
    text.parse().map_err(|error| ApiError::bad_request(format_args!("No queue name: {error}")))
}

/// For what does not pass through the queue manager's own checks.
fn require_administrator(caller: &Caller, deed: &str) -> Result<(), ApiError> {
    match caller.is_administrator() {
        true => Ok(()),
        false => Err(ApiError::forbidden(format_args!("Only an administrator may {deed}"))),
    }
}
