//! One MQSC command, as text or as JSON.

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use client::Reason;
use libmqm_sys::pcf::MQRCCF_COMMAND_FAILED;
use libmqm_sys::{MQCC_FAILED, MQCC_OK};
use mqsc::{Item, Outline};
use serde::Deserialize;
use serde_json::{Value, json};

use super::json_command::JsonCommand;
use super::{row, run};
use crate::http::count_reply;
use crate::rest::require_manager;
use crate::{ApiError, Caller, Json, Path, Web};

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Action {
    #[serde(rename = "runCommand")]
    Text { parameters: TextCommand },
    #[serde(rename = "runCommandJSON")]
    Json(JsonCommand),
}

#[derive(Deserialize)]
pub struct TextCommand {
    command: String,
}

/// How a command's answer is given.
#[derive(Clone, Copy)]
enum Form {
    Text,
    Messages,
    Objects,
}

/// As in IBM MQ, a command that fails is still a request that succeeds.
pub async fn run_command(
    State(web): State<Web>,
    caller: Caller,
    Path(manager): Path<String>,
    Json(action): Json<Action>,
) -> Result<Response, ApiError> {
    require_manager(&web, &manager)?;
    let (command, form) = match action {
        Action::Text { parameters } => (parameters.command, Form::Text),
        Action::Json(command) => {
            let text = command.spell()?;
            match Outline::of(&text).map(|outline| (outline.verb, outline.object)) {
                Some(("DISPLAY", _) | ("RESET", "QSTATS")) => {
                    let wanted = command.spell_wanted()?;
                    (format!("{text}{wanted} {}", Item::WORDS_KEYWORD), Form::Objects)
                }
                _ => (text, Form::Messages),
            }
        }
    };
    let is_display = Outline::of(&command).is_some_and(|outline| outline.verb == "DISPLAY");
    let reply = caller.run(move |it| Ok(Json(answer(&run(it, &command)?, form)).into_response()));
    let reply = reply.await?;
    if is_display { count_reply(reply).await } else { Ok(reply) }
}

fn answer(response: &mqsc::Response, form: Form) -> Value {
    let reason = response.reason();
    let (completion, overall_reason) = match reason {
        Reason::NONE => (MQCC_OK, 0),
        _ => (MQCC_FAILED, MQRCCF_COMMAND_FAILED),
    };
    let part = |key: &str, value: Value| json!({"completionCode": completion, "reasonCode": reason.0, key: value});
    let texts = |key| messages(&response.text).into_iter().map(move |it| part(key, json!([it])));
    let parts: Vec<_> = match form {
        Form::Objects if reason == Reason::NONE => {
            response.text.lines().map(|line| part("parameters", row(line).into())).collect()
        }
        Form::Objects | Form::Messages => texts("message").collect(),
        Form::Text => texts("text").collect(),
    };
    let mut answer =
        json!({"overallCompletionCode": completion, "overallReasonCode": overall_reason});
    answer["commandResponse"] = parts.into();
    answer
}

/// Each starts with its identifier, and is given as one line.
fn messages(text: &str) -> Vec<String> {
    let mut messages: Vec<String> = Vec::new();
    for line in text.lines() {
        match messages.last_mut().filter(|_| !line.starts_with("AMQ")) {
            Some(message) => *message += line,
            None => messages.push(line.to_owned()),
        }
    }
    messages
}
