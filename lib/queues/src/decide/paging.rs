//! Any DISPLAY, a page at a time.

use std::borrow::Cow;

use mqsc::{Attributes, Display, ObjectType, Response, Value};
use protocol::link::BOOKMARK_BYTES;

use super::Turn;
use super::calls::{Caller, Handled};
use super::define::reply;
use crate::SLICE;

/// A page ends with the row that takes it past this.
const PAGE_BYTES: usize = 16 * 1024;

/// A bookmark is a place and then one of these, which says whether any page has shown something.
const SHOWN: char = '+';
const NOTHING_SHOWN: char = '-';

static NO_ATTRIBUTES: Attributes = Attributes::new(ObjectType::QueueManager);

type Live<'a> = Box<dyn Fn(&str) -> Option<Value> + 'a>;

/// One thing that a DISPLAY may show.
pub(super) struct Row<'a> {
    /// None for a row that only counts as work done.
    name: Option<Cow<'a, str>>,
    /// Where the next page carries on from, if that is not the name.
    place: Option<String>,
    attributes: &'a Attributes,
    live: Live<'a>,
}

impl<'a> Row<'a> {
    pub fn new(name: impl Into<Cow<'a, str>>, attributes: &'a Attributes) -> Self {
        Self { name: Some(name.into()), place: None, attributes, live: Box::new(|_| None) }
    }

    /// A row whose every value is live.
    pub fn status(name: impl Into<Cow<'a, str>>) -> Self {
        Self::new(name, &NO_ATTRIBUTES)
    }

    /// Something that was looked at and is not shown, so that a page's work stays bounded.
    pub fn skipped(place: String) -> Self {
        Self { name: None, ..Self::status("").at(place) }
    }

    pub fn at(self, place: String) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Gives the values that are not stored.
    pub fn live(self, live: impl Fn(&str) -> Option<Value> + 'a) -> Self {
        Self { live: Box::new(live), ..self }
    }
}

impl Turn<'_> {
    /// Answers with one page. `rows` gives, in order, the rows that follow a place.
    pub(super) fn show<'r, 'b, Rows: Iterator<Item = Row<'r>>>(
        &mut self,
        caller: Caller,
        display: &Display,
        bookmark: Option<&'b str>,
        rows: impl FnOnce(Option<&'b str>) -> Rows,
    ) -> Handled {
        let after = bookmark.and_then(|mark| mark.strip_suffix([SHOWN, NOTHING_SHOWN]));
        let shown_before = bookmark.is_some_and(|mark| mark.ends_with(SHOWN));
        let mut rows = rows(after).map(|row| match row.name.as_deref() {
            Some(name) if !self.may_see(name, row.attributes.object_type().namespace()) => {
                Row::skipped(row.place.unwrap_or_else(|| name.to_owned()))
            }
            _ => row,
        });
        let (response, more) = page(display, shown_before, &mut rows);
        drop(rows);
        self.answer(caller, reply(response, more));
        Ok(())
    }
}

fn page(
    display: &Display,
    shown_before: bool,
    rows: &mut dyn Iterator<Item = Row<'_>>,
) -> (Response, Option<String>) {
    let mut text = String::new();
    for (count, row) in (1..).zip(rows) {
        if let Some(name) = row.name.as_deref().filter(|name| display.pattern().matches(name)) {
            text.extend(display.render(name, row.attributes, &row.live));
        }
        if count == SLICE || text.len() > PAGE_BYTES {
            let mark = if shown_before || !text.is_empty() { SHOWN } else { NOTHING_SHOWN };
            let place = row.place.as_deref().or(row.name.as_deref()).unwrap_or_default();
            assert!(place.len() < BOOKMARK_BYTES, "a place must fit in a bookmark");
            return (Response::displayed(text), Some(format!("{place}{mark}")));
        }
    }
    if text.is_empty() && !shown_before {
        return (display.nothing_found(), None);
    }
    (Response::displayed(text), None)
}
