//! DISPLAY CONN and STOP CONN.

use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::network;
use crate::view::{self, TypeWord, View};
use crate::{Command, Display, NamePattern, SyntaxError};

const CONNECTIONS: View = View {
    heading: "AMQ8276I: Display Connection details.",
    name_keyword: "CONN",
    type_word: TypeWord::Fixed("CONN"),
    rows: network::CONNECTION,
    always: &["EXTCONN"],
    absent: &[
        "ASTATE", "CLIENTID", "CONNOPTS", "CONNTAG", "DEST", "DESTQMGR", "EXTURID", "QMURID",
        "READA", "SUBID", "SUBNAME", "TID", "TOPICSTR", "UOWLOG", "UOWLOGDA", "UOWLOGTI",
        "UOWSTDA", "UOWSTTI", "URTYPE",
    ],
    missing: Some("AMQ8461E: Connection identifier not found."),
    ..view::STATUS
};
const HANDLES: View = View {
    type_word: TypeWord::Fixed("HANDLE"),
    always: &["EXTCONN", "OBJNAME", "OBJTYPE"],
    ..CONNECTIONS
};
const BOTH: View = View { type_word: TypeWord::Fixed("*"), ..HANDLES };

/// What is asked of the connections.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConnectionCommand {
    Display(Display, ConnectionRows),
    /// With the name that DISPLAY CONN shows.
    Stop(String),
}

/// What each block of a DISPLAY CONN stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionRows {
    Connections,
    Handles,
    /// A handle with its connection, or a connection that has no handle.
    Both,
}

pub(crate) fn display(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    let (view, rows) = match parameters.take_choice("TYPE", &["CONN", "HANDLE", "ALL", "*"])? {
        None | Some("CONN") => (&CONNECTIONS, ConnectionRows::Connections),
        Some("HANDLE") => (&HANDLES, ConnectionRows::Handles),
        Some(_) => (&BOTH, ConnectionRows::Both),
    };
    skip_extension(&mut parameters);
    let mut display = Display::read(view, NamePattern::read(object)?, parameters)?;
    display.show_only(|keyword| match rows {
        ConnectionRows::Connections => !network::OF_HANDLE.contains(&keyword),
        ConnectionRows::Handles => keyword == "EXTCONN" || network::OF_HANDLE.contains(&keyword),
        ConnectionRows::Both => true,
    });
    Ok(Command::Connection(ConnectionCommand::Display(display, rows)))
}

pub(crate) fn stop(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    let name = object.only_word().map(|word| word.trimmed().to_ascii_uppercase());
    let name =
        name.filter(|name| name.len() == 16 && name.bytes().all(|it| it.is_ascii_hexdigit()));
    let name =
        name.ok_or_else(|| object.needs("the 16 hexadecimal digits that DISPLAY CONN shows"))?;
    skip_extension(&mut parameters);
    parameters.finish().map(|()| Command::Connection(ConnectionCommand::Stop(name)))
}

/// EXTCONN is the same for all of a queue manager's connections.
fn skip_extension(parameters: &mut Parameters) {
    parameters.take("EXTCONN");
}
