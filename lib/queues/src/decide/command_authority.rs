//! Whether a user may run an MQSC command, and what they may see of its answer.

use mqsc::{Namespace, Outline, Response};
use protocol::controller::Operation;
use security::{Authority, Denial, Identity, Need, ObjectClass, need_of};

use super::Turn;
use super::calls::Caller;
use crate::State;

/// A command in hand whose user is no administrator.
pub(super) struct Commander {
    identity: Identity,
    need: Need,
}

impl Turn<'_> {
    /// `on_behalf` is the user in a request's MQMD, which only an administrator may vouch for.
    pub(super) fn authorize_command(
        &mut self,
        caller: Caller,
        on_behalf: Option<&str>,
        command: &Outline,
    ) -> Result<(), Response> {
        let (state, own) = (self.state, self.identity(caller));
        let identity = match on_behalf {
            Some(user) if own.is_administrator() => {
                Identity::stamped(&state.security.directory, user)
            }
            _ => own.clone(),
        };
        if identity.is_administrator() {
            return Ok(());
        }
        let is_vouched = on_behalf.is_none() || own.is_administrator();
        let need = if is_vouched { need_of(command) } else { Need::Administrator };
        let (name, like) = (command.name(), command.value("LIKE"));
        let mut check =
            |class, name, needed| self.authorize_as(caller, &identity, class, name, needed);
        let checked = match need {
            Need::Authority(class, needed) => check(class, name, needed),
            Need::Sight(_) if name.ends_with('*') => Ok(()),
            Need::Sight(class) => check(class, name, Authority::DSP),
            Need::Creation(class) => {
                let own =
                    if state.has_object(class, name) { Authority::CHG } else { Authority::CRT };
                let model = Some((like, Authority::DSP)).filter(|_| !like.is_empty());
                [(name, own)].into_iter().chain(model).try_for_each(|it| check(class, it.0, it.1))
            }
            Need::Administrator => {
                let cause = format!(
                    "this {} {} is only for administrators, whom no authority record makes: they \
                     are the owner, mqm, and the users of 'pairmq user add --group mqm'",
                    command.verb, command.object
                );
                Err(self.deny_call(caller, &Denial::new(identity.user(), cause, [])))
            }
        };
        checked.map_err(|_| Response::failed("AMQ8135E: Not authorized.".to_owned()))?;
        self.commander = Some(Commander { identity, need });
        Ok(())
    }

    /// Whether a DISPLAY may show the object with this name.
    pub(super) fn may_see(&self, name: &str, namespace: Namespace) -> bool {
        let Some(Commander { identity, need: Need::Sight(class) }) = &self.commander else {
            return true;
        };
        let is_for_clients = namespace == Namespace::ClientChannel;
        let class = if is_for_clients { ObjectClass::ClientChannel } else { *class };
        self.state.grants().check(identity, class, name, Authority::DSP).is_ok()
    }

    /// What a command that has succeeded entails for its object's authority records.
    pub(super) fn follow_command(&mut self, command: &Outline) -> Vec<Operation> {
        let name = command.name();
        if let Some(Commander { identity, need: Need::Creation(class) }) = self.commander.take()
            && !self.state.has_object(class, name)
        {
            return Vec::from_iter(self.grant_ownership(&identity, class, name));
        }
        match security::deleted_class(command) {
            Some(class) if self.state.has_object(class, name) => self.forget_grants(class, name),
            _ => Vec::new(),
        }
    }
}

impl State {
    fn has_object(&self, class: ObjectClass, name: &str) -> bool {
        let namespace = match class {
            ObjectClass::Queue => {
                return name.parse().is_ok_and(|it| self.queues.named(it).is_some());
            }
            ObjectClass::AuthInfo => Namespace::AuthInfo,
            ObjectClass::Channel => Namespace::Channel,
            ObjectClass::ClientChannel => Namespace::ClientChannel,
            ObjectClass::Listener => Namespace::Listener,
            ObjectClass::Namelist => Namespace::Namelist,
            ObjectClass::Process => Namespace::Process,
            ObjectClass::Service => Namespace::Service,
            ObjectClass::Topic => Namespace::Topic,
            _ => return false,
        };
        self.objects.get(namespace, name).is_some()
    }
}
