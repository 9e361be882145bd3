//! What a command answers. Scripts match on the identifier and first sentence, so those are IBM's.

use mqi::{CommandOutcome, QueueName};

/// The answer to one command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    pub outcome: CommandOutcome,
    /// Whole lines, each with its newline.
    pub text: String,
}

impl Response {
    /// The blocks from [`crate::Display::render`], one after the other.
    pub fn displayed(blocks: String) -> Self {
        Self { outcome: CommandOutcome::Done, text: blocks }
    }

    pub fn queue_created(name: QueueName) -> Self {
        Self::done(format!("AMQ8006I: IBM MQ queue created. [{name}]"))
    }

    pub fn queue_deleted(name: QueueName) -> Self {
        Self::done(format!("AMQ8007I: IBM MQ queue deleted. [{name}]"))
    }

    pub fn queue_changed(name: QueueName) -> Self {
        Self::done(format!("AMQ8008I: IBM MQ queue changed. [{name}]"))
    }

    pub fn queue_cleared(name: QueueName) -> Self {
        Self::done(format!("AMQ8022I: IBM MQ queue cleared. [{name}]"))
    }

    pub fn queue_manager_changed() -> Self {
        Self::done("AMQ8005I: IBM MQ queue manager changed.".to_owned())
    }

    pub fn pinged() -> Self {
        Self::done("AMQ8415I: Ping IBM MQ Queue Manager command complete.".to_owned())
    }

    /// Also the answer to a DISPLAY that selects nothing.
    pub fn not_found(name: &str) -> Self {
        Self::failed(format!("AMQ8147E: IBM MQ object {name} not found."))
    }

    pub fn already_exists(name: impl std::fmt::Display) -> Self {
        Self::failed(format!(
            "AMQ8150E: IBM MQ object already exists. Add REPLACE to define {name} again."
        ))
    }

    /// The name belongs to a queue of another type than the command's.
    pub fn wrong_type(name: QueueName) -> Self {
        Self::failed(format!(
            "AMQ8151E: IBM MQ object has different type. DISPLAY QUEUE({name}) shows which."
        ))
    }

    pub fn not_empty(name: QueueName) -> Self {
        Self::failed(format!(
            "AMQ8143E: IBM MQ queue not empty. Add PURGE to delete {name} with its messages."
        ))
    }

    pub fn in_use(name: QueueName) -> Self {
        Self::failed(format!(
            "AMQ8148E: IBM MQ object in use. {name} is open or has uncommitted messages."
        ))
    }

    /// A failure that has no identifier of its own.
    pub fn refused(cause: &str) -> Self {
        Self::failed(format!("AMQ8101S: Command refused: {}.", cause.trim_end_matches('.')))
    }

    pub fn done(line: String) -> Self {
        Self { outcome: CommandOutcome::Done, text: line + "\n" }
    }

    pub fn failed(line: String) -> Self {
        Self { outcome: CommandOutcome::Failed, text: line + "\n" }
    }
}
