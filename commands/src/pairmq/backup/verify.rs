//! `pairmq verify`: reads all of a stopped queue manager's files, and changes none.

use std::fmt::Display;
use std::fs::File;
use std::io;

use journal::disk::RealDisk;
use journal::store::{self, Inspection};
use process::run_state;
use protocol::home::Folder;
use protocol::stored::{Key, Kind};
use queues::offline::{self, Expects};

use super::in_store;
use super::inventory::{Inventory, JOURNAL};
use crate::failure::{Code, Failure, say};
use crate::{group, strmqm, target};

/// Kinds after this one are not the controller's, and only their checksums are tested.
const LAST_CONTROLLER_KIND: u8 = 200;

#[derive(clap::Args)]
pub struct Verify {
    /// The queue manager; the default one if left out
    #[arg(value_name = "QMGR")]
    queue_manager: Option<String>,
}

impl Verify {
    pub fn run(self) -> Result<(), Failure> {
        let folder = target::find_or_default(&target::home()?, self.queue_manager.as_deref())?;
        let _keeps_it_stopped = strmqm::become_sole_starter(&folder)?;
        let inventory = Inventory::of_all(&folder)?;
        let mut audit = Audit { folder: &folder, faults: 0, values: 0 };
        inventory.stores.iter().for_each(|name| audit.store(name));
        audit.files(&inventory);
        group::load(&folder)?;

        // `amqcchsv`, run by hand, does not ask to be the sole starter.
        if let (state, _) = run_state::read(&folder)
            && state.is_live()
        {
            return Err(target::still_live(state));
        }
        let (name, values) = (folder.name(), audit.values);
        match audit.faults {
            0 => say(format!("Queue manager '{name}' is sound: {values} values, no faults.")),
            faults => {
                let noun = if faults == 1 { "fault" } else { "faults" };
                let message = format!("Queue manager '{name}' has {faults} {noun}.");
                return Err(Failure::new(Code::Failed, message));
            }
        }
        Ok(())
    }
}

struct Audit<'a> {
    folder: &'a Folder,
    faults: usize,
    values: usize,
}

impl Audit<'_> {
    fn fault(&mut self, fault: impl Display) {
        self.faults += 1;
        say(fault);
    }

    fn files(&mut self, inventory: &Inventory) {
        if let Err(error) = settings::load(self.folder) {
            self.fault(error);
        }
        if let Err(error) = users::list(self.folder) {
            self.fault(error);
        }
        let parsed = [self.folder.settings(), self.folder.users()];
        let paths = inventory.files.iter().map(|(path, _)| self.folder.path().join(path));
        for path in paths.filter(|path| !parsed.contains(path)).collect::<Vec<_>>() {
            let read = File::open(&path).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
            if let Err(error) = read {
                self.fault(format!("cannot read {}: {error}", path.display()));
            }
        }
    }

    fn store(&mut self, name: &str) {
        let path = self.folder.path().join(name);
        let mut store = match Inspection::open(RealDisk::for_reading(&path)) {
            Ok(store) => store,
            Err(faults) => {
                faults.into_iter().for_each(|fault| self.fault(fault));
                return say(format!("So the values in {} were not checked.", path.display()));
            }
        };
        if let Some((file, offset)) = store.torn_tail() {
            let file = file.display();
            say(format!("{file} has an unfinished batch at offset {offset}. A start will cut it."));
        }
        let (mut last, mut value) = (None, Vec::new());
        while let Some(key) = store.key_after(last) {
            last = Some(key);
            self.values += 1;
            if let Err(error) = store.read(key, &mut value) {
                self.fault(error);
            } else if name == JOURNAL
                && let Err(problem) = self.check_layout(&store, key, &value)
            {
                let (file, offset) = store.locate(key).expect("the key was found");
                self.fault(format!(
                    "{} has a bad value at offset {offset}: {problem}",
                    file.display()
                ));
            }
        }
        let is_missing = |key: &Key| store.locate(in_store(*key)).is_none();
        if name == JOURNAL && [Key::COUNTER, Key::MANAGER].iter().any(is_missing) {
            self.fault(format!("{} holds no queue manager", path.display()));
        }
    }

    fn check_layout(
        &self,
        store: &Inspection<RealDisk>,
        store::Key { kind, id }: store::Key,
        value: &[u8],
    ) -> Result<(), String> {
        let kind = match Kind::from_number(kind) {
            Some(kind) => kind,
            None if kind == 0 && value.len() != size_of::<u64>() => {
                return Err("the number of the last job has the wrong length".to_owned());
            }
            None if kind == 0 || kind > LAST_CONTROLLER_KIND => return Ok(()),
            None => return Err(format!("its kind is {kind}, which needs a later PairMQ")),
        };
        let problem = match offline::check(Key { kind, id }, value) {
            Ok(Expects::Name(name)) if name != self.folder.name() => format!("it is named {name}"),
            Ok(Expects::Body(body, bytes)) => match store.value_bytes(in_store(body)) {
                None => "its body is missing".to_owned(),
                Some(found) if found < bytes.into() => "its body is cut short".to_owned(),
                Some(_) => return Ok(()),
            },
            Ok(_) => return Ok(()),
            Err(problem) => problem,
        };
        Err(format!("entry {kind:?} {id:x}: {problem}"))
    }
}
