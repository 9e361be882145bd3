//! Calling the program's function, and the MQCBC.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;
use std::{mem, ptr};

use client::callbacks::{Call, ConsumerState, Context};
use client::{Message, MessageDescriptor, Reason, Text};
use libmqm_sys::{self as mq, MQCBC, MQCBD, MQGMO, MQHCONN, MQHOBJ, MQLONG};
use zerocopy::transmute;

use crate::connections::{self, Entry};
use crate::descriptor::Descriptor;
use crate::get;
use crate::memory::long;
use crate::outcome::{Failure, Outcome, UNSUPPORTED, codes};
use crate::properties::MessageHandle;
use crate::structure::Versioned;

type Function = unsafe extern "C" fn(MQHCONN, *mut Descriptor, *mut MQGMO, *mut c_void, *mut MQCBC);

/// A function of the program's, and what it is given with each call.
pub struct Routine {
    function: Function,
    connection: MQHCONN,
    /// `MQCBDO_*`
    options: MQLONG,
    /// Atomic only so that it may go to another thread. It is never dereferenced.
    callback_area: AtomicPtr<c_void>,
    connection_area: Arc<AtomicPtr<c_void>>,
    /// None for an event handler.
    forms: Option<Forms>,
}

/// What a consumer was registered with. Each call is given fresh copies.
pub struct Forms {
    pub descriptor: Descriptor,
    pub options: MQGMO,
    pub handle: Option<Arc<MessageHandle>>,
    pub buffer_bytes: usize,
}

impl Routine {
    /// Only a C caller can make a `Versioned`, so its function is the program's own.
    pub fn new(entry: &Entry, description: &Versioned<MQCBD>) -> Result<Self, Failure> {
        let name: Text<128> = transmute!(description.CallbackName);
        let function = match (description.CallbackFunction.is_null(), name.trimmed().is_empty()) {
            // SAFETY: it is not null, and the MQI defines this field as such a function's address.
            (false, true) => unsafe {
                mem::transmute::<*mut c_void, Function>(description.CallbackFunction)
            },
            (true, false) => return Err(UNSUPPORTED),
            _ => return Err(Failure(mq::MQRC_CALLBACK_ROUTINE_ERROR)),
        };
        Ok(Self {
            function,
            connection: entry.handle,
            options: description.Options,
            callback_area: AtomicPtr::new(description.CallbackArea),
            connection_area: Arc::clone(&entry.connection_area),
            forms: None,
        })
    }

    pub fn consume_with(&mut self, forms: Forms) {
        self.forms = Some(forms);
    }

    pub fn call(&mut self, context: &Context<'_>, call: Call) {
        let failure =
            |reason: Reason| if reason == Reason::NONE { Ok(None) } else { Err(Failure(reason.0)) };
        let (call_type, option, outcome) = match call {
            Call::Removed(message) => {
                return self.deliver(context, mq::MQCBCT_MSG_REMOVED, message);
            }
            Call::NotRemoved(message) => {
                return self.deliver(context, mq::MQCBCT_MSG_NOT_REMOVED, message);
            }
            Call::Event(Reason::RECONNECTING | Reason::RECONNECTED) => {
                return self.tell_of_reconnection(context);
            }
            Call::Event(reason) => (mq::MQCBCT_EVENT_CALL, mq::MQCBDO_NONE, failure(reason)),
            Call::Register => (mq::MQCBCT_REGISTER_CALL, mq::MQCBDO_REGISTER_CALL, Ok(None)),
            Call::Start => (mq::MQCBCT_START_CALL, mq::MQCBDO_START_CALL, Ok(None)),
            Call::Stop(reason) => (mq::MQCBCT_STOP_CALL, mq::MQCBDO_STOP_CALL, failure(reason)),
            Call::Deregister => (mq::MQCBCT_DEREGISTER_CALL, mq::MQCBDO_DEREGISTER_CALL, Ok(None)),
            _ => return,
        };
        if self.options & option == option {
            self.invoke(self.context(context, call_type, outcome), None);
        }
    }

