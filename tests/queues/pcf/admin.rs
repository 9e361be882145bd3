//! An administration program. It lays out PCF for itself, and shares nothing with the server.

use std::collections::BTreeMap;

pub use libmqm_sys::pcf::*;
pub use libmqm_sys::*;

use crate::fixture::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Number(i32),
    Numbers(Vec<i32>),
    Word(String),
    Words(Vec<String>),
    Bytes(Vec<u8>),
    /// An operator and a value.
    Filter(i32, Box<Field>),
}

pub use Field::{Bytes, Number, Numbers};

pub fn word(text: &str) -> Field {
    Field::Word(text.to_owned())
}

pub fn words(texts: &[&str]) -> Field {
    Field::Words(texts.iter().map(|&text| text.to_owned()).collect())
}

pub fn filter(operator: i32, value: Field) -> Field {
    Field::Filter(operator, Box::new(value))
}

pub type Fields = BTreeMap<i32, Field>;

#[derive(Debug)]
pub struct Response {
    pub descriptor: MessageDescriptor,
    pub reason: i32,
    /// Texts are without their padding.
    pub fields: Fields,
}

pub fn encode(order: fn(i32) -> [u8; 4], command: i32, fields: &[(i32, Field)]) -> Vec<u8> {
    let long = |length: usize| i32::try_from(length).unwrap();
    let numbers = |numbers: &[i32]| Vec::from_iter(numbers.iter().copied().flat_map(order));
    let mut data = numbers(&[MQCFT_COMMAND, 36, 3, command, 1, 1, 0, 0, long(fields.len())]);
    for (selector, field) in fields {
        let (operator, field) = match field {
            Field::Filter(operator, value) => (Some(*operator), &**value),
            field => (None, field),
        };
        let (kind, fixed, mut rest) = match (field, operator) {
            (Number(number), None) => (MQCFT_INTEGER, vec![*number], vec![]),
            (Number(number), _) => (MQCFT_INTEGER_FILTER, vec![*number], vec![]),
            (Numbers(list), _) => (MQCFT_INTEGER_LIST, vec![long(list.len())], numbers(list)),
            (Field::Word(text), None) => {
                (MQCFT_STRING, vec![0, long(text.len())], text.clone().into())
            }
            (Field::Word(text), _) => {
                (MQCFT_STRING_FILTER, vec![0, long(text.len())], text.clone().into())
            }
            (Field::Words(list), _) => {
                let padded = list.iter().flat_map(|text| format!("{text:48}").into_bytes());
                (MQCFT_STRING_LIST, vec![0, long(list.len()), 48], padded.collect())
            }
            (Bytes(bytes), _) => (MQCFT_BYTE_STRING, vec![long(bytes.len())], bytes.clone()),
            (Field::Filter(..), _) => unreachable!(),
        };
        rest.resize(rest.len().next_multiple_of(4), 0);
        let body =
            [numbers(&[*selector]), numbers(operator.as_slice()), numbers(&fixed), rest].concat();
        data.extend([numbers(&[kind, long(8 + body.len())]), body].concat());
    }
    data
}

fn number(data: &[u8], index: usize) -> i32 {
    i32::from_ne_bytes(data[4 * index..][..4].try_into().unwrap())
}

fn decode(mut data: &[u8]) -> Fields {
    let text = |bytes: &[u8]| str::from_utf8(bytes).unwrap().trim_end_matches(' ').to_owned();
    let mut fields = Fields::new();
    while !data.is_empty() {
        let size = |index| usize::try_from(number(data, index)).unwrap();
        let field = match number(data, 0) {
            MQCFT_INTEGER => Number(number(data, 3)),
            MQCFT_INTEGER_LIST => {
                Numbers((0..size(3)).map(|index| number(data, 4 + index)).collect())
            }
            MQCFT_STRING => Field::Word(text(&data[20..][..size(4)])),
            MQCFT_STRING_LIST => {
                Field::Words(data[24..].chunks(size(5)).take(size(4)).map(text).collect())
            }
            MQCFT_BYTE_STRING => Bytes(data[16..][..size(3)].to_vec()),
            other => panic!("a structure of type {other}"),
        };
        assert_eq!(fields.insert(number(data, 2), field), None, "{} twice", number(data, 2));
        data = &data[size(1)..];
    }
    fields
}

