//! `/admin/qmgr/{qmgr}/queue`, which only version 1 has.

mod filter;
mod table;

use std::collections::HashMap;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use client::{Connection, Reason};
use serde::Deserialize;
use serde_json::{Value, json};

use self::filter::Filter;
use super::fields::{Field, choose};
use super::{Row, display};
use crate::rest::require_manager;
use crate::{ApiError, Caller, Json, Path, Query, Web};

#[derive(Deserialize)]
pub struct Place {
    qmgr: String,
    queue: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    name: Option<String>,
    r#type: Option<String>,
    attributes: Option<String>,
    status: Option<String>,
    filter: Option<String>,
}

struct Listing {
    /// In quotes.
    name: String,
    type_keyword: &'static str,
    attributes: Vec<&'static Field>,
    status: Vec<&'static Field>,
    filter: Option<Filter>,
}

pub async fn list_queues(
    State(web): State<Web>,
    caller: Caller,
    Path(place): Path<Place>,
    Query(query): Query<Parameters>,
) -> Result<Response, ApiError> {
    require_manager(&web, &place.qmgr)?;
    let listing = Listing::read(place.queue.as_deref(), query)?;
    (caller.run(move |connection| {
        let queues = listing.queues(connection)?;
        if let Some(name) = place.queue.filter(|_| queues.is_empty()) {
            let message = format!("There is no queue '{name}'");
            return Err(ApiError::not_found(message).with_reason(Reason::UNKNOWN_OBJECT_NAME));
        }
        Ok(Json(HashMap::from([("queue", queues)])).into_response())
    }))
    .await
}

impl Listing {
    fn read(named: Option<&str>, query: Parameters) -> Result<Self, ApiError> {
        if named.is_some() && (query.name.is_some() || query.filter.is_some()) {
            return Err(ApiError::bad_request("A path that names a queue takes no name or filter"));
        }
        let wanted_type = query.r#type.as_deref().unwrap_or("all");
        let mut types = table::TYPES.iter().chain(&[("ALL", "all")]);
        let (type_keyword, _) = (types.find(|(_, word)| *word == wanted_type))
            .ok_or_else(|| ApiError::bad_request(format_args!("'{wanted_type}' is no type")))?;
        let mut listing = Self {
            name: mqsc::quoted(named.or(query.name.as_deref()).unwrap_or("*")),
            type_keyword,
            attributes: choose(table::ATTRIBUTES, query.attributes.as_deref())?,
            status: choose(table::STATUS, query.status.as_deref())?,
            filter: query.filter.as_deref().map(Filter::read).transpose()?,
        };
        listing.attributes.extend(choose(table::ATTRIBUTES, Some(table::BASIC))?);
        match &listing.filter {
            Some(filter) if filter.is_of_status() => listing.status.push(filter.field),
            Some(filter) => listing.attributes.push(filter.field),
            None => {}
        }
        Ok(listing)
    }

    fn queues(&self, connection: &mut Connection) -> Result<Vec<Value>, ApiError> {
        let Self { name, type_keyword, .. } = self;
        let cluster = if *type_keyword == "ALL" { " CLUSINFO" } else { "" };
        let rows = display(connection, &format!("QUEUE({name}) TYPE({type_keyword}){cluster}"))?;
        let has_status = |row: &Row| !self.status.is_empty() && row["type"] == "QLOCAL";
        let mut statuses = HashMap::new();
        if rows.iter().any(has_status) {
            let rows = display(connection, &format!("QSTATUS({name})"))?;
            statuses.extend(rows.into_iter().map(|row| (row["queue"].to_string(), row)));
        }
        let mut queues = Vec::new();
        for mut row in rows {
            let status = has_status(&row).then(|| statuses.remove(&row["queue"].to_string()));
            let status = status.flatten().unwrap_or_default();
            set_dynamic_apart(&mut row);
            if let Some(filter) = &self.filter
                && !filter.passes(if filter.is_of_status() { &status } else { &row })?
            {
                continue;
            }
            let mut queue = json!({});
            self.attributes.iter().for_each(|field| field.add_to(&mut queue, &row));
            self.status.iter().for_each(|field| field.add_to(&mut queue, &status));
            queues.push(queue);
        }
        Ok(queues)
    }
}

/// DEFTYPE is `model.type` of a model, `dynamic.type` of a dynamic queue, and otherwise nothing.
fn set_dynamic_apart(row: &mut Row) {
    if row["type"] != "QMODEL"
        && let Some(kind) = row.remove("deftype").filter(|kind| kind != "PREDEFINED")
    {
        row.insert("dynamic".to_owned(), kind);
    }
}
