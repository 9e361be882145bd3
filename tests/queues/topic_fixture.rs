//! Publishers and subscribers.

pub use client::{Subscribe, SubscribeOptions as Options, Subscribed};

pub use crate::fixture::*;

pub const MANAGED: Options = Options(Options::CREATE.0 | Options::MANAGED.0);
pub const DURABLE: Options = Options(MANAGED.0 | Options::DURABLE.0);

pub fn managed(topic: &str) -> Subscribe {
    Subscribe::new(topic, MANAGED)
}

pub fn durable(name: &str, topic: &str) -> Subscribe {
    Subscribe::new(topic, DURABLE).name(name)
}

pub fn resumed(name: &str) -> Subscribe {
    Subscribe::new("", Options::RESUME).name(name)
}

impl Manager {
    #[track_caller]
    pub fn publisher(&self, topic: &str) -> Application {
        self.opening_with(&Open::topic("", topic, OpenOptions::OUTPUT)).unwrap()
    }

    /// A new connection whose queue is the subscription's.
    pub fn subscribing(&self, subscribe: &Subscribe) -> Result<(Application, Subscribed), Error> {
        let mut connection = self.connect()?;
        let subscribed = connection.subscribe(subscribe)?;
        Ok((Application { connection, queue: subscribed.queue }, subscribed))
    }

    #[track_caller]
    pub fn subscriber(&self, subscribe: &Subscribe) -> Application {
        self.subscribing(subscribe).unwrap().0
    }

    #[track_caller]
    pub fn retain(&self, topic: &str, descriptor: MessageDescriptor, data: &str) {
        self.publisher(topic).put_with(descriptor, PutOptions::RETAIN, data).unwrap();
    }

    /// Defines subscriptions to `topic` that all lead to `Q`.
    pub fn fan_out_to_q(&self, count: usize, topic: &str, attributes: &str) {
        let mut connection = self.connect().unwrap();
        for number in 0..count {
            let command = format!("DEFINE SUB(S{number}) TOPICSTR('{topic}') DEST(Q) {attributes}");
            let response = connection.mqsc(&command).unwrap().text;
            assert!(response.starts_with("AMQ8094I"), "{response}");
        }
    }

    /// What a command that has to fail answers.
    #[track_caller]
    pub fn refusal(&self, command: &str) -> String {
        let response = self.connect().unwrap().mqsc(command).unwrap();
        assert_ne!(response.outcome, client::CommandOutcome::Done, "{}", response.text);
        response.text
    }
}
