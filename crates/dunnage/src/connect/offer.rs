//! What openclaw.json must hold for OpenClaw to use Dunnage.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;

use anyhow::{bail, ensure};
use dunnage_core::wire::Dialect;
use dunnage_engine::config::{Alias, Config, Template};
use dunnage_engine::session::MAIN_AGENT;
use dunnage_engine::workspace::DEFAULT_FILES;
use serde_json::{Value, json};
use uuid::Uuid;

use super::ID;
use super::editor::{Edit, PLUGIN_PATHS};
use crate::commands::serve;

/// OpenClaw shortens replies and compacts the shared history by the window that it is told of,
/// and its own prompt takes 13,000 tokens before Dunnage sees it.
const SMALLEST_DECLARED_WINDOW: usize = 128_000;
const USUAL_REPLY_LIMIT: usize = 8_192;

#[derive(Default)]
pub(super) struct Offer {
    pub(super) edits: Vec<Edit>,
    /// As OpenClaw will know them.
    pub(super) models: Vec<String>,
    pub(super) notes: Vec<String>,
}

/// Whether OpenClaw is told to load the plugin in `folder`.
pub(super) fn loads(config: &Config, folder: &Path) -> bool {
    let paths = PLUGIN_PATHS.iter().fold(config.openclaw(), |value, key| &value[key]);
    holds(paths, &folder.to_string_lossy())
}

impl Offer {
    pub(super) fn new(config: &Config, plugin: &Path) -> anyhow::Result<Self> {
        config.alias(None)?;
        let mut offer = Self::default();
        offer.add_plugin(config, plugin)?;
        let key = offer.owner_key(config)?;
        offer.add_models(config, &key)?;
        offer.allow_models(config.openclaw());
        offer.settle_workspace(config)?;
        Ok(offer)
    }

    fn add_plugin(&mut self, config: &Config, folder: &Path) -> anyhow::Result<()> {
        let plugins = &config.openclaw()["plugins"];
        ensure!(plugins["enabled"] != false, "plugins.enabled is false in openclaw.json");
        ensure!(!holds(&plugins["deny"], ID), "plugins.deny lists {ID} in openclaw.json");
        self.add_to(&PLUGIN_PATHS, config.openclaw(), &folder.to_string_lossy());
        if !list(&plugins["allow"]).is_empty() {
            self.add_to(&["plugins", "allow"], config.openclaw(), ID);
        }
        self.set_in_entry(&["enabled"], true);
        self.set_in_entry(&["hooks", "allowConversationAccess"], true);
        if config.home().join("extensions/progressive-context").exists() {
            self.notes.push(
                "Dunnage does progressive context itself. Move extensions/progressive-context \
                 away and keep its settings, or its files are sent twice"
                    .to_owned(),
            );
        }
        Ok(())
    }

    /// As it is written, so that a `${NAME}` stays one.
    fn owner_key(&mut self, config: &Config) -> anyhow::Result<String> {
        match &config.settings.gateway.owner_key {
            Some(Template::Text(key)) => Ok(key.clone()),
            Some(Template::Reference) => bail!("gateway.ownerKey must be text, or a ${{NAME}}"),
            None => {
                let key = format!("dunnage-{}", Uuid::new_v4().simple());
                self.set_in_entry(&["config", "gateway", "ownerKey"], key.clone());
                Ok(key)
            }
        }
    }

    fn add_models(&mut self, config: &Config, key: &str) -> anyhow::Result<()> {
        let mut offered = Vec::new();
        for alias in config.aliases() {
            match why_direct(config, alias) {
                None => offered.push(alias),
                Some(reason) => self.notes.push(format!(
                    "{} stays direct, with its profile applied by hooks: {reason}",
                    alias.name
                )),
            }
        }
        let windows = offered.iter().filter_map(|alias| Some(alias.policy.window.as_ref()?.value));
        let window = windows.fold(SMALLEST_DECLARED_WINDOW, usize::max);
        let models = offered.iter().map(|alias| declare(alias, window, config.openclaw()));
        let provider = json!({
            "baseUrl": format!("http://{}/v1", reachable_address(config)?),
            "apiKey": key,
            "api": Dialect::Chat,
            "models": models.collect::<Value>(),
        });
        self.edits.push(Edit::own(&["models", "providers", ID], provider));
        self.models = offered.iter().map(|alias| format!("{ID}/{}", alias.name)).collect();
        Ok(())
    }

