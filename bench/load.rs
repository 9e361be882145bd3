//! Runs `load.c`, which drives PairMQ through `libmqm`.

use std::env;
use std::process::{Command, Stdio};
use std::time::Duration;

use checker::Scratch;

use crate::Result;
use crate::fixture::BODY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pairs,
    Puts,
    Request,
    Stream,
    Stall,
}

/// `load.c` says what each kind is. Each connection has a queue of its own.
#[derive(Clone, Copy)]
pub struct Work {
    pub kind: Kind,
    pub connections: usize,
    pub body_bytes: usize,
    pub is_durable: bool,
}

/// What one run of some work achieved.
pub struct Round {
    pub steps_a_second: f64,
    /// Of single steps. A stream has none.
    pub times: Vec<Duration>,
}

impl Work {
    pub const PERIOD: Duration = Duration::from_secs(1);
    pub const STREAMED: u64 = 256 * 512;

    pub const fn new(kind: Kind, connections: usize) -> Self {
        Self { kind, connections, body_bytes: BODY.len(), is_durable: false }
    }

    pub const fn durable(self) -> Self {
        Self { is_durable: true, ..self }
    }

    pub const fn of_bytes(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }

    /// Defines the queues. With a port, the program is a client over TCP.
    pub fn command(self, scratch: &Scratch, port: Option<u16>, queue: &str) -> Result<Command> {
        let suffixes = (0..self.connections).map(|number| number.to_string());
        for suffix in suffixes.chain((self.kind == Kind::Request).then(|| "REPLIES".to_owned())) {
            scratch.mqsc(&format!("DEFINE QLOCAL({queue}_{suffix}) MAXDEPTH(999999999)"))?;
        }
        let amount = match self.kind {
            Kind::Stream => Self::STREAMED,
            Kind::Stall => u64::MAX,
            _ => Self::PERIOD.as_millis().try_into()?,
        };
        let program = env::var("LOAD").map_err(|_| "LOAD is not set: use `make bench`")?;
        let mut command = Command::new(program);
        command.args([&format!("{:?}", self.kind).to_lowercase(), scratch.name(), queue]);
        command.args(
            [self.connections, self.body_bytes, self.is_durable.into()].map(|it| it.to_string()),
        );
        command.arg(amount.to_string()).env("PAIRMQ_HOME", scratch.home()).stderr(Stdio::inherit());
        if let Some(port) = port {
            command.env("MQ_CONNECT_TYPE", "CLIENT").env("MQSERVER", Scratch::server(port));
        }
        Ok(command)
    }

    /// The program checks that each message came back, in order, and this that none is left over.
    pub fn run(self, scratch: &Scratch, port: Option<u16>, queue: &str) -> Result<Round> {
        let output = self.command(scratch, port, queue)?.output()?;
        if !output.status.success() {
            return Err(format!("the load ended with {}", output.status).into());
        }
        let depths = scratch.mqsc(&format!("DISPLAY QLOCAL({queue}_*) CURDEPTH"))?;
        if depths.matches("CURDEPTH(").count() != depths.matches("CURDEPTH(0)").count() {
            return Err(format!("messages are left over: {depths}").into());
        }
        let numbers = String::from_utf8(output.stdout)?;
        let numbers = numbers.lines().map(|it| Ok(it.parse()?)).collect::<Result<Vec<u64>>>()?;
        let [steps, nanoseconds, ref times @ ..] = numbers[..] else {
            return Err("the load printed nothing".into());
        };
        let steps_a_second = steps as f64 / Duration::from_nanos(nanoseconds).as_secs_f64();
        Ok(Round {
            steps_a_second,
            times: times.iter().copied().map(Duration::from_nanos).collect(),
        })
    }
}
