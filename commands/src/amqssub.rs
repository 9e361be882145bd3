//! `amqssub`: prints what is published while it runs.

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use client::{Binding, Subscribe, SubscribeOptions};

use crate::amqsget::print_messages;
use crate::failure::{Failure, exit_code, say};
use crate::flags::parse_seconds;
use crate::login;

/// Subscribes to a topic and prints each publication as `message <DATA>`.
#[derive(Parser)]
#[command(name = "amqssub", version)]
pub(crate) struct Arguments {
    /// The topic string, which may have the wildcards + and #
    topic: String,
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
    /// End when no publication has come for this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_seconds)]
    wait: Duration,
}

pub fn main() -> ExitCode {
    exit_code(print_publications(&Arguments::parse()))
}

fn print_publications(arguments: &Arguments) -> Result<(), Failure> {
    say("Sample AMQSSUBA start");
    let mut connection = login::connect_sample(arguments.queue_manager.as_deref(), Binding::Any)?;
    let options =
        SubscribeOptions::CREATE | SubscribeOptions::MANAGED | SubscribeOptions::FAIL_IF_QUIESCING;
    let subscribed = connection
        .subscribe(&Subscribe::new(&arguments.topic, options))
        .map_err(Failure::of_call("MQSUB"))?;
    print_messages(connection, subscribed.queue, arguments.wait)?;
    say("Sample AMQSSUBA end");
    Ok(())
}
