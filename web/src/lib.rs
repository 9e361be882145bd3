//! `amqweb`: the REST API, the metrics and the console. It is an ordinary client, and holds nothing
//! that a restart could lose but login sessions.

mod access;
mod certificate;
mod console;
mod error;
mod http;
mod metrics;
mod rest;

use std::io;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use process::{Failure, Site};
use protocol::home::Folder;
use tokio::task::JoinSet;

use crate::access::{Caller, Logins, Pool};
use crate::error::ApiError;
use crate::http::{Json, Path, Query};
use crate::metrics::Observer;

const WEB_CONNECTIONS_MAX: usize = 500;
const METRICS_CONNECTIONS_MAX: usize = 32;

/// What every handler shares.
#[derive(Clone)]
struct Web(Arc<Shared>);

struct Shared {
    folder: Folder,
    observer: Observer,
    logins: Arc<Logins>,
    pool: Arc<Pool>,
}

impl Web {
    fn folder(&self) -> &Folder {
        &self.0.folder
    }

    fn observer(&self) -> &Observer {
        &self.0.observer
    }

    fn logins(&self) -> &Arc<Logins> {
        &self.0.logins
    }
}

pub fn main() -> ExitCode {
    process::run_web(|site| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(serve(site));
        runtime.shutdown_background();
        result.map_err(Failure::from)
    })
}

async fn serve(site: Site) -> io::Result<()> {
    let Site { folder, settings, web: web_door, metrics: metrics_door, line } = site;
    let web = Web(Arc::new(Shared {
        observer: Observer::start(folder.clone(), line)?,
        logins: Logins::new(folder.clone())?.into(),
        pool: Pool::start(folder.clone())?,
        folder,
    }));
    let mut doors = JoinSet::new();
    if let Some(door) = metrics_door {
        let router = metrics::router(web.observer().clone());
        doors.spawn(http::serve(door, None, router, METRICS_CONNECTIONS_MAX));
    }
    if let Some(door) = web_door {
        let tls = certificate::acceptor(web.folder(), &settings)?;
        doors.spawn(http::serve(door, Some(tls), router(web), WEB_CONNECTIONS_MAX));
    }
    doors.join_next().await.unwrap_or(Ok(Ok(())))?
}

fn router(web: Web) -> Router {
    (rest::router().merge(console::router()))
        .fallback(async || ApiError::no_route())
        .method_not_allowed_fallback(async || ApiError::wrong_method())
        .layer(axum::middleware::map_response(http::count_replies_to_get))
        .with_state(web)
}

/// A panic ends the process, so no lock is ever found poisoned.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
