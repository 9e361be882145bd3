//! `pairmq dump` and `pairmq load`: messages to and from SQLite files.

use std::path::PathBuf;

use client::{Binding, Connect, Connection};
use indicatif::{ProgressBar, ProgressStyle};
use mqsdb::{Dumped, Error, Event};

use crate::failure::{Code, Failure, say, warn};

#[derive(clap::Args)]
pub struct Dump {
    #[arg(value_name = "QMGR")]
    queue_manager: String,
    queue: String,
    /// The folder in which to make QMGR-QUEUE-YYYY_MM_DD.mqsdb
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Take each message off the queue once its row is on the disk
    #[arg(long)]
    remove: bool,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct Load {
    #[arg(value_name = "QMGR")]
    queue_manager: String,
    queue: String,
    file: PathBuf,
    /// Start at the first row, even if some or all have been loaded on this queue before
    #[arg(long)]
    again: bool,
}

impl Dump {
    pub fn run(&self) -> Result<(), Failure> {
        let Self { queue_manager, queue, folder, remove, overwrite } = self;
        let dump = mqsdb::Dump { queue, folder, remove: *remove, overwrite: *overwrite };
        let verb = if *remove { "Moved" } else { "Copied" };
        let (dumped, moved) =
            watch(queue_manager, |first, second, tell| dump.run_with(first, second, tell))?;
        let Dumped { path, messages } = dumped.map_err(|error| match error {
            Error::Exists(ref path) if path.extension().is_some_and(|it| it == "unfinished") => {
                Failure::new(Code::Exists, format!("{error}. Move it away: it may hold messages."))
            }
            Error::Exists(_) => {
                Failure::new(Code::Exists, format!("{error}. --overwrite replaces it."))
            }
            _ => stopped(&error, moved.filter(|_| *remove), "moved", "The same command"),
        })?;
        say(format!("{verb} {messages} messages from {queue} to {}.", path.display()));
        Ok(())
    }
}

impl Load {
    pub fn run(&self) -> Result<(), Failure> {
        let Self { queue_manager, queue, file, again } = self;
        if file.extension().is_some_and(|it| it == "unfinished") {
            warn("This dump was interrupted, so its last rows may be on their old queue too.");
        }
        let load = mqsdb::Load { queue, file, again: *again };
        let (loaded, moved) =
            watch(queue_manager, |first, second, tell| load.run(first, second, tell))?;
        let messages = loaded.map_err(|error| match error {
            Error::AlreadyLoaded(_) | Error::Changed(_) => Failure::new(
                Code::Exists,
                format!("{}: {error}. --again loads it from the start.", file.display()),
            ),
            _ if *again => stopped(&error, moved, "loaded", "The command without --again"),
            _ => stopped(&error, moved, "loaded", "The same command"),
        })?;
        say(format!("Loaded {messages} messages from {} on {queue}.", file.display()));
        Ok(())
    }
}

fn stopped(error: &Error, moved: Option<u64>, verb: &str, sequel: &str) -> Failure {
    let progress = moved
        .map(|moved| format!("\n{moved} messages are {verb}. {sequel} carries on from there."));
    Failure::new(Code::Failed, format!("{error}{}", progress.unwrap_or_default()))
}

/// Does the work under a bar, which shows only on a terminal. Also returns how far it got.
fn watch<T>(
    queue_manager: &str,
    work: impl FnOnce(&mut Connection, Option<&mut Connection>, &mut dyn FnMut(Event)) -> T,
) -> Result<(T, Option<u64>), Failure> {
    let mut connection = Connection::connect(queue_manager).map_err(Failure::of_call("MQCONNX"))?;
    // Through a channel, a second connection might reach another queue manager.
    let local = Connect::new(connection.queue_manager_name()).binding(Binding::Local);
    let mut second = connection.channel_name().map_or_else(|| local.connect().ok(), |_| None);
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} messages, {eta}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is sound"));
    let mut moved = None;
    let result = work(&mut connection, second.as_mut(), &mut |event| match event {
        Event::Expecting(messages) => bar.set_length(messages),
        Event::Moved(messages) => bar.set_position(*moved.insert(messages)),
        Event::Remark(remark) => bar.suspend(|| warn(remark)),
    });
    bar.finish_and_clear();
    for mut connection in second.into_iter().chain([connection]) {
        // All is committed or backed out by now, which a failure to disconnect cannot change.
        let _ = connection.backout().and_then(|()| connection.disconnect());
    }
    Ok((result, moved))
}
