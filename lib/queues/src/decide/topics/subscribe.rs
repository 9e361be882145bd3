//! MQSUB.

use mqi::{MAX_PRIORITY, OpenOptions, QueueName, Reason, SubscribeOptions as Options, Text};
use mqsc::{Attributes, ObjectType, Value, ValueRef};
use protocol::controller::{Open, Reply};
use protocol::ids::{HandleId, SyncId};
use protocol::topics::{self, Terms};
use security::{Authority, ObjectClass};

use super::subscriptions::{identity_of, stamp_of};
use crate::decide::Turn;
use crate::decide::calls::{Caller, Handled, Refusal, ensure};
use crate::decide::routing::Asker;
use crate::slab::Slot;
use crate::state::Change;
use crate::state::handle::Handle;
use crate::state::queue::{Definition, Lifetime, Settings};
use crate::state::route::Route;
use crate::state::topics::subscription::{Entry, Subscription};
use crate::state::topics::{TopicHandle, TopicsChange};

type Request = topics::Subscription;

/// More than the journal needs for the longest subscription, its stamp and its queue.
pub(super) const SUBSCRIPTION_DISK_BYTES: u64 = 64 * 1024;

fn to_subscribe(options: Options) -> Authority {
    let sets_identity = options.has(Options::SET_IDENTITY_CONTEXT);
    Authority::SUB | if sets_identity { Authority::SETID } else { Authority::NONE }
}

