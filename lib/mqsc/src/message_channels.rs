//! PING, RESET and RESOLVE CHANNEL.

use std::ops::RangeInclusive;

use crate::error::reject;
use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::{ChannelCommand, Command, Kind, Namespace, SyntaxError, Value};

/// What can be asked only of a message channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelAction {
    Ping,
    Reset { next_sequence: u32 },
    Resolve { is_committed: bool },
}

pub(crate) fn ping(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    take_number(&mut parameters, "DATALEN", 16..=32_768)?;
    finish(object, parameters, ChannelAction::Ping)
}

pub(crate) fn reset(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    let next_sequence = take_number(&mut parameters, "SEQNUM", 1..=999_999_999)?.unwrap_or(1);
    finish(object, parameters, ChannelAction::Reset { next_sequence })
}

pub(crate) fn resolve(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    let Some(action) = parameters.take_choice("ACTION", &["COMMIT", "BACKOUT"])? else {
        reject!("RESOLVE CHANNEL needs ACTION(COMMIT) or ACTION(BACKOUT)");
    };
    finish(object, parameters, ChannelAction::Resolve { is_committed: action == "COMMIT" })
}

fn finish(
    object: &Parameter,
    parameters: Parameters,
    action: ChannelAction,
) -> Result<Command, SyntaxError> {
    let name = object.object_name(Namespace::Channel)?;
    parameters.finish()?;
    Ok(Command::Channel(ChannelCommand::Act { name, action }))
}

fn take_number(
    parameters: &mut Parameters,
    keyword: &'static str,
    range: RangeInclusive<i64>,
) -> Result<Option<u32>, SyntaxError> {
    let kind = Kind::Integer { minimum: *range.start(), maximum: *range.end(), words: &[] };
    Ok(match parameters.take(keyword).map(|it| it.value(kind)).transpose()? {
        Some(Value::Integer(number)) => number.try_into().ok(),
        _ => None,
    })
}
