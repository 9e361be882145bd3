//! The subscriptions that a reconnectable client makes again on a new connection.

use std::collections::BTreeMap;

use protocol::ids::HandleId;
use protocol::link::{Kind, Reopen};
use protocol::topics::{Subscription, Terms};
use zerocopy::IntoBytes;

use crate::SubscribeOptions as Options;

/// By handle, each as the request that gives it again.
#[derive(Default)]
pub struct Subscriptions(BTreeMap<HandleId, Subscription>);

impl Subscriptions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn note(&mut self, mut request: Subscription, told: Terms) {
        let mut options = request.terms.options.without(Options::ALTER | Options::RESUME);
        options = options | Options::SET_CORREL_ID;
        if told.options.has(Options::DURABLE) {
            options = options | Options::RESUME;
        }
        let Terms { destination, correl_id, queue, .. } = told;
        let is_managed = told.options.has(Options::MANAGED);
        options = if is_managed { options | Options::MANAGED } else { options };
        request.terms = Terms { options, destination, correl_id, queue, ..request.terms };
        self.0.insert(told.handle, request);
    }

    /// A subscription whose destination's handle is closed names that queue instead.
    pub fn forget(&mut self, closed: HandleId) {
        self.0.remove(&closed);
        for request in self.0.values_mut().filter(|it| it.terms.destination == closed) {
            request.terms.destination = HandleId(0);
        }
    }

    /// Each one's topic, and its [`Kind::REOPEN`] request.
    pub fn requests(&self) -> impl Iterator<Item = (&str, Vec<u8>)> {
        self.0.iter().map(|(&handle, request)| {
            let is_managed = request.terms.options.has(Options::MANAGED);
            let managed = if is_managed { request.terms.destination } else { HandleId(0) };
            let head = Reopen { kind: Kind::SUBSCRIBE, handles: [handle, managed] };
            (request.topic.as_str(), [head.as_bytes(), &request.write()].concat())
        })
    }
}

/// Whether a repeat of this request would fail if the first had succeeded.
pub fn makes_durable(request: &Terms) -> bool {
    request.options.has(Options::DURABLE) && !request.options.has(Options::RESUME | Options::ALTER)
}
