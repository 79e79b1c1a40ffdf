//! What a config settles into.

use dunnage_core::policy::Selection;
use dunnage_core::wire::Dialect;
use dunnage_engine::config::{Config, Sources, TokenizerSpec};
use dunnage_engine::provider::Endpoint;
use serde_json::json;

use crate::home::Home;

const OPENCLAW: &str = r#"{
  // OpenClaw's own settings, some under names that we use for other things.
  tools: {profile: "full"}, gateway: {port: 18789, auth: {token: "${UNSET}"}}, memory: {backend: "qmd"},
  env: {vars: {LOCAL_KEY: "from-env-block"}},
  models: {mode: "merge", providers: {
    _comment: "three providers",
    local: {baseUrl: "http://127.0.0.1:1/v1/", apiKey: {source: "env", id: "LOCAL_KEY"},
            models: [{id: "hf:org/small", cost: {}, contextWindow: 4096, maxTokens: 512}]},
    google: {baseUrl: "http://127.0.0.1:1", api: "google-generative-ai"},
    dunnage: {baseUrl: "http://127.0.0.1:8787/v1"},
  }},
  agents: {$include: "./agents.json5", list: [{id: "Ops", workspace: "~/ops", model: "x"}]},
  plugins: {entries: {dunnage: {config: {memory: {maxTokens: 100, shareWith: ["group:a"]}}}}},
}"#;
const AGENTS: &str = r#"{defaults: {
  workspace: "main", bootstrapMaxChars: 900, model: {primary: "local/hf:org/small", fallbacks: []},
  models: {"google/gemini-2.5-pro": {alias: "gem"}, "local/hf:org/small": {alias: "small", params: {}},
           "dunnage/small": {}},
}}"#;

fn openclaw_home() -> Home {
    Home::with(&[("openclaw.json", OPENCLAW), ("agents.json5", AGENTS)])
}

fn with_aliases(aliases: &str) -> Home {
    Home::with(&[("config.yaml", &format!("models: {{aliases: {{{aliases}}}}}"))])
}

fn endpoint(config: &Config, alias: &str) -> Result<Endpoint, String> {
    config.endpoint(config.alias(Some(alias)).unwrap()).map_err(|error| error.to_string())
}

#[test]
fn openclaws_aliases_providers_and_agents_are_taken() {
    let home = openclaw_home();
    let config = home.config();
    assert_eq!(Vec::from_iter(config.aliases().iter().map(|alias| &alias.name)), ["gem", "small"]);
    let policy = &config.alias(None).unwrap().policy;
    assert_eq!((policy.model.as_str(), policy.max_tokens), ("hf:org/small", Some(512)));
    assert_eq!((policy.window.as_ref().unwrap().value, policy.file_limits.chars_each), (4096, 900));
    let local = endpoint(&config, "local/hf:org/small").unwrap();
    assert_eq!(local.base_url, "http://127.0.0.1:1/v1");
    assert_eq!(local.api_key.unwrap().expose(), "from-env-block");
    assert_eq!(config.workspace_dir("main").unwrap(), home.path("main"));
    assert_eq!(config.workspace_dir("ops").unwrap(), home.user().join("ops"));
    assert!(config.tools.is_empty());
}

#[test]
fn an_api_that_we_do_not_speak_fails_only_its_own_requests() {
    let error = endpoint(&openclaw_home().config(), "gem").unwrap_err();
    assert!(error.contains("openclaw.json:9: provider 'google' has an api"), "{error}");
}

#[test]
fn config_yaml_is_laid_over_the_plugin_and_openclaw() {
    let home = openclaw_home();
    let yaml = "memory: {shareWith: [group:b]}\n\
                models: {aliases: {small: {contextWindow: 2048, contextProfile: {tools: no}}}}";
    home.write("config.yaml", yaml);
    let config = home.config();
    let small = config.alias(Some("small")).unwrap();
    assert_eq!((small.provider.as_str(), small.policy.max_tokens), ("local", Some(512)));
    assert_eq!(small.policy.window.as_ref().unwrap().value, 2048);
    assert!(small.policy.is_chat_only());
    assert_eq!(config.settings.memory.budget(), 100);
    assert_eq!(config.settings.memory.share_with, ["group:b"]);
}

#[test]
fn every_file_read_or_looked_for_is_watched() {
    let home = openclaw_home();
    let config = home.config();
    for name in ["openclaw.json", "agents.json5", "config.yaml", ".env"] {
        assert!(config.files().any(|file| file == home.path(name)), "{name}");
    }
    let empty = Home::with(&[]);
    let config = empty.config();
    assert!(config.is_current());
    empty.write("config.yaml", "");
    assert!(!config.is_current());
}

#[test]
fn the_config_wins_over_the_catalogue() {
    let config = with_aliases(
        "a: {model: openai/gpt-4-turbo}, \
         b: {model: openai/gpt-4-turbo, contextWindow: '9000', tokenizer: org/model}, \
         c: {provider: ollama, model: 'llama3.1:8b'}",
    )
    .config();
    let facts = Vec::from_iter(config.aliases().iter().map(|alias| {
        (alias.policy.window.as_ref().map(|window| window.value), alias.tokenizer.clone())
    }));
    let hub = TokenizerSpec::Hub("org/model".into());
    let unknown = (None, TokenizerSpec::Unknown);
    assert_eq!(facts, [(Some(128_000), TokenizerSpec::Cl100k), (Some(9000), hub), unknown]);
}

