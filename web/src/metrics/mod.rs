//! The figures of a running queue manager: for the console, and for Prometheus at `/metrics`.
//!
//! They come from the controller, the supervisor and the board, and need no connection. Each source
//! is asked by itself, so what one knows is still served while another is away.

mod exposition;
mod figures;
mod picture;
mod replication;
mod series;
mod shared;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use mqi::QueueName;
use process::Line;
use prometheus_client::encoding::prometheus_text;
use protocol::figures::Totals;
use protocol::home::Folder;

use self::figures::Surveyor;
pub use self::figures::{Figures, Queue};
pub use self::picture::Picture;
use self::series::Scrape;
use self::shared::Shared;

/// How long the supervisor or the controller may take over one answer. A takeover takes far less.
const PATIENCE: Duration = Duration::from_secs(2);

/// Every answer is from a look that began after it was asked for. None means that the process
/// which knows is away.
#[derive(Clone)]
pub struct Observer {
    surveyor: Surveyor,
    sources: Sources,
    totals: Shared<Totals>,
    page: Shared<Bytes>,
}

#[derive(Clone)]
struct Sources {
    picture: Shared<Picture>,
    figures: Shared<Figures>,
}

impl Sources {
    async fn picture(&self) -> Option<Arc<Picture>> {
        tokio::time::timeout(PATIENCE, self.picture.next()).await.ok()?
    }
}

impl Observer {
    pub fn start(folder: Folder, line: Line) -> io::Result<Self> {
        let (board, surveyor) = (line.board().clone(), Surveyor::new(line));
        let (its_folder, for_figures, for_totals) =
            (folder.clone(), surveyor.clone(), surveyor.clone());
        let sources = Sources {
            picture: Shared::start("picture", move || Picture::take(&its_folder))?,
            figures: Shared::start("figures", move || for_figures.figures())?,
        };
        let (asked, runtime) =
            (sources.clone(), tokio::runtime::Builder::new_current_thread().enable_time().build()?);
        let page = Shared::start("metrics", move || {
            let (picture, figures) =
                runtime.block_on(async { tokio::join!(asked.picture(), asked.figures.next()) });
            let journal = board.journal_figures().read();
            Scrape { folder: folder.clone(), picture, figures, journal }
                .text()
                .ok()
                .map(Bytes::from)
        })?;
        let totals = Shared::start("totals", move || for_totals.totals())?;
        Ok(Self { surveyor, sources, totals, page })
    }

    pub async fn picture(&self) -> Option<Arc<Picture>> {
        self.sources.picture().await
    }

    /// Every local queue and every channel.
    pub async fn figures(&self) -> Option<Arc<Figures>> {
        self.sources.figures.next().await
    }

    /// It costs the same with any number of queues.
    pub async fn totals(&self) -> Option<Arc<Totals>> {
        self.totals.next().await
    }

    /// Also None if there is no such local queue.
    pub async fn queue(&self, name: QueueName) -> Option<Queue> {
        let surveyor = self.surveyor.clone();
        tokio::task::spawn_blocking(move || surveyor.queue(name)).await.ok()?
    }
}

pub fn router(observer: Observer) -> Router {
    Router::new()
        .route("/metrics", get(scrape))
        .fallback(async || (StatusCode::NOT_FOUND, "The metrics are at /metrics.\n"))
        .with_state(observer)
}

async fn scrape(State(observer): State<Observer>) -> Result<impl IntoResponse, StatusCode> {
    let page = observer.page.next().await.ok_or(StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], Bytes::clone(&page)))
}