    /// Adds to a list of allowed models, but never starts one, which would shut out all the others.
    fn allow_models(&mut self, openclaw: &Value) {
        let (defaults, ours) = (&openclaw["agents"]["defaults"], format!("{ID}/*"));
        let map_is_the_list = defaults["modelPolicy"].is_null()
            && openclaw["meta"]["migrations"]["modelPolicyAllowlist"] != true
            && defaults["models"].as_object().is_some_and(|models| !models.is_empty());
        if !list(&defaults["modelPolicy"]["allow"]).is_empty() {
            self.add_to(&["agents", "defaults", "modelPolicy", "allow"], openclaw, &ours);
        } else if map_is_the_list && defaults["models"][&ours].is_null() {
            self.edits.push(Edit::set(&["agents", "defaults", "models", &ours], json!({})));
        }
        for (id, agent) in openclaw["agents"]["entries"].as_object().into_iter().flatten() {
            let allowed = &agent["modelPolicy"]["allow"];
            if !list(allowed).is_empty() && !holds(allowed, &ours) {
                self.notes.push(format!(
                    "Agent {id} has its own modelPolicy.allow. Add {ours} if it may use these too"
                ));
            }
        }
    }

    /// OpenClaw makes `workspace/` on its first run, which would hide files beside the config.
    fn settle_workspace(&mut self, config: &Config) -> anyhow::Result<()> {
        let ours = config.workspace_dir(MAIN_AGENT)?;
        let has_files = DEFAULT_FILES.iter().any(|name| ours.join(name).exists());
        if ours == config.home() && has_files && config.settings.workspace.is_none() {
            self.set_in_entry(&["config", "workspace"], ours.to_string_lossy());
        }
        let agents = &config.openclaw()["agents"];
        let written = [&agents["entries"][MAIN_AGENT], &agents["defaults"]]
            .into_iter()
            .find_map(|agent| agent["workspace"].as_str());
        let theirs = config.path(&Template::Text(written.unwrap_or("workspace").to_owned()))?;
        if has_files && ours != theirs {
            self.notes.push(format!(
                "OpenClaw's turns use the workspace {}, and Dunnage's commands {}. \
                 agents.defaults.workspace moves the first",
                theirs.display(),
                ours.display()
            ));
        }
        Ok(())
    }

    fn set_in_entry(&mut self, path: &[&str], value: impl Into<Value>) {
        self.edits.push(Edit::set(&[&["plugins", "entries", ID], path].concat(), value.into()));
    }

    fn add_to(&mut self, path: &[&str], openclaw: &Value, item: &str) {
        if !holds(path.iter().fold(openclaw, |value, key| &value[key]), item) {
            self.edits.push(Edit::append(path, item.into()));
        }
    }
}

/// Why the gateway could not call this alias's provider, if it could not.
fn why_direct(config: &Config, alias: &Alias) -> Option<String> {
    let (openclaw, name) = (config.openclaw(), alias.provider.as_str());
    let endpoint = match config.endpoint(alias) {
        Ok(endpoint) => endpoint,
        Err(error) => return Some(error.to_string().lines().next().unwrap_or_default().to_owned()),
    };
    let mut profiles = openclaw["auth"]["profiles"].as_object().into_iter().flatten();
    let is_signed_in =
        endpoint.api_key.is_none() && profiles.any(|(_, profile)| profile["provider"] == name);
    let method = openclaw["models"]["providers"][name]["auth"].as_str();
    (is_signed_in || method.is_some_and(|method| method != "api-key"))
        .then(|| format!("only OpenClaw can sign in to {name}"))
}

fn declare(alias: &Alias, window: usize, openclaw: &Value) -> Value {
    // In the provider's own dialect, nothing is lost in translation.
    let api = Dialect::ALL.into_iter().find(|api| *api == alias.policy.dialect);
    let mut model = json!({
        "id": alias.name,
        "name": alias.name,
        "api": api.unwrap_or(Dialect::Chat),
        "contextWindow": window,
        "maxTokens": alias.policy.max_tokens.unwrap_or(USUAL_REPLY_LIMIT),
        "reasoning": alias.reasoning.unwrap_or(false),
    });
    // OpenClaw drops the images for a model that is not declared to take them.
    if ["anthropic", "openai"].contains(&alias.provider.as_str()) {
        model["input"] = json!(["text", "image"]);
    }
    let listed = list(&openclaw["models"]["providers"][&alias.provider]["models"]);
    let entry = listed.iter().find(|entry| entry["id"] == alias.policy.model);
    for fact in ["input", "cost", "compat"] {
        if let Some(value) = entry.and_then(|entry| entry.get(fact)) {
            model[fact] = value.clone();
        }
    }
    model
}

fn reachable_address(config: &Config) -> anyhow::Result<SocketAddr> {
    let mut address = serve::address(None, config)?;
    ensure!(address.port() != 0, "gateway.listen needs a fixed port for OpenClaw to find");
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    Ok(address)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn holds(items: &Value, item: &str) -> bool {
    list(items).iter().any(|each| each == item)
}
