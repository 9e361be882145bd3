//! `runmqtrm`: the trigger monitor, which runs the program that each trigger message names.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use client::{Attribute, Connection, Get, GetOptions, Message, Open, OpenOptions, PutOptions};
use content::Transit;
use libmqm_sys as mq;
use mqi::{Context, Reason, Text};
use mqsc::printable;
use protocol::trigger::TriggerData;
use zerocopy::{FromBytes, IntoBytes};

use crate::failure::{Code, Failure, say, warn};
use crate::flags::{Arguments, Effect, Flag, Syntax};

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "runmqtrm",
    operand: "",
    about: "Runs the program that each trigger message names, until the queue manager ends.",
    flags: &[
        Flag("-m QMGR", Effect::Does("The queue manager; the default one if left out")),
        Flag("-q INITQ", Effect::Does("The queue; SYSTEM.DEFAULT.INITIATION.QUEUE if left out")),
    ],
    misuse: Code::TriggerMonitorNotStarted,
};

/// How long a background program that has ended may wait to be collected.
const REAPING_INTERVAL: Duration = Duration::from_secs(5);

/// The feedback code for the dead-letter header, and the cause in words.
type NotRun = (i32, String);

pub fn main() -> ExitCode {
    SYNTAX.run(monitor)
}

fn monitor(arguments: &Arguments) -> Result<(), Failure> {
    let not_started = |verb: &'static str| {
        move |error| Failure { code: SYNTAX.misuse, ..Failure::of_call(verb)(error) }
    };
    let name = arguments.value("-q").unwrap_or("SYSTEM.DEFAULT.INITIATION.QUEUE");
    let mut connection = Connection::connect(arguments.value("-m").unwrap_or_default())
        .map_err(not_started("MQCONNX"))?;
    let options = OpenOptions::INPUT_AS_Q_DEF | OpenOptions::FAIL_IF_QUIESCING;
    let queue = connection.open(name, options).map_err(not_started("MQOPEN"))?;
    say("IBM MQ trigger monitor started.");
    let get = Get::new(GetOptions::CONVERT | GetOptions::FAIL_IF_QUIESCING).wait(REAPING_INTERVAL);
    let mut background: Vec<Child> = Vec::new();
    let error = loop {
        background.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        match connection.get(queue, &get) {
            Ok(message) => match run(&message, connection.queue_manager_name()) {
                Ok(child) => background.extend(child),
                Err(not_run) => set_aside(&mut connection, name, message, not_run),
            },
            Err(error) => match error.reason() {
                Reason::NO_MSG_AVAILABLE | Reason::FILE_SYSTEM_ERROR => {}
                _ => break error,
            },
        }
    };
    // The queue manager's end waits for this, and whatever fails here has nothing left to lose.
    let _ = connection.disconnect();
    say("IBM MQ trigger monitor ended.");
    Err(Failure { code: Code::TriggerMonitorInterrupted, ..Failure::of_call("MQGET")(error) })
}

/// Waits for the program, or returns it if it runs in the background.
fn run(message: &Message, queue_manager: &str) -> Result<Option<Child>, NotRun> {
    let trigger = (TriggerData::read_from_prefix(&message.data).ok().map(|(trigger, _)| trigger))
        .filter(|it| (it.id, it.version) == (TriggerData::ID, TriggerData::VERSION))
        .ok_or((mq::MQFB_TM_ERROR, "a message is not a trigger message".to_owned()))?;
    if trigger.application_type != mq::MQAT_UNIX {
        let cause = format!("the APPLTYPE of process {} is not UNIX", trigger.process);
        return Err((mq::MQFB_APPL_TYPE_ERROR, cause));
    }
    let cannot = |cause: String| {
        let cause = format!("cannot run process {}: {cause}", trigger.process);
        (mq::MQFB_APPL_CANNOT_BE_STARTED, cause)
    };
    let (line, line_detaches) = words(&trigger.application.to_string()).map_err(cannot)?;
    let (last, last_detaches) = words(&trigger.environment_data.to_string()).map_err(cannot)?;
    let (program, first) = line.split_first().ok_or_else(|| cannot("APPLICID is blank".into()))?;
    say(printable(&format!("Running {program} for queue {}.", trigger.queue)));
    let mut command = Command::new(program);
    command.args(first).arg(in_characters(&trigger, queue_manager)).args(last).stdin(Stdio::null());
    let mut child = command.spawn().map_err(|error| cannot(format!("{program}: {error}")))?;
    if line_detaches || last_detaches {
        return Ok(Some(child));
    }
    match child.wait() {
        Ok(status) if status.success() => say("End of application trigger."),
        Ok(status) => warn(printable(&format!("{program} ended with {status}."))),
        Err(error) => warn(printable(&format!("cannot wait for {program}: {error}"))),
    }
    Ok(None)
}

/// The words of a command line, and whether it ends in `&`.
fn words(line: &str) -> Result<(Vec<String>, bool), String> {
    let detached = line.trim_end().strip_suffix('&');
    let words = shlex::split(detached.unwrap_or(line)).ok_or("a quote is not closed")?;
    Ok((words, detached.is_some()))
}

/// An MQTMC2.
fn in_characters(trigger: &TriggerData, queue_manager: &str) -> OsString {
    let fields = [
        &b"TMC    2"[..],
        &trigger.queue.padded().0,
        &trigger.process.padded().0,
        &trigger.trigger_data.padded().0,
        b"    ",
        &trigger.application.padded().0,
        &trigger.environment_data.padded().0,
        &trigger.user_data.padded().0,
        Text::<48>::truncating(queue_manager).as_bytes(),
    ]
    .concat();
    OsString::from_vec(fields)
}

fn set_aside(
    connection: &mut Connection,
    queue: &str,
    message: Message,
    (feedback, cause): NotRun,
) {
    let fate = match put_dead(connection, queue, message, Reason(feedback)) {
        Ok(()) => "is on the dead-letter queue".to_owned(),
        Err(error) => format!("is dropped, since no dead-letter queue takes it ({error})"),
    };
    warn(printable(&format!("{cause}. Its message {fate}.")));
}

fn put_dead(
    connection: &mut Connection,
    queue: &str,
    Message { mut descriptor, data, .. }: Message,
    reason: Reason,
) -> Result<(), client::Error> {
    let manager = connection.open_with(&Open::queue_manager(OpenOptions::INQUIRE))?.queue;
    let answer = connection.inquire(manager, &[mq::MQCA_DEAD_LETTER_Q_NAME])?;
    connection.close(manager)?;
    let [Attribute::Text(name)] = &answer[..] else { return Err(Reason::UNEXPECTED_ERROR.into()) };
    let queue_manager = Text::truncating(connection.queue_manager_name());
    let by = Context {
        queue_manager,
        user: Text::BLANK,
        application: Text::truncating(SYNTAX.command),
        coded_char_set_id: descriptor.coded_char_set_id,
    };
    let to = Transit { queue: Text::truncating(queue), queue_manager };
    let header = to.wrap_dead(&mut descriptor, reason, &by, ipc::clock::unix_ms());
    let name = String::from_utf8_lossy(name);
    connection.put1(&name, &mut descriptor, PutOptions::NONE, &[header, data].concat()).map(drop)
}
