//! The facts that the controller keeps, read and written a page at a time.

use client::Connection;
use cluster::wire::{self, List, Request};
use cluster::{Detail, Fact, Key, Kind, Name};

use crate::Result;

/// What the controller takes in one turn.
const PAGE_FACTS: usize = 128;

pub struct Controller(pub Connection);

pub struct Poll {
    /// The names that calls are waiting to hear of.
    pub questions: Vec<Name>,
    pub is_survey_due: bool,
}

impl Controller {
    pub fn load(&mut self) -> Result<Vec<Fact>> {
        self.read_all(Request::Load, List::default().into_bytes())
    }

    pub fn survey(&mut self) -> Result<Vec<Fact>> {
        let start = Fact::unstamped(Key::first_of(Kind::Queue), Detail::Nothing);
        self.read_all(Request::Survey, List::of(&start))
    }

    pub fn poll(&mut self) -> Result<Poll> {
        let (facts, more) = self.ask(Request::Poll, &List::default().into_bytes())?;
        let questions = facts.iter().map(|fact| fact.key.name).collect();
        Ok(Poll { questions, is_survey_due: more.is_some() })
    }

    pub fn store(&mut self, facts: &[Fact]) -> Result {
        let pages = wire::write(facts, PAGE_FACTS);
        pages.iter().try_for_each(|page| self.ask(Request::Store, page).map(drop))
    }

    fn read_all(&mut self, request: Request, mut after: Vec<u8>) -> Result<Vec<Fact>> {
        let mut all = Vec::new();
        loop {
            let (facts, more) = self.ask(request, &after)?;
            all.extend(facts);
            let Some(bookmark) = more else { return Ok(all) };
            after = List::of(&bookmark);
        }
    }

    /// The facts in the reply, and where it goes on.
    fn ask(&mut self, request: Request, list: &[u8]) -> Result<(Vec<Fact>, Option<Fact>)> {
        let reply = self.0.repository_call(&request.write(list));
        let mut facts = wire::read(&reply.map_err(|error| format!("{request:?}: {error}"))?)?;
        let more = facts.pop_if(|fact| fact.detail == Detail::Nothing);
        Ok((facts, more))
    }
}
