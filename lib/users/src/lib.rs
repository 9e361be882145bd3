//! Who the users are: the queue manager's own file of password hashes, and the operating system's
//! accounts. It decides nothing about what they may do.

mod directory;
mod file;
mod format;
mod roster;
mod system;

use std::io;
use std::path::PathBuf;

use argon2::{Argon2, Params, PasswordHasher, PasswordVerifier};
use protocol::home::Folder;
use protocol::network::Credentials;

pub use self::directory::DirectoryWatch;
pub use self::roster::{Account, Roster};
pub use self::system::local_origin;

pub const NAME_BYTES_MAX: usize = 64;
pub const PASSWORD_BYTES_MAX: usize = 256;
pub const GROUPS_MAX: usize = 32;
pub const USERS_MAX: usize = 10_000;

/// What the web server connects with in place of a password that it has checked itself. It is no
/// secret, since an agent takes it only from one of the queue manager's own processes.
pub const VOUCHER: &[u8] = b"\0\nchecked by the sender";

/// The least memory among OWASP's equally strong argon2id settings, since every agent may be
/// hashing at once.
const MEMORY_KIB: u32 = 7 * 1024;
const PASSES: u32 = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {step} {}: {source}", path.display())]
    Io { step: &'static str, path: PathBuf, source: io::Error },
    #[error("{} line {line}: {defect}", path.display())]
    File { path: PathBuf, line: usize, defect: &'static str },
    #[error("{0:?} is no user or group name: use 1 to {NAME_BYTES_MAX} letters, digits and ._-@$")]
    Name(String),
    #[error("a password has 1 to {PASSWORD_BYTES_MAX} bytes")]
    Password,
    #[error("a user has at most {GROUPS_MAX} groups")]
    TooManyGroups,
    #[error("there can be at most {USERS_MAX} users")]
    TooManyUsers,
    #[error("cannot hash the password: {0}")]
    Hash(String),
}

/// Blocks for as long as a hash takes, whether or not the user exists. A file that cannot be read
/// verifies nobody.
pub fn verify(folder: &Folder, user: &str, password: &[u8]) -> Credentials {
    let entries = file::load(folder).unwrap_or_default();
    let entry = entries.iter().find(|entry| entry.user.name == user);
    let is_right = entry.or(entries.first()).is_some_and(|entry| {
        Argon2::default().verify_password(password, entry.hash.as_str()).is_ok()
    });
    match entry {
        Some(entry) if is_right => {
            Credentials::Verified { user: user.to_owned(), groups: entry.user.groups.clone() }
        }
        _ => Credentials::Wrong { user: user.to_owned() },
    }
}

/// Adds the user, or replaces their password and groups.
pub fn set(folder: &Folder, name: &str, password: &[u8], groups: &[String]) -> Result<(), Error> {
    let mut names = groups.iter().map(String::as_str).chain([name]);
    if let Some(bad) = names.find(|name| !format::is_name(name)) {
        return Err(Error::Name(bad.to_owned()));
    }
    if groups.len() > GROUPS_MAX {
        return Err(Error::TooManyGroups);
    }
    let user = User { name: name.to_owned(), groups: groups.to_vec() };
    let entry = format::Entry { user, hash: hash(password)? };
    file::edit(folder, |entries| {
        entries.retain(|other| other.user.name != name);
        entries.push(entry);
        entries.sort_by(|a, b| a.user.name.cmp(&b.user.name));
        if entries.len() > USERS_MAX { Err(Error::TooManyUsers) } else { Ok(()) }
    })
}

/// Says whether there was such a user.
pub fn remove(folder: &Folder, name: &str) -> Result<bool, Error> {
    file::edit(folder, |entries| {
        let before = entries.len();
        entries.retain(|entry| entry.user.name != name);
        Ok(entries.len() < before)
    })
}

pub fn list(folder: &Folder) -> Result<Vec<User>, Error> {
    Ok(file::load(folder)?.into_iter().map(|entry| entry.user).collect())
}

fn hash(password: &[u8]) -> Result<String, Error> {
    if !(1..=PASSWORD_BYTES_MAX).contains(&password.len()) {
        return Err(Error::Password);
    }
    let params = Params::new(MEMORY_KIB, PASSES, 1, None).expect("the parameters are in range");
    let hash = Argon2::from(params).hash_password(password);
    hash.map(|hash| hash.to_string()).map_err(|error| Error::Hash(error.to_string()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use protocol::home::Home;

    use super::*;

    #[test]
    fn only_the_right_password_of_a_present_user_verifies() {
        let home = tempfile::tempdir().unwrap();
        let folder = Home::at(home.path()).unwrap().folder("QM".parse().unwrap());
        fs::create_dir(folder.path()).unwrap();
        let wrong = |user: &str| Credentials::Wrong { user: user.to_owned() };
        assert_eq!(verify(&folder, "app", b"secret"), wrong("app"));

        let groups = vec!["payments".to_owned()];
        set(&folder, "app", b"secret", &groups).unwrap();
        assert_eq!(fs::metadata(folder.users()).unwrap().permissions().mode() & 0o777, 0o600);
        let verified = Credentials::Verified { user: "app".to_owned(), groups };
        assert_eq!(verify(&folder, "app", b"secret"), verified);
        assert_eq!(verify(&folder, "app", b"Secret"), wrong("app"));
        assert_eq!(verify(&folder, "other", b"secret"), wrong("other"));

        assert!(matches!(set(&folder, "a:b", b"secret", &[]), Err(Error::Name(_))));
        assert!(matches!(set(&folder, "app", b"", &[]), Err(Error::Password)));
        assert!(remove(&folder, "app").unwrap());
        assert!(!remove(&folder, "app").unwrap());
        assert_eq!(verify(&folder, "app", b"secret"), wrong("app"));
    }
}
