//! The repository manager: it tells other members of this one's cluster definitions, and learns of
//! theirs. It is a client that holds nothing which the controller does not, and no message that an
//! application puts ever passes through it.

mod controller;

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use client::{
    Binding, Connect, Connection, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions,
    Queue, Reason, Text,
};
use cluster::wire::LIST_BYTES_MAX;
use cluster::{COMMAND_QUEUE, Detail, Fact, Letter, Repository, TRANSMIT_QUEUE};
use content::Transit;
use mqsc::{ObjectType, Value};
use process::{Failure, fault};
use protocol::home::Folder;

use self::controller::Controller;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// The controller ends the wait when it has something to tell.
const WAIT: Duration = Duration::from_secs(3600);
/// Keeps a unit of work within the smallest sensible MAXUMSGS.
const LETTERS_PER_COMMIT: usize = 50;

pub fn main() -> ExitCode {
    process::run_worker(|folder| {
        let served = RepositoryManager::start(&folder).and_then(RepositoryManager::serve);
        served.map_err(|error| Failure::Transient(error.to_string()))
    })
}

struct RepositoryManager {
    repository: Repository,
    /// It also sends, so that letters can be committed before the message that caused them.
    controller: Controller,
    transmission_queue: Queue,
    listening: Connection,
    command_queue: Queue,
}

impl RepositoryManager {
    fn start(folder: &Folder) -> Result<Self> {
        let connect = |queue: &str, options| -> Result<_> {
            let mut connection =
                Connect::new(folder.name().as_str()).binding(Binding::Local).connect()?;
            let opened = connection.open(queue, options);
            Ok((opened.map_err(|error| format!("cannot open {queue}: {error}"))?, connection))
        };
        let (command_queue, listening) = connect(COMMAND_QUEUE, OpenOptions::INPUT_SHARED)?;
        let (transmission_queue, sending) = connect(TRANSMIT_QUEUE, OpenOptions::OUTPUT)?;
        let mut controller = Controller(sending);
        let repository = Repository::new(folder.name().into(), controller.load()?);
        Ok(Self { repository, controller, transmission_queue, listening, command_queue })
    }

    fn serve(mut self) -> Result {
        let mut is_survey_due = true;
        loop {
            let poll = self.controller.poll()?;
            let unix_ms = ipc::clock::unix_ms().try_into().unwrap_or(0);
            if is_survey_due || poll.is_survey_due {
                let mut survey = self.controller.survey()?;
                survey.iter_mut().for_each(name_this_host);
                self.repository.define(&survey, unix_ms);
            }
            poll.questions.into_iter().for_each(|name| self.repository.ask(name, unix_ms));
            self.work()?;
            // After a quiet hour, a survey also drops what has been gone for long.
            let began = std::time::Instant::now();
            is_survey_due = !self.hear()? && began.elapsed() >= WAIT;
        }
    }

    /// False if no message came.
    fn hear(&mut self) -> Result<bool> {
        let options = GetOptions::SYNCPOINT | GetOptions::ACCEPT_TRUNCATED_MSG;
        let get = Get::new(options).buffer_length(LIST_BYTES_MAX + 1).wait(WAIT);
        let message = match self.listening.get(self.command_queue, &get) {
            Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => return Ok(false),
            got => got.map_err(|error| format!("cannot get from {COMMAND_QUEUE}: {error}"))?,
        };
        if let Err(cause) = self.repository.hear(&message.data) {
            tracing::warn!("discarded a message on {COMMAND_QUEUE}: {cause}");
        }
        self.work()?;
        self.listening.commit()?;
        Ok(true)
    }

    fn work(&mut self) -> Result {
        let work = self.repository.take_work();
        work.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.controller.store(&work.store_first)?;
        for letters in work.letters.chunks(LETTERS_PER_COMMIT) {
            fault::point("repository.stored");
            letters.iter().try_for_each(|letter| self.send(letter))?;
            self.controller.0.commit()?;
        }
        self.controller.store(&work.store_last)
    }

    fn send(&mut self, letter: &Letter) -> Result {
        let mut descriptor =
            MessageDescriptor { persistence: MessageDescriptor::PERSISTENT, ..Default::default() };
        let transit =
            Transit { queue: Text::truncating(COMMAND_QUEUE), queue_manager: Text::BLANK };
        let data = [&transit.wrap(&mut descriptor)[..], &letter.bytes].concat();
        descriptor.correl_id = letter.channel.correl_id();
        (self.controller.0.put(
            self.transmission_queue,
            &mut descriptor,
            PutOptions::SYNCPOINT,
            &data,
        ))
        .map_err(|error| format!("cannot put to {TRANSMIT_QUEUE}: {error}"))?;
        Ok(())
    }
}

/// A receiver whose CONNAME is blank, or only a port, is advertised with this machine's name.
fn name_this_host(definition: &mut Fact) {
    if let Detail::Object(channel) = &mut definition.detail
        && channel.object_type() == ObjectType::ClusterReceiverChannel
        && let stated = channel.text("CONNAME").trim()
        && (stated.is_empty() || (stated.starts_with('(') && !stated.contains(',')))
        && let Ok(host) = nix::unistd::gethostname()
    {
        channel.set("CONNAME", Value::Text(format!("{}{stated:.7}", host.display())));
    }
}
