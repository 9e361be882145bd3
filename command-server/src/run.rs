//! Carrying out a request, as the user who sent it.

use client::{CommandOutcome, Connection, Error, Message, Reason, Text};
use libmqm_sys::pcf::*;
use libmqm_sys::*;
use mqsc::{Datum, Item, ObjectType, Response, quoted};

use crate::inquiry::{self, Inquiry};
use crate::request::Parameters;
use crate::table::{self, Action, Command, Family};
use crate::wire::{self, Body, Fault, Heading, Parameter};

/// A request that has come back this often is taken to be what kills the command server.
const MAX_BACKOUTS: i32 = 20;

enum Stop {
    Fault(Fault),
    /// The connection has failed.
    Call(Error),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// The replies, in order.
pub fn answer(connection: &mut Connection, request: &Message) -> Result<Vec<Vec<u8>>, Error> {
    let heading = Heading { version: MQCFH_VERSION_1, command: MQCMD_NONE };
    let user = request.descriptor.user_identifier;
    let mut run = Run { connection, user, heading, replies: Vec::new() };
    let result = match request.descriptor.backout_count {
        ..MAX_BACKOUTS => wire::read(request, &mut run.heading),
        _ => Err(Fault::of(MQRC_UNEXPECTED_ERROR)),
    };
    match result.map_err(Stop::from).and_then(|body| run.carry_out(body)) {
        Ok(()) if run.replies.is_empty() => run.reply(&[]),
        Ok(()) => {}
        Err(Stop::Call(error)) => return Err(error),
        Err(Stop::Fault(Fault(reason, selector))) => {
            let culprit = selector.map(|it| (MQIACF_PARAMETER_ID, Datum::Integer(it.into())));
            run.replies.push(wire::write(run.heading, reason, culprit.as_slice()));
            run.replies.push(wire::write(run.heading, Reason(MQRCCF_COMMAND_FAILED), &[]));
        }
    }
    wire::number_in_order(&mut run.replies);
    Ok(run.replies)
}

struct Run<'a> {
    connection: &'a mut Connection,
    user: Text<12>,
    heading: Heading,
    replies: Vec<Vec<u8>>,
}

