//! Every setting, as it is written. A field here is parsed, checked and published in the schema,
//! with its comment as the description.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::values::{
    Allowed, Count, Embeddings, Flag, MisplacedProfile, Parameters, PrimaryModel, Template,
    Variable, WorkspaceFile, WorkspacePath,
};

/// Every group of settings is spelt in camelCase, is optional, and refuses unknown keys. It is read
/// from a map alone: left to itself, serde would take `contextProfile: []` for an empty profile.
macro_rules! groups {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
        #[serde(remote = "Self", default, deny_unknown_fields, rename_all = "camelCase")]
        #[schemars(!remote)]
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* #[serde(deserialize_with = "or_default")] pub $field: $type,)*
        }

        impl<'de> Visitor<'de> for Group<$name> {
            type Value = $name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<$name, A::Error> {
                $name::deserialize(MapAccessDeserializer::new(map))
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map(Group::<Self>(PhantomData))
            }
        }
    )*};
}

struct Group<T>(PhantomData<T>);

/// A key with nothing after it, as when all under it is commented out, is a key left out.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

groups! {
    /// The settings of Dunnage.
    #[schemars(title = "Dunnage config")]
    pub struct Settings {
        /// Where editors find this schema.
        #[serde(rename = "$schema")]
        pub schema: Option<String>,
        pub models: Models,
        /// The folder with AGENTS.md, SOUL.md and the other workspace files.
        pub workspace: Option<Template>,
        pub agents: Agents,
        /// The most characters of one workspace file that a prompt holds. Default: 20000.
        pub bootstrap_max_chars: Option<Count>,
        /// The most characters of all workspace files together. Default: 60000.
        pub bootstrap_total_max_chars: Option<Count>,
        /// Tools by name, beside the built-in bash, read_file and write_file.
        pub tools: IndexMap<String, ToolSettings>,
        pub mcp: Mcp,
        pub skills: SkillSettings,
        pub memory: Memory,
        pub compaction: Compaction,
        pub sandbox: Sandbox,
        pub agent_profiles: AgentProfiles,
        pub store: Store,
        pub gateway: Gateway,
        pub plugins: Plugins,
    }

    pub struct Models {
        /// The alias to use when none is named. Default: OpenClaw's primary model, else the first.
        pub default: Option<String>,
        /// openai, anthropic, openrouter and ollama are known without an entry.
        pub providers: IndexMap<String, Provider>,
        pub aliases: IndexMap<String, AliasSettings>,
    }

    pub struct Provider {
        pub base_url: Option<Template>,
        /// Needed only when a request is really sent.
        pub api_key: Option<Template>,
        /// openai-completions (the default), openai-responses, anthropic-messages or ollama.
        pub api: Option<String>,
        /// Sent with every request.
        pub headers: IndexMap<String, Template>,
        /// Facts about the provider's models.
        pub models: Vec<ModelEntry>,
    }

    pub struct ModelEntry {
        pub id: String,
        /// Takes the place of the provider's api for this model.
        pub api: Option<String>,
        pub context_window: Option<Count>,
        pub max_tokens: Option<Count>,
        /// Whether it takes a thinking level.
        pub reasoning: Option<Flag>,
        pub compat: Compat,
        pub params: ModelParams,
        pub cost: Option<Cost>,
    }

    /// Prices, in dollars for a million tokens.
    pub struct Cost {
        pub input: Option<f64>,
        pub output: Option<f64>,
        /// Default: input.
        pub cache_read: Option<f64>,
        /// Default: input.
        pub cache_write: Option<f64>,
    }

    pub struct ModelParams {
        /// The window to ask Ollama for, at most contextWindow. Default: the one that it runs.
        #[serde(rename = "num_ctx")]
        pub num_ctx: Option<Count>,
    }

    /// How a server is stricter than its api. Most of it is also learnt from the server's errors.
    pub struct Compat {
        /// False makes the model chat-only, unless its contextProfile sets tools.
        pub supports_tools: Option<Flag>,
        /// False moves the instructions into the first user message.
        pub supports_system_role: Option<Flag>,
        /// False sends developer messages as system messages.
        pub supports_developer_role: Option<Flag>,
        /// False leaves out stream_options.
        pub supports_usage_in_streaming: Option<Flag>,
        /// One system message, at the start.
        pub requires_system_first: Option<Flag>,
        /// User and assistant take turns.
        pub requires_alternating_roles: Option<Flag>,
        /// The user may not speak straight after a tool's result.
        pub requires_assistant_after_tool_result: Option<Flag>,
        /// Text is a string, never a list of blocks.
        pub requires_string_content: Option<Flag>,
        /// Call ids are nine letters and digits.
        pub requires_mistral_tool_ids: Option<Flag>,
        /// Every assistant message has reasoning_content.
        pub requires_reasoning_content_on_assistant_messages: Option<Flag>,
        /// Messages have no fields but their role, content and calls.
        pub strict_message_keys: Option<Flag>,
        /// max_tokens or max_completion_tokens.
        pub max_tokens_field: Option<String>,
        /// llamacpp or gemini: takes out of schemas what that server refuses.
        pub tool_schema_profile: Option<String>,
        /// More keywords to take out of schemas.
        pub unsupported_tool_schema_keywords: Vec<String>,
    }

    pub struct AliasSettings {
        pub provider: Option<String>,
        /// The name that the provider knows the model by.
        pub model: Option<String>,
        /// In tokens. Default: the provider's model entry, else a probe, else the catalogue.
        pub context_window: Option<Count>,
        /// The longest reply, in tokens.
        pub max_tokens: Option<Count>,
        /// o200k_base, cl100k_base, a Hugging Face model id, or a folder with tokenizer.json.
        pub tokenizer: Option<String>,
        /// Default: the provider's model entry.
        pub cost: Option<Cost>,
        /// Whether the gateway adds the workspace to a plain client's requests. Default: false.
        pub inject_workspace: Flag,
        pub compat: Compat,
        /// What the model is sent. Without it: everything, as far as it fits.
        pub context_profile: Option<ContextProfile>,
        /// An Agent Profile's id, or `auto` to allow the built-in size bindings. Default: by your bindings.
        #[serde(alias = "agentProfileId")]
        pub agent_profile: Option<String>,
        /// For bindings: the model's total parameters, such as 8B.
        pub parameters: Option<Parameters>,
        /// For bindings, as canonicalModelFamilyId.
        pub family: Option<String>,
        /// For bindings. Default: model.
        pub canonical_model_id: Option<String>,
        /// For bindings: the digest of the model's weights.
        pub artifact_digest: Option<String>,
        /// Whether the model takes a thinking level. Default: the provider's model entry.
        pub reasoning: Option<Flag>,
    }

    pub struct ContextProfile {
        /// Files, or single sections as "AGENTS.md#Red Lines". Default: the default files.
        pub workspace_files: Option<Vec<WorkspaceFile>>,
        /// Default: true.
        pub tools: Option<Allowed>,
        /// Default: true, unless tools is false.
        pub skills: Option<Allowed>,
        /// Recall. Default: true, unless tools is false and MEMORY.md is not listed.
        pub memory: Option<Flag>,
        /// A cap on instructions, skills and tools together.
        pub max_prompt_tokens: Option<Count>,
    }

    pub struct Agents {
        pub defaults: AgentDefaults,
        /// Agents by id.
        pub entries: IndexMap<String, Agent>,
        /// Agents that each carry their id.
        pub list: Vec<Agent>,
    }

    pub struct AgentDefaults {
        pub workspace: Option<Template>,
        pub model: Option<PrimaryModel>,
        /// The Agent Profile where neither the alias nor the agent names one, or `auto`.
        #[serde(alias = "agentProfileId")]
        pub agent_profile: Option<String>,
        /// Aliases in OpenClaw's form, by "provider/model".
        pub models: IndexMap<String, OpenClawAlias>,
        /// The only skills that an agent may use, unless it lists its own.
        pub skills: Option<Allowed>,
        pub bootstrap_max_chars: Option<Count>,
        pub bootstrap_total_max_chars: Option<Count>,
    }

    pub struct OpenClawAlias {
        pub alias: Option<String>,
        #[schemars(skip)]
        pub context_profile: Option<MisplacedProfile>,
    }

    pub struct Agent {
        pub id: Option<String>,
        /// Of several agents, this one has the default workspace.
        pub default: Option<Flag>,
        /// The Agent Profile where the alias names none, or `auto`.
        #[serde(alias = "agentProfileId")]
        pub agent_profile: Option<String>,
        pub workspace: Option<Template>,
        /// The only skills that this agent may use.
        pub skills: Option<Allowed>,
    }

    pub struct ToolSettings {
        /// Tells the model what the tool is for.
        pub description: String,
        /// The JSON Schema of the arguments. Default: no arguments.
        pub parameters: Option<Map<String, Value>>,
        /// A program and its arguments. The call's arguments arrive as JSON on standard input.
        pub command: Vec<String>,
    }

    pub struct Mcp {
        /// Servers by name. The agent gets their tools as NAME__TOOL.
        pub servers: IndexMap<String, McpServer>,
    }

    pub struct McpServer {
        /// Default: true.
        pub enabled: Option<Flag>,
        /// A program that speaks MCP on its standard input and output.
        pub command: Option<Template>,
        pub args: Vec<Variable>,
        /// Its variables, beside HOME, PATH and a few like them.
        pub env: IndexMap<String, Variable>,
        /// Where it starts. Default: the config's folder.
        pub cwd: Option<Template>,
        /// In place of a command, the address of a server that speaks streamable HTTP.
        pub url: Option<Template>,
        pub headers: IndexMap<String, Variable>,
        /// stdio or streamable-http. Default: by whether there is a command or a url.
        pub transport: Option<String>,
        pub tool_filter: ToolFilter,
        /// How long it may take to start and list its tools. Default: 15000.
        pub connection_timeout_ms: Option<Count>,
        /// How long one call may take. Default: 60000.
        pub request_timeout_ms: Option<Count>,
    }

    /// Names or globs, as the server knows its tools.
    pub struct ToolFilter {
        /// Default: all.
        pub include: Vec<String>,
        pub exclude: Vec<String>,
    }

    pub struct Plugins {
        pub entries: PluginEntries,
    }

    pub struct PluginEntries {
        #[serde(rename = "progressive-context")]
        pub progressive_context: Option<ProgressiveEntry>,
    }

    pub struct ProgressiveEntry {
        /// Default: true.
        pub enabled: Option<Flag>,
        pub config: ProgressiveContext,
    }

    /// Shared files in full on the first turn, and a reminder after it.
    pub struct ProgressiveContext {
        /// The folder of the shared files. Default: agents if it exists, else the workspace.
        pub shared_dir: Option<WorkspacePath>,
        /// Files in sharedDir, by their ids for workspace_context.
        pub global_files: IndexMap<String, WorkspacePath>,
        /// Files in sharedDir/AGENT, or else in the workspace, by their ids.
        pub agent_files: IndexMap<String, WorkspacePath>,
        /// The text from the second turn on. Default: the shared files' headings.
        pub compact_reminder: Option<String>,
        /// A file in the workspace, used if compactReminder is not set.
        pub compact_reminder_file: Option<WorkspacePath>,
        /// Text for the first turn of agents that have injectRoutingIndex.
        pub context_routing_index: Option<String>,
        /// A file in the workspace, used if contextRoutingIndex is not set.
        pub context_routing_index_file: Option<WorkspacePath>,
        /// Settings by agent id. An agent's keys override those of "*".
        pub agents: IndexMap<String, ProgressiveAgent>,
        /// Agents for which none of this applies.
        pub skip_agents: Vec<String>,
        /// Whether an agent's own copy of a file replaces the workspace's. Default: true.
        pub bootstrap_dedup: Option<Flag>,
    }

    pub struct ProgressiveAgent {
        /// Files in sharedDir to send in full on the first turn.
        pub first_turn_files: Option<Vec<WorkspacePath>>,
        /// Default: false.
        pub inject_routing_index: Option<Flag>,
        /// Files to keep in the prompt. With this or bootstrapCompact, all others are dropped.
        pub bootstrap_keep: Option<Vec<WorkspacePath>>,
        /// Files, each with the stub that replaces it.
        pub bootstrap_compact: Option<IndexMap<String, String>>,
    }

    pub struct SkillSettings {
        pub load: SkillLoading,
        /// Settings of single skills, by name.
        pub entries: IndexMap<String, SkillEntry>,
    }

    pub struct SkillLoading {
        /// More folders of skills, searched last.
        pub extra_dirs: Vec<Template>,
    }

    pub struct SkillEntry {
        /// Default: true.
        pub enabled: Option<Flag>,
        /// Meets the skill's requirement for its primaryEnv.
        pub api_key: Option<Template>,
        /// Meets the skill's requirements for these variables.
        pub env: IndexMap<String, Template>,
    }

    pub struct Memory {
        /// The most tokens recalled for one message. Default: 500.
        pub max_tokens: Option<Count>,
        /// Search by meaning too: `local`, or an OpenAI-compatible {provider, model}. Default: none.
        pub embeddings: Embeddings,
        /// Sessions that count as private, such as "group:family".
        pub share_with: Vec<String>,
    }

    pub struct Compaction {
        /// The alias that writes summaries. Default: the conversation's own.
        pub model: Option<String>,
    }

    pub struct AgentProfiles {
        /// Folders in which each sub-folder is a pack.
        pub dirs: Vec<Template>,
        pub bindings: Vec<Binding>,
        /// The digest that a profile must have, by its id, as `profile show` prints it.
        pub pins: IndexMap<String, String>,
    }

    pub struct Binding {
        pub selector: BindingSelector,
        pub profile_id: String,
    }

    /// Exactly one of these, but providerId and canonicalModelFamilyId go together.
    pub struct BindingSelector {
        pub artifact_digest: Option<String>,
        pub canonical_model_id: Option<String>,
        pub provider_id: Option<String>,
        pub canonical_model_family_id: Option<String>,
        /// tiny, small, medium or large.
        pub model_size_class: Option<String>,
    }

    pub struct Sandbox {
        /// Whether the shell may use the network. Default: false.
        pub network: Flag,
        /// More paths that tools may read.
        pub read: Vec<Template>,
        /// More paths that tools may write.
        pub write: Vec<Template>,
    }

    pub struct Store {
        /// Default: SQLite, in the data folder.
        pub url: Option<Template>,
        /// How long the gateway keeps its rows. Transcripts never expire. Default: 30.
        pub keep_days: Option<Count>,
    }

    pub struct Gateway {
        /// Default: 127.0.0.1:8787.
        pub listen: Option<Template>,
        /// The keys that clients may present. Needed for any address but loopback.
        pub keys: Vec<Template>,
        /// The key that also reaches the owner's private session.
        pub owner_key: Option<Template>,
    }
}

