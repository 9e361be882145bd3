//! From the text of one command to what it asks for.

use mqi::QueueName;

use crate::clusters::{self, ClusterCommand};
use crate::error::reject;
use crate::grammar::{self, Parameter};
use crate::parameters::Parameters;
use crate::topics::{self, TopicsCommand};
use crate::{
    Changes, Display, MAX_COMMAND_BYTES, NamePattern, Namespace, ObjectType, SyntaxError, objects,
    view, vocabulary,
};

/// A valid command that the queue manager can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    DefineQueue {
        object_type: ObjectType,
        name: QueueName,
        like: Option<QueueName>,
        replace: bool,
        changes: Changes,
    },
    AlterQueue {
        object_type: ObjectType,
        name: QueueName,
        changes: Changes,
    },
    DeleteQueue {
        object_type: ObjectType,
        name: QueueName,
        purge: bool,
        ignore_missing: bool,
    },
    ClearQueue {
        name: QueueName,
    },
    DisplayQueues(Display),
    DisplayQueueStatus(Display),
    /// Shows one block for each open handle.
    DisplayQueueHandles(Display),
    AlterQueueManager {
        changes: Changes,
    },
    DisplayQueueManager(Display),
    PingQueueManager,
    Topics(TopicsCommand),
    Listener(crate::ListenerCommand),
    Channel(crate::ChannelCommand),
    Connection(crate::ConnectionCommand),
    ControlCommandServer {
        stops: bool,
    },
    ResetStatistics(Display),
    Cluster(ClusterCommand),
    /// This and the next three are for every type but queues and the queue manager.
    DefineObject {
        object_type: ObjectType,
        name: String,
        like: Option<String>,
        replace: bool,
        changes: Changes,
    },
    AlterObject {
        object_type: ObjectType,
        name: String,
        changes: Changes,
    },
    DeleteObject {
        namespace: Namespace,
        name: String,
        ignore_missing: bool,
    },
    DisplayObjects(Display),
    ControlService {
        action: crate::ServiceAction,
        name: String,
        ignore_state: bool,
    },
    DisplayServiceStatus(Display),
    DisplayManagerStatus(Display),
    Security(crate::SecurityCommand),
}

/// Reads a command from its object, with the name in parentheses, and the parameters after that.
type Reader = fn(&Parameter, Parameters) -> Result<Command, SyntaxError>;

