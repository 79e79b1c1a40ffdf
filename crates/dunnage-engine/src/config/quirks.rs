//! What is known of a server's strictness before it has said anything: by its address, and by `compat`.

use dunnage_core::wire::{Dialect, Quirk, Quirks};

use super::settings::Compat;
use super::values::Flag;
use super::{Alias, Config};

/// By endpoint, never by a model's name: the same model is strict on one server and not on the next.
const BY_HOST: [(&str, &[Quirk]); 3] = [
    ("generativelanguage.googleapis.com", &[Quirk::GeminiSchemas, Quirk::SignedCalls]),
    ("aiplatform.googleapis.com", &[Quirk::GeminiSchemas, Quirk::SignedCalls]),
    ("mistral.ai", &[Quirk::ShortCallIds, Quirk::AssistantAfterResult]),
];

/// The usual names, less their punctuation, of providers that are built on llama.cpp.
const GRAMMAR_PROVIDERS: [&str; 4] = ["llamacpp", "llamaserver", "lmstudio", "ollama"];

/// A flag of `compat`: its name, its field, the value that declares the quirk, and the quirk.
type Declaration = (&'static str, fn(&Compat) -> Option<Flag>, bool, Quirk);

const FLAGS: [Declaration; 10] = [
    ("supportsSystemRole", |it| it.supports_system_role, false, Quirk::NoSystemRole),
    ("supportsDeveloperRole", |it| it.supports_developer_role, false, Quirk::NoDeveloperRole),
    (
        "supportsUsageInStreaming",
        |it| it.supports_usage_in_streaming,
        false,
        Quirk::NoStreamOptions,
    ),
    ("requiresSystemFirst", |it| it.requires_system_first, true, Quirk::SystemFirst),
    ("requiresAlternatingRoles", |it| it.requires_alternating_roles, true, Quirk::Alternation),
    ("requiresStringContent", |it| it.requires_string_content, true, Quirk::StringContent),
    ("requiresMistralToolIds", |it| it.requires_mistral_tool_ids, true, Quirk::ShortCallIds),
    ("strictMessageKeys", |it| it.strict_message_keys, true, Quirk::PlainMessageKeys),
    (
        "requiresAssistantAfterToolResult",
        |it| it.requires_assistant_after_tool_result,
        true,
        Quirk::AssistantAfterResult,
    ),
    (
        "requiresReasoningContentOnAssistantMessages",
        |it| it.requires_reasoning_content_on_assistant_messages,
        true,
        Quirk::ReasoningContent,
    ),
];

/// The words that `toolSchemaProfile` and `maxTokensField` take.
const WORDS: [(&str, Quirk); 4] = [
    ("llamacpp", Quirk::GrammarSchemas),
    ("gemini", Quirk::GeminiSchemas),
    ("max_tokens", Quirk::MaxTokens),
    ("max_completion_tokens", Quirk::MaxCompletionTokens),
];

impl Compat {
    /// The flag that declares `quirk`, as it is written in a config.
    pub fn declaring(quirk: Quirk) -> Option<String> {
        let (name, _, value, _) = FLAGS.iter().find(|(.., declared)| *declared == quirk)?;
        Some(format!("{name}: {value}"))
    }

    fn lay_over(&self, quirks: &mut Quirks) {
        for (_, field, declares, quirk) in FLAGS {
            match field(self) {
                Some(Flag(value)) if value == declares => drop(quirks.set.insert(quirk)),
                Some(_) => drop(quirks.set.remove(&quirk)),
                None => {}
            }
        }
        for word in self.tool_schema_profile.iter().chain(&self.max_tokens_field) {
            let known = WORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(word));
            quirks.set.extend(known.map(|(_, quirk)| quirk));
        }
        quirks.schema_keywords.extend(self.unsupported_tool_schema_keywords.iter().cloned());
    }
}

impl Config {
    /// `own` is the alias's `compat`, which is laid over that of the provider's model entry.
    pub(super) fn settle_quirks(&self, alias: &mut Alias, own: &Compat) {
        let mut quirks = Quirks::default();
        let url = self.endpoint_without_keys(alias).ok().and_then(|it| it.url("").ok());
        let host = url.as_ref().and_then(|url| url.host_str()).unwrap_or_default();
        quirks.set.extend(BY_HOST.iter().filter(|row| host.ends_with(row.0)).flat_map(|row| row.1));
        let name = alias.provider.to_lowercase().replace(['-', '_', '.'], "");
        if alias.policy.dialect == Dialect::Ollama || GRAMMAR_PROVIDERS.contains(&name.as_str()) {
            quirks.set.insert(Quirk::GrammarSchemas);
        }

        let entry = self.model_entry(&alias.provider, &alias.policy.model);
        let listed = entry.map(|entry| &entry.compat);
        listed.into_iter().chain([own]).for_each(|compat| compat.lay_over(&mut quirks));
        let window = alias.policy.window.as_ref().map_or(usize::MAX, |window| window.value);
        quirks.num_ctx = entry.and_then(|entry| entry.params.num_ctx).map(|it| it.0.min(window));
        alias.policy.quirks = quirks;

        alias.supports_tools =
            own.supports_tools.or(listed.and_then(|it| it.supports_tools)).map(|it| it.0);
        if alias.supports_tools == Some(false) {
            alias.do_without_tools("compat.supportsTools");
        }
    }
}
