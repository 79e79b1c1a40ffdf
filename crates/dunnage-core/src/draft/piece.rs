//! The parts that a prompt is made of.

use std::sync::Arc;

use crate::outline::Outline;
use crate::report::Kind;
use crate::skill::Skill;

#[derive(Clone, Debug, Hash)]
pub enum Piece {
    Document(Document),
    Listing(Listing),
}

impl Piece {
    pub fn name(&self) -> &str {
        match self {
            Self::Document(document) => &document.name,
            Self::Listing(listing) => &listing.name,
        }
    }

    pub fn place(&self) -> Place {
        match self {
            Self::Document(document) => document.place,
            Self::Listing(listing) => listing.place,
        }
    }

    pub fn turns(&self) -> Turns {
        match self {
            Self::Document(document) => document.turns,
            Self::Listing(_) => Turns::All,
        }
    }
}

impl From<Document> for Piece {
    fn from(document: Document) -> Self {
        Self::Document(document)
    }
}

impl From<Listing> for Piece {
    fn from(listing: Listing) -> Self {
        Self::Listing(listing)
    }
}

/// The order of a prompt: identity first, since models weigh the start most, and what changes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Soul,
    Identity,
    Agents,
    Instructions,
    Files,
    Skills,
    Closing,
    /// A harness's date, model name and the like. A change here does not end an epoch.
    Changing,
}

/// What a document is, and so how readily it is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Standing {
    /// A workspace file. The profile and the character limits govern it.
    File,
    /// Instructions that are never dropped.
    Essential,
    /// Instructions that we know nothing about. They are cut by section, like a file.
    Plain,
    /// Known instructions that the model needs to work well. Kept or dropped whole.
    Useful,
    /// Known instructions for features that few turns use.
    Optional,
    /// Prose that repeats the tools' schemas, and is dropped as soon as anything is.
    Repetition,
}

/// The turns of a conversation on which a document is in the prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turns {
    All,
    /// Afterwards its sections are recalled when a message needs them.
    First,
    Later,
}

/// Markdown in a prompt.
#[derive(Clone, Debug, Hash)]
pub struct Document {
    pub name: String,
    pub standing: Standing,
    pub place: Place,
    pub turns: Turns,
    pub outline: Arc<Outline>,
    /// The text as the harness sent it, if it spoke of tools that this model may not use.
    pub(crate) before_profile: Option<Arc<str>>,
}

impl Document {
    /// A workspace file, by its path within the workspace.
    pub fn file(name: impl Into<String>, outline: Arc<Outline>) -> Self {
        let name = name.into();
        let place = match name.to_ascii_uppercase().as_str() {
            "SOUL.MD" => Place::Soul,
            "IDENTITY.MD" => Place::Identity,
            "AGENTS.MD" => Place::Agents,
            _ => Place::Files,
        };
        Self {
            name,
            standing: Standing::File,
            place,
            turns: Turns::All,
            outline,
            before_profile: None,
        }
    }

    pub fn instructions(
        name: impl Into<String>,
        standing: Standing,
        text: impl Into<String>,
    ) -> Self {
        let outline = Arc::new(Outline::parse(text));
        Self {
            name: name.into(),
            standing,
            place: Place::Instructions,
            turns: Turns::All,
            outline,
            before_profile: None,
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// What changes after the first turn closes the prompt, so that all before it keeps its bytes.
    pub fn only_on(self, turns: Turns) -> Self {
        Self { turns, place: Place::Closing, ..self }
    }

    pub fn kind(&self) -> Kind {
        if self.standing == Standing::File { Kind::File } else { Kind::Instructions }
    }

    /// Whether it is cut by section, and its cuts are named to the model.
    pub(crate) fn is_prose(&self) -> bool {
        matches!(self.standing, Standing::File | Standing::Plain)
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.place <= Place::Identity
    }
}

/// A list in a prompt: skills, or the tools that a harness calls through a dispatcher.
#[derive(Clone, Debug, Hash)]
pub struct Listing {
    pub name: String,
    /// [`Kind::Skill`] or [`Kind::Tool`].
    pub kind: Kind,
    pub place: Place,
    /// The text before and after the entries. It goes when they all do.
    pub opening: String,
    pub closing: String,
    pub entries: Vec<Entry>,
    /// The tools that reach the entries, which a profile allows by allowing an entry.
    pub dispatchers: &'static [&'static str],
}

#[derive(Clone, Debug, Hash)]
pub struct Entry {
    pub name: String,
    pub description: String,
    /// Its lines in the prompt.
    pub text: Arc<str>,
}

impl Entry {
    /// What it is ranked by.
    pub(crate) fn describe(&self) -> String {
        format!("{}: {}", self.name, self.description)
    }
}

impl Listing {
    /// `reader` is the tool that opens a skill, if the model has one.
    pub fn skills<'a>(skills: impl IntoIterator<Item = &'a Skill>, reader: Option<&str>) -> Self {
        let entry = |skill: &Skill| {
            let description = skill.description.split_whitespace().collect::<Vec<_>>().join(" ");
            let text = format!("- {}: {description} ({})\n", skill.name, skill.location);
            Entry { name: skill.name.clone(), description, text: text.into() }
        };
        let how = reader.map(|tool| {
            format!("When a skill fits the task, read its file with {tool} first, and follow it.\n")
        });
        Self {
            name: "Skills".to_owned(),
            kind: Kind::Skill,
            place: Place::Skills,
            opening: format!("## Skills\n{}", how.unwrap_or_default()),
            closing: String::new(),
            entries: skills.into_iter().map(entry).collect(),
            dispatchers: &[],
        }
    }
}