pub struct Admin {
    pub connection: Connection,
    pub replies: Queue,
    /// That of its requests, whose context it sets.
    pub descriptor: MessageDescriptor,
}

impl Admin {
    /// Its replies come to `Q`.
    pub fn new(manager: &Manager) -> Self {
        let Application { connection, queue } = manager.application();
        let descriptor = MessageDescriptor {
            msg_type: MQMT_REQUEST,
            format: Text(*b"MQADMIN "),
            reply_to_q: Text::truncating("Q"),
            user_identifier: Text::truncating("mqm"),
            ..Default::default()
        };
        Self { connection, replies: queue, descriptor }
    }

    pub fn send(&mut self, data: &[u8]) -> Id {
        let (mut descriptor, options) = (self.descriptor, PutOptions::SET_IDENTITY_CONTEXT);
        self.connection.put1("SYSTEM.ADMIN.COMMAND.QUEUE", &mut descriptor, options, data).unwrap();
        descriptor.msg_id
    }

    pub fn post(&mut self, command: i32, fields: &[(i32, Field)]) -> Id {
        self.send(&encode(i32::to_ne_bytes, command, fields))
    }

    /// Checks that the replies are numbered with no gap or repeat.
    pub fn receive(&mut self, correl_id: Id) -> Vec<Response> {
        let (get, mut responses) = (Get::default().correl_id(correl_id).wait(PATIENCE), Vec::new());
        for place in 1.. {
            let Message { descriptor, data, .. } = self.connection.get(self.replies, &get).unwrap();
            let (reason, fields) = (number(&data, 7), decode(&data[36..]));
            assert_eq!((number(&data, 0), number(&data, 4)), (MQCFT_RESPONSE, place));
            assert_eq!(number(&data, 6), if reason == 0 { MQCC_OK } else { MQCC_FAILED });
            assert_eq!(usize::try_from(number(&data, 8)), Ok(fields.len()));
            responses.push(Response { descriptor, reason, fields });
            if number(&data, 5) == MQCFC_LAST {
                break;
            }
        }
        responses
    }

    pub fn ask(&mut self, command: i32, fields: &[(i32, Field)]) -> Vec<Response> {
        let id = self.post(command, fields);
        self.receive(id)
    }

    pub fn reason(&mut self, command: i32, fields: &[(i32, Field)]) -> i32 {
        self.ask(command, fields)[0].reason
    }

    #[track_caller]
    pub fn run(&mut self, command: i32, fields: &[(i32, Field)]) -> Vec<Fields> {
        let responses = self.ask(command, fields);
        assert_eq!(responses[0].reason, 0, "{command} {fields:?}: {responses:?}");
        responses.into_iter().map(|response| response.fields).collect()
    }

    /// One parameter of each reply.
    #[track_caller]
    pub fn column(&mut self, command: i32, fields: &[(i32, Field)], selector: i32) -> Vec<Field> {
        let of =
            |fields: Fields| fields.get(&selector).unwrap_or_else(|| panic!("{fields:?}")).clone();
        self.run(command, fields).into_iter().map(of).collect()
    }
}

pub fn local_queue(name: &str) -> [(i32, Field); 2] {
    [(MQCA_Q_NAME, word(name)), (MQIA_Q_TYPE, Number(MQQT_LOCAL))]
}

/// With a queue `Q`, and no listener whatever the tests' binding. Faults are armed in its home.
pub fn local_manager() -> Manager {
    let mut scratch = checker::Scratch::new(executables()).unwrap();
    scratch.set_variable("PAIRMQ_FAULTS", scratch.home().to_owned());
    scratch.create(&[]).and_then(|()| scratch.start()).unwrap();
    scratch.mqsc("DEFINE QLOCAL(Q)").unwrap();
    Manager(scratch)
}
