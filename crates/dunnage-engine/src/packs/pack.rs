//! One pack, read whole from its folder. Nothing outside that folder is ever opened.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use super::check::{Checker, Manifest, PROMPT_FILE, PromptSource};
use crate::config::Mistake;
use crate::text::{self, Stamp};

pub(super) const MANIFEST: &str = "profile.yaml";
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Pack {
    folder: PathBuf,
    /// The text of profile.yaml.
    pub(super) text: String,
    pub(super) manifest: Manifest,
    pub(super) prompt: Option<String>,
    pub(super) faults: Vec<Mistake>,
    /// Each file that was read, by its path in the pack, as it was checked.
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
    /// Each file that was read or looked for.
    pub(super) stamps: Vec<(PathBuf, Stamp)>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("is an absolute path")]
    Absolute,
    #[error("leaves the pack")]
    Outside,
    #[error("leaves the pack by a link")]
    LinkedOutside,
    #[error("does not exist")]
    Missing,
    #[error("is not a file")]
    NotAFile,
    #[error("is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is not text in UTF-8, or in UTF-16 with a BOM")]
    NotText,
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
}

impl Pack {
    pub(super) fn read(folder: &Path) -> Self {
        let mut pack = Self::read_manifest(folder);
        pack.read_prompt();
        pack
    }

    /// Without its prompt, which is enough to know its id.
    pub(super) fn read_manifest(folder: &Path) -> Self {
        let mut pack = Self { folder: folder.to_owned(), ..Self::default() };
        match pack.file(MANIFEST) {
            Ok(text) => pack.parse(text),
            Err(why) => pack.faults.push(Mistake {
                place: None,
                problem: format!("{} {why}", folder.join(MANIFEST).display()),
                hint: "A pack is a folder that holds a text file named profile.yaml".to_owned(),
            }),
        }
        pack
    }

    pub(super) fn built_in(id: &str, text: &str) -> Self {
        let mut pack = Self { folder: id.into(), ..Self::default() };
        pack.parse(text.to_owned());
        pack
    }

    /// Its id or, if it has none, its folder.
    pub(super) fn name(&self) -> String {
        self.manifest.id.clone().unwrap_or_else(|| self.folder.display().to_string())
    }

    pub(super) fn checker(&mut self) -> Checker<'_> {
        Checker { file: self.folder.join(MANIFEST), text: &self.text, faults: &mut self.faults }
    }

    fn parse(&mut self, text: String) {
        self.text = text;
        self.manifest = self.checker().manifest();
    }

    fn read_prompt(&mut self) {
        let (path, digest) = match self.manifest.prompt.take() {
            Some(PromptSource::File { path, digest }) => (path, digest),
            Some(PromptSource::Text(text)) => return self.prompt = Some(text),
            None => return,
        };
        let (key, problem, hint) = match self.file(&path) {
            Err(why) => ("path", why.to_string(), "Name a text file inside the pack".to_owned()),
            Ok(text) if text.trim().is_empty() => {
                ("path", "is empty".to_owned(), "Write the prompt in it".to_owned())
            }
            Ok(text) => {
                // Git may have changed the line ends since the digest was written.
                let saved = sha256(self.files.last().map(|(_, bytes)| bytes));
                if digest.is_none_or(|digest| digest == saved || digest == sha256([&text])) {
                    return self.prompt = Some(text);
                }
                ("digest", "does not match its digest".to_owned(), format!("It has {saved}"))
            }
        };
        let at = [&PROMPT_FILE[..], &[key]].concat();
        self.checker().fault(&at, format!("the prompt file '{path}' {problem}"), hint);
    }

    /// The text of a file in the pack, whose bytes are kept in `files`.
    pub(super) fn file(&mut self, written: &str) -> Result<String, Unreadable> {
        let relative = within_pack(written)?;
        let path = self.folder.join(&relative);
        self.stamps.push((path.clone(), Stamp::take(&path)));
        let real = path.canonicalize().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Unreadable::Missing,
            _ => error.into(),
        })?;
        if !real.starts_with(self.folder.canonicalize()?) {
            return Err(Unreadable::LinkedOutside);
        }
        // Opening a pipe would wait for ever.
        if !real.is_file() {
            return Err(Unreadable::NotAFile);
        }
        let mut bytes = Vec::new();
        std::fs::File::open(&real)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Unreadable::TooLarge);
        }
        let text = text::read_from(Ok(&bytes[..]), &path).map_err(|_| Unreadable::NotText)?;
        self.files.push((relative, bytes));
        Ok(text)
    }
}

/// A path as it is written on any system, with its `.` and `..` worked out.
fn within_pack(written: &str) -> Result<PathBuf, Unreadable> {
    let written = written.replace('\\', "/");
    if written.split('/').next().is_some_and(|first| first.ends_with(':') || first == "~") {
        return Err(Unreadable::Absolute);
    }
    let mut path = PathBuf::new();
    for part in Path::new(&written).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir => path.pop().then_some(()).ok_or(Unreadable::Outside)?,
            Component::RootDir | Component::Prefix(_) => return Err(Unreadable::Absolute),
        }
    }
    Ok(path)
}

/// `sha256:` and the digest of all the parts, in hexadecimal.
pub(super) fn sha256(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let digest = parts.into_iter().fold(Sha256::new(), Digest::chain_update).finalize();
    format!("sha256:{}", digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}
