//! Attributes by selector, for MQINQ and MQSET.

use std::collections::BTreeSet;

use libmqm_sys::*;
use mqi::Attribute::{Integer, NotApplicable, Text};
use mqi::Reason;
use pairmq_mqsc::ObjectType::{AliasQueue, LocalQueue, QueueManager};
use pairmq_mqsc::{Attributes, Changes, ObjectType, Value, settable_text_bytes};

fn inquire(object: &Attributes, selector: i32) -> Result<mqi::Attribute, Reason> {
    object
        .inquire("NAME", selector, &|keyword| (keyword == "CURDEPTH").then_some(Value::Integer(3)))
}

fn text(text: &str, bytes: usize) -> mqi::Attribute {
    Text(format!("{text:bytes$}").into_bytes())
}

#[test]
fn every_selector_is_unique_and_gives_its_kind_of_value() {
    for &object_type in ObjectType::ALL {
        let mut seen = BTreeSet::new();
        for selector in object_type.attributes().iter().filter_map(|row| row.selector) {
            assert!(seen.insert(selector), "{selector} is repeated");
            match inquire(&Attributes::new(object_type), selector) {
                // As a priority, the same number stands for ASPARENT.
                Ok(Integer(_)) if selector == MQIA_DEF_PRIORITY => {}
                Ok(Integer(number)) => {
                    assert!(selector <= MQIA_LAST && number != MQIAV_UNDEFINED, "{selector}");
                }
                Ok(Text(_)) => assert!(selector >= MQCA_FIRST),
                other => panic!("{selector} gives {other:?}"),
            }
        }
    }
}

#[test]
fn mqinq_gives_numbers_padded_text_or_a_reason() {
    for (object_type, selector, expected) in [
        (LocalQueue, MQCA_Q_NAME, Ok(text("NAME", 48))),
        (LocalQueue, MQCA_CREATION_DATE, Ok(text("", 12))),
        (LocalQueue, MQIA_CURRENT_Q_DEPTH, Ok(Integer(3))),
        (LocalQueue, MQIA_DEF_INPUT_OPEN_OPTION, Ok(Integer(2))),
        (LocalQueue, MQIA_SHAREABILITY, Ok(Integer(1))),
        (LocalQueue, MQIA_MAX_Q_FILE_SIZE, Ok(Integer(-1))),
        (LocalQueue, MQCA_BASE_Q_NAME, Ok(NotApplicable { text_bytes: Some(48) })),
        (LocalQueue, MQCA_XMIT_Q_NAME, Ok(NotApplicable { text_bytes: Some(48) })),
        (LocalQueue, MQCA_Q_MGR_NAME, Err(Reason(2067))),
        (LocalQueue, 0, Err(Reason(2067))),
        (AliasQueue, MQIA_Q_TYPE, Ok(Integer(3))),
        (AliasQueue, MQCA_BASE_Q_NAME, Ok(text("", 48))),
        (AliasQueue, MQIA_CURRENT_Q_DEPTH, Ok(NotApplicable { text_bytes: None })),
        (QueueManager, MQCA_Q_MGR_NAME, Ok(text("NAME", 48))),
        (QueueManager, MQCA_INSTALLATION_NAME, Ok(text("", 16))),
        (QueueManager, MQIA_CODED_CHAR_SET_ID, Ok(Integer(1208))),
        (QueueManager, MQIA_COMMAND_LEVEL, Ok(Integer(930))),
        (QueueManager, MQIA_PLATFORM, Ok(Integer(3))),
        (QueueManager, MQCA_Q_NAME, Err(Reason(2067))),
    ] {
        assert_eq!(
            inquire(&Attributes::new(object_type), selector),
            expected,
            "{object_type:?} {selector}"
        );
    }
}

#[test]
fn mqset_changes_what_mqinq_then_gives() {
    let values = [
        (MQIA_INHIBIT_PUT, Integer(MQQA_PUT_ALLOWED)),
        (MQIA_INHIBIT_PUT, Integer(MQQA_PUT_INHIBITED)),
        (MQIA_TRIGGER_CONTROL, Integer(MQTC_ON)),
        (MQIA_TRIGGER_TYPE, Integer(MQTT_DEPTH)),
        (MQIA_TRIGGER_DEPTH, Integer(5)),
        (MQCA_TRIGGER_DATA, text("go", 64)),
    ];
    let mut queue = Attributes::new(LocalQueue);
    queue.apply(&Changes::from_selectors(LocalQueue, &values).unwrap());
    assert_eq!(
        ["PUT", "TRIGTYPE", "TRIGDATA"].map(|keyword| queue.text(keyword)),
        ["DISABLED", "DEPTH", "go"]
    );
    for (selector, value) in &values[1..] {
        assert_eq!(inquire(&queue, *selector).as_ref(), Ok(value));
    }
    assert_eq!(
        [MQCA_TRIGGER_DATA, MQCA_Q_DESC, MQIA_INHIBIT_GET].map(settable_text_bytes),
        [Some(64), None, None]
    );
}

#[test]
fn mqset_gives_the_reason_of_the_attribute_at_fault() {
    for (object_type, selector, value, reason) in [
        (AliasQueue, MQIA_INHIBIT_GET, Integer(2), 2020),
        (LocalQueue, MQIA_TRIGGER_CONTROL, Integer(2), 2075),
        (LocalQueue, MQIA_TRIGGER_DEPTH, Integer(0), 2076),
        (LocalQueue, MQIA_TRIGGER_MSG_PRIORITY, Integer(10), 2077),
        (LocalQueue, MQIA_TRIGGER_TYPE, Integer(4), 2078),
        (LocalQueue, MQCA_TRIGGER_DATA, Text(vec![0xff]), 2007),
        (LocalQueue, MQIA_MAX_Q_DEPTH, Integer(1), 2067),
        (AliasQueue, MQIA_TRIGGER_CONTROL, Integer(1), 2067),
        (QueueManager, MQIA_DIST_LISTS, Integer(1), 2067),
    ] {
        assert_eq!(Changes::from_selectors(object_type, &[(selector, value)]), Err(Reason(reason)));
    }
}