    /// 2544 comes with a ReconnectDelay, which the function may change. 2545 is no warning.
    fn tell_of_reconnection(&mut self, context: &Context<'_>) {
        let event = self.context(context, mq::MQCBCT_EVENT_CALL, Ok(Some(Reason::RECONNECTING)));
        let Some(reconnecting) = &context.reconnecting else {
            let event = MQCBC { CompCode: mq::MQCC_OK, Reason: mq::MQRC_RECONNECTED, ..event };
            self.invoke(event, None);
            return;
        };
        let offered = long(reconnecting.delay().as_millis());
        let wanted = self.invoke(MQCBC { ReconnectDelay: offered, ..event }, None).ReconnectDelay;
        match u64::try_from(wanted) {
            Ok(delay_ms) if wanted != offered => {
                reconnecting.retry_in(Duration::from_millis(delay_ms));
            }
            Err(_) if wanted == mq::MQRD_NO_RECONNECT => reconnecting.give_up(),
            _ => {}
        }
    }

    fn deliver(&mut self, context: &Context<'_>, call_type: MQLONG, mut message: Message) {
        let Some(forms) = &self.forms else { return };
        match forms.handle.as_ref().map(|handle| handle.lock()) {
            Some(Ok(mut contents)) => contents.receive(&mut message),
            // The message has been got, so it is delivered all the same.
            Some(Err(failure)) => message.warning = message.warning.or(Some(Reason(failure.0))),
            None => {}
        }
        if !forms.descriptor.has_groups() {
            get::extend(&mut message, forms.buffer_bytes, forms.options.Options);
        }
        let context = MQCBC {
            DataLength: long(message.data_length),
            BufferLength: long(message.data.len()),
            ..self.context(context, call_type, Ok(message.warning))
        };
        self.invoke(context, Some(message));
    }

    fn context(&self, context: &Context<'_>, call_type: MQLONG, outcome: Outcome) -> MQCBC {
        let (completion, reason) = codes(outcome);
        MQCBC {
            StrucId: transmute!(*b"CBC "),
            Version: mq::MQCBC_VERSION_2,
            CallType: call_type,
            Hobj: self.object(context),
            CallbackArea: self.callback_area.load(Ordering::Relaxed),
            ConnectionArea: self.connection_area.load(Ordering::Relaxed),
            CompCode: completion,
            Reason: reason,
            State: match context.state {
                ConsumerState::SuspendedTemporarily => mq::MQCS_SUSPENDED_TEMPORARY,
                ConsumerState::SuspendedForAction => mq::MQCS_SUSPENDED_USER_ACTION,
                ConsumerState::Suspended => mq::MQCS_SUSPENDED,
                ConsumerState::Stopped => mq::MQCS_STOPPED,
                _ => mq::MQCS_NONE,
            },
            DataLength: 0,
            BufferLength: 0,
            Flags: mq::MQCBCF_NONE,
            ReconnectDelay: mq::MQRD_NO_DELAY,
        }
    }

    fn object(&self, context: &Context<'_>) -> MQHOBJ {
        match (context.queue, &self.forms) {
            (Some(queue), _) => queue.number(),
            (None, Some(_)) => mq::MQHO_UNUSABLE_HOBJ,
            (None, None) => mq::MQHO_NONE,
        }
    }

    /// The structures are never null, and have their longest length whatever their Version says,
    /// since Node copies that much.
    fn invoke(&mut self, mut context: MQCBC, mut message: Option<Message>) -> MQCBC {
        let (mut descriptor, mut options) = match &self.forms {
            Some(forms) => (forms.descriptor, forms.options),
            None => (Descriptor::new(MessageDescriptor::default()), empty_options()),
        };
        options.ReturnedLength = 0;
        let mut buffer = ptr::null_mut();
        if let Some(message) = &mut message {
            descriptor.fields = message.descriptor;
            get::describe(message, &mut options);
            if !message.data.is_empty() {
                buffer = message.data.as_mut_ptr().cast();
            }
        }
        let given_area = context.ConnectionArea;
        connections::during_callback(self.connection, Reason(context.Reason), || {
            // SAFETY: the program registered this function, and must keep it loaded until it is
            // deregistered. Each pointer is to a whole value of ours that outlives the call.
            unsafe {
                (self.function)(
                    self.connection,
                    &raw mut descriptor,
                    &raw mut options,
                    buffer,
                    &raw mut context,
                );
            }
        });
        // The function may change either area for its later calls.
        self.callback_area = AtomicPtr::new(context.CallbackArea);
        if context.ConnectionArea != given_area {
            self.connection_area.store(context.ConnectionArea, Ordering::Relaxed);
        }
        context
    }
}

fn empty_options() -> MQGMO {
    // SAFETY: an MQGMO holds only integers and characters, for which zero is a value.
    let zeros: MQGMO = unsafe { mem::zeroed() };
    MQGMO { StrucId: transmute!(*b"GMO "), Version: mq::MQGMO_VERSION_1, ..zeros }
}
