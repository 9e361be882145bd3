//! Starting and stopping SERVICE objects, whose programs the service manager runs.

use std::time::Duration;

use mqsc::ServiceAction::{self, Start, Stop};
use mqsc::{Attributes, Namespace, ObjectType, Response, Value, printable};
use protocol::controller::{Again, Demand, FromController, Worker};
use protocol::ids::ProcessId;
use protocol::services::{Order, ServiceReport};

use super::Turn;
use super::calls::{Caller, Handled};
use super::objects::Edit;
use super::paging::Row;
use crate::State;
use crate::creation::start_time;
use crate::state::Change;
use crate::state::services::{REQUESTS_MAX, Request, SERVICES_MAX, Services};

/// How long a command waits to hear how it went, before it says only that it was accepted.
const PATIENCE: Duration = Duration::from_secs(5);

fn is_server(service: &Attributes) -> bool {
    service.text("SERVTYPE") == "SERVER"
}

/// The program and its arguments.
fn command_line(service: &Attributes, action: ServiceAction) -> [&str; 2] {
    let keywords = if action == Start { ["STARTCMD", "STARTARG"] } else { ["STOPCMD", "STOPARG"] };
    keywords.map(|keyword| service.text(keyword))
}

fn accepted(action: ServiceAction) -> Response {
    Response::done(match action {
        Start => "AMQ8733I: Request to start Service accepted.".to_owned(),
        Stop => "AMQ8732I: Request to stop Service accepted.".to_owned(),
    })
}

impl Turn<'_> {
    /// The command is sent again until the service manager has answered, and finds its request.
    pub(super) fn control_service(
        &mut self,
        caller: Caller,
        (action, name): (ServiceAction, &str),
        ignore_state: bool,
    ) -> Handled {
        let call = self.state.asker_of(caller);
        let mut services = self.state.services.clone();
        let is_own = |request: &&mut Request| request.asker.is_some_and(|(by, _)| by == call);
        let Some(request) = services.requests.iter_mut().find(is_own) else {
            if let Some(response) = self.state.answer_at_once((action, name), ignore_state) {
                return self.answer_command(caller, Err(response));
            }
            let asker = Some((call, self.now.after(PATIENCE)));
            services.requests.push(Request { asker, ..self.service_request(action, name) });
            self.save_services(services);
            return Err(Again::Soon.into());
        };
        let is_late = request.asker.is_some_and(|(_, until_us)| until_us <= self.now.steady_us);
        let response = match &request.outcome {
            Some(Err(cause)) => Response::failed(format!(
                "AMQ8734E: Command failed - Program could not be started: {}.",
                printable(cause)
            )),
            Some(Ok(())) if action == Start || self.state.services.server(name).is_none() => {
                accepted(action)
            }
            _ if is_late => accepted(action),
            _ => return Err(Again::Soon.into()),
        };
        request.asker = None;
        self.save_services(services);
        self.answer_command(caller, Err(response))
    }

    /// What CONTROL asks for when the queue manager starts or begins to end.
    pub(super) fn control_all_services(&mut self, action: ServiceAction) {
        let state = self.state;
        if state.defined_services().next().is_none() {
            return;
        }
        let mut services = state.services.clone();
        for (name, service) in state.defined_services() {
            let control = service.text("CONTROL");
            if (control == "QMGR" || (control == "STARTONLY" && action == Start))
                && state.answer_at_once((action, name), false).is_none()
            {
                services.requests.push(self.service_request(action, name));
            }
        }
        self.save_services(services);
    }

    pub(super) fn services_reported(&mut self, from: ProcessId, report: ServiceReport) {
        let mut services = self.state.services.clone();
        (services.manager, services.servers) = (Some(from), report.servers);
        if let Some((number, outcome)) = report.done
            && let Some(request) = services.requests.iter_mut().find(|it| it.number == number)
        {
            request.outcome = Some(outcome);
        }
        self.save_services(services);
    }

    pub(super) fn check_service_edit(&self, edit: &Edit) -> Result<(), Response> {
        let (services, name) = (&self.state.services, edit.name);
        let is_busy = services.server(name).is_some()
            || services.pending().any(|request| request.service == name);
        match (edit.old, &edit.new) {
            (None, _) if self.state.objects.count(Namespace::Service) >= SERVICES_MAX => {
                Err(Response::refused(&format!("there are {SERVICES_MAX} services already")))
            }
            (_, None) if is_busy => Err(Response::failed(format!(
                "AMQ8148E: IBM MQ object in use. Stop the service {name} first."
            ))),
            _ => Ok(()),
        }
    }

    fn service_request(&mut self, action: ServiceAction, name: &str) -> Request {
        let (number, service) = (self.next_number(), name.to_owned());
        Request { number, service, action, asker: None, outcome: None }
    }

    /// Also tells the service manager what is next, or has one started.
    fn save_services(&mut self, mut services: Services) {
        let state = self.state;
        let is_awaited =
            |request: &Request| request.asker.is_some_and(|it| state.may_ask_again(it.0));
        services.requests.retain(|request| request.outcome.is_none() || is_awaited(request));
        match services.manager {
            Some(manager) => {
                let order = services.pending().next().and_then(|request| state.order(request));
                self.say(manager, FromController::ServiceOrder(order));
            }
            None => self.decision.demands.push(Demand::Worker(Worker::Services)),
        }
        self.record(Change::Services(Box::new(services)));
    }
}

