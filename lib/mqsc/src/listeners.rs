//! START and STOP LISTENER, and DISPLAY LSSTATUS.

use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::network;
use crate::view::{self, View};
use crate::{Changes, Command, Display, NamePattern, Namespace, ObjectType, SyntaxError};

const STATUS: View = View {
    heading: "AMQ8631I: Display listener status details.",
    name_keyword: "LISTENER",
    rows: network::LISTENER,
    always: &["PID", "STATUS"],
    ..view::STATUS
};

/// What is asked of the listeners.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListenerCommand {
    Start {
        name: String,
        ignore_state: bool,
    },
    /// One that has no definition, and stops when the connection that started it ends.
    StartUnnamed(Changes),
    Stop {
        name: String,
        ignore_state: bool,
    },
    DisplayStatus(Display),
}

pub(crate) fn start(object: &Parameter, parameters: Parameters) -> Result<Command, SyntaxError> {
    let command =
        if object.words.is_none() && parameters.rest().iter().any(|it| it.keyword == "PORT") {
            ListenerCommand::StartUnnamed(Changes::read(ObjectType::Listener, parameters)?)
        } else {
            let (name, ignore_state) = named(object, parameters)?;
            ListenerCommand::Start { name, ignore_state }
        };
    Ok(Command::Listener(command))
}

pub(crate) fn stop(object: &Parameter, parameters: Parameters) -> Result<Command, SyntaxError> {
    let (name, ignore_state) = named(object, parameters)?;
    Ok(Command::Listener(ListenerCommand::Stop { name, ignore_state }))
}

pub(crate) fn status(object: &Parameter, parameters: Parameters) -> Result<Command, SyntaxError> {
    let display = Display::read(&STATUS, NamePattern::read(object)?, parameters)?;
    Ok(Command::Listener(ListenerCommand::DisplayStatus(display)))
}

fn named(object: &Parameter, mut parameters: Parameters) -> Result<(String, bool), SyntaxError> {
    let name = match object.words {
        None => ObjectType::Listener.default_object().to_owned(),
        Some(_) => object.object_name(Namespace::Listener)?,
    };
    let ignore_state = parameters.take_choice("IGNSTATE", &["YES", "NO"])? == Some("YES");
    parameters.finish().map(|()| (name, ignore_state))
}
