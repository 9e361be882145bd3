//! Measures PairMQ, each figure beside a baseline from the same run. Run it with `make bench`.

mod bare_disk;
mod c_layer;
mod call;
mod channel;
mod fixture;
mod growth;
mod ledger;
mod load;
mod memory;
mod mqsdb;
mod peers;
mod replicas;
mod report;
mod reroute;
mod scrape;
mod stall;
mod table;
mod tcp;
mod versus;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Section = (&'static str, fn() -> Result);

const SECTIONS: &[Section] = &[
    ("stall", stall::when_empty),
    ("deep", stall::when_deep),
    ("call", call::run),
    ("tcp", call::over_tcp),
    ("connections", tcp::memory),
    ("c", c_layer::run),
    ("memory", memory::run),
    ("rates", versus::in_memory),
    ("durable", versus::durable),
    ("kills", versus::kills),
    ("idle", versus::idle),
    ("busy", versus::busy),
    ("sizes", versus::sizes),
    ("request", versus::request_and_reply),
    ("channel", channel::run),
    ("reroute", reroute::run),
    ("mqsdb", mqsdb::run),
    ("scrape", scrape::run),
    ("replicas", replicas::run),
    ("calm", replicas::calm),
    ("growth", growth::run),
];
/// These take so long that they run only when they are named.
const ON_REQUEST: [&str; 2] = ["calm", "growth"];

fn main() -> ExitCode {
    match run(env::args().skip(1).collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "bench: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(mut words: Vec<String>) -> Result {
    if words == [call::ECHO_FLAG] {
        return call::echo();
    }
    // `cargo test --all-targets` runs this too, unoptimised and without the flag.
    let Some(flag) = words.iter().position(|word| word == "--bench") else { return Ok(()) };
    words.remove(flag);
    let names = SECTIONS.iter().map(|(name, _)| *name).collect::<Vec<_>>();
    if let Some(word) = words.iter().find(|word| !names.contains(&word.as_str())) {
        return Err(format!("there is no section '{word}', only {}", names.join(", ")).into());
    }
    let cores = std::thread::available_parallelism()?;
    writeln!(io::stdout(), "{cores} cores, messages of {} bytes", fixture::BODY.len())?;
    for &(name, section) in SECTIONS {
        let by_default = words.is_empty() && !ON_REQUEST.contains(&name);
        if by_default || words.iter().any(|word| word == name) {
            section().map_err(|error| format!("{name}: {error}"))?;
            report::write()?;
        }
    }
    Ok(())
}