#[test]
fn a_key_left_out_of_a_profile_means_its_default() {
    let config = with_aliases(
        "a: {contextProfile: {maxPromptTokens: 5}}, b: {contextProfile: {tools: []}}, \
         c: {contextProfile: {tools: false, workspaceFiles: [memory.md]}}",
    )
    .config();
    let got = Vec::from_iter(
        config.aliases().iter().map(|alias| (alias.policy.skills.value.clone(), alias.recalls())),
    );
    assert_eq!(got, [(Selection::All, true), (Selection::None, false), (Selection::None, true)]);
    assert_eq!(
        config.aliases()[2].profile.as_ref().unwrap().to_string(),
        r#"{workspaceFiles: ["memory.md"], tools: false, skills: false}"#
    );
}

#[test]
fn a_key_with_nothing_under_it_changes_nothing() {
    let home = openclaw_home();
    home.write("config.yaml", "tools:\nmemory:\n  maxTokens:\nmodels:\n  providers:\n  # p: {}\n");
    let config = home.config();
    assert_eq!((config.settings.memory.budget(), endpoint(&config, "small").is_ok()), (100, true));
}

#[test]
fn an_unknown_alias_lists_the_known_and_a_shared_model_is_not_guessed() {
    let config = with_aliases("research: {model: p/m}, chat: {model: p/m}").config();
    let error = |name| config.alias(Some(name)).unwrap_err().to_string();
    assert!(error("reserch").ends_with("aliases: research, chat\nHint: Did you mean 'research'?"));
    assert!(error("p/m").ends_with("name one of research, chat"));
}

#[test]
fn known_providers_need_only_their_usual_variable() {
    let home = with_aliases("a: {model: anthropic/m}, o: {model: openai/m}, l: {model: ollama/m}");
    home.write(".env", "ANTHROPIC_API_KEY=from-file\n");
    let key = |config: &Config| endpoint(config, "a").unwrap().api_key.unwrap().expose().to_owned();
    assert_eq!(key(&home.config()), "from-file");
    let config = home.config_with(&Sources::default(), &[("ANTHROPIC_API_KEY", "exported\n")]);
    assert_eq!(key(&config), "exported");
    assert_eq!(endpoint(&config, "a").unwrap().dialect, Dialect::Anthropic);
    assert!(endpoint(&config, "o").unwrap_err().contains("Set OPENAI_API_KEY"));
    assert_eq!(endpoint(&config, "l").unwrap().base_url, "http://127.0.0.1:11434");
    assert!(!format!("{config:?}{:?}{:?}", config.settings, config.env()).contains("exported"));
}

#[test]
fn a_variable_is_needed_only_by_the_request_that_uses_it() {
    let yaml = "models:\n  providers:\n    p:\n      baseUrl: http://127.0.0.1:1\n      \
                apiKey: ${P_KEY}\n  aliases: {a: {model: p/m}, b: {model: 'ollama/${M}'}}";
    let config = Home::with(&[("config.yaml", yaml)]).config();
    let error = endpoint(&config, "a").unwrap_err();
    assert!(error.contains("config.yaml:5: the environment variable P_KEY is not set"), "{error}");
    assert!(endpoint(&config, "b").unwrap_err().contains("variable M is not set"));
}

#[test]
fn paths_start_from_the_configs_folder() {
    let yaml = "workspace: ./w\ntools:\n  \
                t: {command: [bin/t, ./data, a/b], parameters: {required: [y], default: null}}\n  \
                u: {description: No command}";
    let home = Home::with(&[("elsewhere/c.yaml", yaml), ("config.yaml", "not: read")]);
    let sources = Sources { config: Some(home.path("elsewhere/c.yaml")), workspace: None };
    let config = home.config_with(&sources, &[]);
    let path = |name: &str| home.path("elsewhere").join(name).display().to_string();
    assert_eq!(config.tools["t"].command, Some(vec![path("bin/t"), path("data"), "a/b".into()]));
    let schema = json!({"required": ["y"], "default": null, "type": "object", "properties": {}});
    assert_eq!(config.tools["t"].parameters, schema);
    assert_eq!(config.tools["u"].command, None);
    assert_eq!(config.workspace_dir("main").unwrap(), home.path("elsewhere/w"));
    assert_eq!(config.data_dir(), home.path("dunnage"));
}

#[test]
fn an_agent_has_the_folder_that_openclaw_made_for_it() {
    let several = "entries: {home: {default: true}, main: {}, new: {}}";
    for (agents, agent, folder) in [
        (several.to_owned(), "main", "workspace-main"),
        (several.to_owned(), "home", "workspace"),
        (several.to_owned(), "new", "workspace"),
        (several.to_owned(), "unlisted", "workspace"),
        (format!("defaults: {{workspace: 'w'}}, {several}"), "main", "w/main"),
        (format!("defaults: {{workspace: 'w'}}, {several}"), "home", "w"),
        ("defaults: {workspace: 'w'}, list: [{id: 'home'}]".to_owned(), "home", "w"),
    ] {
        let notes =
            ["", "-main", "-home", "-unlisted"].map(|end| format!("workspace{end}/MEMORY.md"));
        let notes = notes.iter().map(String::as_str).chain(["w/main/a.md", "w/home/a.md"]);
        let settings = format!("{{agents: {{{agents}}}}}");
        let files = notes.map(|name| (name, "")).chain([("openclaw.json", &*settings)]);
        let home = Home::with(&Vec::from_iter(files));
        assert_eq!(
            home.config().workspace_dir(agent).unwrap(),
            home.path(folder),
            "{agents}: {agent}"
        );
    }
}
