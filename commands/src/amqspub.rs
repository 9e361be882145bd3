//! `amqspub`: publishes each line of its input.

use std::process::ExitCode;

use clap::Parser;
use client::{Binding, Open, OpenOptions};

use crate::amqsput::put_input;
use crate::failure::{Failure, exit_code, say};
use crate::login;

/// Publishes each line of standard input to a topic as one MQSTR message.
///
/// An empty line ends the input. The messages have the topic's default persistence.
#[derive(Parser)]
#[command(name = "amqspub", version)]
pub(crate) struct Arguments {
    /// The topic string
    topic: String,
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
}

pub fn main() -> ExitCode {
    exit_code(publish_lines(&Arguments::parse()))
}

fn publish_lines(arguments: &Arguments) -> Result<(), Failure> {
    say("Sample AMQSPUBA start");
    let mut connection = login::connect_sample(arguments.queue_manager.as_deref(), Binding::Any)?;
    say(format!("target topic is {}", arguments.topic));
    let options = OpenOptions::OUTPUT | OpenOptions::FAIL_IF_QUIESCING;
    let opened = connection
        .open_with(&Open::topic("", &arguments.topic, options))
        .map_err(Failure::of_call("MQOPEN"))?;
    put_input(connection, opened.queue)?;
    say("Sample AMQSPUBA end");
    Ok(())
}
