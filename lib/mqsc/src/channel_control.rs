//! START and STOP CHANNEL, and DISPLAY CHSTATUS.

use crate::error::reject;
use crate::grammar::Parameter;
use crate::parameters::Parameters;
use crate::table::network;
use crate::view::{self, View};
use crate::{ChannelAction, Command, Display, Kind, NamePattern, Namespace, SyntaxError, Value};

const STATUS: View = View {
    heading: "AMQ8417I: Display Channel Status details.",
    name_keyword: "CHANNEL",
    rows: network::CHANNEL,
    always: &["CHLTYPE", "CONNAME", "RQMNAME", "STATUS", "SUBSTATE", "XMITQ"],
    selectors: &["XMITQ"],
    groups: &[("MONITOR", "XQMSGSA")],
    absent: &[
        "COMPHDR", "COMPMSG", "COMPRATE", "COMPTIME", "EXITTIME", "KAINT", "MCASTAT", "MONCHL",
        "NETTIME", "RPRODUCT", "RVERSION", "SECPROT", "SSLKEYDA", "SSLKEYTI", "SSLRKEYS",
        "STATCHL", "XBATCHSZ", "XQTIME",
    ],
    missing: Some("AMQ8420I: Channel Status not found."),
    ..view::STATUS
};

const YES_NO: &[&str] = &["YES", "NO"];

/// What is asked of a channel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChannelCommand {
    Start { name: String, ignore_state: bool },
    Stop(StopChannel),
    DisplayStatus(Display),
    DisplaySavedStatus(Display),
    Act { name: String, action: ChannelAction },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StopChannel {
    pub name: String,
    /// MODE(FORCE) or MODE(TERMINATE), and not MODE(QUIESCE).
    pub is_forced: bool,
    /// STATUS(STOPPED), and not STATUS(INACTIVE).
    pub stays_stopped: bool,
    /// Only the instances with this CONNAME.
    pub address: Option<String>,
    /// Only the instances with this partner.
    pub queue_manager: Option<String>,
    pub ignore_state: bool,
}

pub(crate) fn start(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    let name = object.object_name(Namespace::Channel)?;
    let ignore_state = parameters.take_choice("IGNSTATE", YES_NO)? == Some("YES");
    parameters.finish()?;
    Ok(Command::Channel(ChannelCommand::Start { name, ignore_state }))
}

pub(crate) fn stop(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    let name = object.object_name(Namespace::Channel)?;
    let mode = parameters.take_choice("MODE", &["QUIESCE", "FORCE", "TERMINATE"])?;
    let address = take_text(&mut parameters, "CONNAME")?;
    let queue_manager = take_text(&mut parameters, "QMNAME")?;
    let is_whole = address.is_none() && queue_manager.is_none();
    let status = parameters.take_choice("STATUS", &["STOPPED", "INACTIVE"])?;
    let stays_stopped = status.map_or(is_whole, |status| status == "STOPPED");
    if stays_stopped && !is_whole {
        reject!("only a whole channel stays STOPPED: leave out CONNAME and QMNAME");
    }
    let ignore_state = parameters.take_choice("IGNSTATE", YES_NO)? == Some("YES");
    parameters.finish()?;
    let is_forced = mode.is_some_and(|mode| mode != "QUIESCE");
    let stop = StopChannel { name, is_forced, stays_stopped, address, queue_manager, ignore_state };
    Ok(Command::Channel(ChannelCommand::Stop(stop)))
}

pub(crate) fn status(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    let is_saved = parameters.take_switch("SAVED", "CURRENT")?;
    let has_value = |it: &Parameter| it.keyword == "CONNAME" && it.words.is_some();
    let is_selective = parameters.rest().iter().any(has_value);
    let address = if is_selective { take_text(&mut parameters, "CONNAME")? } else { None };
    // Even one channel's status is brief unless more is asked for.
    let mut display = Display::read(&STATUS, NamePattern::any(), parameters)?;
    display.keep_names(NamePattern::read(object)?);
    if let Some(address) = address {
        display.keep_like("CONNAME", NamePattern::new(&address));
    }
    let command =
        if is_saved { ChannelCommand::DisplaySavedStatus } else { ChannelCommand::DisplayStatus };
    Ok(Command::Channel(command(display)))
}

fn take_text(
    parameters: &mut Parameters,
    keyword: &'static str,
) -> Result<Option<String>, SyntaxError> {
    let value = parameters.take(keyword).map(|it| it.value(Kind::Text { maximum_bytes: 264 }));
    Ok(match value.transpose()? {
        Some(Value::Text(text)) if !text.is_empty() => Some(text),
        _ => None,
    })
}
