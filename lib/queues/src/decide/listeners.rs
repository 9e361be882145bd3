//! Starting and stopping listeners. A command is repeated until the listener process has done it.

use std::collections::BTreeSet;
use std::time::Duration;

use mqsc::{Attributes, ListenerCommand, Namespace, ObjectType, Response, Value};
use protocol::controller::{Again, Demand, FromController, Worker};
use protocol::ids::{ConnectionId, ListenerId, ProcessId};
use protocol::listener::{FromListener, LISTENERS_MAX, ToListener};

use super::Turn;
use super::calls::{Caller, Handled};
use super::paging::Row;
use crate::State;
use crate::creation::start_time;
use crate::state::Change;
use crate::state::listener::{Asker, Listener, Listeners, Stage};
use crate::state::services;

/// Long enough for a host's name to be looked up in vain.
const PATIENCE: Duration = Duration::from_secs(30);

/// None while the command has to come again.
type Answered = Option<Response>;

impl Turn<'_> {
    pub(super) fn listener_command(
        &mut self,
        caller: Caller,
        command: &ListenerCommand,
        after: Option<&str>,
    ) -> Handled {
        let state = self.state;
        let request = state.asker_of(caller);
        let asked = |it: &Listener| it.asker.is_some_and(|asker| asker.request == request);
        let mut listeners = state.listeners.clone();
        let answered = match (command, listeners.started.iter().position(asked)) {
            (ListenerCommand::DisplayStatus(display), _) => {
                return self.show(caller, display, after, |at| state.listener_rows(at));
            }
            (_, Some(index)) => self.follow_up(&mut listeners, index),
            (ListenerCommand::Start { name, ignore_state }, None) => {
                self.start_named(&mut listeners, name, *ignore_state, request)
            }
            (ListenerCommand::StartUnnamed(changes), None) => {
                let mut attributes = Attributes::new(ObjectType::Listener);
                attributes.apply(changes);
                let listener = self.new_listener(&state.unused_listener_name(), attributes);
                let owner = Some(state.connection(caller.slot).link.connection);
                self.start(&mut listeners, Listener { owner, ..listener }, request)
            }
            (ListenerCommand::Stop { name, ignore_state }, None) => {
                self.stop_named(&mut listeners, name, *ignore_state, request)
            }
        };
        self.save_listeners(listeners);
        self.answer_command(caller, Err(answered.ok_or(Again::Soon)?))
    }

    fn start_named(
        &mut self,
        listeners: &mut Listeners,
        name: &str,
        ignore_state: bool,
        request: services::Asker,
    ) -> Answered {
        match (listeners.named(name), self.state.objects.get(Namespace::Listener, name)) {
            (Some(listener), _) if self.is_changing(listener) => None,
            (Some(Listener { stage: Stage::Running, .. }), _) if ignore_state => {
                Some(started(name))
            }
            (Some(_), _) => {
                Some(Response::failed(format!("AMQ8730W: Listener already active. [{name}]")))
            }
            (None, None) => Some(Response::not_found(name)),
            (None, Some(attributes)) => {
                let listener = self.new_listener(name, attributes.clone());
                self.start(listeners, listener, request)
            }
        }
    }

    fn start(
        &self,
        listeners: &mut Listeners,
        listener: Listener,
        request: services::Asker,
    ) -> Answered {
        listeners.started.retain(|it| !it.is_over() || self.is_awaited(it));
        if listeners.started.len() >= LISTENERS_MAX {
            return Some(Response::refused(&format!(
                "{LISTENERS_MAX} listeners are running already"
            )));
        }
        listeners.add(Listener { asker: Some(self.asker(request)), ..listener });
        None
    }

    fn stop_named(
        &self,
        listeners: &mut Listeners,
        name: &str,
        ignore_state: bool,
        request: services::Asker,
    ) -> Answered {
        match listeners.started.iter_mut().find(|it| it.name == name && !it.is_over()) {
            Some(listener) if self.is_changing(listener) => None,
            Some(listener) => {
                (listener.stage, listener.asker) = (Stage::Stopping, Some(self.asker(request)));
                None
            }
            None if self.state.objects.get(Namespace::Listener, name).is_none() => {
                Some(Response::not_found(name))
            }
            None if ignore_state => Some(stopped(name)),
            None => Some(Response::failed(format!("AMQ8731W: Listener not active. [{name}]"))),
        }
    }

    fn follow_up(&self, listeners: &mut Listeners, index: usize) -> Answered {
        let listener = &mut listeners.started[index];
        let name = &listener.name;
        let response = match &listener.stage {
            Stage::Running => started(name),
            Stage::Over(cause) if cause.is_empty() => stopped(name),
            Stage::Over(cause) => Response::failed(format!("AMQ9218E: Listener {name} {cause}.")),
            _ if self.is_awaited(listener) => return None,
            _ => {
                listener.stage = Stage::Stopping;
                Response::refused(&format!("runmqlsr has not done it in {PATIENCE:?}; see the log"))
            }
        };
        listener.asker = None;
        if listener.is_over() {
            listeners.started.remove(index);
        }
        Some(response)
    }

    fn asker(&self, request: services::Asker) -> Asker {
        Asker { request, deadline_us: self.now.after(PATIENCE) }
    }

    fn is_awaited(&self, listener: &Listener) -> bool {
        listener.asker.is_some_and(|asker| {
            asker.deadline_us > self.now.steady_us && self.state.may_ask_again(asker.request)
        })
    }

    /// Whether another command had better wait: for one under way, or for the start of the run.
    fn is_changing(&self, listener: &Listener) -> bool {
        let age_ms = self.now.unix_ms.abs_diff(listener.started_unix_ms);
        self.is_awaited(listener)
            || (listener.stage == Stage::Starting && Duration::from_millis(age_ms) < PATIENCE)
    }

    fn new_listener(&mut self, name: &str, attributes: Attributes) -> Listener {
        Listener {
            id: ListenerId(self.next_number()),
            name: name.to_owned(),
            attributes,
            started_unix_ms: self.now.unix_ms,
            owner: None,
            stage: Stage::Starting,
            asker: None,
        }
    }

    /// For the start of an incarnation.
    pub(super) fn start_automatic_listeners(&mut self) {
        let (state, mut listeners) = (self.state, self.state.listeners.clone());
        let defined = state.objects.of(Namespace::Listener);
        for (name, attributes) in defined.filter(|(_, it)| it.text("CONTROL") != "MANUAL") {
            if listeners.started.len() == LISTENERS_MAX {
                let warning =
                    format!("only {LISTENERS_MAX} listeners can run; {name} is one too many");
                self.decision.warnings.push(warning);
                break;
            }
            listeners.add(self.new_listener(name, attributes.clone()));
        }
        self.save_listeners(listeners);
    }

    pub(super) fn stop_listeners_of(&mut self, connection: ConnectionId) {
        let is_its =
            |listener: &Listener| listener.owner == Some(connection) && !listener.is_over();
        if self.state.listeners.started.iter().any(is_its) {
            let mut listeners = self.state.listeners.clone();
            listeners
                .started
                .iter_mut()
                .filter(|it| is_its(it))
                .for_each(|it| it.stage = Stage::Stopping);
            self.save_listeners(listeners);
        }
    }

    pub(super) fn hear_listener(&mut self, from: ProcessId, message: FromListener) {
        let answer = match message {
            FromListener::Greeted { caller, request } => {
                ToListener::Verdict { caller, verdict: self.judge_caller(&request).map(Box::new) }
            }
            FromListener::Holding { pid, sockets } => {
                let mut listeners =
                    Listeners { server: Some((from, pid)), ..self.state.listeners.clone() };
                for listener in listeners.started.iter_mut().filter(|it| !it.is_over()) {
                    let held = sockets.iter().find(|(id, _)| *id == listener.id).map(|it| &it.1);
                    listener.stage = match (&listener.stage, held) {
                        (Stage::Stopping, None) => Stage::Over(String::new()),
                        (Stage::Stopping, _) | (_, None) => continue,
                        (_, Some(Ok(()))) => Stage::Running,
                        (_, Some(Err(cause))) => Stage::Over(cause.clone()),
                    };
                }
                listeners.started.retain(|it| !it.is_over() || self.is_awaited(it));
                let wanted = listeners.wanted();
                self.record(Change::Listeners(listeners));
                ToListener::Wanted(wanted)
            }
        };
        self.say(from, FromController::Listener(answer));
    }

    fn save_listeners(&mut self, listeners: Listeners) {
        if listeners == self.state.listeners {
            return;
        }
        self.decision.demands.push(Demand::Worker(Worker::Listener));
        if let Some((server, _)) = listeners.server {
            self.say(server, FromController::Listener(ToListener::Wanted(listeners.wanted())));
        }
        self.record(Change::Listeners(listeners));
    }

    pub(super) fn check_listener_stopped(&self, name: &str) -> Result<(), Response> {
        self.state.listeners.named(name).map_or(Ok(()), |_| {
            Err(Response::failed(format!(
                "AMQ8148E: IBM MQ object in use. Stop listener {name} first."
            )))
        })
    }
}

