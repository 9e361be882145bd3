use std::fs;
use std::path::Path;

use pairmq_ipc::HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

const MEBIBYTE: usize = 1 << 20;

/// The `VmFlags` of the mapping that holds `address`.
fn mapping_flags(address: usize) -> Option<String> {
    let holds_address = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let parse = |text| usize::from_str_radix(text, 16).ok();
        Some((parse(start)?..parse(end)?).contains(&address))
    };
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let mut lines = maps.lines().skip_while(|line| holds_address(line) != Some(true));
    lines.find(|line| line.starts_with("VmFlags:")).map(String::from)
}

#[test]
fn a_table_keeps_its_contents_as_it_grows_and_shrinks() {
    let mut table: Vec<usize> = Vec::new();
    for bytes in
        [MEBIBYTE, 2 * MEBIBYTE, 3 * MEBIBYTE, 4 * MEBIBYTE, 21 * MEBIBYTE, 5 * MEBIBYTE, 8]
    {
        let length = bytes / size_of::<usize>();
        table.reserve_exact(length.saturating_sub(table.len()));
        table.extend(table.len()..length);
        table.truncate(length);
        table.shrink_to_fit();
        assert!(table.iter().copied().eq(0..length));
        assert!(bytes < 2 * MEBIBYTE || table.as_ptr().addr().is_multiple_of(2 * MEBIBYTE));
    }
}

#[test]
fn a_large_block_is_advised_and_goes_back_to_the_system() {
    // No other test allocates this much, so none can advise the middle of it anew.
    let block = vec![0_u8; 512 * MEBIBYTE];
    let middle = block.as_ptr().addr() + 128 * MEBIBYTE;
    let is_advised = || mapping_flags(middle).is_some_and(|flags| flags.contains(" hg"));
    assert_eq!(is_advised(), Path::new("/sys/kernel/mm/transparent_hugepage").exists());
    drop(block);
    assert!(!is_advised());
}
