use fastrand::Rng;
use mqi::{Id, MessageDescriptor, Text};
use pairmq_content::{Selector, Value};

use crate::fixture::*;

/// `None` if neither the condition nor its opposite selects the message.
fn truth(condition: &str, pairs: &[(&str, Value)]) -> Option<bool> {
    let mut carried = MessageDescriptor {
        priority: 4,
        persistence: 1,
        correl_id: Id([0xAB; 24]),
        put_date: Text(*b"20240229"),
        put_time: Text(*b"01020345"),
        ..descriptor("MQSTR", UTF8)
    };
    let data = put(&mut carried, &properties(pairs), b"");
    let selects = |text: &str| Selector::parse(text).expect(text).selects(&carried, &data);
    match (selects(condition), selects(&format!("NOT ({condition})"))) {
        (true, true) => panic!("{condition} is both true and false"),
        (false, false) => None,
        (truth, _) => Some(truth),
    }
}

fn check(expected: Option<bool>, conditions: &[&str]) {
    let pairs = [
        ("n", 7i8.into()),
        ("f", 2.5f32.into()),
        ("s", "it's 5%".into()),
        ("yes", true.into()),
        ("none", Value::Null),
        ("app.id", vec![0x0A, 0xFF].into()),
        ("JMSType", "order".into()),
    ];
    for condition in conditions {
        assert_eq!(truth(condition, &pairs), expected, "{condition}");
    }
}

#[test]
fn true_conditions() {
    let conditions = [
        "n = 7 and usr.n <> 8 AND n >= 7 AND n <= 7.0 AND n > f AND f < 3",
        "1 + n * 2 - 6 / 4 = 14 AND (1 + n) * -2 = -16 AND -n = - 7 AND n / 2. = 3.5",
        "0x1F = 31 AND 017 = 15 AND 7L = n AND 25E-1 = f AND .5f = 0.5",
        "-9223372036854775808 < 9223372036854775807",
        "n BETWEEN 7 AND 8 AND n NOT BETWEEN 1 AND 6",
        "s = 'it''s 5%' AND s IN ('a', 'it''s 5%') AND s NOT IN ('a') AND n IN (-1, 7)",
        "s LIKE 'it_s%' AND s LIKE '%5!%' ESCAPE '!' AND s NOT LIKE 'IT%'",
        "missing IS NULL AND none IS NULL AND n IS NOT NULL AND N IS NULL",
        "yes AND yes = TRUE AND NOT FALSE",
        "TRUE OR FALSE AND FALSE",
        "missing = 1 OR yes",
        "app.id = 0x\"0aFF\"",
        "Root.MQMD.Priority = 4 AND Root.MQMD.Format = 'MQSTR'",
        "JMSType = 'order' AND JMSPriority = 4 AND JMSDeliveryMode = 'PERSISTENT'",
        "JMSTimestamp = 1709168523450 AND JMSXDeliveryCount = 1 AND NOT JMSRedelivered",
        &format!("Root.MQMD.CorrelId = 0x\"{}\"", "AB".repeat(24)),
        &format!("JMSCorrelationID = 'ID:{}'", "ab".repeat(24)),
    ];
    check(Some(true), &conditions);
    assert_eq!(truth("JMSCorrelationID = 'x'", &[("JMSCorrelationID", "x".into())]), Some(true));
    assert!(Selector::parse(" ").unwrap().selects(&MessageDescriptor::default(), b""));
}

#[test]
fn false_conditions() {
    check(Some(false), &["n = '7'", "n <> '7'", "s > n", "s >= s", "n LIKE '7'", "n < 7"]);
    check(Some(false), &["missing = 1 AND FALSE", "n BETWEEN missing AND 6"]);
}

#[test]
fn unknown_conditions() {
    check(None, &["missing", "none = none", "missing + 1 > 0", "missing LIKE '%'", "n / 0 = 1"]);
    check(None, &["missing IN ('a')", "missing = 1 OR FALSE", "n * 9223372036854775807 > 0"]);
}

#[test]
fn an_error_names_its_place() {
    let cases = [
        ("é = ", "a name or a literal is expected", 5),
        ("a = NULL", "a name or a literal is expected", 5),
        ("a = 'open", "a name, a literal or an operator is malformed", 5),
        ("a = 0x\"F\"", "a name, a literal or an operator is malformed", 5),
        ("a b", "an operator is expected", 3),
        ("a + 1", "a condition is expected", 1),
        ("a AND 'b'", "a condition is expected", 7),
        ("a > 'b'", "a number is expected", 5),
        ("(a", "a closing parenthesis is expected", 3),
        ("a NOT = 1", "BETWEEN, IN or LIKE is expected", 7),
        ("a = 9223372036854775808", "an integer is too large", 5),
        ("Root.MQMD.Other = 1", "a name is not valid", 1),
        ("a LIKE 'b' ESCAPE 'cd'", "an escape of one character is expected", 19),
        ("a LIKE 'b!' ESCAPE '!'", "a pattern ends with its escape", 8),
    ];
    for (text, problem, position) in cases {
        let error = Selector::parse(text).unwrap_err();
        let expected = format!("{problem} at character {position} of the selection string");
        assert_eq!((error.to_string(), error.reason().0), (expected, 2459), "{text}");
    }
}

#[test]
fn the_largest_selectors_fit_a_small_stack() {
    let test = || {
        let nested = |depth| format!("{}TRUE{}", "(FALSE OR ".repeat(depth), ")".repeat(depth));
        let long = format!("0{}=5117", "+1".repeat(5117));
        for text in [nested(Selector::MAX_DEPTH), long.clone()] {
            assert!(Selector::parse(&text).unwrap().selects(&MessageDescriptor::default(), b""));
        }
        let signs = format!("{}a = 1", "-".repeat(5000));
        for text in [nested(Selector::MAX_DEPTH + 1), long + " ", "NOT ".repeat(2000) + "a", signs]
        {
            assert!(Selector::parse(&text).is_err());
        }
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(test).unwrap().join().unwrap();
}

fn like(text: &str, pattern: &str) -> bool {
    truth(&format!("s LIKE '{pattern}'"), &[("s", text.into())]).unwrap()
}

#[test]
fn like_agrees_with_backtracking() {
    fn backtrack(text: &[char], pattern: &[char]) -> bool {
        match (text, pattern) {
            (_, []) => text.is_empty(),
            (_, ['%', rest @ ..]) => (0..=text.len()).any(|skip| backtrack(&text[skip..], rest)),
            ([first, text @ ..], [wanted, rest @ ..]) => {
                (*wanted == '_' || wanted == first) && backtrack(text, rest)
            }
            _ => false,
        }
    }
    for seed in 0..3000 {
        let random = &mut Rng::with_seed(seed);
        // A shared start moves the interesting part across the first word of positions.
        let start = vec!['x'; random.choice([0, 61, 63]).unwrap()];
        let mut draw = |letters: &[char]| {
            let tail = (0..random.u8(..7)).map(|_| *random.choice(letters).unwrap());
            start.iter().copied().chain(tail).collect::<Vec<_>>()
        };
        let (text, pattern) = (draw(&['a', 'é']), draw(&['a', 'é', '%', '_']));
        let found = like(&String::from_iter(&text), &String::from_iter(&pattern));
        assert_eq!(found, backtrack(&text, &pattern), "seed {seed}");
    }
}

#[test]
fn like_never_backtracks() {
    assert!(!like(&"a".repeat(20_000), &format!("{}b", "%a".repeat(4000))));
}