impl State {
    /// All but the default object, unless that has been made to run something.
    fn defined_services(&self) -> impl Iterator<Item = (&str, &Attributes)> {
        self.objects.of(Namespace::Service).filter(|(name, service)| {
            *name != ObjectType::Service.default_object() || !service.text("STARTCMD").is_empty()
        })
    }

    /// The answer to a START or STOP that has nothing to run.
    fn answer_at_once(
        &self,
        (action, name): (ServiceAction, &str),
        ignore_state: bool,
    ) -> Option<Response> {
        let Some(service) = self.objects.get(Namespace::Service, name) else {
            return Some(Response::not_found(name));
        };
        let services = &self.services;
        let is_active = services.server(name).is_some() || services.is_asked_to(Start, name);
        let is_so_already = is_server(service) && is_active == (action == Start);
        let [program, _] = command_line(service, action);
        let line = match action {
            _ if is_so_already && ignore_state => return Some(accepted(action)),
            Start if is_so_already => "AMQ8737E: Service already active.",
            Stop if is_so_already => "AMQ8738E: Service not active.",
            Start if program.is_empty() => {
                "AMQ8740E: Start cannot be executed for service with blank STARTCMD."
            }
            Stop if program.is_empty() => {
                "AMQ8739E: Stop cannot be executed for service with blank STOPCMD."
            }
            _ if services.requests.len() >= REQUESTS_MAX => {
                return Some(Response::refused("too many requests wait for the service manager"));
            }
            _ => return None,
        };
        Some(Response::failed(line.to_owned()))
    }

    fn order(&self, request: &Request) -> Option<Order> {
        let service = self.objects.get(Namespace::Service, &request.service)?;
        let [program, arguments] = command_line(service, request.action).map(str::to_owned);
        Some(Order {
            number: request.number,
            service: request.service.clone(),
            starts_server: request.action == Start && is_server(service),
            program,
            arguments,
            output: service.text("STDOUT").to_owned(),
            errors: service.text("STDERR").to_owned(),
        })
    }

    pub(super) fn service_status_rows<'a>(
        &'a self,
        after: Option<&str>,
    ) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.objects.after(Namespace::Service, after).filter_map(|(name, service)| {
            let server = self.services.server(name)?;
            let is_stopping = self.services.is_asked_to(Stop, name);
            Some(Row::new(name, service).live(move |keyword| match keyword {
                "PID" => Some(Value::Integer(server.pid.into())),
                "STATUS" => Some(if is_stopping { "STOPPING" } else { "RUNNING" }.into()),
                _ => start_time(keyword, server.started_unix_ms),
            }))
        })
    }

    pub(super) fn manager_status_row(&self) -> impl Iterator<Item = Row<'_>> {
        self.manager.iter().map(|manager| {
            Row::status(manager.name.as_str()).live(|keyword| match keyword {
                "CMDSERV" => self.command_server.is_stopped.then(|| "STOPPED".into()),
                "CONNS" => self.connections.slab.len().try_into().ok().map(Value::Integer),
                "STATUS" => Some(self.ending().map_or("RUNNING", |_| "QUIESCING").into()),
                _ => start_time(keyword, self.progress.phase_unix_ms),
            })
        })
    }
}
