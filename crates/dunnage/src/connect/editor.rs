//! Changes to openclaw.json that leave the rest as it was typed, and can be taken back one by one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};
use indexmap::IndexMap;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files;

pub(super) const PLUGIN_PATHS: [&str; 3] = ["plugins", "load", "paths"];
const INCLUDE: &str = "$include";
const BOM: &str = "\u{feff}";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Edit {
    action: Action,
    path: Vec<String>,
    value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
enum Action {
    /// Taken back unless the user has changed it since.
    Set,
    /// Taken back whatever it holds by then, since it is of no use without Dunnage.
    Own,
    Append,
}

/// An edit that was made.
#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Change {
    edit: Edit,
    before: Option<Value>,
    /// How many keys of the path were there already.
    existing: usize,
}

pub(super) struct Editor {
    main: PathBuf,
    open: IndexMap<PathBuf, OpenFile>,
}

struct OpenFile {
    /// `None` if there was no file.
    original: Option<String>,
    tree: CstRootNode,
}

impl Edit {
    pub(super) fn set(path: &[&str], value: Value) -> Self {
        Self { action: Action::Set, path: path.iter().map(|&key| key.into()).collect(), value }
    }

    pub(super) fn own(path: &[&str], value: Value) -> Self {
        Self { action: Action::Own, ..Self::set(path, value) }
    }

    pub(super) fn append(path: &[&str], item: Value) -> Self {
        Self { action: Action::Append, ..Self::set(path, item) }
    }
}

impl Change {
    /// Text that is set may be a key, and is not shown.
    pub(super) fn describe(&self, sign: char) -> String {
        let Edit { action, path, value } = &self.edit;
        match *action == Action::Append || value.is_boolean() {
            true => format!("{sign} {}: {value}", path.join(".")),
            false => format!("{sign} {}", path.join(".")),
        }
    }

    pub(super) fn loads_other_than(&self, plugin: &Path) -> bool {
        self.edit.path == PLUGIN_PATHS && self.edit.value.as_str() != plugin.to_str()
    }

    /// A setting that is changed again goes back, on undo, to what it was at first.
    pub(super) fn record(self, journal: &mut Vec<Self>) {
        let is_same = |earlier: &&mut Self| {
            self.edit.action != Action::Append && earlier.edit.path == self.edit.path
        };
        match journal.iter_mut().find(is_same) {
            Some(earlier) => earlier.edit = self.edit,
            None => journal.push(self),
        }
    }
}

impl Editor {
    pub(super) fn open(main: &Path) -> anyhow::Result<Self> {
        let mut editor = Self { main: main.to_owned(), open: IndexMap::new() };
        editor.root_of(main)?;
        Ok(editor)
    }

    /// `None` if the file says so already.
    pub(super) fn apply(&mut self, edit: Edit) -> anyhow::Result<Option<Change>> {
        let (key, parents) = edit.path.split_last().context("an edit has no path")?;
        let mut objects = self.along(parents)?;
        for (object, key) in objects.iter().zip(&edit.path) {
            let names =
                object.properties().into_iter().filter_map(|it| it.name()?.decoded_value().ok());
            let is_repeated = names.filter(|name| name == key).count() > 1;
            ensure!(
                !is_repeated,
                "`{key}` is written twice in openclaw.json, and only the last counts\nHint: Merge the two"
            );
        }
        let mut existing = objects.len() - 1;
        let mut object = objects.pop().context("the config has no root")?;
        let wrong_kind = || format!("{} cannot be written in openclaw.json", edit.path.join("."));
        for name in &parents[existing..] {
            object = object.object_value_or_create(name).with_context(wrong_kind)?;
        }
        let before = value_at(&object, key);
        existing += usize::from(before.is_some());
        match (edit.action, object.get(key)) {
            (Action::Append, _) => {
                let list = object.array_value_or_create(key).with_context(wrong_kind)?;
                // An item that is removed takes the comments on its line with it.
                if list.to_string().contains("/*") {
                    list.ensure_multiline();
                }
                list.append(input(&edit.value));
            }
            _ if before.as_ref() == Some(&edit.value) => return Ok(None),
            (_, Some(property)) => property.set_value(input(&edit.value)),
            (_, None) => drop(object.append(key, input(&edit.value))),
        }
        Ok(Some(Change { edit, before, existing }))
    }

    /// False if the user has changed or removed it since.
    pub(super) fn revert(&mut self, change: &Change) -> anyhow::Result<bool> {
        let Edit { action, path, value } = &change.edit;
        let objects = self.along(&path[..path.len().saturating_sub(1)])?;
        let property = objects.last().zip(path.last()).and_then(|(object, key)| object.get(key));
        let Some(property) = property.filter(|_| objects.len() == path.len()) else {
            return Ok(false);
        };
        let is_ours = |node: &CstNode| node.to_serde_value().as_ref() == Some(value);
        match (action, &change.before) {
            (Action::Append, _) => {
                let items = property.array_value().map(|list| list.elements()).unwrap_or_default();
                let Some(item) = items.into_iter().find(is_ours) else { return Ok(false) };
                item.remove();
            }
            (Action::Set, _) if !property.value().as_ref().is_some_and(is_ours) => {
                return Ok(false);
            }
            (_, Some(before)) => property.set_value(input(before)),
            (_, None) => property.remove(),
        }
        for (object, key) in objects.iter().zip(path).skip(change.existing).rev() {
            if let Some(made) = object.get(key).filter(|made| made.value().is_some_and(is_bare)) {
                made.remove();
            }
        }
        Ok(true)
    }

