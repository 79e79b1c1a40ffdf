//! The first config.yaml, with a profile for each model that suits its window.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{self, Path, PathBuf};

use serde_json::json;

use super::{Alias, Config, ConfigError, Sources, catalogue, providers};
use crate::owner_only;
use crate::workspace::DEFAULT_FILES;

/// Below this window, schemas and tool results would leave no room to talk.
const ROOM_FOR_TOOLS: usize = 8_192;
/// From this window on, sending every tool and skill costs little of it.
const ROOM_FOR_ALL: usize = 65_536;
/// The files that say who is talking to whom, and nothing of tools.
const PERSONAL_FILES: [&str; 3] = ["SOUL.md", "IDENTITY.md", "USER.md"];

/// A config that is about to be written.
#[derive(Debug)]
pub struct Starter {
    pub file: PathBuf,
    pub workspace: PathBuf,
    /// The openclaw.json that it will add to. A file named by `--config` stands alone.
    base: Option<Config>,
    /// How the config names the workspace, unless openclaw.json already does.
    workspace_setting: Option<PathBuf>,
}

/// A model that openclaw.json does not have.
#[derive(Debug)]
pub struct NewModel {
    /// A provider's name, or the address of an OpenAI-compatible server.
    pub endpoint: String,
    pub model: String,
    pub window: Option<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum StarterError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{} already exists, and was left as it is\nHint: Check it with: dunnage config validate", .0.display())]
    Exists(PathBuf),
    #[error(
        "the endpoint is neither a provider nor an address\n\
         Hint: Use openai, anthropic, openrouter, ollama, or an address such as http://127.0.0.1:8080/v1"
    )]
    Endpoint,
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

impl Starter {
    pub fn new(sources: &Sources) -> Result<Self, StarterError> {
        let absolute = |path: &PathBuf| path::absolute(path).unwrap_or_else(|_| path.clone());
        let (file, base) = match &sources.config {
            Some(file) => (absolute(file), None),
            None => {
                let base = Config::load(sources)?;
                let short = Some(base.home.join("config.yml")).filter(|file| file.exists());
                (short.unwrap_or_else(|| base.home.join("config.yaml")), Some(base))
            }
        };
        if file.symlink_metadata().is_ok() {
            return Err(StarterError::Exists(file));
        }

        let folder = file.parent().unwrap_or(&file).to_owned();
        let holds_files = |dir: &Path| DEFAULT_FILES.iter().any(|name| dir.join(name).is_file());
        let is_flat = holds_files(&folder) && !holds_files(&folder.join("workspace"));
        let given = sources.workspace.as_ref().map(absolute);
        let openclaws = base.as_ref().map(|base| base.chosen_workspace("main")).transpose()?;
        let (workspace, workspace_setting) = match (given, openclaws.flatten()) {
            (Some(given), _) => (given.clone(), Some(given)),
            (None, Some(openclaws)) => (openclaws, None),
            (None, None) if is_flat => (folder, Some(".".into())),
            (None, None) => (folder.join("workspace"), Some("workspace".into())),
        };
        Ok(Self { file, workspace, base, workspace_setting })
    }

    /// The models that openclaw.json has.
    pub fn aliases(&self) -> &[Alias] {
        self.base.as_ref().map_or(&[], Config::aliases)
    }

