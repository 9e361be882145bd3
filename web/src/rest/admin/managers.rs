//! `/admin/qmgr`, which lists the one queue manager that this server belongs to.

use axum::extract::State;
use process::run_state::{self, RunState};
use protocol::home::Home;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fields::{Field, Form, choose};
use super::{Row, display};
use crate::rest::require_manager;
use crate::{ApiError, Caller, Json, Path, Query, Web};

const EXTENDED: &[Field] = &[
    Field("extended.installationName", "instname", Form::Same),
    Field("extended.isDefaultQmgr", "default", Form::Same),
    Field("extended.permitStandby", "standby", Form::Same),
];

const STATUS: &[Field] = &[
    Field("status.channelInitiatorState", "chinit", Form::Word(&[])),
    Field("status.connectionCount", "conns", Form::Count),
    Field("status.ldapConnectionState", "ldapconn", Form::Word(&[("INACTIVE", "disconnected")])),
    Field("status.started", "startda", Form::Time("startti")),
];

#[derive(Deserialize)]
pub struct Place {
    qmgr: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    attributes: Option<String>,
    status: Option<String>,
    state: Option<String>,
}

pub async fn list_managers(
    State(web): State<Web>,
    caller: Caller,
    Path(place): Path<Place>,
    Query(query): Query<Parameters>,
) -> Result<Json<Value>, ApiError> {
    place.qmgr.iter().try_for_each(|name| require_manager(&web, name))?;
    let extended = choose(EXTENDED, query.attributes.as_deref())?;
    let status = choose(STATUS, query.status.as_deref())?;
    let (folder, name) = (web.folder(), web.folder().name());
    let state = match run_state::read(folder).0 {
        RunState::Starting => "starting",
        RunState::Running => "running",
        RunState::Quiescing => "quiescing",
        RunState::EndingImmediately => "endingImmediately",
        RunState::EndingPreemptively => "endingPreemptively",
        _ => "stateNotAvailable",
    };
    if query.state.is_some_and(|wanted| wanted != state) {
        return Ok(Json(json!({"qmgr": []})));
    }
    let mut manager = json!({"name": name.as_str(), "state": state});
    let is_default = Home::at(folder.home())?.default_queue_manager() == Some(name);
    let facts = [
        ("instname", "".into()),
        ("default", is_default.into()),
        ("standby", "notPermitted".into()),
    ];
    let facts = Row::from_iter(facts.map(|(keyword, value)| (keyword.to_owned(), value)));
    extended.iter().for_each(|field| field.add_to(&mut manager, &facts));
    if !status.is_empty() {
        for row in caller.run(|connection| display(connection, "QMSTATUS")).await? {
            status.iter().for_each(|field| field.add_to(&mut manager, &row));
        }
    }
    Ok(Json(json!({ "qmgr": [manager] })))
}
