//! `/admin`: MQSC, and the listings that are made from it.

mod command;
mod fields;
mod json_command;
mod managers;
mod queues;

use client::{CommandOutcome, Connection, Reason};
use mqsc::{Datum, Item, Response};
use serde_json::{Map, Value};

pub use self::command::run_command;
pub use self::managers::list_managers;
pub use self::queues::list_queues;
use crate::ApiError;

/// What a DISPLAY shows of one object, by keywords in lower case.
type Row = Map<String, Value>;

fn run(connection: &mut Connection, command: &str) -> Result<Response, ApiError> {
    let response = connection.mqsc(command)?;
    Ok(Response { outcome: response.outcome, text: response.text })
}

/// `line` answers a command that has [`Item::WORDS_KEYWORD`].
fn row(line: &str) -> Row {
    let items = Item::read_line(line).into_iter();
    let value = |datum| match datum {
        Datum::Integer(number) => number.into(),
        Datum::Integers(numbers) => numbers.into(),
        Datum::Text(text, _) => text.into(),
        Datum::Texts(texts, _) => texts.into(),
        Datum::Bytes(bytes) => Value::from(mqsc::hex(&bytes)),
    };
    items.map(|item| (item.keyword.to_ascii_lowercase(), value(item.datum))).collect()
}

/// Everything about the objects that `what` names, if there are any.
fn display(connection: &mut Connection, what: &str) -> Result<Vec<Row>, ApiError> {
    let response = run(connection, &format!("DISPLAY {what} ALL {}", Item::WORDS_KEYWORD))?;
    match (response.outcome, response.reason()) {
        (CommandOutcome::Done, _) => Ok(response.text.lines().map(row).collect()),
        (CommandOutcome::SyntaxError, _) => Err(ApiError::bad_request(response.text.trim_end())),
        (_, Reason::UNKNOWN_OBJECT_NAME) => Ok(Vec::new()),
        (_, reason) => Err(ApiError::for_reason(reason, response.text.trim_end())),
    }
}
