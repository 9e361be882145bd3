use mqi::{Id, MessageDescriptor, Reason, Text};
use pairmq_content::{MAX_PROPERTIES, Properties, PropertyDescriptor, Value, ValueType};

use crate::fixture::*;

fn names(properties: &Properties, pattern: &str) -> Vec<String> {
    properties.matching(pattern).map(|property| property.name.to_owned()).collect()
}

#[test]
fn a_property_has_several_names_and_keeps_its_place() {
    let mut all = properties(&[("usr.b", 1.into()), ("jms.Cid", 2.into()), ("a", 3.into())]);
    all.set("b", 4).unwrap();
    assert_eq!(names(&all, "%"), ["b", "JMSCorrelationID", "a"]);
    assert_eq!(all.get("usr.b"), Some(&Value::Int32(4)));
    assert_eq!(all.remove("JMSCorrelationID"), Some(Value::Int32(2)));
    assert_eq!(names(&all, "%"), ["b", "a"]);
}

#[test]
fn a_pattern_finds_a_prefix() {
    let all = ["ab", "b", "app.g.x", "Root.MQMD.Priority"].map(|name| (name, 1.into()));
    let all = properties(&all);
    assert_eq!(names(&all, "%"), ["ab", "b", "app.g.x"]);
    assert_eq!(names(&all, "a%"), ["ab", "app.g.x"]);
    assert_eq!(names(&all, "usr.%"), ["ab", "b"]);
    assert_eq!(names(&all, "usr.b"), ["b"]);
    assert_eq!(names(&all, "Root.MQMD.%"), ["Root.MQMD.Priority"]);
    assert!(names(&all, "u%").is_empty());
}

#[test]
fn each_bad_property_has_its_reason() {
    let mut all = properties(&[("app.group.x", 1.into())]);
    let bad = "1a .a a. a..b a-b a%b a<b 😀 JMSOther usr.JMSType like usr.NULL Root.x Body.x \
               Root.MQMD.Other mqps.a.b";
    for name in bad.split(' ').chain(["a b", &["a"; 33].join(".")]) {
        assert_eq!(all.set(name, 1), Err(Reason(2442)), "{name}");
    }
    assert_eq!(all.set("", 1), Err(Reason(2513)));
    assert_eq!(all.set(&"a".repeat(4096), 1), Err(Reason(2513)));
    assert_eq!(all.set("app.group", 1), Err(Reason(2498)));
    assert_eq!(all.set("app.group.x.y", 1), Err(Reason(2498)));
    assert_eq!(all.set("Root.MQMD.Priority", "high"), Err(Reason(2473)));
    let descriptor = PropertyDescriptor { support: 2, ..PropertyDescriptor::default() };
    assert_eq!(all.set_with("a", 1, descriptor), Err(Reason(2482)));
    assert_eq!(all.len(), 1);
    (1..MAX_PROPERTIES).for_each(|index| all.set(&format!("p{index}"), 1).unwrap());
    assert_eq!(all.set("more", 1), Err(Reason(2478)));
}

#[test]
fn the_descriptor_can_be_held_as_properties() {
    let original = MessageDescriptor {
        correl_id: Id([7; 24]),
        put_date: Text(*b"20240229"),
        original_length: 9,
        ..descriptor("MQSTR", LATIN)
    };
    let (mut all, mut copy) = (Properties::new(), MessageDescriptor::default());
    all.copy_from_descriptor(&original);
    assert_eq!(all.get("Root.MQMD.Format"), Some(&"MQSTR".into()));
    assert_eq!(all.get("Root.MQMD.CorrelId"), Some(&vec![7; 24].into()));
    assert_eq!(all.get("Root.MQMD.PutDate"), Some(&"20240229".into()));
    assert_eq!(all.get("Root.MQMD.OriginalLength"), Some(&9.into()));
    all.copy_to_descriptor(&mut copy).unwrap();
    assert_eq!(put(&mut copy, &all, b"data"), b"data");
    assert_eq!(copy, original);
}

#[test]
fn types_convert_as_ibms_do() {
    let cases: [(Value, ValueType, Result<Value, i32>); 15] = [
        (true.into(), ValueType::String, Ok("TRUE".into())),
        (true.into(), ValueType::Int16, Ok(1i16.into())),
        (vec![0xF1, 2].into(), ValueType::String, Ok("F102".into())),
        ((-3i8).into(), ValueType::Int64, Ok((-3i64).into())),
        (1.5f32.into(), ValueType::Float64, Ok(1.5.into())),
        (150.0.into(), ValueType::String, Ok("1.5E2".into())),
        ("false".into(), ValueType::Boolean, Ok(false.into())),
        (" -12 apples".into(), ValueType::Int8, Ok((-12i8).into())),
        ("2.5e1x".into(), ValueType::Float32, Ok(25f32.into())),
        ("128".into(), ValueType::Int8, Err(2472)),
        ("yes".into(), ValueType::Boolean, Err(2472)),
        ("00".into(), ValueType::Bytes, Err(2470)),
        (1i64.into(), ValueType::Int32, Err(2470)),
        (1.into(), ValueType::Float64, Err(2470)),
        (Value::Null, ValueType::String, Err(2470)),
    ];
    for (value, to, expected) in cases {
        assert_eq!(value.convert(to), expected.map_err(Reason), "{value:?} to {to:?}");
    }
}
