//! START and STOP CMDSERV, and RESET QSTATS.

use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::status;
use crate::view::{STATUS, View};
use crate::{Command, Display, NamePattern, ObjectType, SyntaxError};

static STATISTICS: View = View {
    heading: "AMQ8450I: Reset queue statistics details.",
    name_keyword: "QSTATS",
    types: &[ObjectType::LocalQueue],
    rows: status::STATISTICS,
    brief_when_generic: false,
    takes_where: false,
    ..STATUS
};

pub(crate) fn start_server(object: &Parameter, rest: Parameters) -> Result<Command, SyntaxError> {
    object.bare().and(rest.finish()).map(|()| Command::ControlCommandServer { stops: false })
}

pub(crate) fn stop_server(object: &Parameter, rest: Parameters) -> Result<Command, SyntaxError> {
    object.bare().and(rest.finish()).map(|()| Command::ControlCommandServer { stops: true })
}

pub(crate) fn reset_statistics(
    object: &Parameter,
    rest: Parameters,
) -> Result<Command, SyntaxError> {
    Display::read(&STATISTICS, NamePattern::read(object)?, rest).map(Command::ResetStatistics)
}
