//! amqconfg: serves the `runnscnf` settings to the controller and the supervisor.
//!
//! Each start rebuilds them from the copy that the reaper froze for the run. It never reads the
//! settings file, so its death cannot activate an edit, and no MQI call waits for it. It also
//! writes the client channel table.

mod client_table;

use std::process::ExitCode;

use process::{BEAT, Failure, Member, Notice, Port, Report, fault, frozen};
use protocol::controller::ToController;

pub fn main() -> ExitCode {
    process::run(serve)
}

fn serve(mut member: Member) -> Result<(), Failure> {
    let region = member.take_frozen_settings();
    let text = frozen::read(region.ok_or(Failure::Transient("no settings were set up".into()))?)?;
    let settings = settings::resolve(&text)
        .map_err(|error| Failure::Permanent(format!("cannot use the settings: {error}")))?;
    fault::point("config.resolved");

    // The ring outlives this process and any controller, so once is enough.
    let mut port = Port::attach(&member);
    port.send(&ToController::Configure(settings.clone()));
    let mut table = client_table::Writer::new(member.folder().client_table());
    let mut is_taken = false;
    loop {
        // Repeated, because a supervisor may die with the settings in its hands.
        if !is_taken {
            member.report(Report::Settings(Box::new(settings.clone())));
        }
        // A replica may have no controller for days, and the first rings every bell.
        let rest = if member.board().epoch() == 0 { BEAT } else { table.attend(&mut port) };
        port.wait(&member, rest);
        while let Some(notice) = member.notice() {
            match notice {
                Notice::Stop => return Ok(()),
                Notice::Configured => {
                    is_taken = true;
                    member.report(Report::Ready);
                }
                _ => {}
            }
        }
    }
}
