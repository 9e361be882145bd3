//! `pairmq browse`: prints a queue's messages, and leaves them there.

use std::io::{self, BufWriter, ErrorKind, Write};

use client::{Connection, Get, GetOptions, Message, OpenOptions, Reason};
use mqsc::{hex, printable};
use mqsdb::json::{descriptor, property_as_json, text};
use serde_json::{Map, Value as Json, json};

use crate::failure::{Code, Failure, warn};

const BYTES_IN_A_LINE: usize = 16;

#[derive(clap::Args)]
pub struct Browse {
    #[arg(value_name = "QMGR")]
    queue_manager: String,
    queue: String,
    /// Print a line of JSON for each message
    #[arg(long)]
    json: bool,
    /// Stop after this many messages
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

impl Browse {
    pub fn run(&self) -> Result<(), Failure> {
        let mut connection =
            Connection::connect(&self.queue_manager).map_err(Failure::of_call("MQCONNX"))?;
        let options = OpenOptions::BROWSE | OpenOptions::NO_READ_AHEAD;
        let queue = connection.open(&self.queue, options).map_err(Failure::of_call("MQOPEN"))?;
        let how = GetOptions::BROWSE_NEXT | GetOptions::PROPERTIES_IN_HANDLE;
        let get = Get::new(how | GetOptions::FAIL_IF_QUIESCING).with_handle();
        let (mut output, mut count) = (BufWriter::new(io::stdout().lock()), 0);
        let mut printed = Ok(());
        while let (Ok(()), left @ 1..) = (&printed, self.limit.unwrap_or(usize::MAX) - count) {
            match connection.get_batch(queue, &get, left) {
                Ok(messages) => {
                    printed = messages.iter().try_for_each(|message| {
                        count += 1;
                        match self.json {
                            true => writeln!(output, "{}", as_json(message)),
                            false => print(&mut output, count, message),
                        }
                    });
                }
                Err(error) if error.reason() == Reason::NO_MSG_AVAILABLE => break,
                Err(error) if error.reason() == Reason::FILE_SYSTEM_ERROR => {
                    warn("A non-persistent message was lost with its cache.");
                }
                Err(error) => return Err(Failure::of_call("MQGET")(error)),
            }
        }
        if !self.json {
            printed = printed.and_then(|()| writeln!(output, "{count} messages browsed."));
        }
        let _ = connection.disconnect();
        match printed.and_then(|()| output.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::new(Code::Failed, format!("cannot write the messages: {error}")))
            }
            _ => Ok(()),
        }
    }
}

fn print(output: &mut impl Write, number: usize, message: &Message) -> io::Result<()> {
    writeln!(output, "Message {number}")?;
    for (name, field) in descriptor(&message.descriptor) {
        match field {
            Json::Null => {}
            Json::String(text) => writeln!(output, "  {name:17}{}", printable(&text))?,
            number => writeln!(output, "  {name:17}{number}")?,
        }
    }
    for property in message.properties.iter() {
        let line = format!("{} = {}", property.name, property_as_json(property.value));
        writeln!(output, "  {:17}{}", "Property", printable(&line))?;
    }
    writeln!(output, "  {:17}{} bytes", "Data", message.data.len())?;
    if let Some(text) = text(&message.descriptor, &message.data, false) {
        text.lines().try_for_each(|line| writeln!(output, "    {}", printable(line)))?;
    } else {
        for (line, bytes) in message.data.chunks(BYTES_IN_A_LINE).enumerate() {
            let shown = |&byte: &u8| if matches!(byte, b' '..=b'~') { byte.into() } else { '.' };
            let words: Vec<_> = bytes.chunks(4).map(hex).collect();
            let (offset, text) =
                (line * BYTES_IN_A_LINE, String::from_iter(bytes.iter().map(shown)));
            writeln!(output, "    {offset:08X}  {:35}  {text}", words.join(" "))?;
        }
    }
    writeln!(output)
}

fn as_json(message: &Message) -> Json {
    let descriptor: Map<_, _> =
        descriptor(&message.descriptor).map(|(name, field)| (name.to_owned(), field)).collect();
    let properties: Map<_, _> = (message.properties.iter())
        .map(|property| (property.name.to_owned(), property_as_json(property.value)))
        .collect();
    let (form, data) = text(&message.descriptor, &message.data, false)
        .map_or_else(|| ("hex", hex(&message.data)), |it| ("text", it));
    json!({"descriptor": descriptor, "properties": properties, "length": message.data.len(), form: data})
}