/// The commands that we run. Any other in the vocabulary is not supported.
const COMMANDS: &[(&str, &str, Reader)] = &[
    ("ALTER", "AUTHINFO", objects::alter),
    ("ALTER", "CHANNEL", objects::alter),
    ("ALTER", "LISTENER", objects::alter),
    ("ALTER", "NAMELIST", objects::alter),
    ("ALTER", "PROCESS", objects::alter),
    ("ALTER", "QALIAS", alter_queue),
    ("ALTER", "QLOCAL", alter_queue),
    ("ALTER", "QMGR", alter_queue_manager),
    ("ALTER", "QMODEL", alter_queue),
    ("ALTER", "QREMOTE", alter_queue),
    ("ALTER", "SERVICE", objects::alter),
    ("ALTER", "SUB", topics::alter),
    ("ALTER", "TOPIC", objects::alter),
    ("CLEAR", "QLOCAL", clear_queue),
    ("DEFINE", "AUTHINFO", objects::define),
    ("DEFINE", "CHANNEL", objects::define),
    ("DEFINE", "LISTENER", objects::define),
    ("DEFINE", "NAMELIST", objects::define),
    ("DEFINE", "PROCESS", objects::define),
    ("DEFINE", "QALIAS", define_queue),
    ("DEFINE", "QLOCAL", define_queue),
    ("DEFINE", "QMODEL", define_queue),
    ("DEFINE", "QREMOTE", define_queue),
    ("DEFINE", "SERVICE", objects::define),
    ("DEFINE", "SUB", topics::define),
    ("DEFINE", "TOPIC", objects::define),
    ("DELETE", "AUTHINFO", objects::delete),
    ("DELETE", "AUTHREC", crate::security::delete_authority),
    ("DELETE", "CHANNEL", objects::delete),
    ("DELETE", "LISTENER", objects::delete),
    ("DELETE", "NAMELIST", objects::delete),
    ("DELETE", "PROCESS", objects::delete),
    ("DELETE", "QALIAS", delete_queue),
    ("DELETE", "QLOCAL", delete_queue),
    ("DELETE", "QMODEL", delete_queue),
    ("DELETE", "QREMOTE", delete_queue),
    ("DELETE", "SERVICE", objects::delete),
    ("DELETE", "SUB", topics::delete),
    ("DELETE", "TOPIC", objects::delete),
    ("DISPLAY", "AUTHINFO", objects::display),
    ("DISPLAY", "AUTHREC", crate::security::display_authority),
    ("DISPLAY", "CHANNEL", objects::display),
    ("DISPLAY", "CHLAUTH", crate::security::display_rules),
    ("DISPLAY", "ENTAUTH", crate::security::display_entity_authority),
    ("DISPLAY", "CLUSQMGR", clusters::display_members),
    ("DISPLAY", "LISTENER", objects::display),
    ("DISPLAY", "NAMELIST", objects::display),
    ("DISPLAY", "PROCESS", objects::display),
    ("DISPLAY", "CHSTATUS", crate::channel_control::status),
    ("START", "CHANNEL", crate::channel_control::start),
    ("STOP", "CHANNEL", crate::channel_control::stop),
    ("DISPLAY", "CONN", crate::connections::display),
    ("STOP", "CONN", crate::connections::stop),
    ("DISPLAY", "LSSTATUS", crate::listeners::status),
    ("START", "LISTENER", crate::listeners::start),
    ("STOP", "LISTENER", crate::listeners::stop),
    ("DISPLAY", "QALIAS", display_queues),
    ("DISPLAY", "QCLUSTER", display_queues),
    ("DISPLAY", "QLOCAL", display_queues),
    ("DISPLAY", "QMGR", display_queue_manager),
    ("DISPLAY", "QMODEL", display_queues),
    ("DISPLAY", "QMSTATUS", crate::services::display_manager_status),
    ("DISPLAY", "QREMOTE", display_queues),
    ("DISPLAY", "QSTATUS", display_queue_status),
    ("DISPLAY", "QUEUE", display_queues),
    ("DISPLAY", "SERVICE", objects::display),
    ("DISPLAY", "SUB", topics::display),
    ("DISPLAY", "SBSTATUS", topics::display_status),
    ("DISPLAY", "TPSTATUS", topics::display_topic_status),
    ("DISPLAY", "PUBSUB", topics::display_engine),
    ("CLEAR", "TOPICSTR", topics::clear),
    ("DISPLAY", "SVSTATUS", crate::services::display_status),
    ("START", "SERVICE", crate::services::start),
    ("STOP", "SERVICE", crate::services::stop),
    ("DISPLAY", "TOPIC", objects::display),
    ("PING", "CHANNEL", crate::message_channels::ping),
    ("RESET", "CHANNEL", crate::message_channels::reset),
    ("RESOLVE", "CHANNEL", crate::message_channels::resolve),
    ("PING", "QMGR", ping_queue_manager),
    ("REFRESH", "SECURITY", crate::security::refresh),
    ("SET", "AUTHREC", crate::security::set_authority),
    ("SET", "CHLAUTH", crate::security::set_rule),
    ("RESET", "QSTATS", crate::administration::reset_statistics),
    ("START", "CMDSERV", crate::administration::start_server),
    ("STOP", "CMDSERV", crate::administration::stop_server),
    ("REFRESH", "CLUSTER", clusters::refresh),
    ("RESET", "CLUSTER", clusters::reset),
    ("RESUME", "QMGR", clusters::resume),
    ("SUSPEND", "QMGR", clusters::suspend),
];

const YES_NO: &[&str] = &["YES", "NO"];

/// Parses one command, whose lines are already joined.
pub fn parse(text: &str) -> Result<Command, SyntaxError> {
    if text.len() > MAX_COMMAND_BYTES {
        return Err(SyntaxError::too_long());
    }
    let mut parameters = grammar::split(text)?.into_iter();
    let Some(first) = parameters.next() else { reject!("the command is empty") };
    let second = parameters.next();
    let (verb, object_type) =
        vocabulary::resolve(&first.keyword, second.as_ref().map(|object| object.keyword.as_str()))?;
    first.bare()?;
    let command = format!("{verb} {object_type}");
    let known = COMMANDS.iter().find(|row| (row.0, row.1) == (verb, object_type));
    let (Some((_, _, read)), Some(object)) = (known, second) else {
        return Err(SyntaxError::not_supported(&command));
    };
    read(&object, Parameters::new(command, parameters.collect())?)
}