impl Turn<'_> {
    pub(in crate::decide) fn subscribe(&mut self, caller: Caller, request: &Request) -> Handled {
        let options = request.terms.options;
        options.check()?;
        self.check_ending(options.has(Options::FAIL_IF_QUIESCING))?;
        let needs_name = options.has(Options::DURABLE) || !options.has(Options::CREATE);
        ensure(!needs_name || !request.name.is_empty(), Reason::SUB_NAME_ERROR)?;
        match self.state.topics.subscriptions.named(&request.name) {
            None if options.has(Options::CREATE) => self.create(caller, request),
            None => Err(Reason::NO_SUBSCRIPTION.into()),
            Some(entry) if options.has(Options::RESUME | Options::ALTER) => {
                self.resume(caller, request, entry)
            }
            Some(_) => Err(Reason::SUB_ALREADY_EXISTS.into()),
        }
    }

    fn create(&mut self, caller: Caller, request: &Request) -> Handled {
        let (state, options) = (self.state, request.terms.options);
        let object = request.terms.object.to_string();
        let topic = state.whole_topic(&object, &request.topic)?;
        let mut attributes = Attributes::new(ObjectType::Subscription);
        let schema = if options.has(Options::WILDCARD_CHAR) { "CHAR" } else { "TOPIC" };
        for (keyword, text) in [
            ("TOPICOBJ", &*object),
            ("TOPICSTR", &request.topic),
            ("SELECTOR", &request.selector),
            ("WSCHEMA", schema),
            ("VARUSER", "FIXED"),
            ("SUBTYPE", "API"),
            ("DURABLE", if options.has(Options::DURABLE) { "YES" } else { "NO" }),
        ] {
            attributes.set(keyword, text.into());
        }
        let id = self.next_number();
        let mut subscription = self.new_subscription(id, (&request.name, &topic), attributes);
        subscription.is_durable = options.has(Options::DURABLE);
        let lineage = state.check_subscription(&subscription)?;
        self.authorize_topic(caller, self.identity(caller), &lineage, to_subscribe(options))?;
        self.check_handle_room(caller, 1 + u64::from(options.has(Options::MANAGED)))?;
        self.take_terms(caller, request, &mut subscription)?;
        let managed =
            options.has(Options::MANAGED).then(|| self.manage(&mut subscription, &lineage));
        let managed = managed.transpose()?;
        if subscription.is_durable || stamp_of(&subscription.attributes).is_some() {
            self.find_room(SUBSCRIPTION_DISK_BYTES)?;
        }

        let queue = managed.as_ref().map(|it| (it.slot, it.definition.clone()));
        let operations = self.save_subscription(id, subscription.clone(), managed);
        let queue = queue.as_ref().map(|(slot, definition)| (*slot, definition));
        let subscribed = self.hold(caller, (id, &subscription), queue, request);
        let wants_retained =
            !options.has(Options::NEW_PUBLICATIONS_ONLY | Options::PUBLICATIONS_ON_REQUEST);
        if wants_retained && self.retained_at_most() > 0 {
            self.recall(caller, id, Some(subscribed), operations);
        } else {
            self.answer_when_durable(caller, operations, Reply::Subscribed(subscribed));
        }
        Ok(())
    }

    fn resume(&mut self, caller: Caller, request: &Request, entry: &Entry) -> Handled {
        let (state, mut subscription) = (self.state, entry.subscription.clone());
        let alters = request.terms.options.has(Options::ALTER);
        state.check_topics_enabled()?;
        let needed = if alters { to_subscribe(request.terms.options) } else { Authority::RESUME };
        let lineage = state.lineage(entry.settings.pattern.stem());
        self.authorize_topic(caller, self.identity(caller), &lineage, needed)?;
        let (attributes, user) =
            (&subscription.attributes, &state.connection(caller.slot).application.user);
        let is_allowed = attributes.text("VARUSER") == "ANY" || attributes.text("SUBUSER") == user;
        ensure(is_allowed, Reason::IDENTITY_MISMATCH)?;
        let is_held = state.topics.subscriptions.holders.contains_key(&entry.id);
        ensure(!is_held, Reason::SUBSCRIPTION_IN_USE)?;
        self.check_handle_room(caller, 1 + u64::from(entry.settings.is_managed))?;
        let managed = entry.settings.is_managed.then(|| {
            let found = entry.settings.destination.and_then(|name| state.queues.named(name));
            let found = found.filter(|(_, queue)| queue.settings.lifetime != Lifetime::Predefined);
            let (slot, queue) = found.ok_or(Reason::INVALID_DESTINATION)?;
            ensure(queue.users.exclusive_inputs == 0, Reason::OBJECT_IN_USE)?;
            Ok::<_, Reason>((slot, &queue.definition))
        });
        let (managed, mut operations) = (managed.transpose()?, Vec::new());
        if alters {
            self.check_alterable(request, entry)?;
            self.take_terms(caller, request, &mut subscription)?;
            self.find_room(SUBSCRIPTION_DISK_BYTES)?;
            operations = self.save_subscription(entry.id, subscription.clone(), None);
        }
        let subscribed = self.hold(caller, (entry.id, &subscription), managed, request);
        self.answer_when_durable(caller, operations, Reply::Subscribed(subscribed));
        Ok(())
    }

    fn check_alterable(&self, request: &Request, entry: &Entry) -> Result<(), Reason> {
        let (old, options) = (&entry.subscription, request.terms.options);
        let object = request.terms.object.to_string();
        let keeps_topic = (object.is_empty() && request.topic.is_empty())
            || self.state.whole_topic(&object, &request.topic).is_ok_and(|it| *it == *old.topic);
        let keeps_selector = ["", old.attributes.text("SELECTOR")].contains(&&*request.selector);
        ensure(options.has(Options::DURABLE) == old.is_durable, Reason::DURABILITY_NOT_ALTERABLE)?;
        ensure(keeps_topic, Reason::TOPIC_NOT_ALTERABLE)?;
        ensure(keeps_selector, Reason::SELECTOR_NOT_ALTERABLE)?;
        let keeps_class = options.has(Options::MANAGED) == entry.settings.is_managed;
        ensure(keeps_class, Reason::DEST_CLASS_NOT_ALTERABLE)
    }

    /// Sets what both a creation and an alteration set.
    fn take_terms(
        &mut self,
        caller: Caller,
        request: &Request,
        subscription: &mut Subscription,
    ) -> Result<(), Reason> {
        let Terms { options, expiry, priority, correl_id, identity, .. } = request.terms;
        if !options.has(Options::MANAGED) {
            self.take_destination(caller, &request.terms, subscription)?;
        }
        let mut set = |keyword, value: Value| subscription.attributes.set(keyword, value);
        set(
            "EXPIRY",
            match expiry {
                Terms::UNLIMITED => "UNLIMITED".into(),
                1..=999_999_999 => Value::Integer(expiry.into()),
                _ => return Err(Reason::EXPIRY_ERROR),
            },
        );
        set(
            "PUBPRTY",
            match priority {
                Terms::PRIORITY_AS_PUBLISHED => "ASPUB".into(),
                Terms::PRIORITY_AS_Q_DEF => "ASQDEF".into(),
                _ if (0..=MAX_PRIORITY.into()).contains(&priority) => {
                    Value::Integer(priority.into())
                }
                _ => return Err(Reason::PRIORITY_ERROR),
            },
        );
        set("USERDATA", request.user_data.as_str().into());
        set("SUBUSER", self.state.connection(caller.slot).application.user.as_str().into());
        set(
            "REQONLY",
            if options.has(Options::PUBLICATIONS_ON_REQUEST) { "YES" } else { "NO" }.into(),
        );
        if options.has(Options::ANY_USERID | Options::FIXED_USERID) {
            set("VARUSER", if options.has(Options::ANY_USERID) { "ANY" } else { "FIXED" }.into());
        }
        if options.has(Options::SET_CORREL_ID) {
            set("DESTCORL", Value::Text(mqsc::hex(&correl_id.0)));
        }
        if options.has(Options::SET_IDENTITY_CONTEXT) {
            set("PUBACCT", Value::Text(mqsc::hex(&identity.accounting_token)));
            let data = identity.appl_identity_data.to_string();
            set("PUBAPPID", data[..data.floor_char_boundary(32)].into());
        }
        self.start_expiry(subscription);
        Ok(())
    }

    fn take_destination(
        &mut self,
        caller: Caller,
        terms: &Terms,
        subscription: &mut Subscription,
    ) -> Result<(), Reason> {
        let state = self.state;
        let (route, options) = match QueueName::from_field(&terms.queue) {
            // A client that has reconnected may have closed the queue since it subscribed.
            Ok(name) if terms.destination == HandleId(0) => {
                let route =
                    self.resolve(Asker::QueueManager, name, None).map_err(Refusal::reason)?;
                (route, OpenOptions::BROWSE)
            }
            _ => self.handle(caller, terms.destination).map(|it| (it.route(), it.options))?,
        };
        let (named, local) = (&state.queues.slab[route.named], &state.queues.slab[route.queue]);
        let outlives = subscription.is_durable && local.settings.lifetime == Lifetime::Temporary;
        let is_used = options.is_input() || options.has(OpenOptions::OUTPUT | OpenOptions::BROWSE);
        ensure(is_used && !outlives, Reason::HOBJ_ERROR)?;
        // An open for output has been authorised already.
        if !options.has(OpenOptions::OUTPUT) {
            let name = named.definition.name;
            self.authorize(caller, ObjectClass::Queue, name.as_str(), Authority::PUT)?;
        }
        // The definition that was opened is kept, since it may state the transmission queue.
        let own = state.manager.as_ref().map_or("", |manager| manager.name.as_str());
        let Definition { name, attributes, .. } = &named.definition;
        let (queue, manager) = match (&route.remote, named.object_type()) {
            (Some(remote), ObjectType::LocalQueue) => {
                (remote.queue, remote.queue_manager.as_ref().map_or("", |it| it.as_str()))
            }
            (Some(remote), ObjectType::RemoteQueue) if attributes.text("RNAME").is_empty() => {
                (remote.queue, name.as_str())
            }
            _ => (*name, own),
        };
        subscription.attributes.set("DEST", queue.as_str().into());
        subscription.attributes.set("DESTQMGR", manager.into());
        Ok(())
    }

    /// Gives the caller its handles, and returns what it is told.
    fn hold(
        &mut self,
        caller: Caller,
        (id, subscription): (u64, &Subscription),
        managed: Option<(Slot, &Definition)>,
        request: &Request,
    ) -> Box<topics::Subscription> {
        let mut told = describe(subscription);
        let handle = self.new_handle_id(caller);
        let subscriber = Some(TopicHandle::Subscriber(id));
        self.record_topics(TopicsChange::Handle((caller.slot, handle), subscriber));
        (told.terms.handle, told.terms.destination) = (handle, request.terms.destination);
        if let Some((slot, definition)) = managed {
            // Counting on from the first handle, which the state does not show yet.
            let id = self.new_handle_id(Caller { sync: SyncId(handle.0.into()), ..caller });
            let options = OpenOptions::INPUT_SHARED | OpenOptions::BROWSE | OpenOptions::INQUIRE;
            let (queue, dynamic_name) = (definition.name, String::new());
            let open = Open {
                queue,
                queue_manager: None,
                options,
                dynamic_name,
                selector: None,
                alternate_user: None,
            };
            let handle =
                Handle::new(Route::local(slot), open, &Settings::of(&definition.attributes));
            self.record(Change::Handle(caller.slot, id, Some(handle)));
            told.terms.destination = id;
        }
        Box::new(told)
    }
}

