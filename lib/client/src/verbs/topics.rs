//! MQSUB and MQSUBRQ, and opening a topic.

use content::Selector;
use protocol::link::{self, Kind};
use protocol::topics::{Identity, Subscription, TEXT_BYTES_MAX, Terms};
use zerocopy::IntoBytes;

use super::{Handle, warning};
use crate::{
    Connection, Error, Id, MessageDescriptor, Open, OpenOptions, Opened, Placed, Put, Queue,
    Reason, SubscribeOptions, Text,
};

/// What to subscribe to, and how (MQSD).
#[derive(Clone, Debug)]
#[must_use]
pub struct Subscribe {
    request: Subscription,
    object: String,
}

impl Subscribe {
    /// A topic string, which may have wildcards. It may be empty to resume or alter.
    pub fn new(topic: &str, options: SubscribeOptions) -> Self {
        let (name, user_data, selector, object) = Default::default();
        let (terms, topic) = (Terms::new(options), topic.to_owned());
        Self { request: Subscription { terms, topic, name, user_data, selector }, object }
    }

    /// The TOPIC object whose topic string comes before this one.
    pub fn object(self, name: &str) -> Self {
        Self { object: name.trim_end().to_owned(), ..self }
    }

    /// The subscription's name, which a durable one must have.
    pub fn name(mut self, name: &str) -> Self {
        name.trim_end_matches(' ').clone_into(&mut self.request.name);
        self
    }

    /// The open queue that gets the publications, unless the subscription is managed.
    pub fn destination(mut self, queue: Queue) -> Self {
        self.request.terms.destination = queue.0;
        self
    }

    /// Only the publications that this selection string takes are sent.
    pub fn selector(mut self, text: &str) -> Self {
        text.trim().clone_into(&mut self.request.selector);
        self
    }

    /// The MQSubUserData property of its messages.
    pub fn user_data(mut self, text: &str) -> Self {
        text.clone_into(&mut self.request.user_data);
        self
    }

    /// The CorrelId of its messages, in place of a generated one. [`Id::NONE`] keeps the publisher's.
    pub fn correl_id(mut self, correl_id: Id) -> Self {
        let terms = &mut self.request.terms;
        (terms.correl_id, terms.options) =
            (correl_id, terms.options | SubscribeOptions::SET_CORREL_ID);
        self
    }

    /// The AccountingToken and ApplIdentityData of its messages.
    pub fn identity(mut self, accounting_token: [u8; 32], appl_identity_data: Text<32>) -> Self {
        let terms = &mut self.request.terms;
        terms.identity = Identity { accounting_token, appl_identity_data };
        terms.options = terms.options | SubscribeOptions::SET_IDENTITY_CONTEXT;
        self
    }

    /// The priority of its messages: 0 to 9, -1 for the queue's default, or -3 for the publisher's.
    pub fn priority(mut self, priority: i32) -> Self {
        self.request.terms.priority = priority;
        self
    }

    /// The subscription is removed after this many tenths of a second. -1 is never.
    pub fn expiry(mut self, tenths: i32) -> Self {
        self.request.terms.expiry = tenths;
        self
    }
}

/// A subscription that is open. Its other fields are as in [`Subscribe`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Subscribed {
    /// For [`Connection::close_with`] and [`Connection::request_publications`].
    pub handle: Queue,
    /// Where to get the publications: the managed queue, now open, or the one that was given.
    pub queue: Queue,
    /// 2526 if the retained publications did not fit on the queue.
    pub warning: Option<Reason>,
    /// The whole topic string.
    pub topic: String,
    /// Those that describe the subscription itself.
    pub options: SubscribeOptions,
    pub object: Text<48>,
    pub selector: String,
    pub user_data: String,
    pub correl_id: Id,
    pub accounting_token: [u8; 32],
    pub appl_identity_data: Text<32>,
    pub priority: i32,
    pub expiry: i32,
}

