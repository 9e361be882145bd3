//! Finds the source of `libmqm-sys`, wherever cargo keeps it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::variable;

/// Asking about the workspace itself would need every crate that its tests use, which a plain
/// build does not fetch. This package needs only what is there already.
const PROBE: &str = r#"
[package]
name = "probe"
edition = "2024"

[lib]
path = "none.rs"

[dependencies]
libmqm-sys = { version = "*", default-features = false }

[workspace]
"#;

pub fn libmqm_sys(scratch: &Path) -> PathBuf {
    let manifest = scratch.join("Cargo.toml");
    fs::write(&manifest, PROBE).expect("cannot write Cargo.toml in OUT_DIR");
    // The workspace's lock file picks the version that is compiled.
    let lock = Path::new(&variable("CARGO_MANIFEST_DIR")).join("../../Cargo.lock");
    println!("cargo:rerun-if-changed={}", lock.display());
    let versions = fs::read(&lock).expect("cannot read the workspace's Cargo.lock");
    fs::write(scratch.join("Cargo.lock"), versions).expect("cannot write Cargo.lock in OUT_DIR");

    let output = Command::new(variable("CARGO"))
        .args(["metadata", "--format-version=1", "--offline", "--filter-platform"])
        .arg(variable("TARGET"))
        .arg("--manifest-path")
        .arg(manifest)
        .stderr(Stdio::inherit())
        .output()
        .expect("cannot run cargo metadata");
    assert!(output.status.success(), "cargo metadata could not find libmqm-sys");
    let metadata: serde_json::Value =
        serde_json::from_slice(&output.stdout).expect("cargo metadata prints JSON");
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    packages
        .find(|package| package["name"] == "libmqm-sys")
        .and_then(|package| Path::new(package["manifest_path"].as_str()?).parent())
        .expect("cargo metadata lists libmqm-sys")
        .to_owned()
}
