//! From a command's parameters to MQSC. Every text is quoted, so none can become a keyword.

use libmqm_sys::pcf::*;
use mqsc::{Datum, ObjectType, quoted};

use crate::table::{Form, Term};
use crate::wire::{Fault, Parameter};

/// The parameters that have not been used yet.
#[derive(Clone)]
pub struct Parameters(Vec<Parameter>);

/// The reasons for a parameter that is repeated, and for one that does not belong.
fn reasons(datum: &Datum) -> (i32, i32) {
    match datum {
        Datum::Integer(_) => (MQRCCF_CFIN_DUPLICATE_PARM, MQRCCF_CFIN_PARM_ID_ERROR),
        Datum::Integers(_) => (MQRCCF_CFIL_PARM_ID_ERROR, MQRCCF_CFIL_PARM_ID_ERROR),
        Datum::Text(..) => (MQRCCF_CFST_DUPLICATE_PARM, MQRCCF_CFST_PARM_ID_ERROR),
        Datum::Texts(..) => (MQRCCF_CFSL_DUPLICATE_PARM, MQRCCF_CFSL_PARM_ID_ERROR),
        Datum::Bytes(_) => (MQRCCF_CFBS_DUPLICATE_PARM, MQRCCF_CFBS_PARM_ID_ERROR),
    }
}

pub fn misplaced(selector: i32, datum: &Datum) -> Fault {
    Fault::at(reasons(datum).1, selector)
}

impl Parameters {
    pub fn new(mut list: Vec<Parameter>) -> Result<Self, Fault> {
        list.sort_by_key(|(selector, _)| *selector);
        match list.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some([(selector, datum), _]) => Err(Fault::at(reasons(datum).0, *selector)),
            _ => Ok(Self(list)),
        }
    }

    pub fn take(&mut self, selector: i32) -> Option<Datum> {
        let index = self.0.iter().position(|parameter| parameter.0 == selector)?;
        Some(self.0.remove(index).1)
    }

    pub fn take_text(&mut self, selector: i32) -> Result<Option<String>, Fault> {
        match self.take(selector) {
            None => Ok(None),
            Some(Datum::Text(text, _)) => Ok(Some(text)),
            Some(other) => Err(misplaced(selector, &other)),
        }
    }

    /// The MQSC for those of `terms` that are given, each after a blank.
    pub fn take_terms(&mut self, terms: &[Term]) -> Result<String, Fault> {
        let mut text = String::new();
        for term in terms {
            let value = self.take(term.selector).map(|datum| term.value(&datum)).transpose()?;
            match (term.keyword, value.filter(|value| !value.is_empty())) {
                (_, None) => {}
                ("", Some(keyword)) => text += &format!(" {keyword}"),
                (keyword, Some(value)) => text += &format!(" {keyword}({value})"),
            }
        }
        Ok(text)
    }

    /// The MQSC for all that is left, as attributes of an object.
    pub fn into_attributes(self, object_type: ObjectType) -> Result<String, Fault> {
        let spell = |(selector, datum): &Parameter| {
            let is_it = |row: &&mqsc::Attribute| row.selector == Some(*selector);
            let row = object_type.attributes().iter().find(is_it);
            let row =
                row.filter(|row| !row.effect.is_read_only()).ok_or(misplaced(*selector, datum))?;
            let spelled = row.spell(datum).ok_or(Fault::at(MQRCCF_ATTR_VALUE_ERROR, *selector))?;
            Ok(format!(" {spelled}"))
        };
        self.0.iter().map(spell).collect()
    }

    pub fn finish(self) -> Result<(), Fault> {
        self.0.first().map_or(Ok(()), |(selector, datum)| Err(misplaced(*selector, datum)))
    }
}

impl Term {
    /// What stands for `datum` in MQSC. Blank if the keyword is to be left out.
    pub fn value(&self, datum: &Datum) -> Result<String, Fault> {
        let not_valid = Fault::at(self.not_valid, self.selector);
        Ok(match (self.form, datum) {
            (Form::Ignored, _) => String::new(),
            (Form::Number, Datum::Integer(number)) => number.to_string(),
            (Form::Text, Datum::Text(text, _)) if text.is_empty() => String::new(),
            (Form::Text, Datum::Text(text, _)) => quoted(text),
            (Form::Text, Datum::Texts(texts, _)) => {
                Vec::from_iter(texts.iter().map(|text| quoted(text))).join(",")
            }
            (Form::Words(words), &Datum::Integer(given)) => {
                let found = words.iter().find(|(number, _)| i64::from(*number) == given);
                found.ok_or(not_valid)?.1.to_owned()
            }
            (Form::Like(.., Some(any)), &Datum::Integer(given)) if i64::from(any) == given => {
                String::new()
            }
            (Form::Like(object_type, keyword, _), _) => {
                let spelled = object_type.attribute(keyword).and_then(|row| row.spell_value(datum));
                // The table's own words, which need no quotes.
                spelled.ok_or(not_valid)?.replace('\'', "")
            }
            _ => return Err(misplaced(self.selector, datum)),
        })
    }
}
