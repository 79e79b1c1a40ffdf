//! Keeping what Dunnage writes from the machine's other users.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// Makes `folder` and any of its parents that are missing.
pub(crate) fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Opens a file to read and write, as it is. If it or its folder is missing, they are made.
pub(crate) fn open_file(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), create_folder)?;
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}
