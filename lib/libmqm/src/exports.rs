//! The exported symbols. Each pairs its buffers with their lengths, and calls a safe function.
//!
//! Their one safety rule is the MQI's: each pointer is null, or points to what the MQI says.

#![allow(unsafe_code, non_snake_case)]

use std::ffi::c_int;

use libmqm_sys::{
    MQBMHO, MQBO, MQCBD, MQCHARV, MQCMHO, MQCNO, MQCTLO, MQDMHO, MQDMPO, MQGMO, MQHCONN, MQHMSG,
    MQHOBJ, MQIMPO, MQLONG, MQMHBO, MQOD, MQPD, MQPMO, MQSD, MQSMPO, MQSRO, MQSTS, PMQVOID,
};

use crate::descriptor::Descriptor;
use crate::memory::{Buffer, Name, Pointer};
use crate::outcome::{UNSUPPORTED, report};
use crate::structure::Structure;
use crate::{
    attributes, callbacks, connect, convert, get, open, properties, put, signals, subscribe, work,
};

/// Declares verbs, adding the completion code and the reason that end each parameter list.
/// `with name = (address, bytes)` makes a `Buffer` of two parameters.
macro_rules! verbs {
    ($(
        $verb:ident($($parameter:ident: $type:ty),* $(,)?)
        $(with $buffer:ident = ($address:ident, $bytes:expr))* => $body:expr;
    )*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $verb(
            $($parameter: $type,)*
            completion: Pointer<MQLONG>,
            reason: Pointer<MQLONG>,
        ) {
            $(
                // SAFETY: the MQI defines the one parameter as the length of the other.
                let $buffer = unsafe { Buffer::new($address, $bytes) };
            )*
            report(completion, reason, || $body);
        }
    )*};
}

