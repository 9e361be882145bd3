use pairmq_ipc::codec::{VALUE_BYTES_MAX, decode, decode_next, encode};

#[test]
fn values_are_appended_and_read_back_in_turn() {
    let mut bytes = Vec::new();
    encode(&(7_u64, "seven"), &mut bytes);
    encode(&Some(-1_i32), &mut bytes);
    assert!(decode::<(u64, String)>(&bytes).is_err(), "bytes are left over");

    let mut rest = &bytes[..];
    assert_eq!(decode_next::<(u64, String)>(&mut rest).unwrap(), (7, "seven".into()));
    assert!(decode::<Option<i32>>(&rest[..rest.len() - 1]).is_err());
    assert_eq!(decode::<Option<i32>>(rest).unwrap(), Some(-1));
}

#[test]
fn a_value_over_the_limit_is_refused() {
    assert!(decode::<String>(&(1_u64 << 50).to_le_bytes()).is_err());
    for (length, fits) in [(VALUE_BYTES_MAX - 8, true), (VALUE_BYTES_MAX, false)] {
        let mut bytes = Vec::new();
        encode(&"x".repeat(length), &mut bytes);
        assert_eq!(decode::<String>(&bytes).is_ok(), fits);
    }
}
