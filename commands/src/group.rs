//! Making a queue manager a replica: what `crtmqm`, `pairmq run` and `pairmq replicate` share.

use std::fs::{self, DirBuilder, File};
use std::io::Read;
use std::num::NonZeroU32;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use process::run_state::{self, RunLock};
use protocol::home::Folder;
use replica::{Config, Identity};
use ring::pbkdf2;

use crate::failure::{Code, Failure};
use crate::target;

const SECRET_BYTES_MIN: usize = 16;
const SECRET_BYTES_MAX: usize = 4096;
/// Anyone who reaches a replica's port learns the public key, and can try secrets against it.
const KEY_ROUNDS: NonZeroU32 = NonZeroU32::new(20_000).unwrap();
const KEY_SALT: &[u8] = b"PairMQ replica key 1";

#[derive(clap::Args)]
#[group(id = "group")]
pub struct Flags {
    /// Be this member of a replicated queue manager
    #[arg(long, value_name = "NAME")]
    pub replica: Option<String>,
    /// Every member, this one too: a=HOST:PORT,b=HOST:PORT,c=HOST:PORT
    #[arg(long, value_name = "LIST")]
    pub peers: Option<String>,
    /// The secret that the members share
    #[arg(long, value_name = "FILE")]
    pub secret_file: Option<PathBuf>,
    /// How long a member may be silent before it counts as gone [default: 1200]
    #[arg(long, value_name = "MS")]
    pub patience: Option<u64>,
}

impl Flags {
    /// A new member's, or None for a single queue manager.
    pub fn config(&self) -> Result<Option<Config>, Failure> {
        let misuse = |cause: String| Failure::new(Code::BadParameter, format!("{cause}."));
        let (name, peers, secret_file) = match self {
            Self { replica: None, peers: None, secret_file: None, patience: None } => {
                return Ok(None);
            }
            Self { replica: Some(name), peers: Some(peers), secret_file: Some(file), .. } => {
                (name, peers, file)
            }
            _ => return Err(misuse("A replica needs --replica, --peers and --secret-file".into())),
        };
        let id = getrandom::u64().map_err(|error| {
            Failure::new(Code::Unexpected, format!("cannot draw an identifier: {error}"))
        })?;
        let identity = Identity { id, group: None, is_converted: false };
        let (patience, key) = (self.patience.unwrap_or(replica::PATIENCE_MS), key(secret_file)?);
        (replica::parse_members(peers))
            .and_then(|members| Config::new(name.clone(), members, patience, identity, key))
            .map(Some)
            .map_err(|cause| misuse(format!("Cannot make the replica: {cause}")))
    }
}

/// What an editor adds around a line is no part of the secret.
fn key(secret_file: &Path) -> Result<[u8; 32], Failure> {
    let mut bytes = Vec::new();
    let read = |file: File| file.take(SECRET_BYTES_MAX as u64 + 1).read_to_end(&mut bytes);
    File::open(secret_file).and_then(read).map_err(Failure::of_step("read", secret_file))?;
    let secret = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
    if secret.len() < SECRET_BYTES_MIN || bytes.len() > SECRET_BYTES_MAX {
        let message = format!(
            "The secret in {} must have {SECRET_BYTES_MIN} to {SECRET_BYTES_MAX} bytes. Make one \
             with: head -c 32 /dev/urandom | base64",
            secret_file.display()
        );
        return Err(Failure::new(Code::BadParameter, message));
    }
    let mut key = [0; 32];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, KEY_ROUNDS, KEY_SALT, secret, &mut key);
    Ok(key)
}

pub fn load(folder: &Folder) -> Result<Option<Config>, Failure> {
    Config::load(folder).map_err(|error| Failure::new(Code::Unexpected, error))
}

/// The configuration comes last, and until then the folder is a single queue manager's.
pub fn add_files(folder: &Folder, config: &Config) -> Result<(), Failure> {
    let path = replica::path(folder);
    // An attempt that was killed may have left it.
    let _ = fs::remove_dir_all(&path);
    DirBuilder::new().mode(0o700).create(&path).map_err(Failure::of_step("create", &path))?;
    File::open(folder.path())
        .and_then(|it| it.sync_all())
        .map_err(Failure::of_step("sync", &path))?;
    journal::create(&replica::log_path(folder), &[]).map_err(|error| {
        Failure::new(Code::Unexpected, format!("cannot create the replica's log: {error}"))
    })?;
    save(folder, config)
}

/// Makes a stopped queue manager the founder of a group, and returns true. One that is a replica
/// already takes the addresses, the secret and the patience.
pub fn convert_or_update(folder: &Folder, mut config: Config) -> Result<bool, Failure> {
    let lock = RunLock::try_take(folder).map_err(|error| Failure::new(Code::Unexpected, error))?;
    let _lock = lock.ok_or_else(|| target::still_live(run_state::read(folder).0))?;
    let Some(stored) = load(folder)? else {
        journal::check_single(folder).map_err(|cause| Failure::new(Code::Unexpected, cause))?;
        config.identity.is_converted = true;
        return add_files(folder, &config).map(|()| true);
    };
    if stored.name != config.name || !stored.members.keys().eq(config.members.keys()) {
        let names = Vec::from_iter(stored.members.into_keys()).join(", ");
        let message = format!(
            "{} is replica {} of {names} already, and those names cannot change.",
            folder.name(),
            stored.name
        );
        return Err(Failure::new(Code::BadParameter, message));
    }
    config.identity = stored.identity;
    if config != stored {
        save(folder, &config)?;
    }
    Ok(false)
}

fn save(folder: &Folder, config: &Config) -> Result<(), Failure> {
    config.save(folder).map_err(Failure::of_step("write", &Config::path(folder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key_of(text: &str) -> Result<[u8; 32], Failure> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, text).unwrap();
        key(file.path())
    }

    #[test]
    fn a_secret_gives_the_same_key_in_every_release_however_it_is_saved() {
        for text in ["sixteen bytes ok", "\u{feff}sixteen bytes ok\r\n\r\n"] {
            assert_eq!(key_of(text).unwrap()[..4], [116, 116, 45, 168]);
        }
        assert_eq!(key_of("fifteen bytes..\n").unwrap_err().code, Code::BadParameter);
    }
}
