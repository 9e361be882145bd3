//! MQSC: scripts from the box, and the console's own commands.

use axum::http::StatusCode;
use client::{CommandOutcome, CommandResponse};
use mqsc::{Script, quoted};
use serde::{Deserialize, Serialize};

use super::{Named, queue_name};
use crate::{ApiError, Caller, Json};

const COMMANDS_MAX: usize = 200;
/// Of the answers to one script. Past it, each keeps only its first line.
const ANSWER_BYTES_MAX: usize = 256 * 1024;

#[derive(Deserialize)]
pub struct Submitted {
    script: String,
}

#[derive(Serialize)]
pub struct Answer {
    command: String,
    is_done: bool,
    text: String,
}

pub async fn run_script(
    caller: Caller,
    Json(Submitted { script }): Json<Submitted>,
) -> Result<Json<Vec<Answer>>, ApiError> {
    let mut reader = Script::new();
    let lines = script.split(['\n', '\r']);
    let mut statements: Vec<_> =
        lines.flat_map(|line| reader.feed(line)).take(COMMANDS_MAX + 1).collect();
    statements.extend(reader.finish());
    if statements.len() > COMMANDS_MAX {
        let message =
            format!("Nothing was run: give runmqsc a script of over {COMMANDS_MAX} commands");
        return Err(ApiError::bad_request(message));
    }
    caller
        .run(move |connection| {
            let (mut answers, mut room) = (Vec::new(), ANSWER_BYTES_MAX);
            for statement in statements {
                let command = statement.text.clone();
                let (outcome, text) = match statement.parse().map(|_| connection.mqsc(&command)) {
                    Err(error) => (CommandOutcome::SyntaxError, error.response().text),
                    Ok(Ok(response)) => (response.outcome, response.text),
                    // The earlier answers must not be lost with the connection.
                    Ok(Err(error)) => {
                        let text = format!(
                            "AMQ8145E: Connection broken: {error}.\nThis command may or may not \
                             have run. The commands after it were not run."
                        );
                        answers.push(Answer { command, is_done: false, text });
                        break;
                    }
                };
                let is_done = outcome == CommandOutcome::Done;
                answers.push(Answer { command, is_done, text: shorten(text, &mut room) });
            }
            Ok(Json(answers))
        })
        .await
}

/// Keeps the whole lines that fit in `room`, and always the first.
fn shorten(mut text: String, room: &mut usize) -> String {
    let ends = || text.match_indices('\n').map(|(at, _)| at + 1);
    let end = ends().take_while(|end| end <= room).last().or_else(|| ends().next());
    let end = end.unwrap_or(text.len());
    *room = room.saturating_sub(end);
    let left_out = text.split_off(end).lines().count();
    if left_out > 0 {
        text += &format!("... and {left_out} more lines, which runmqsc would show.\n");
    }
    text
}

pub async fn clear(caller: Caller, Json(named): Json<Named>) -> Result<StatusCode, ApiError> {
    let command = format!("CLEAR QLOCAL({})", quoted(queue_name(&named.queue)?.as_str()));
    caller.run(move |connection| require_done(connection.mqsc(&command)?)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The answer's text, or a refusal that holds it.
pub fn require_done(response: CommandResponse) -> Result<String, ApiError> {
    let text = response.text.trim_end();
    match (response.outcome, text.split(':').next()) {
        (CommandOutcome::Done, _) => Ok(response.text),
        (_, Some("AMQ8135E")) => Err(ApiError::forbidden(text)),
        (_, Some("AMQ8147E")) => Err(ApiError::not_found(text)),
        _ => Err(ApiError::bad_request(text)),
    }
}