    /// Copies the files that [`Self::save`] will change.
    pub(super) fn back_up(&self, folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let stamp = jiff::Timestamp::now().as_millisecond();
        let mut copies = Vec::new();
        for (path, file) in self.changed() {
            if let (Some(text), Some(name)) = (&file.original, path.file_name()) {
                let copy = folder.join(format!("{stamp}-{}-{}", copies.len(), name.display()));
                files::write(&copy, text)?;
                copies.push(copy);
            }
        }
        Ok(copies)
    }

    pub(super) fn save(&self) -> anyhow::Result<()> {
        self.changed().try_for_each(|(path, file)| files::write(path, file.text()))
    }

    pub(super) fn restore(&self) -> anyhow::Result<()> {
        self.changed().try_for_each(|(path, file)| match &file.original {
            Some(text) => files::write(path, text),
            None => Ok(fs::remove_file(path)?),
        })
    }

    /// The values that start so in the files that are open, each with its path there.
    pub(super) fn strings_starting(&self, prefix: &str) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let roots = self.open.values().filter_map(|file| file.tree.to_serde_value());
        let mut pending: Vec<(Vec<String>, Value)> = roots.map(|root| (Vec::new(), root)).collect();
        while let Some((path, value)) = pending.pop() {
            match value {
                Value::String(text) if text.starts_with(prefix) => {
                    found.push((path.join("."), text));
                }
                Value::Array(items) => {
                    pending.extend(items.into_iter().map(|it| (path.clone(), it)))
                }
                Value::Object(map) => pending
                    .extend(map.into_iter().map(|(key, it)| ([&path[..], &[key]].concat(), it))),
                _ => {}
            }
        }
        found
    }

    fn changed(&self) -> impl Iterator<Item = (&PathBuf, &OpenFile)> {
        self.open.iter().filter(|(_, file)| file.text() != file.original_or_empty())
    }

    /// The root, then the object at each key of `path`, for as long as there is one.
    fn along(&mut self, path: &[String]) -> anyhow::Result<Vec<CstObject>> {
        let mut file = self.main.clone();
        let mut next = Some(self.root_of(&file)?);
        let (mut objects, mut keys) = (Vec::new(), path.iter());
        while let Some(object) = next {
            let object = self.owner(object, &mut file)?;
            next = keys.next().and_then(|key| object.object_value(key));
            objects.push(object);
        }
        Ok(objects)
    }

    /// Follows an `$include` that stands alone: with a key beside it, OpenClaw would refuse to
    /// write that section ever after. Files outside the home may be shared, and are left alone.
    fn owner(&mut self, mut object: CstObject, file: &mut PathBuf) -> anyhow::Result<CstObject> {
        let home = fs::canonicalize(self.main.with_file_name("")).ok();
        let mut seen = Vec::new();
        while let (1, Some(Value::String(name))) =
            (object.properties().len(), value_at(&object, INCLUDE))
            && let Ok(included) = fs::canonicalize(file.with_file_name("").join(name))
            && home.as_ref().is_some_and(|home| included.starts_with(home))
            && !seen.contains(&included)
        {
            object = self.root_of(&included)?;
            file.clone_from(&included);
            seen.push(included);
        }
        Ok(object)
    }

    fn root_of(&mut self, path: &Path) -> anyhow::Result<CstObject> {
        let unreadable = || format!("cannot read {} as a JSON5 object", path.display());
        if !self.open.contains_key(path) {
            self.open.insert(path.to_owned(), OpenFile::read(path).with_context(unreadable)?);
        }
        self.open[path].tree.object_value().with_context(unreadable)
    }
}

impl OpenFile {
    const EMPTY: &str = "{}\n";

    fn read(path: &Path) -> anyhow::Result<Self> {
        let original = path.exists().then(|| fs::read_to_string(path)).transpose()?;
        let text = original.as_deref().unwrap_or(Self::EMPTY).trim_start_matches(BOM);
        Ok(Self { tree: CstRootNode::parse(text, &ParseOptions::default())?, original })
    }

    fn original_or_empty(&self) -> &str {
        self.original.as_deref().unwrap_or(Self::EMPTY)
    }

    fn text(&self) -> String {
        let mark = if self.original_or_empty().starts_with(BOM) { BOM } else { "" };
        format!("{mark}{}", self.tree)
    }
}

fn value_at(object: &CstObject, key: &str) -> Option<Value> {
    object.get(key)?.value()?.to_serde_value()
}

/// Whether it is an object or a list with nothing in it, not even a comment.
fn is_bare(node: CstNode) -> bool {
    node.to_string().chars().all(|c| c.is_whitespace() || "{}[]".contains(c))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => {
            CstInputValue::Object(map.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