impl Connection {
    /// Creates, resumes or alters a subscription (MQSUB).
    pub fn subscribe(&mut self, subscribe: &Subscribe) -> Result<Subscribed, Error> {
        let mut request = subscribe.request.clone();
        request.terms.object = object_field(&subscribe.object)?;
        request.check_lengths()?;
        Selector::parse(&request.selector)
            .map_err(|error| Error::because(Reason::SELECTOR_SYNTAX_ERROR, error))?;
        let reply = self.call((Kind::SUBSCRIBE, Kind::SUBSCRIBED), [&request.write(), &[], &[]])?;
        let Subscription { terms, topic, user_data, selector, .. } =
            Subscription::with_texts(reply.fixed, &reply.data).ok_or(Reason::UNEXPECTED_ERROR)?;
        self.handles.insert(terms.handle, Handle::new(OpenOptions::NONE, Text::BLANK));
        if terms.options.has(SubscribeOptions::MANAGED) {
            let options = OpenOptions::INPUT_SHARED | OpenOptions::BROWSE | OpenOptions::INQUIRE;
            self.handles.insert(terms.destination, Handle::new(options, terms.queue));
        }
        Ok(Subscribed {
            handle: Queue(terms.handle),
            queue: Queue(terms.destination),
            warning: warning(terms.warning),
            topic,
            options: terms.options,
            object: terms.object,
            selector,
            user_data,
            correl_id: terms.correl_id,
            accounting_token: terms.identity.accounting_token,
            appl_identity_data: terms.identity.appl_identity_data,
            priority: terms.priority,
            expiry: terms.expiry,
        })
    }

    /// Has the retained publications that match a subscription sent to it (MQSUBRQ), and returns
    /// how many there were. With none it fails with 2437.
    pub fn request_publications(
        &mut self,
        subscription: Queue,
        fails_if_quiescing: bool,
    ) -> Result<u32, Error> {
        let request =
            link::Recall { handle: subscription.0, fails_if_quiescing: fails_if_quiescing.into() };
        Ok(self.call((Kind::RECALL, Kind::RECALLED), [request.as_bytes(), &[], &[]])?.fixed)
    }

    /// The whole topic string of a handle that is open on a topic, directly or through an alias.
    pub fn topic_of(&self, handle: Queue) -> Option<&str> {
        self.handles.get(&handle.0)?.topic.as_deref()
    }

    /// [`Self::put1_with`] for a topic, which also returns its whole string.
    #[doc(hidden)]
    pub fn publish1(
        &mut self,
        open: &Open,
        descriptor: &mut MessageDescriptor,
        put: &Put,
        data: &[u8],
    ) -> Result<(Placed, String), Error> {
        let mut open = open.clone();
        open.options = OpenOptions::for_put1(put.options);
        let handle = self.open_with(&open)?.queue;
        let topic = self.topic_of(handle).unwrap_or_default().to_owned();
        let placed = self.put_with(handle, descriptor, put, data);
        // Only a broken connection fails this, and the put's result stands even then.
        let _ = self.close(handle);
        Ok((placed?, topic))
    }

    pub(super) fn open_topic(
        &mut self,
        object: &str,
        string: &str,
        options: OpenOptions,
        alternate_user: Text<12>,
    ) -> Result<Opened, Error> {
        if string.len() > TEXT_BYTES_MAX {
            return Err(Reason::TOPIC_STRING_ERROR.into());
        }
        let request = link::OpenTopic { options, object: object_field(object)?, alternate_user };
        let reply = self
            .call((Kind::OPEN_TOPIC, Kind::OPENED), [request.as_bytes(), string.as_bytes(), &[]])?;
        Ok(self.keep_open(options, Text::BLANK, reply))
    }
}

fn object_field(name: &str) -> Result<Text<48>, Reason> {
    if name.len() > 48 { Err(Reason::UNKNOWN_OBJECT_NAME) } else { Ok(Text::truncating(name)) }
}
