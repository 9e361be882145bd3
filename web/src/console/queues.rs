//! The queues that the user may display, with the counts of the local ones.

use std::collections::HashMap;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use client::{CommandOutcome, Connection};
use mqsc::{Datum, Item, quoted};
use serde::{Deserialize, Serialize};

use super::commands::require_done;
use super::queue_name;
use crate::metrics::Queue;
use crate::{ApiError, Caller, Json, Query, Web};

#[derive(Deserialize)]
pub struct Wanted {
    /// Of the one queue to show.
    name: Option<String>,
}

#[derive(Serialize)]
struct Survey {
    unix_ms: i64,
    queues: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    kind: String,
    #[serde(flatten)]
    counts: Option<Counts>,
}

#[derive(Serialize)]
struct Counts {
    depth: u64,
    max_depth: u64,
    uncommitted: u64,
    oldest_age_seconds: f64,
    inputs: u64,
    outputs: u64,
    puts: u64,
    gets: u64,
}

impl From<&Queue> for Counts {
    fn from(queue: &Queue) -> Self {
        let Queue { depth, max_depth, uncommitted, oldest_age_seconds, inputs, outputs, .. } =
            *queue;
        let (puts, gets) = (queue.counts.puts, queue.counts.gets);
        Self { depth, max_depth, uncommitted, oldest_age_seconds, inputs, outputs, puts, gets }
    }
}

/// The observer sees every queue, so it is the user's own DISPLAY that chooses the rows.
pub async fn list(
    State(web): State<Web>,
    caller: Caller,
    Query(wanted): Query<Wanted>,
) -> Result<Response, ApiError> {
    let name = wanted.name.as_deref().map(queue_name).transpose()?;
    let pattern = name.map_or_else(|| "*".to_owned(), |name| quoted(name.as_str()));
    let mut queues = caller.run(move |connection| displayed(connection, &pattern)).await?;
    let away = || ApiError::unavailable("The controller does not answer");
    let unix_ms = if let (Some(name), [row]) = (name, &mut queues[..]) {
        row.counts = web.observer().queue(name).await.as_ref().map(Counts::from);
        jiff::Timestamp::now().as_millisecond()
    } else {
        let figures = web.observer().figures().await.ok_or_else(away)?;
        let local: HashMap<_, _> = figures.queues.iter().map(|it| (it.name.as_str(), it)).collect();
        for row in &mut queues {
            row.counts = local.get(row.name.as_str()).map(|&queue| queue.into());
        }
        figures.unix_ms
    };
    Ok(Json(Survey { unix_ms, queues }).into_response())
}

fn displayed(connection: &mut Connection, pattern: &str) -> Result<Vec<Row>, ApiError> {
    let response = connection.mqsc(&format!("DISPLAY QUEUE({pattern}) TYPE {}", Item::KEYWORD))?;
    if pattern == "*" && response.outcome == CommandOutcome::Failed {
        return Ok(Vec::new());
    }
    let row = |line| {
        let mut texts = Item::read_line(line).into_iter().filter_map(|item| match item.datum {
            Datum::Text(text, _) => Some(text),
            _ => None,
        });
        Some(Row { name: texts.next()?, kind: texts.next()?, counts: None })
    };
    Ok(require_done(response)?.lines().filter_map(row).collect())
}
