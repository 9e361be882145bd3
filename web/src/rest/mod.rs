//! IBM's REST API. Its routes and its JSON are a promise.

mod admin;
mod login;
mod messaging;

use axum::routing::{get, post};
use axum::{Extension, Router};
use client::Reason;

use crate::error::Kind;
use crate::{ApiError, Web};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Version {
    V1 = 1,
    V2,
    V3,
}

pub fn router() -> Router<Web> {
    [Version::V1, Version::V2, Version::V3].into_iter().fold(Router::new(), |all, version| {
        let root = format!("/ibmmq/rest/v{}", version as u8);
        all.nest(&root, routes(version).layer(Extension(version)))
    })
}

fn routes(version: Version) -> Router<Web> {
    let message = post(messaging::put).get(messaging::browse).delete(messaging::take);
    let routes = Router::new()
        .route("/login", post(login::begin).get(login::show).delete(login::end))
        .route("/messaging/qmgr/{qmgr}/queue/{queue}/message", message)
        .route("/messaging/qmgr/{qmgr}/queue/{queue}/messagelist", get(messaging::list))
        .route("/admin/action/qmgr/{qmgr}/mqsc", post(admin::run_command))
        .route("/admin/qmgr", get(admin::list_managers))
        .route("/admin/qmgr/", get(admin::list_managers))
        .route("/admin/qmgr/{qmgr}", get(admin::list_managers));
    match version {
        Version::V1 => routes
            .route("/admin/qmgr/{qmgr}/queue", get(admin::list_queues))
            .route("/admin/qmgr/{qmgr}/queue/", get(admin::list_queues))
            .route("/admin/qmgr/{qmgr}/queue/{queue}", get(admin::list_queues)),
        _ => routes.route("/messaging/qmgr/{qmgr}/topic/{*rest}", post(messaging::publish)),
    }
}

/// Checks the queue manager that a path names.
fn require_manager(web: &Web, name: &str) -> Result<(), ApiError> {
    if name == web.folder().name().as_str() {
        return Ok(());
    }
    let message = format!("There is no queue manager '{name}' here");
    Err(ApiError::new(Kind::NO_MANAGER, message).with_reason(Reason::Q_MGR_NAME_ERROR))
}
