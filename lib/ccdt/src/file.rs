//! Users' files: how they are named, and read.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

/// A plain path, or a `file:` URL.
pub fn path_of(location: &str) -> Result<PathBuf, String> {
    let is_scheme = |scheme: &str| scheme.chars().all(|c| c.is_ascii_alphabetic());
    match location.split_once(':').filter(|(scheme, _)| is_scheme(scheme)) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file") => {
            let local = rest.strip_prefix("//localhost").filter(|path| path.starts_with('/'));
            let path = local.or(rest.strip_prefix("//")).unwrap_or(rest);
            Ok(percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned().into())
        }
        // The rest of the URL may hold a password.
        Some((scheme, rest)) if rest.starts_with("//") => {
            Err(format!("{scheme}: URLs are not supported; fetch the file, and give its path"))
        }
        _ => Ok(location.into()),
    }
}

/// Bytes that are not UTF-8 can only be in comments and descriptions, where they do no harm.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(invalid(format!("it is longer than {MAX_FILE_BYTES} bytes")));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(invalid("it is in UTF-16; save it as UTF-8".into()));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn invalid(cause: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}
