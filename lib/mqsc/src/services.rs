//! START and STOP SERVICE, and the status of services and of the queue manager.

use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::programs;
use crate::view::{STATUS, View};
use crate::{Command, Display, NamePattern, Namespace, SyntaxError};

static SERVICE_STATUS: View = View {
    heading: "AMQ8632I: Display service status details.",
    name_keyword: "SERVICE",
    rows: programs::SERVICE_STATUS,
    always: &["PID", "STATUS"],
    ..STATUS
};

static MANAGER_STATUS: View = View {
    heading: "AMQ8705I: Display Queue Manager Status Details.",
    name_keyword: "QMNAME",
    rows: programs::MANAGER_STATUS,
    always: &["STATUS"],
    takes_where: false,
    ..STATUS
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum ServiceAction {
    Start,
    Stop,
}

pub(crate) fn start(object: &Parameter, rest: Parameters) -> Result<Command, SyntaxError> {
    control(ServiceAction::Start, object, rest)
}

pub(crate) fn stop(object: &Parameter, rest: Parameters) -> Result<Command, SyntaxError> {
    control(ServiceAction::Stop, object, rest)
}

fn control(
    action: ServiceAction,
    object: &Parameter,
    mut rest: Parameters,
) -> Result<Command, SyntaxError> {
    let name = object.object_name(Namespace::Service)?;
    let ignore_state = rest.take_choice("IGNSTATE", &["YES", "NO"])? == Some("YES");
    rest.finish()?;
    Ok(Command::ControlService { action, name, ignore_state })
}

pub(crate) fn display_status(object: &Parameter, rest: Parameters) -> Result<Command, SyntaxError> {
    Display::read(&SERVICE_STATUS, NamePattern::read(object)?, rest)
        .map(Command::DisplayServiceStatus)
}

pub(crate) fn display_manager_status(
    object: &Parameter,
    mut rest: Parameters,
) -> Result<Command, SyntaxError> {
    object.bare()?;
    rest.take_choice("TYPE", &["QMGR"])?;
    Display::read(&MANAGER_STATUS, NamePattern::any(), rest).map(Command::DisplayManagerStatus)
}
