//! `read_file` and `write_file`.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use cap_tempfile::TempFile;
use serde::Deserialize;

use super::access::{AllowList, Layout};
use super::paths::entries;
use super::{ToolError, arguments};
use crate::{owner_only, text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFile {
    path: PathBuf,
    #[serde(default, deserialize_with = "arguments::loose")]
    offset: Option<usize>,
    #[serde(default, deserialize_with = "arguments::loose")]
    limit: Option<usize>,
    #[serde(default, deserialize_with = "arguments::loose")]
    column: Option<usize>,
}

/// An unknown field is refused: passing over `mode: append` would overwrite a file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    path: PathBuf,
    content: String,
    #[serde(default, deserialize_with = "arguments::loose")]
    append: Option<bool>,
}

impl ReadFile {
    pub(super) fn run(self, layout: &Layout, page_bytes: usize) -> Result<String, ToolError> {
        let allowed = layout.allow_list();
        let refused = || ToolError::Unreadable(self.path.clone());
        let real = layout.locate(&self.path, &allowed).ok_or_else(refused)?;
        let root = root_of(&allowed.read, &real);
        let text = if real.is_dir() && (root.is_some() || allowed.list.as_ref() == Some(&real)) {
            listing(&real)
        } else {
            let opened = open_beneath(root.ok_or_else(refused)?, &real);
            let file = opened.and_then(|(folder, name)| {
                ensure_plain(&folder, name)?;
                folder.open(name)
            });
            text::read_from(file, &self.path)?
        };
        self.page(&text, page_bytes)
    }

    /// As many whole lines as fit, or else part of one, and then how to go on.
    fn page(&self, text: &str, page_bytes: usize) -> Result<String, ToolError> {
        if text.is_empty() {
            return Ok("[Empty.]".to_owned());
        }
        let total = text.lines().count();
        let first = self.offset.unwrap_or(1).max(1);
        if first > total {
            return Err(ToolError::PastTheEnd { offset: first, lines: total });
        }
        let skipped = self.column.unwrap_or(1).saturating_sub(1);
        let limit = self.limit.filter(|&limit| limit > 0).unwrap_or(total);
        let mut page = String::new();
        let mut next = first;
        for mut line in text.split_inclusive('\n').skip(first - 1).take(limit) {
            if next == first {
                line = line.char_indices().nth(skipped).map_or("", |(at, _)| &line[at..]);
                if line.len() > page_bytes {
                    let part = &line[..line.floor_char_boundary(page_bytes)];
                    let column = skipped + part.chars().count() + 1;
                    return Ok(format!(
                        "{part}\n[Line {first} goes on. Continue with offset={first}, column={column}.]"
                    ));
                }
            } else if page.len() + line.len() > page_bytes {
                break;
            }
            page.push_str(line);
            next += 1;
        }
        if next <= total {
            let last = next - 1;
            page += &format!("[Lines {first}-{last} of {total}. Continue with offset={next}.]");
        }
        Ok(page)
    }
}

impl WriteFile {
    pub(super) fn run(self, layout: &Layout) -> Result<String, ToolError> {
        let allowed = layout.allow_list();
        let refused = || ToolError::Unwritable {
            path: self.path.clone(),
            allowed: writable_places(layout, &allowed),
        };
        let real = layout.locate(&self.path, &allowed).ok_or_else(refused)?;
        let root = root_of(&allowed.write, &real).ok_or_else(refused)?;
        let append = self.append.unwrap_or(false);
        let write = || {
            if allowed.folders.iter().any(|folder| folder == root) {
                owner_only::create_folder(root)?;
            }
            let (root, path) = open_beneath(root, &real)?;
            ensure_plain(&root, path)?;
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
                return Err(ErrorKind::IsADirectory.into());
            };
            root.create_dir_all(parent)?;
            let folder = root.open_dir(Path::new(".").join(parent))?;
            let write = if append { append_to } else { replace };
            write(&folder, Path::new(name), &self.content)
        };
        write().map_err(|cause| ToolError::Write { path: self.path.clone(), cause })?;
        let verb = if append { "Appended" } else { "Wrote" };
        Ok(format!("{verb} {} bytes to {}.", self.content.len(), self.path.display()))
    }
}

/// For a model that was refused, where it can write instead.
pub(super) fn writable_places(layout: &Layout, allowed: &AllowList) -> String {
    const MOST_NAMED: usize = 8;
    let names = allowed.write.iter().filter_map(|place| {
        match place.strip_prefix(layout.working_folder()) {
            Ok(name) if name.as_os_str().is_empty() => Some("the working folder".to_owned()),
            _ if *place == layout.scratch => None,
            Ok(name) => Some(name.display().to_string()),
            Err(_) => Some(place.display().to_string()),
        }
    });
    names.take(MOST_NAMED).collect::<Vec<_>>().join(", ")
}

fn root_of<'a>(allowed: &'a [PathBuf], real: &Path) -> Option<&'a Path> {
    allowed.iter().map(PathBuf::as_path).find(|root| real.starts_with(root))
}

/// The allowed folder as a handle that nothing leads out of, not even a link that was made after
/// `real` was checked, and the path of `real` from there.
fn open_beneath<'a>(root: &Path, real: &'a Path) -> io::Result<(Dir, &'a Path)> {
    let folder = if root == real { root.parent().unwrap_or(root) } else { root };
    let path = real.strip_prefix(folder).map_err(io::Error::other)?;
    Ok((Dir::open_ambient_dir(folder, ambient_authority())?, path))
}

/// Opening a pipe or a device could wait for ever.
fn ensure_plain(folder: &Dir, name: &Path) -> io::Result<()> {
    match folder.metadata(name) {
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a plain file")),
        _ => Ok(()),
    }
}

fn listing(folder: &Path) -> String {
    let line = |entry: &PathBuf| {
        let name = entry.file_name().unwrap_or_default().display();
        format!("{name}{}\n", if entry.is_dir() { "/" } else { "" })
    };
    entries(folder).iter().map(line).collect()
}

/// A reader, or a crash, finds the old text or the new and never part of either.
fn replace(folder: &Dir, name: &Path, content: &str) -> io::Result<()> {
    let mut file = TempFile::new(folder)?;
    if let Ok(old) = folder.metadata(name) {
        if old.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(content.as_bytes())?;
    file.as_file().sync_all()?;
    file.replace(name)
}

/// Adds `content` on a new line, in one write, so that notes made at once do not mix.
fn append_to(folder: &Dir, name: &Path, content: &str) -> io::Result<()> {
    let mut file =
        folder.open_with(name, OpenOptions::new().read(true).append(true).create(true))?;
    let mut start = Vec::new();
    (&file).take(2).read_to_end(&mut start)?;
    if encoding_rs::Encoding::for_bom(&start).is_some() {
        // UTF-8 after UTF-16 would be read as neither.
        let old = text::read_from(folder.open(name), name).map_err(io::Error::other)?;
        replace(folder, name, &old)?;
        return append_to(folder, name, content);
    }
    let mut last = [b'\n'];
    if !start.is_empty() {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    let line_break = if last == [b'\n'] || content.starts_with('\n') { "" } else { "\n" };
    file.write_all(format!("{line_break}{content}").as_bytes())?;
    file.sync_all()
}