impl Settings {
    pub fn json_schema() -> Value {
        schemars::schema_for!(Self).to_value()
    }

    /// `None` if it is not set up, or is switched off.
    pub fn progressive_context(&self) -> Option<&ProgressiveContext> {
        let entry = self.plugins.entries.progressive_context.as_ref()?;
        entry.enabled.is_none_or(|flag| flag.0).then_some(&entry.config)
    }
}

impl McpServer {
    /// Why it cannot be reached, if its settings alone show that.
    pub(crate) fn problem(&self) -> Option<&'static str> {
        let is_old = self.transport.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("sse"));
        match (&self.command, &self.url) {
            (None, None) => Some("it has neither a command nor a url"),
            (None, _) if is_old => Some("only stdio and streamable-http are spoken, not sse"),
            _ => None,
        }
    }
}

impl Store {
    /// `keepDays`, or its default.
    pub fn days(&self) -> u32 {
        self.keep_days.map_or(30, |Count(days)| u32::try_from(days).unwrap_or(u32::MAX))
    }
}

impl Agents {
    /// Whether OpenClaw gives the agent a folder of its own even if no setting names one.
    pub(super) fn is_set_apart(&self, id: &str) -> bool {
        let is_default = |agent: &Agent| agent.default.is_some_and(|flag| flag.0);
        self.entries.len() + self.list.len() > 1 && self.get(id).is_some_and(|it| !is_default(it))
    }

    pub fn get(&self, id: &str) -> Option<&Agent> {
        let listed = self.list.iter().filter_map(|agent| Some((agent.id.as_ref()?, agent)));
        let mut agents = self.entries.iter().chain(listed);
        agents.find(|(name, _)| name.eq_ignore_ascii_case(id)).map(|(_, agent)| agent)
    }
}

impl Memory {
    pub fn budget(&self) -> usize {
        self.max_tokens.map_or(500, |tokens| tokens.0)
    }
}
