//! Version 1 of the client link, byte for byte. A change of layout needs a new version.

use mqi::{
    CloseOptions, CommandOutcome, Context, GetOptions, Id, MessageDescriptor, OpenOptions,
    PutOptions, Reason, Text,
};
use pairmq_protocol::ids::{ConnectionId, HandleId, SyncId};
use pairmq_protocol::link::*;
use zerocopy::{Immutable, IntoBytes};

const DESCRIPTOR: &str = "00000000 08000000 ffffffff 00000000 22020000 00000000 20*8 ffffffff \
    02000000 00*48 00000000 20*108 00*32 20*32 00000000 20*48 00*24 01000000 00*8 ffffffff";

const SEAL: Seal = Seal { identity: [1; 8], all: [2; 8] };
const TOKEN: Token = Token { sequence: 5, slot: 6, reserved: 0 };

/// `golden` is in hexadecimal, and `20*3` stands for `202020`.
#[track_caller]
fn check(value: impl IntoBytes + Immutable, golden: &str) {
    let expand = |word: &str| match word.split_once('*') {
        Some((byte, count)) => byte.repeat(count.parse().unwrap()),
        None => word.to_owned(),
    };
    let found: String = value.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(found, golden.split(' ').map(expand).collect::<String>());
}

#[test]
fn what_passes_on_the_socket() {
    let greeting = Greeting::new(Purpose::LINK, ConnectionId([3, 4]));
    check(greeting, "504d514c 0100 0200 0300000000000000 0400000000000000");
    check([Purpose::LIFELINE, Purpose::OPERATOR, Purpose::CHANNEL], "0100 0300 0400");
    let over_tcp =
        pairmq_protocol::network::Greeting::new(Purpose::LINK, Text::truncating("C"), true);
    check(over_tcp, "504d514c 0100 0200 01000000 43 20*19");
    check(Welcome::new(Reason::NOT_AUTHORIZED), "504d514c 0100 0000 f3070000");
    check(Notification::new(SyncId(5), Reason(2033)), "504d514e f1070000 0500000000000000");
}

#[test]
fn the_header_and_its_kinds() {
    check(Header::new(Kind::PUT, SyncId(0x0708), 0x0102), "02010000 04000000 0807000000000000");
    let requests = [
        [Kind::ATTACH, Kind::OPEN, Kind::CLOSE, Kind::PUT, Kind::GET],
        [Kind::COMMIT, Kind::BACKOUT, Kind::DISCONNECT, Kind::COMMAND, Kind::ACKNOWLEDGE],
    ];
    let more = [
        Kind::READ_AHEAD,
        Kind::UNLOCK,
        Kind::CANCEL_SIGNAL,
        Kind::INQUIRE,
        Kind::SET,
        Kind::ASYNC_TALLY,
        Kind::BEGIN,
    ];
    assert!(requests.as_flattened().iter().chain(&more).map(|kind| kind.0).eq(1..=17));
    let over_tcp =
        [Kind::REOPEN, Kind::TOO_LONG, Kind::HEARTBEAT, Kind::GOODBYE, Kind::NOTIFICATION];
    assert_eq!(over_tcp.map(|kind| kind.0), [60, 61, 62, 63, 100]);
    let replies = [
        [Kind::ATTACHED, Kind::GONE, Kind::DONE],
        [Kind::FAILED, Kind::OPENED, Kind::PUT_DONE],
        [Kind::GOT, Kind::COMMAND_DONE, Kind::REFUSED],
        [Kind::BATCH, Kind::ATTRIBUTES, Kind::TALLY],
    ];
    assert!(replies.as_flattened().iter().map(|kind| kind.0).eq(101..=112));
    check([Kind::PUT_BATCH, Kind::PUT_BATCH_DONE], "12000000 71000000");
    check([Kind::OPEN_TOPIC, Kind::SUBSCRIBE, Kind::RECALL], "46000000 47000000 48000000");
    check([Kind::SUBSCRIBED, Kind::RECALLED], "aa000000 ab000000");
}

