//! From what a DISPLAY shows of each object to the parameters of a reply.

use std::cmp::Ordering;

use libmqm_sys::pcf::*;
use mqsc::{Datum, Item};

use crate::request::{Parameters, misplaced};
use crate::table::{Command, Form, Term};
use crate::wire::{Fault, Filter, Parameter};

/// Those that ask for a group of attributes get all.
const EVERYTHING: [i32; 8] = [
    MQIACF_ALL,
    MQIACF_MONITORING,
    MQIACF_Q_MGR_SYSTEM,
    MQIACF_Q_MGR_EVENT,
    MQIACF_Q_MGR_DQM,
    MQIACF_Q_MGR_CLUSTER,
    MQIACF_Q_MGR_PUBSUB,
    MQIACF_Q_MGR_STATUS_LOG,
];

/// Which objects and attributes are wanted.
pub struct Inquiry {
    /// None for all.
    attributes: Option<Vec<i32>>,
    filter: Option<Filter>,
}

impl Inquiry {
    /// `list` is the parameter that lists attributes.
    pub fn read(
        list: i32,
        parameters: &mut Parameters,
        filter: Option<Filter>,
    ) -> Result<Self, Fault> {
        let attributes = match parameters.take(list) {
            None => None,
            Some(Datum::Integers(selectors)) => Some(selectors),
            Some(other) => return Err(misplaced(list, &other)),
        };
        let is_partial =
            |list: &Vec<i32>| !list.is_empty() && !list.iter().any(|it| EVERYTHING.contains(it));
        filter.as_ref().map(check).transpose()?;
        Ok(Self { attributes: attributes.filter(is_partial), filter })
    }

    /// None if the filter leaves the object out.
    pub fn reply(&self, command: &Command, items: Vec<Item>) -> Option<Vec<Parameter>> {
        let mut passes = self.filter.is_none();
        let mut reply = Vec::new();
        for (is_basic, (selector, datum)) in parameters(command, items) {
            let filter = self.filter.as_ref().filter(|filter| filter.selector == selector);
            passes |= filter.is_some_and(|filter| holds(filter, &datum));
            let is_asked = self.attributes.as_ref().is_none_or(|list| list.contains(&selector));
            if is_basic || is_asked || filter.is_some() {
                reply.push((selector, datum));
            }
        }
        passes.then_some(reply)
    }
}

/// Each with whether it is returned unasked. The first item is the object's name.
pub fn parameters(command: &Command, mut items: Vec<Item>) -> Vec<(bool, Parameter)> {
    (command.amend)(&mut items);
    let convert = |(index, item): (usize, Item)| {
        let parameter = match (item.selector, item.datum) {
            (None, Datum::Text(name, _)) if index == 0 => {
                (command.name.selector, Datum::Text(name, command.name.width))
            }
            (Some(selector), datum) => (selector, datum),
            (None, datum) => {
                let term = command.terms.iter().find(|term| term.keyword == item.keyword)?;
                (term.selector, numbered(term, datum)?)
            }
        };
        Some((item.is_basic, parameter))
    };
    items.into_iter().enumerate().filter_map(convert).collect()
}

fn numbered(term: &Term, datum: Datum) -> Option<Datum> {
    let Form::Words(words) = term.form else { return Some(datum) };
    let Datum::Text(text, _) = datum else { return None };
    words.iter().find(|(_, word)| *word == text).map(|(number, _)| Datum::Integer((*number).into()))
}

fn check(filter: &Filter) -> Result<(), Fault> {
    let is_generic = match filter.operator {
        MQCFOP_LESS..=MQCFOP_NOT_LESS | MQCFOP_CONTAINS | MQCFOP_EXCLUDES => Some(false),
        MQCFOP_LIKE | MQCFOP_NOT_LIKE | MQCFOP_CONTAINS_GEN | MQCFOP_EXCLUDES_GEN => Some(true),
        _ => None,
    };
    let reason = match (&filter.value, is_generic) {
        (_, Some(false)) | (Datum::Text(..), Some(true)) => return Ok(()),
        (Datum::Text(..), _) => MQRCCF_CFSF_OPERATOR_ERROR,
        (Datum::Bytes(_), _) => MQRCCF_CFBF_OPERATOR_ERROR,
        _ => MQRCCF_CFIF_OPERATOR_ERROR,
    };
    Err(Fault::at(reason, filter.selector))
}

/// An operator is a set of bits: the outcomes that pass, and whether it is for lists or generic.
fn holds(filter: &Filter, actual: &Datum) -> bool {
    const GENERIC: i32 = MQCFOP_LIKE & !MQCFOP_EQUAL;
    let text_order = |text: &str, wanted: &str| match wanted.strip_suffix('*') {
        Some(start) if filter.operator & GENERIC != 0 && text.starts_with(start) => Ordering::Equal,
        _ => text.cmp(wanted),
    };
    let found = |is_there: bool| if is_there { Ordering::Equal } else { Ordering::Less };
    let order = match (actual, &filter.value) {
        (Datum::Integer(number), Datum::Integer(wanted)) => number.cmp(wanted),
        (Datum::Bytes(bytes), Datum::Bytes(wanted)) => bytes.cmp(wanted),
        (Datum::Text(text, _), Datum::Text(wanted, _)) => text_order(text, wanted),
        (Datum::Integers(list), Datum::Integer(wanted)) => {
            found(list.iter().any(|number| i64::from(*number) == *wanted))
        }
        (Datum::Texts(list, _), Datum::Text(wanted, _)) => {
            found(list.iter().any(|text| text_order(text, wanted).is_eq()))
        }
        _ => return false,
    };
    let bit = match order {
        Ordering::Less => MQCFOP_LESS,
        Ordering::Equal => MQCFOP_EQUAL,
        Ordering::Greater => MQCFOP_GREATER,
    };
    filter.operator & bit != 0
}