fn started(name: &str) -> Response {
    Response::done(format!("AMQ8021I: Request to start IBM MQ listener accepted. [{name}]"))
}

fn stopped(name: &str) -> Response {
    Response::done(format!("AMQ8706I: Request to stop IBM MQ Listener accepted. [{name}]"))
}

impl State {
    fn unused_listener_name(&self) -> String {
        let mut names = (1..).map(|number| format!("SYSTEM.LISTENER.TCP.{number}"));
        let is_unused = |name: &String| {
            self.listeners.named(name).is_none()
                && self.objects.get(Namespace::Listener, name).is_none()
        };
        names.find(is_unused).expect("the numbers never run out")
    }

    fn listener_rows<'a>(&'a self, after: Option<&'a str>) -> impl Iterator<Item = Row<'a>> {
        let started = self.listeners.started.iter();
        started.filter(move |it| !it.is_over() && Some(it.name.as_str()) > after).map(|listener| {
            Row::status(listener.name.as_str())
                .live(|keyword| self.listener_status(listener, keyword))
        })
    }

    fn listener_status(&self, listener: &Listener, keyword: &str) -> Option<Value> {
        Some(match (keyword, &listener.stage) {
            ("STATUS", Stage::Starting) => "STARTING".into(),
            ("STATUS", Stage::Running) => "RUNNING".into(),
            ("STATUS", _) => "STOPPING".into(),
            ("STARTDA" | "STARTTI", _) => start_time(keyword, listener.started_unix_ms)?,
            ("PORT", _) => Value::Integer(listener.port().into()),
            ("IPADDR", _) if listener.attributes.text("IPADDR").is_empty() => "*".into(),
            ("PID", _) => Value::Integer(match listener.owner {
                Some(owner) => {
                    self.connection(*self.connections.by_id.get(&owner)?).application.pid.into()
                }
                None => self.listeners.server?.1.into(),
            }),
            _ => listener.attributes.get(keyword)?.into(),
        })
    }

    /// How many connections a controlled end would wait for only because each holds a listener.
    pub(crate) fn listener_owners(&self) -> u64 {
        let owners = self.listeners.started.iter().filter_map(|listener| listener.owner);
        let slots = owners.filter_map(|owner| self.connections.by_id.get(&owner));
        let awaited = slots.filter(|&&slot| !self.connection(slot).application.is_worker);
        awaited.collect::<BTreeSet<_>>().len() as u64
    }
}
