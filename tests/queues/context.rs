//! Who put a message, and from where: by default, passed on, or set.

use crate::fixture::*;

fn claiming() -> MessageDescriptor {
    MessageDescriptor {
        user_identifier: Text::truncating("teller"),
        accounting_token: [7; 32],
        put_appl_name: Text::truncating("branch"),
        put_date: Text::truncating("19991231"),
        ..persistent()
    }
}

/// Whether the identity, and whether the origin, are those of [`claiming`].
fn claims(descriptor: MessageDescriptor) -> (bool, bool) {
    let identity = |it: MessageDescriptor| (it.user_identifier, it.accounting_token);
    let origin = |it: MessageDescriptor| (it.put_appl_name, it.put_date);
    (identity(descriptor) == identity(claiming()), origin(descriptor) == origin(claiming()))
}

#[test]
fn a_put_keeps_only_the_context_that_it_may_set() {
    let manager = Manager::with_queue("");
    let mut setter = manager.opening(ANY_USE | OpenOptions::SET_ALL_CONTEXT).unwrap();
    for (options, expected) in [
        (PutOptions::NONE, (false, false)),
        (PutOptions::SET_IDENTITY_CONTEXT, (true, false)),
        (PutOptions::SET_ALL_CONTEXT, (true, true)),
    ] {
        let returned = setter.put_with(claiming(), options, "a").unwrap();
        let got = setter.get(GetOptions::NONE).unwrap().descriptor;
        assert_eq!((claims(returned), claims(got)), (expected, expected), "{options:?}");
    }
    let mut plain = manager.application();
    for (options, expected) in [
        (PutOptions::PASS_ALL_CONTEXT, 2093),
        (PutOptions::PASS_IDENTITY_CONTEXT, 2094),
        (PutOptions::SET_ALL_CONTEXT, 2095),
        (PutOptions::SET_IDENTITY_CONTEXT, 2096),
    ] {
        assert_eq!(reason(plain.put_with(claiming(), options, "a")), expected);
    }
}

#[test]
fn context_is_passed_from_the_last_message_removed() {
    let manager = Manager::with_queue("");
    let options = ANY_USE | OpenOptions::SET_ALL_CONTEXT | OpenOptions::SAVE_ALL_CONTEXT;
    let mut relay = manager.opening(options).unwrap();
    let pass = |relay: &mut Application, options, source| {
        let put = Put::new(options).context_from(source);
        relay.connection.put_with(relay.queue, &mut persistent(), &put, b"passed")?;
        relay.get(GetOptions::NONE).map(|got| claims(got.descriptor))
    };
    let (saving, not_saving) = (relay.queue, relay.connection.open("Q", ANY_USE).unwrap());
    assert_eq!(reason(pass(&mut relay, PutOptions::PASS_ALL_CONTEXT, not_saving)), 2097);
    relay.put_with(claiming(), PutOptions::SET_ALL_CONTEXT, "original").unwrap();
    relay.get(GetOptions::BROWSE_FIRST).unwrap();
    assert_eq!(reason(pass(&mut relay, PutOptions::PASS_ALL_CONTEXT, saving)), 2098);

    relay.get(GetOptions::NONE).unwrap();
    assert_eq!(pass(&mut relay, PutOptions::PASS_ALL_CONTEXT, saving).unwrap(), (true, true));
    assert_eq!(pass(&mut relay, PutOptions::PASS_IDENTITY_CONTEXT, saving).unwrap(), (true, false));
}