/// Declares calls that only fail. Each `_` stands for a parameter that is an integer or a pointer.
macro_rules! unsupported {
    ($($verb:ident($($parameter:tt)*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $verb(
            $($parameter: usize,)*
            completion: Pointer<MQLONG>,
            reason: Pointer<MQLONG>,
        ) {
            report(completion, reason, || Err(UNSUPPORTED));
        }
    )*};
}

fn array_bytes(count: MQLONG) -> i64 {
    i64::from(count) * i64::from(MQLONG::BITS / 8)
}

verbs! {
    MQCONN(name: Name, connection: Pointer<MQHCONN>) => connect::connect(name, connection);

    MQCONNX(name: Name, options: Structure<MQCNO>, connection: Pointer<MQHCONN>)
    => connect::connect_with(name, options, connection);

    MQDISC(connection: Pointer<MQHCONN>) => connect::disconnect(connection);

    MQCB(
        connection: MQHCONN, operation: MQLONG, description: Structure<MQCBD>, object: MQHOBJ,
        descriptor: Structure<Descriptor>, options: Structure<MQGMO>,
    )
    => callbacks::manage(connection, operation, description, object, descriptor, options);

    MQCTL(connection: MQHCONN, operation: MQLONG, options: Structure<MQCTLO>)
    => callbacks::control(connection, operation, options);

    MQOPEN(connection: MQHCONN, object: Structure<MQOD>, options: MQLONG, handle: Pointer<MQHOBJ>)
    => open::open(connection, object, options, handle);

    MQCLOSE(connection: MQHCONN, object: Pointer<MQHOBJ>, options: MQLONG)
    => open::close(connection, object, options);

    MQPUT(
        connection: MQHCONN, object: MQHOBJ, descriptor: Structure<Descriptor>,
        options: Structure<MQPMO>, length: MQLONG, data: PMQVOID,
    )
    with data = (data, length)
    => put::put(connection, object, descriptor, options, data);

    MQPUT1(
        connection: MQHCONN, object: Structure<MQOD>, descriptor: Structure<Descriptor>,
        options: Structure<MQPMO>, length: MQLONG, data: PMQVOID,
    )
    with data = (data, length)
    => put::put1(connection, object, descriptor, options, data);

    MQGET(
        connection: MQHCONN, object: MQHOBJ, descriptor: Structure<Descriptor>,
        options: Structure<MQGMO>, length: MQLONG, buffer: PMQVOID, data_length: Pointer<MQLONG>,
    )
    with buffer = (buffer, length)
    => get::get(connection, object, descriptor, options, buffer, data_length);

    MQINQ(
        connection: MQHCONN, object: MQHOBJ, selector_count: MQLONG, selectors: PMQVOID,
        integer_count: MQLONG, integers: PMQVOID, character_count: MQLONG, characters: PMQVOID,
    )
    with selectors = (selectors, array_bytes(selector_count))
    with integers = (integers, array_bytes(integer_count))
    with characters = (characters, character_count)
    => attributes::inquire(connection, object, attributes::Arrays { selectors, integers, characters });

    MQSET(
        connection: MQHCONN, object: MQHOBJ, selector_count: MQLONG, selectors: PMQVOID,
        integer_count: MQLONG, integers: PMQVOID, character_count: MQLONG, characters: PMQVOID,
    )
    with selectors = (selectors, array_bytes(selector_count))
    with integers = (integers, array_bytes(integer_count))
    with characters = (characters, character_count)
    => attributes::set(connection, object, attributes::Arrays { selectors, integers, characters });

    MQSUB(connection: MQHCONN, descriptor: Structure<MQSD>, queue: Pointer<MQHOBJ>, handle: Pointer<MQHOBJ>)
    => subscribe::subscribe(connection, descriptor, queue, handle);

    MQSUBRQ(connection: MQHCONN, handle: MQHOBJ, action: MQLONG, options: Structure<MQSRO>)
    => subscribe::request_publications(connection, handle, action, options);

    MQBEGIN(connection: MQHCONN, options: Structure<MQBO>) => work::begin(connection, options);

    MQCMIT(connection: MQHCONN) => work::commit(connection);

    MQBACK(connection: MQHCONN) => work::backout(connection);

    MQSTAT(connection: MQHCONN, kind: MQLONG, status: Structure<MQSTS>)
    => work::status(connection, kind, status);

    MQXCNVC(
        connection: MQHCONN, options: MQLONG,
        source_ccsid: MQLONG, source_length: MQLONG, source: PMQVOID,
        target_ccsid: MQLONG, target_length: MQLONG, target: PMQVOID, data_length: Pointer<MQLONG>,
    )
    with source = (source, source_length)
    with target = (target, target_length)
    => convert::convert(connection, options, (source_ccsid, source), (target_ccsid, target), data_length);

    MQCRTMH(connection: MQHCONN, options: Structure<MQCMHO>, message: Pointer<MQHMSG>)
    => properties::create(connection, options, message);

    MQDLTMH(connection: MQHCONN, message: Pointer<MQHMSG>, options: Structure<MQDMHO>)
    => properties::destroy(connection, message, options);

    MQSETMP(
        connection: MQHCONN, message: MQHMSG, options: Structure<MQSMPO>, name: Structure<MQCHARV>,
        descriptor: Structure<MQPD>, kind: MQLONG, length: MQLONG, value: PMQVOID,
    )
    with value = (value, length)
    => properties::set((connection, message), options, name, descriptor, kind, value);

    MQINQMP(
        connection: MQHCONN, message: MQHMSG, options: Structure<MQIMPO>, name: Structure<MQCHARV>,
        descriptor: Structure<MQPD>, kind: Pointer<MQLONG>, length: MQLONG, value: PMQVOID,
        data_length: Pointer<MQLONG>,
    )
    with value = (value, length)
    => properties::inquire((connection, message), options, name, descriptor, kind, value, data_length);

    MQDLTMP(
        connection: MQHCONN, message: MQHMSG, options: Structure<MQDMPO>, name: Structure<MQCHARV>,
    )
    => properties::delete((connection, message), options, name);

    MQMHBUF(
        connection: MQHCONN, message: MQHMSG, options: Structure<MQMHBO>, name: Structure<MQCHARV>,
        descriptor: Structure<Descriptor>, length: MQLONG, buffer: PMQVOID,
        data_length: Pointer<MQLONG>,
    )
    with buffer = (buffer, length)
    => properties::to_buffer((connection, message), options, name, descriptor, buffer, data_length);

    MQBUFMH(
        connection: MQHCONN, message: MQHMSG, options: Structure<MQBMHO>,
        descriptor: Structure<Descriptor>, length: MQLONG, buffer: PMQVOID,
        data_length: Pointer<MQLONG>,
    )
    with buffer = (buffer, length)
    => properties::from_buffer((connection, message), options, descriptor, buffer, data_length);
}

unsupported! {
    mqAddByteString(_ _ _ _);
    mqAddInquiry(_ _);
    mqAddInteger(_ _ _);
    mqAddIntegerFilter(_ _ _ _);
    mqAddString(_ _ _ _);
    mqAddStringFilter(_ _ _ _ _);
    mqCountItems(_ _ _);
    mqCreateBag(_ _);
    mqDeleteBag(_);
    mqExecute(_ _ _ _ _ _ _);
    mqInquireBag(_ _ _ _);
    mqInquireByteString(_ _ _ _ _ _);
    mqInquireInteger(_ _ _ _);
    mqInquireItemInfo(_ _ _ _ _);
    mqInquireString(_ _ _ _ _ _ _);
}

#[unsafe(no_mangle)]
extern "C" fn pairmq_receive_fd(connection: MQHCONN) -> c_int {
    signals::receive_fd(connection)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pairmq_receive(
    connection: MQHCONN,
    tag: Pointer<MQLONG>,
    reason: Pointer<MQLONG>,
) -> c_int {
    signals::receive(connection, tag, reason)
}