/// The type of queue that a command's object names. QUEUE names none.
fn queue_type(object: &Parameter) -> Option<ObjectType> {
    let keyword = vocabulary::object_type(&object.keyword);
    ObjectType::QUEUES.iter().copied().find(|object_type| object_type.keyword() == keyword)
}

const TYPED: &str = "the table of commands gives this reader only types of queue";

fn define_queue(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    let object_type = queue_type(object).expect(TYPED);
    Ok(Command::DefineQueue {
        object_type,
        name: object.queue_name()?,
        like: parameters.take("LIKE").map(|like| like.queue_name()).transpose()?,
        replace: parameters.take_switch("REPLACE", "NOREPLACE")?,
        changes: Changes::read(object_type, parameters)?,
    })
}

fn alter_queue(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    let name = object.queue_name()?;
    let object_type = queue_type(object).expect(TYPED);
    // A change never has to invalidate an open handle, so there is nothing to force.
    parameters.take_bare("FORCE")?;
    Ok(Command::AlterQueue { object_type, name, changes: Changes::read(object_type, parameters)? })
}

fn delete_queue(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    let name = object.queue_name()?;
    let object_type = queue_type(object).expect(TYPED);
    // Only a local queue holds messages.
    let purge =
        object_type == ObjectType::LocalQueue && parameters.take_switch("PURGE", "NOPURGE")?;
    let ignore_missing = parameters.take_choice("IGNSTATE", YES_NO)? == Some("YES");
    // The authority checks read it from the command's outline.
    parameters.take_choice("AUTHREC", YES_NO)?;
    parameters.finish()?;
    Ok(Command::DeleteQueue { object_type, name, purge, ignore_missing })
}

fn clear_queue(object: &Parameter, parameters: Parameters) -> Result<Command, SyntaxError> {
    let name = object.queue_name()?;
    parameters.finish()?;
    Ok(Command::ClearQueue { name })
}

fn display_queues(object: &Parameter, mut parameters: Parameters) -> Result<Command, SyntaxError> {
    const TYPES: &[&str] = &["ALL", "QLOCAL", "QALIAS", "QCLUSTER", "QMODEL", "QREMOTE"];
    let pattern = NamePattern::read(object)?;
    let named = vocabulary::object_type(&object.keyword);
    let mut types = Vec::from_iter(TYPES.iter().copied().find(|&it| it == named));
    for keyword in ["TYPE", "QTYPE"] {
        types.extend(parameters.take_type(keyword, TYPES)?);
    }
    let adds_cluster = parameters.take_bare("CLUSINFO")? || types.contains(&"QCLUSTER");
    let mut display = Display::read(&view::QUEUE, pattern, parameters)?;
    types.iter().for_each(|only| display.keep_type(only));
    if adds_cluster {
        display.add_type(ObjectType::ClusterQueue);
    }
    Ok(Command::DisplayQueues(display))
}

fn display_queue_status(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    let pattern = NamePattern::read(object)?;
    let status_type = parameters.take_choice("TYPE", &["QUEUE", "HANDLE"])?;
    let open_type = parameters.take_choice("OPENTYPE", &["ALL", "INPUT", "OUTPUT"])?;
    if status_type != Some("HANDLE") {
        if open_type.is_some() {
            reject!("OPENTYPE needs TYPE(HANDLE)");
        }
        return Display::read(&view::QUEUE_STATUS, pattern, parameters)
            .map(Command::DisplayQueueStatus);
    }
    let mut display = Display::read(&view::QUEUE_HANDLE, pattern, parameters)?;
    if let Some(access @ ("INPUT" | "OUTPUT")) = open_type {
        display.omit_where(access, "NO");
    }
    Ok(Command::DisplayQueueHandles(display))
}

fn alter_queue_manager(
    object: &Parameter,
    mut parameters: Parameters,
) -> Result<Command, SyntaxError> {
    object.bare()?;
    parameters.take_bare("FORCE")?;
    let changes = Changes::read(ObjectType::QueueManager, parameters)?;
    Ok(Command::AlterQueueManager { changes })
}

fn display_queue_manager(
    object: &Parameter,
    parameters: Parameters,
) -> Result<Command, SyntaxError> {
    object.bare()?;
    Display::read(&view::QUEUE_MANAGER, NamePattern::any(), parameters)
        .map(Command::DisplayQueueManager)
}

fn ping_queue_manager(object: &Parameter, parameters: Parameters) -> Result<Command, SyntaxError> {
    object.bare()?;
    parameters.finish()?;
    Ok(Command::PingQueueManager)
}
