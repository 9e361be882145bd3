//! `pairmq replicate`: makes a queue manager the first member of a group.

use crate::failure::{Code, Failure, say};
use crate::{group, target};

#[derive(clap::Args)]
pub struct Replicate {
    #[command(flatten)]
    group: group::Flags,
    #[arg(value_name = "QMGR")]
    queue_manager: String,
}

impl Replicate {
    pub fn run(self) -> Result<(), Failure> {
        let folder = target::find(&target::home()?, &self.queue_manager)?;
        let config = self.group.config()?.ok_or_else(|| {
            Failure::new(Code::BadParameter, "Give --replica, --peers and --secret-file.")
        })?;
        let (name, member) = (folder.name(), config.name.clone());
        say(match group::convert_or_update(&folder, config)? {
            true => format!(
                "'{name}' is now replica {member}. Make the others with crtmqm, and start them all."
            ),
            false => format!("Replica {member} of '{name}' has the new addresses and secret."),
        });
        Ok(())
    }
}
