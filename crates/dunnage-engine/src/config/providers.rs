//! From an alias to the address, dialect and key of its provider.

use dunnage_core::wire::Dialect;

use super::alias::OURSELVES;
use super::error::{ConfigError, choose, nearest};
use super::settings::{ModelEntry, Provider};
use super::{Alias, Config};
use crate::provider::Endpoint;
use crate::secret::Secret;

const OLLAMA: &str = "ollama";

/// The values of `api`.
const APIS: [(&str, Dialect); 4] = [
    ("openai-completions", Dialect::Chat),
    ("openai-responses", Dialect::Responses),
    ("anthropic-messages", Dialect::Anthropic),
    (OLLAMA, Dialect::Ollama),
];

/// A provider that needs no entry in the config.
struct Known {
    name: &'static str,
    base_url: &'static str,
    api: &'static str,
    key_variable: &'static str,
}

const KNOWN: [Known; 4] = [
    Known {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        api: "openai-completions",
        key_variable: "OPENAI_API_KEY",
    },
    Known {
        name: "anthropic",
        base_url: "https://api.anthropic.com",
        api: "anthropic-messages",
        key_variable: "ANTHROPIC_API_KEY",
    },
    Known {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        api: "openai-completions",
        key_variable: "OPENROUTER_API_KEY",
    },
    Known {
        name: OLLAMA,
        base_url: "http://127.0.0.1:11434",
        api: OLLAMA,
        key_variable: "OLLAMA_API_KEY",
    },
];

fn known(provider: &str) -> Option<&'static Known> {
    KNOWN.iter().find(|known| known.name.eq_ignore_ascii_case(provider))
}

pub(super) fn is_known(provider: &str) -> bool {
    known(provider).is_some()
}

fn dialect_of(api: &str) -> Option<Dialect> {
    APIS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(api)).map(|(_, dialect)| dialect)
}

impl Config {
    /// Everything that a request needs, with keys read. Nothing before this asks for one.
    pub fn endpoint(&self, alias: &Alias) -> Result<Endpoint, ConfigError> {
        let mut endpoint = self.endpoint_without_keys(alias)?;
        let (entry, known) = (self.provider(&alias.provider), known(&alias.provider));
        endpoint.api_key = match entry.and_then(|entry| entry.api_key.as_ref()) {
            Some(key) => Some(self.secret(key)?),
            None => known
                .and_then(|known| self.env.get(known.key_variable))
                .map(|key| Secret::new(key.trim())),
        };
        for (name, value) in entry.iter().flat_map(|entry| &entry.headers) {
            endpoint.headers.push((name.clone(), self.secret(value)?));
        }
        if let Some(known) = known.filter(|known| known.name != OLLAMA)
            && endpoint.base_url == known.base_url
            && endpoint.api_key.is_none()
            && endpoint.headers.is_empty()
        {
            let problem = format!("no API key for provider '{}'", known.name);
            let hint =
                format!("Set {}, or models.providers.{}.apiKey", known.key_variable, known.name);
            return Err(ConfigError::at(None, problem, hint));
        }
        Ok(endpoint)
    }

    pub(crate) fn endpoint_without_keys(&self, alias: &Alias) -> Result<Endpoint, ConfigError> {
        let (name, model) = (alias.provider.as_str(), alias.policy.model.as_str());
        let base_url = self.base_url(alias)?;
        if !reqwest::Url::parse(&base_url)
            .is_ok_and(|url| ["http", "https"].contains(&url.scheme()))
        {
            return Err(ConfigError::at(
                self.layers.place(&["models", "providers", name, "baseUrl"]),
                format!("the baseUrl of provider '{name}' is not an http or https address"),
                "Write it in full, such as http://127.0.0.1:8080/v1",
            ));
        }
        let api = self.api(name, model);
        let dialect = dialect_of(api).ok_or_else(|| self.unknown_api(name, api))?;
        let provider = name.to_owned();
        Ok(Endpoint { provider, base_url, dialect, api_key: None, headers: Vec::new() })
    }

    pub(crate) fn base_url(&self, alias: &Alias) -> Result<String, ConfigError> {
        let name = alias.provider.as_str();
        self.fill(name)?;
        self.fill(&alias.policy.model)?;
        let base_url = match self.provider(name).and_then(|entry| entry.base_url.as_ref()) {
            Some(url) => self.expand(url)?,
            None => known(name).ok_or_else(|| self.no_address(alias))?.base_url.to_owned(),
        };
        Ok(base_url.trim().trim_end_matches('/').to_owned())
    }

    /// A prompt can be inspected even for a provider that cannot be called.
    pub(super) fn dialect_or_default(&self, provider: &str, model: &str) -> Dialect {
        dialect_of(self.api(provider, model)).unwrap_or(Dialect::Chat)
    }

    pub(super) fn is_ollama(&self, provider: &str, model: &str) -> bool {
        [provider, self.api(provider, model)].iter().any(|name| name.eq_ignore_ascii_case(OLLAMA))
    }

    pub(super) fn model_entry(&self, provider: &str, model: &str) -> Option<&ModelEntry> {
        self.provider(provider)?.models.iter().find(|entry| entry.id == model)
    }

    /// OpenClaw has more APIs than we do. Among our own settings, an unknown one is a mistake.
    pub(super) fn check_own_apis(&self) -> Result<(), ConfigError> {
        for (name, provider) in &self.settings.models.providers {
            let path = ["models", "providers", name, "api"].map(str::to_owned);
            if let Some(api) = provider.api.as_ref().filter(|api| dialect_of(api).is_none())
                && self.layers.own_place(&path).is_some()
            {
                return Err(self.unknown_api(name, api));
            }
        }
        Ok(())
    }

    fn provider(&self, name: &str) -> Option<&Provider> {
        let mut providers = self.settings.models.providers.iter();
        let found = providers.find(|(key, _)| key.eq_ignore_ascii_case(name) && *key != OURSELVES);
        found.map(|(_, provider)| provider)
    }

    fn api(&self, provider: &str, model: &str) -> &str {
        (self.model_entry(provider, model).and_then(|entry| entry.api.as_deref()))
            .or_else(|| self.provider(provider)?.api.as_deref())
            .unwrap_or(known(provider).map_or(APIS[0].0, |known| known.api))
    }

    fn unknown_api(&self, provider: &str, api: &str) -> ConfigError {
        ConfigError::at(
            self.layers.place(&["models", "providers", provider, "api"]),
            format!("provider '{provider}' has an api that Dunnage does not speak"),
            choose(api, &APIS.map(|(name, _)| name)),
        )
    }

    fn no_address(&self, alias: &Alias) -> ConfigError {
        let (name, provider) = (&alias.name, &alias.provider);
        let defined = self.settings.models.providers.keys().map(String::as_str);
        let near = nearest(provider, defined.chain(KNOWN.iter().map(|known| known.name)));
        let hint = match near.filter(|near| near != provider) {
            Some(near) => format!("Did you mean '{near}'?"),
            None if provider.is_empty() => format!("Add models.aliases.{name}.provider"),
            None => format!("Add models.providers.{provider}.baseUrl"),
        };
        let problem = match provider.as_str() {
            "" => format!("alias '{name}' names no provider"),
            _ => format!("provider '{provider}' of alias '{name}' is not defined"),
        };
        let place = match self.settings.models.aliases.contains_key(name) {
            true => self.layers.place(&["models", "aliases", name, "provider"]),
            false => self.layers.place(&["agents", "defaults", "models", &alias.reference()]),
        };
        ConfigError::at(place, problem, hint)
    }
}
