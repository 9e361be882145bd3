//! Properties that hold for any input.

use pairmq_mqsc::{Attributes, Command, ObjectType, Script, parse};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

/// Enough of MQSC that a random sequence gets past the first checks.
fn near_mqsc() -> impl Strategy<Value = String> {
    let start = select(&["DEF QL(A) ", "DIS Q(*) WHERE(", "DIS QS(A) ", "ALTER QMGR ", ""][..]);
    let pieces: Vec<_> =
        "(|)|'|''| |,|;|+|-|*|\n|\0|é|\u{feff}|7|DESCR|DESCR(|MAXMSGL(|UNCOM |LK |EQ |NO|SHARE|ALL"
            .split('|')
            .collect();
    (start, prop::collection::vec(select(pieces), 0..10))
        .prop_map(|(start, pieces)| start.to_owned() + &pieces.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 4096,
        rng_seed: RngSeed::Fixed(1414),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_error_is_one_printable_line(text in prop_oneof![near_mqsc(), any::<String>()]) {
        let mut script = Script::new();
        let mut statements: Vec<_> = text.lines().flat_map(|line| script.feed(line)).collect();
        statements.extend(script.finish());
        let results = statements.iter().map(|statement| statement.parse()).chain([parse(&text)]);
        for error in results.filter_map(Result::err) {
            let response = error.response();
            prop_assert_eq!(response.text.find(char::is_control), Some(response.text.len() - 1));
        }
    }

    #[test]
    fn text_survives_quoting_continuation_and_storage(
        description in "[a-zé€ ';()+,-]{0,20}",
        cut in any::<Index>(),
    ) {
        let command = format!("ALTER QMGR DESCR('{}')", description.replace('\'', "''"));
        let (first, second) = command.split_at(command.floor_char_boundary(cut.index(command.len())));
        let mut script = Script::new();
        prop_assert_eq!(script.feed(&format!("{first}-")), []);
        let statements = script.feed(second);
        let Ok(Command::AlterQueueManager { changes }) = statements[0].parse() else {
            panic!("{statements:?}");
        };
        let mut attributes = Attributes::new(ObjectType::QueueManager);
        attributes.apply(&changes);
        let read = Attributes::from_stored(&attributes.to_stored())?;
        prop_assert_eq!(read.text("DESCR"), description.trim_end());
    }
}
