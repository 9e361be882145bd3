//! `libmqmcb.so`: the MQI for COBOL, which passes every parameter by reference and takes a call's
//! result as its RETURN-CODE.
//!
//! Each verb fetches the parameters that C takes by value, calls the verb of the same name in
//! `libmqm_r.so`, and returns 0. It keeps no state, so a program that mixes COBOL and C has one
//! set of handles. The names being the same, it finds those verbs with `dlsym` and not by linking.

#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, c_int, c_void};
use std::mem;
use std::sync::OnceLock;

use libmqm_sys::{self as mq, MQHMSG, MQLONG};

/// How one parameter is passed on.
trait Parameter {
    /// # Safety
    /// `reference` is null or points to the parameter.
    unsafe fn fetch(reference: *mut c_void) -> Self;
}

/// A parameter that C too takes by reference.
type Address = *mut c_void;

impl Parameter for Address {
    unsafe fn fetch(reference: *mut c_void) -> Self {
        reference
    }
}

macro_rules! integer_parameters {
    ($($type:ty),*) => {$(
        impl Parameter for $type {
            unsafe fn fetch(reference: *mut c_void) -> Self {
                if reference.is_null() {
                    // OMITTED. No handle, length or set of options has this value, so the verb
                    // fails with that parameter's reason.
                    return Self::MIN;
                }
                // SAFETY: it is not null, so it points to the integer, which COBOL need not align.
                unsafe { reference.cast::<Self>().read_unaligned() }
            }
        }
    )*};
}

integer_parameters!(MQLONG, MQHMSG);

/// A symbol of the C library, which is loaded if need be and never unloaded.
fn find(name: &CStr) -> Option<Address> {
    // SAFETY: both names are C strings, and `dlsym` is given only a handle that `dlopen` returned.
    let symbol = unsafe {
        let library = libc::dlopen(c"libmqm_r.so".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) }
    };
    (!symbol.is_null()).then_some(symbol)
}

/// # Safety
/// Each pointer is null or points to an integer of the caller's.
unsafe fn report_missing_library(completion: *mut MQLONG, reason: *mut MQLONG) {
    for (place, code) in [(completion, mq::MQCC_FAILED), (reason, mq::MQRC_ENVIRONMENT_ERROR)] {
        if !place.is_null() {
            // SAFETY: it is not null, so it points to the caller's integer.
            unsafe { place.write_unaligned(code) };
        }
    }
}

/// Declares verbs by their C parameters, less the completion code and the reason.
macro_rules! verbs {
    ($($verb:ident($($parameter:ident: $type:ty),* $(,)?);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $verb(
            $($parameter: Address,)*
            completion: *mut MQLONG,
            reason: *mut MQLONG,
        ) -> c_int {
            type Verb = unsafe extern "C" fn($($type,)* *mut MQLONG, *mut MQLONG);
            static VERB: OnceLock<Option<Verb>> = OnceLock::new();
            let verb = VERB.get_or_init(|| {
                let name = concat!(stringify!($verb), "\0").as_bytes();
                let symbol = find(CStr::from_bytes_with_nul(name).ok()?)?;
                // SAFETY: `Verb` is the prototype that the MQI gives to this name.
                Some(unsafe { mem::transmute::<Address, Verb>(symbol) })
            });
            // SAFETY: the caller passes each parameter of this verb by reference, or omits it.
            unsafe {
                match verb {
                    Some(verb) => verb($(<$type>::fetch($parameter),)* completion, reason),
                    None => report_missing_library(completion, reason),
                }
            }
            0
        }
    )*};
}

verbs! {
    MQBACK(connection: MQLONG);
    MQBEGIN(connection: MQLONG, options: Address);
    MQBUFMH(
        connection: MQLONG, message: MQHMSG, options: Address, descriptor: Address, length: MQLONG,
        buffer: Address, data_length: Address,
    );
    MQCB(
        connection: MQLONG, operation: MQLONG, callback: Address, object: MQLONG,
        descriptor: Address, options: Address,
    );
    MQCLOSE(connection: MQLONG, object: Address, options: MQLONG);
    MQCMIT(connection: MQLONG);
    MQCONN(name: Address, connection: Address);
    MQCONNX(name: Address, options: Address, connection: Address);
    MQCRTMH(connection: MQLONG, options: Address, message: Address);
    MQCTL(connection: MQLONG, operation: MQLONG, options: Address);
    MQDISC(connection: Address);
    MQDLTMH(connection: MQLONG, message: Address, options: Address);
    MQDLTMP(connection: MQLONG, message: MQHMSG, options: Address, name: Address);
    MQGET(
        connection: MQLONG, object: MQLONG, descriptor: Address, options: Address, length: MQLONG,
        buffer: Address, data_length: Address,
    );
    MQINQ(
        connection: MQLONG, object: MQLONG, selector_count: MQLONG, selectors: Address,
        integer_count: MQLONG, integers: Address, character_count: MQLONG, characters: Address,
    );
    MQINQMP(
        connection: MQLONG, message: MQHMSG, options: Address, name: Address, descriptor: Address,
        kind: Address, length: MQLONG, value: Address, data_length: Address,
    );
    MQMHBUF(
        connection: MQLONG, message: MQHMSG, options: Address, name: Address, descriptor: Address,
        length: MQLONG, buffer: Address, data_length: Address,
    );
    MQOPEN(connection: MQLONG, object: Address, options: MQLONG, handle: Address);
    MQPUT(
        connection: MQLONG, object: MQLONG, descriptor: Address, options: Address, length: MQLONG,
        data: Address,
    );
    MQPUT1(
        connection: MQLONG, object: Address, descriptor: Address, options: Address, length: MQLONG,
        data: Address,
    );
    MQSET(
        connection: MQLONG, object: MQLONG, selector_count: MQLONG, selectors: Address,
        integer_count: MQLONG, integers: Address, character_count: MQLONG, characters: Address,
    );
    MQSETMP(
        connection: MQLONG, message: MQHMSG, options: Address, name: Address, descriptor: Address,
        kind: MQLONG, length: MQLONG, value: Address,
    );
    MQSTAT(connection: MQLONG, kind: MQLONG, status: Address);
    MQSUB(connection: MQLONG, subscription: Address, object: Address, handle: Address);
    MQSUBRQ(connection: MQLONG, subscription: MQLONG, action: MQLONG, options: Address);
    MQXCNVC(
        connection: MQLONG, options: MQLONG, source_ccsid: MQLONG, source_length: MQLONG,
        source: Address, target_ccsid: MQLONG, target_length: MQLONG, target: Address,
        data_length: Address,
    );
}