impl Run<'_> {
    fn reply(&mut self, parameters: &[Parameter]) {
        self.replies.push(wire::write(self.heading, Reason::NONE, parameters));
    }

    fn carry_out(&mut self, Body { parameters, mut filter }: Body) -> Result<(), Stop> {
        let command =
            table::find(self.heading.command).ok_or(Fault::of(MQRCCF_CFH_COMMAND_ERROR))?;
        let mut parameters = Parameters::new(parameters)?;
        let inquiry = match command.action {
            Action::Inquire { list } => Some(Inquiry::read(list, &mut parameters, filter.take())?),
            _ => None,
        };
        if let Some(filter) = filter {
            return Err(Fault::at(MQRCCF_FILTER_ERROR, filter.selector).into());
        }
        if matches!(command.action, Action::Escape) {
            return self.escape(parameters);
        }
        let rest = (command.name.read)(&command, &mut parameters)?
            + &parameters.take_terms(command.terms)?;
        if let Action::Edit { family, like } = command.action {
            return self.edit(&command, (family, like), &rest, parameters);
        }
        parameters.finish()?;
        let text = format!("{}{rest}", command.mqsc);
        if matches!(command.action, Action::Plain) {
            return self.require(&command, &text).map(drop);
        }
        let shown = self.require(&command, &format!("{text} ALL {}", Item::KEYWORD));
        let Some(inquiry) = inquiry else { return self.list_names(&command, shown) };
        for line in shown?.lines() {
            inquiry.reply(&command, Item::read_line(line)).inspect(|reply| self.reply(reply));
        }
        if self.replies.is_empty() { Err(Fault::of(command.missing).into()) } else { Ok(()) }
    }

    fn list_names(&mut self, command: &Command, shown: Result<String, Stop>) -> Result<(), Stop> {
        let Action::Names { names: names_selector, types: types_selector } = command.action else {
            return shown.map(drop);
        };
        let shown = match shown {
            Err(Stop::Fault(fault)) if fault == Fault::of(command.missing) => String::new(),
            shown => shown?,
        };
        let (mut names, mut types) = (Vec::new(), Vec::new());
        for line in shown.lines() {
            let parameters = inquiry::parameters(command, Item::read_line(line));
            let mut data = parameters.into_iter().map(|(_, (_, datum))| datum);
            if let Some(Datum::Text(name, _)) = data.next() {
                names.push(name);
            }
            // Where there are several types, that follows the name.
            if let Some(Datum::Integer(number)) = data.next() {
                types.push(number.try_into().unwrap_or(0));
            }
        }
        let mut reply = vec![(names_selector, Datum::Texts(names, command.name.width))];
        reply.extend(types_selector.map(|selector| (selector, Datum::Integers(types))));
        self.reply(&reply);
        Ok(())
    }

    /// Where the request does not give the object's type, each is tried. Looking it up instead would
    /// not give the same answer when the request is run again.
    fn edit(
        &mut self,
        command: &Command,
        (family, like): (&Family, Option<i32>),
        rest: &str,
        mut parameters: Parameters,
    ) -> Result<(), Stop> {
        let like =
            like.map(|selector| table::required_text(&mut parameters, selector)).transpose()?;
        let like = like.map(|name| format!(" LIKE({})", quoted(&name))).unwrap_or_default();
        let has_object = !like.is_empty() || ["ALTER", "DELETE"].contains(&command.mqsc);
        let types = family.take_types(&mut parameters, !has_object)?;
        let mut faults = Vec::new();
        for &object_type in &types {
            let (object, type_word) = family.spell(object_type);
            // Only a local queue can be purged.
            let rest = match command.mqsc == "DELETE" && object_type != ObjectType::LocalQueue {
                true => rest.strip_suffix(" PURGE").unwrap_or(rest),
                false => rest,
            };
            let result = parameters.clone().into_attributes(object_type).map_err(Stop::from);
            match result.and_then(|attributes| {
                let text = format!("{} {object}{rest}{type_word}{like}{attributes}", command.mqsc);
                self.require(command, &text)
            }) {
                Err(Stop::Fault(fault))
                    if fault.1.is_some() || fault.0.0 == MQRCCF_OBJECT_WRONG_TYPE =>
                {
                    faults.push(fault);
                }
                result => return result.map(drop),
            }
        }
        Err(faults.first().copied().unwrap_or(Fault::of(MQRC_UNEXPECTED_ERROR)).into())
    }

    /// As in IBM MQ, the escape succeeds whatever becomes of its command.
    fn escape(&mut self, mut parameters: Parameters) -> Result<(), Stop> {
        let mqsc = Datum::Integer(MQET_MQSC.into());
        if parameters.take(MQIACF_ESCAPE_TYPE).as_ref() != Some(&mqsc) {
            return Err(Fault::at(MQRCCF_ESCAPE_TYPE_ERROR, MQIACF_ESCAPE_TYPE).into());
        }
        let text = table::required_text(&mut parameters, MQCACF_ESCAPE_TEXT)?;
        parameters.finish()?;
        let mut blocks: Vec<String> = Vec::new();
        for line in self.run(&text)?.text.split_inclusive('\n') {
            match blocks.last_mut().filter(|_| !line.starts_with("AMQ")) {
                Some(block) => *block += line,
                None => blocks.push(line.to_owned()),
            }
        }
        for block in blocks {
            self.reply(&[
                (MQIACF_ESCAPE_TYPE, mqsc.clone()),
                (MQCACF_ESCAPE_TEXT, Datum::Text(block, 0)),
            ]);
        }
        Ok(())
    }

    fn require(&mut self, command: &Command, text: &str) -> Result<String, Stop> {
        let response = self.run(text)?;
        match response.reason() {
            _ if response.outcome == CommandOutcome::Done => Ok(response.text),
            Reason::UNKNOWN_OBJECT_NAME => Err(Fault::of(command.missing).into()),
            reason => Err(Fault(reason, None).into()),
        }
    }

    fn run(&mut self, text: &str) -> Result<Response, Stop> {
        match self.connection.command_as(self.user, text) {
            Ok(response) => Ok(Response { outcome: response.outcome, text: response.text }),
            Err(error) => Err(match error.reason() {
                Reason::CONNECTION_BROKEN => Stop::Call(error),
                Reason::DATA_LENGTH_ERROR => Fault::of(MQRCCF_COMMAND_LENGTH_ERROR).into(),
                reason => Fault(reason, None).into(),
            }),
        }
    }
}
