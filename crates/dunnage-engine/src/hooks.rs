//! A turn as OpenClaw's hooks see it. They never hold the request, so for a model that does not go
//! through the gateway nothing is fitted: only the profile and progressive context apply.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dunnage_core::draft::{Turns, WORKSPACE_CONTEXT};
use dunnage_core::outline::Outline;
use dunnage_core::policy::{Fate, Policy, Selection, file_name};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::config::{Alias, Config, OURSELVES, TokenizerSpec};
use crate::context::LONGEST_ANSWER;
use crate::progressive::{Lookup, Shelf};
use crate::session::{Privacy, SessionKey};
use crate::{Engine, Error};

pub struct HookedTurn<'e> {
    engine: &'e Engine,
    alias: Option<&'e Alias>,
    is_direct: bool,
    shelf: Shelf,
}

/// What the hooks are to do. Through the gateway, that is only to offer the tool.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    tool: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools_allow: Option<Vec<String>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    first_turn: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    later_turns: String,
}

/// A file that OpenClaw means to put in its prompt.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct BootstrapFile {
    name: String,
    path: PathBuf,
    content: String,
    missing: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl<'e> HookedTurn<'e> {
    pub fn new(
        engine: &'e Engine,
        provider: &str,
        model: &str,
        session: &SessionKey,
        privacy: Privacy,
    ) -> Result<Self, Error> {
        let is_direct = provider != OURSELVES;
        let alias = match is_direct {
            true => alias_of(engine.config(), &format!("{provider}/{model}")),
            false => Some(engine.config().alias(Some(model))?),
        };
        let unrestricted = Policy::new(model, dunnage_core::wire::Dialect::Chat);
        let policy = alias.map_or(&unrestricted, |alias| &alias.policy);
        let shelf = Shelf::open(engine, session.agent(), privacy, policy)?;
        Ok(Self { engine, alias, is_direct, shelf })
    }

    pub fn plan(&self) -> Result<Plan, Error> {
        let tool = self.shelf.tool();
        let tool = json!({
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        });
        if !self.is_direct {
            return Ok(Plan { tool, ..Plan::default() });
        }
        let tools_allow = match &self.shelf.policy().tools.value {
            Selection::All | Selection::Auto | Selection::Lean { .. } => None,
            Selection::None => Some(Vec::new()),
            Selection::Only(names) => Some(names.clone()),
        };
        // Nothing is recalled on this path, so a model that cannot look things up keeps the text.
        let later = if self.can_look_up() { Turns::Later } else { Turns::First };
        let [first_turn, later_turns] = [Turns::First, later]
            .map(|turns| self.shelf.closing_text(turns).map(|text| self.truthful(&text)));
        Ok(Plan { tool, tools_allow, first_turn: first_turn?, later_turns: later_turns? })
    }

    /// OpenClaw's files as the model may have them, and then those that the settings ask for.
    pub fn files(&self, mut files: Vec<BootstrapFile>) -> Result<Vec<BootstrapFile>, Error> {
        let root = self.shelf.workspace().root();
        for file in self.shelf.asked_for()? {
            if !files.iter().any(|sent| sent.name_in(root).eq_ignore_ascii_case(&file.name)) {
                files.push(BootstrapFile {
                    name: file_name(&file.name).to_owned(),
                    path: root.join(&file.name),
                    content: file.outline.text().to_owned(),
                    ..BootstrapFile::default()
                });
            }
        }
        files.into_iter().filter_map(|file| self.permitted(file).transpose()).collect()
    }

    /// A mistake in the call is an answer too, which tells the model what it may ask for.
    pub async fn look_up(&self, arguments: &Value) -> Result<String, Error> {
        let tokenizer = self.alias.map_or(&TokenizerSpec::Unknown, |alias| &alias.tokenizer);
        let counter = self.engine.counter(tokenizer).await?;
        let window = self.shelf.policy().window.as_ref();
        let room = window.map_or(LONGEST_ANSWER, |window| LONGEST_ANSWER.min(window.value / 8));
        let text = self.shelf.look_up(&Lookup::from_arguments(arguments), &[], &counter, room);
        Ok(text.unwrap_or_else(|error| error.to_string()))
    }

    fn permitted(&self, mut file: BootstrapFile) -> Result<Option<BootstrapFile>, Error> {
        let name = file.name_in(self.shelf.workspace().root());
        let outline = match self.shelf.own_copy(&name)?.filter(|own| self.shelf.may_see(own)) {
            Some(own) => {
                file.missing = false;
                own.outline
            }
            None => Arc::new(Outline::parse(file.content)),
        };
        let Some(allowed) = self.shelf.permitted(&name, &outline) else { return Ok(None) };
        file.content = match self.shelf.policy().bootstrap.fate(&name) {
            Fate::Keep => allowed.text().to_owned(),
            Fate::Stub(stub) => self.truthful(stub),
            Fate::Drop => return Ok(None),
        };
        Ok(Some(file))
    }

    fn can_look_up(&self) -> bool {
        self.shelf.policy().tools.value.allows(WORKSPACE_CONTEXT)
    }

    fn truthful(&self, text: &str) -> String {
        dunnage_core::fit::pointing_at(self.can_look_up().then_some(WORKSPACE_CONTEXT), text)
    }
}

impl BootstrapFile {
    /// The name that a profile lists it by.
    fn name_in(&self, workspace: &Path) -> String {
        let inside = self.path.strip_prefix(workspace).ok();
        inside.map_or_else(|| self.name.clone(), |path| path.to_string_lossy().into_owned())
    }
}

/// Of several aliases for one model, the one that OpenClaw knows it by, or else the first.
fn alias_of<'c>(config: &'c Config, reference: &str) -> Option<&'c Alias> {
    let known = config.settings.agents.defaults.models.get(reference);
    let name = known.and_then(|entry| entry.alias.as_deref()).unwrap_or(reference);
    let of_model = |alias: &&Alias| alias.reference().eq_ignore_ascii_case(reference);
    config.aliases().iter().filter(of_model).min_by_key(|alias| alias.name != name)
}
