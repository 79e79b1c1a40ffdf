//! Reading the text files that a user keeps, however they were saved.

mod cache;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use cache::{FileCache, Stamp};

/// The largest file that [`read`] accepts.
pub const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} MiB", .0.display(), MAX_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("{} is not text in UTF-8, or in UTF-16 with a BOM: save it as UTF-8", .0.display())]
    NotText(PathBuf),
}

impl TextError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}

/// The text of a file, without a BOM and with every line ended by `\n`.
pub fn read(path: &Path) -> Result<String, TextError> {
    read_from(File::open(path), path)
}

/// As [`read`], from a file that the caller opened.
pub(crate) fn read_from(opened: io::Result<impl Read>, path: &Path) -> Result<String, TextError> {
    let mut bytes = Vec::new();
    opened
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| TextError::Io { path: path.to_owned(), cause })?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(TextError::TooLarge(path.to_owned()));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(TextError::NotText(path.to_owned()));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>, TextError> {
    match read(path) {
        Err(error) if error.is_not_found() => Ok(None),
        read => read.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_bytes(bytes: &[u8]) -> Result<String, TextError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read(file.path())
    }

    #[test]
    fn windows_files_read_like_clean_ones() {
        let saved = "\u{feff}# 规则\r\ncafé\r\n";
        let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read_bytes(saved.as_bytes()).unwrap(), "# 规则\ncafé\n");
        assert_eq!(read_bytes(&utf16).unwrap(), "# 规则\ncafé\n");
    }

    #[test]
    fn what_would_be_misread_is_refused() {
        assert!(matches!(read_bytes(b"caf\xe9"), Err(TextError::NotText(_))));
        assert!(matches!(read_bytes(b"h\0i\0"), Err(TextError::NotText(_))));
        let huge = vec![b'a'; MAX_BYTES as usize + 1];
        assert!(matches!(read_bytes(&huge), Err(TextError::TooLarge(_))));
    }
}
