//! Writing files that may hold keys.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use anyhow::Context as _;
use tempfile::NamedTempFile;

/// Replaces a file in one step, for its owner alone. A link to it stays a link.
pub(super) fn write(path: &Path, text: impl AsRef<str>) -> anyhow::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let replace = || -> anyhow::Result<()> {
        let folder = path.with_file_name("");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(text.as_ref().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