fn describe(subscription: &Subscription) -> topics::Subscription {
    let (attributes, settings) = (&subscription.attributes, subscription.settings());
    let is = |keyword, word| attributes.text(keyword) == word;
    let options = [
        (subscription.is_durable, Options::DURABLE),
        (settings.is_managed, Options::MANAGED),
        (settings.is_on_request, Options::PUBLICATIONS_ON_REQUEST),
        (is("VARUSER", "ANY"), Options::ANY_USERID),
        (is("VARUSER", "FIXED"), Options::FIXED_USERID),
        (is("WSCHEMA", "CHAR"), Options::WILDCARD_CHAR),
        (is("WSCHEMA", "TOPIC"), Options::WILDCARD_TOPIC),
    ];
    let options = options.into_iter().filter(|it| it.0).fold(Options::NONE, |all, it| all | it.1);
    let terms = Terms {
        expiry: match attributes.get("EXPIRY") {
            Some(ValueRef::Integer(tenths)) => tenths.try_into().unwrap_or(i32::MAX),
            _ => Terms::UNLIMITED,
        },
        priority: settings.priority,
        object: Text::truncating(attributes.text("TOPICOBJ")),
        queue: Text::truncating(attributes.text("DEST")),
        correl_id: settings.correl_id,
        identity: identity_of(attributes),
        ..Terms::new(options)
    };
    topics::Subscription {
        terms,
        topic: subscription.topic.to_string(),
        name: subscription.name.to_string(),
        user_data: attributes.text("USERDATA").to_owned(),
        selector: attributes.text("SELECTOR").to_owned(),
    }
}
