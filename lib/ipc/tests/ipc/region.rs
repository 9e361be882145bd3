use std::fs::File;
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::sys::memfd::{MFdFlags, memfd_create};
use pairmq_ipc::Region;

#[test]
fn a_huge_region_takes_only_the_memory_in_use() {
    const FAR: usize = 47 << 30;
    let region = Region::create("huge", 48 << 30).unwrap();
    let other = Region::open(region.as_fd().try_clone_to_owned().unwrap()).unwrap();
    region.write(FAR, &vec![7; 2 << 20]);
    region.forget_pages();
    let mut bytes = vec![1];
    region.append_to(FAR, 1, &mut bytes);
    other.append_to(FAR, 1, &mut bytes);
    assert_eq!(bytes, [1, 7, 7]);
    assert_eq!(other.resident_bytes().unwrap(), 2 << 20);

    other.release(FAR, 2 << 20).unwrap();
    assert_eq!(region.resident_bytes().unwrap(), 0);
    region.read(FAR, &mut bytes);
    assert_eq!(bytes, [0; 3]);
}

#[test]
fn only_memory_of_a_fixed_size_is_accepted() {
    let unsealed = File::from(memfd_create("unsealed", MFdFlags::MFD_CLOEXEC).unwrap());
    for file in [unsealed, tempfile::tempfile().unwrap()] {
        file.set_len(4096).unwrap();
        assert!(Region::open(file.into()).is_err());
    }
    let region = Region::create("sealed", 4096).unwrap();
    assert!(File::from(region.as_fd().try_clone_to_owned().unwrap()).set_len(0).is_err());
}

#[test]
fn access_out_of_bounds_or_alignment_panics() {
    let region = Region::create("small", 100).unwrap();
    region.write(96, &[1; 4]);
    let mistakes: [fn(&Region); 6] = [
        |region| region.write(97, &[1; 4]),
        |region| region.read(usize::MAX, &mut [0; 2]),
        |region| region.append_to(1, usize::MAX, &mut Vec::new()),
        |region| _ = region.word64(96),
        |region| _ = region.word32(2),
        |region| _ = region.release(0, 101),
    ];
    for mistake in mistakes {
        assert!(catch_unwind(AssertUnwindSafe(|| mistake(&region))).is_err());
    }
}