#[test]
fn requests() {
    let (handle, queue, application) = (HandleId(7), Text::truncating("Q"), Text::truncating("a"));
    let queue_manager = Text::truncating("M");
    let attach = Attach {
        link_number: 2,
        numbered_after: SyncId(3),
        queue_manager,
        queue_manager_id: Text::truncating("I"),
        flags: Attach::RECONNECTS | Attach::LEAVES,
        heartbeat_s: 6,
        message_bytes: 7,
        text_bytes: [8, 9, 10],
        ..Attach::new(ConnectionId([4, 5]), application)
    };
    check(
        attach,
        "02000000 01000000 03 00*7 4d 20*47 04 00*7 05 00*7 49 20*47 61 20*27 03000000 06000000 \
         07000000 08000000 09000000 0a000000 00*4",
    );
    check(Reopen { kind: Kind::OPEN, handles: [handle, HandleId(0)] }, "02000000 07000000 00*4");
    check(
        Open {
            options: OpenOptions::OUTPUT,
            queue,
            queue_manager,
            dynamic_name: Text::truncating("*"),
            alternate_user: Text::truncating("u"),
        },
        "10000000 51 20*47 4d 20*47 2a 20*47 75 20*11",
    );
    check(
        OpenTopic {
            options: OpenOptions::OUTPUT,
            object: Text::truncating("T"),
            alternate_user: Text::truncating("u"),
        },
        "10000000 54 20*47 75 20*11",
    );
    check(Recall { handle, fails_if_quiescing: 1 }, "07000000 01000000");
    check(Close { handle, options: CloseOptions::DELETE }, "07000000 01000000");
    check(handle, "07000000");
    let descriptor = MessageDescriptor::default();
    let (options, alternate_user) = (PutOptions::SYNCPOINT, Text::truncating("u"));
    let put = Put { handle, options, queue, queue_manager, alternate_user, seal: SEAL, descriptor };
    check(put, &format!("07000000 02000000 51 20*47 4d 20*47 75 20*11 01*8 02*8 {DESCRIPTOR}"));
    let (options, msg_id, correl_id) = (GetOptions::BROWSE_NEXT, Id([1; 24]), Id([2; 24]));
    let get = Get {
        token: TOKEN,
        handle,
        options,
        flags: Get::BY_TOKEN,
        wait_ms: -1,
        buffer_bytes: 256,
        number: 3,
        offset: 4,
        followers: 0,
        msg_id,
        correl_id,
        group_id: Id([3; 24]),
    };
    check(
        get,
        "05 00*7 06 00*7 07000000 20000000 01000000 ffffffff 00010000 03000000 04000000 00*4 01*24 02*24 03*24",
    );
    check([Get::HAS_HANDLE, Get::KEEPS_CURSOR], "02000000 04000000");
    let process = Definition { object_type: Definition::PROCESS, name: Text::truncating("a") };
    check(process, "03000000 61 20*47");
    check(Kind::INQUIRE_DEFINITION, "5a000000");
    check(
        Command { user: Text::truncating("a"), after: Text::truncating("b") },
        "61 20*11 62 20*2047",
    );
}

#[test]
fn replies() {
    let context = Context {
        queue_manager: Text::truncating("M"),
        user: Text::truncating("u"),
        application: Text::truncating("a"),
        coded_char_set_id: 1208,
    };
    let queue_manager_id = Text::truncating("I");
    check(
        Attached {
            context,
            queue_manager_id,
            heartbeat_s: 1,
            message_bytes: 2,
            public_id: Id([3; 24]),
        },
        "4d 20*47 75 20*11 61 20*27 b8040000 49 20*47 01000000 02000000 03*24",
    );
    let (warning, msg_id, correl_id) = (Reason(2049), Id([1; 24]), Id([2; 24]));
    let (name, resolved) = (Text::truncating("A"), Text::truncating("Q"));
    let resolved_manager = Text::truncating("M");
    let done = PutDone {
        warning,
        reserved: 0,
        put_unix_ms: 0x0102,
        msg_id,
        correl_id,
        resolved,
        resolved_manager,
    };
    check(done, "01080000 00000000 0201000000000000 01*24 02*24 51 20*47 4d 20*47");
    check(
        Opened {
            handle: HandleId(7),
            flags: Opened::READS_AHEAD,
            name,
            resolved,
            resolved_manager,
        },
        "07000000 02000000 41 20*47 51 20*47 4d 20*47",
    );
    check(
        Tally { warned: 1, failed: 2, reason: warning, queue: name },
        "01000000 02000000 01080000 41 20*47",
    );
    check(
        [Opened::PUTS_ASYNC, Got::DROP_PROPERTIES, Got::DETACH_PROPERTIES, Got::HAS_MORE_SEGMENTS],
        "01000000 01000000 02000000 04000000",
    );
    check([Opened::PUTS_PERSISTENT, Opened::IS_NEW], "04000000 08000000");
    let got = Got {
        token: TOKEN,
        flags: Got::BEGAN_UNIT,
        warning: Reason(2079),
        data_bytes: 5,
        seal: SEAL,
        descriptor: Default::default(),
    };
    check(got, &format!("05 00*7 06 00*7 1f080000 05000000 08000000 01*8 02*8 {DESCRIPTOR}"));
    check(CommandDone { outcome: 2, more: Text::truncating("b") }, "02000000 62 20*2047");
    let outcomes = [CommandOutcome::Done, CommandOutcome::Failed, CommandOutcome::SyntaxError];
    assert_eq!(COMMAND_OUTCOMES, outcomes);
}