    /// Writes the config, and makes the workspace that it names. Nothing is overwritten.
    pub fn write(&self, new: Option<&NewModel>) -> Result<(), StarterError> {
        let text = self.text(new)?;
        let unwritable = |path: &Path| {
            let path = path.to_owned();
            |cause| StarterError::Unwritable { path, cause }
        };
        let named = self.workspace_setting.as_ref().map(|_| &*self.workspace);
        for folder in self.file.parent().into_iter().chain(named) {
            owner_only::create_folder(folder).map_err(unwritable(folder))?;
        }
        (OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.file))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(unwritable(&self.file))
    }

    fn text(&self, new: Option<&NewModel>) -> Result<String, StarterError> {
        let mut text =
            "# What each model is sent. Check a change with: dunnage config validate\n".to_owned();
        if !self.aliases().is_empty() {
            text += "# This adds to openclaw.json, where the providers and their keys stay.\n";
        }
        if let Some(folder) = &self.workspace_setting {
            let folder = quoted(&folder.to_string_lossy());
            text += &format!(
                "\n# The folder of SOUL.md, AGENTS.md, USER.md, skills/ and memory/.\nworkspace: {folder}\n"
            );
        }
        text += "\nmodels:\n";
        text += &new.map_or(Ok("  aliases:\n".to_owned()), |new| self.new_model(new))?;
        for alias in self.aliases() {
            let name = quoted(&alias.name);
            let window = alias.policy.window.as_ref().map(|window| window.value);
            text += &match alias.profile {
                Some(_) => format!("    {name}: {{}}  # has a contextProfile in openclaw.json\n"),
                None => format!(
                    "    {name}:  # {}\n{}",
                    quoted(&alias.reference()),
                    self.profile(window)
                ),
            };
        }
        Ok(text)
    }

    /// Its provider, then the start of the aliases.
    fn new_model(
        &self,
        NewModel { endpoint, model, window }: &NewModel,
    ) -> Result<String, StarterError> {
        let defined = self.base.iter().flat_map(|base| base.settings.models.providers.keys());
        let defined: Vec<&str> = defined.map(String::as_str).collect();
        let name = model.rsplit('/').next().unwrap_or(model);
        let name = quoted(&unused(name, self.aliases().iter().map(|alias| &*alias.name).collect()));
        let mut text = format!("  default: {name}\n");

        let is_defined = defined.iter().any(|name| name.eq_ignore_ascii_case(endpoint));
        let provider = if is_defined || providers::is_known(endpoint) {
            quoted(&endpoint.to_lowercase())
        } else {
            // Under the name of one of OpenClaw's providers, it would be sent that one's key.
            let provider = unused("server", defined);
            let url = quoted(&base_url(endpoint)?);
            text += &format!("  providers:\n    {provider}:\n      baseUrl: {url}\n");
            text += "      # apiKey: ${SERVER_API_KEY}  # from the environment, or from .env beside this file\n";
            provider
        };
        text += &format!(
            "  aliases:\n    {name}:\n      provider: {provider}\n      model: {}\n",
            quoted(model)
        );
        text.extend(window.map(|window| format!("      contextWindow: {window}\n")));
        Ok(text + &self.profile(window.or_else(|| Some(catalogue::look_up(model)?.window))))
    }

    fn profile(&self, window: Option<usize>) -> String {
        let (selection, why) = match window {
            Some(..ROOM_FOR_TOOLS) => ("false", "a small window: conversation only"),
            Some(ROOM_FOR_ALL..) => ("true", "a large window: everything"),
            _ => ("auto", "only the tools and skills that a conversation needs"),
        };
        let mut personal = PERSONAL_FILES.to_vec();
        personal.retain(|name| selection == "false" && self.workspace.join(name).is_file());
        let files = match personal.is_empty() {
            true => "# workspaceFiles: [USER.md, \"AGENTS.md#Red Lines\"]  # default: all that fit"
                .to_owned(),
            false => format!("workspaceFiles: [{}]", personal.join(", ")),
        };
        let unknown =
            "      # contextWindow: 8192  # not known, and nothing is cut to fit until it is\n";
        format!(
            "{}      contextProfile:  # {why}\n        {files}\n        \
             tools: {selection}  # true, false, auto, or names and globs: [read_file, \"git_*\"]\n        \
             skills: {selection}\n",
            if window.is_none() { unknown } else { "" }
        )
    }
}

/// People give a server's address as often without its `/v1` as with it.
fn base_url(address: &str) -> Result<String, StarterError> {
    let url =
        reqwest::Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let mut url = url.ok_or(StarterError::Endpoint)?;
    if url.path() == "/" {
        url.set_path("/v1");
    }
    Ok(url.into())
}

fn unused(name: &str, taken: Vec<&str>) -> String {
    let mut name = name.to_owned();
    while taken.iter().any(|taken| taken.eq_ignore_ascii_case(&name)) {
        name += "-2";
    }
    name
}

/// JSON's strings are YAML's too.
fn quoted(text: &str) -> String {
    json!(text).to_string()
}
