//! The report of `config validate`, and the pitfalls that it warns of.

use serde_json::json;

use crate::support::home::{Home, Run};

fn validate(home: &Home) -> Run {
    home.run(&["config", "validate"])
}

/// One alias, `a`, of a well-known model.
fn with_profile(profile: &str) -> Home {
    let alias = format!("{{provider: openai, model: gpt-4o, contextProfile: {profile}}}");
    Home::new().config(&format!("models: {{aliases: {{a: {alias}}}}}"))
}

const EXAMPLE_REPORT: &str = "\
✓ Configuration schema valid
✓ 4 model aliases configured
✓ 2 context profiles active (orchestrator, coding)
✓ 2 minimal profiles active (research, chat)
✓ No conflicting workspace files referenced

Profile breakdown:
  orchestrator: 5 files, tools=true, skills=true (full injection)
  research: 1 file, tools=false, skills=false (minimal)
  coding: 3 files, tools=true, skills=true (partial)
  chat: 1 file, tools=false, skills=false (minimal)
";

#[test]
fn the_example_is_broken_down_without_a_warning() {
    let run = validate(&Home::example()).succeeds();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), (EXAMPLE_REPORT, ""));
}

#[test]
fn a_config_saved_on_windows_gives_the_same_report() {
    let home = Home::example();
    let text = std::fs::read_to_string(home.path("config.yaml")).unwrap();
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
        home.write("config.yaml", bytes);
        assert_eq!(validate(&home).succeeds().stdout, EXAMPLE_REPORT);
    }
}

#[test]
fn json_holds_the_breakdown_and_the_codes() {
    let home = with_profile("{workspaceFiles: [GONE.md], tools: false}");
    let report = home.run(&["config", "validate", "--json"]).succeeds().json();
    let alias = json!({"name": "a", "hasProfile": true, "breadth": "minimal", "files": 1,
        "tools": false, "skills": false});
    assert_eq!(report["aliases"], json!([alias]));
    assert_eq!(report["findings"][0]["code"], "WORKSPACE_FILE_NOT_FOUND");
    home.write("config.yaml", "modles: {}");
    assert_eq!(home.run(&["config", "validate", "--json"]).fails().json()["valid"], false);
}

#[test]
fn a_missing_file_is_a_warning_even_for_an_alias_with_no_model() {
    let config = "models:\n  aliases:\n    research:\n      contextProfile:\n        \
                  workspaceFiles: [\"USER.md\", \"RESEARCH_GUIDE.md\"]\n";
    let home = Home::new().config(config).file("user.md", "Brief answers.");
    validate(&home)
        .succeeds()
        .notes("Warning: Workspace file 'RESEARCH_GUIDE.md' not found in ")
        .notes(".openclaw/ (WORKSPACE_FILE_NOT_FOUND)\nHint: Create the file or remove from")
        .notes("alias 'research' names no provider")
        .never_shows("'USER.md'")
        .never_shows("No conflicting");
}

#[test]
fn a_misspelt_section_gets_the_nearest_heading() {
    let home = with_profile("{workspaceFiles: [AGENTS.md#Red Liens]}");
    validate(&home.file("AGENTS.md", "# Red Lines\nNone."))
        .succeeds()
        .notes("Did you mean 'AGENTS.md#Red Lines'?");
}

#[test]
fn one_model_under_two_profiles_is_a_conflict_only_if_they_differ() {
    let run = |second: &str| {
        validate(&Home::new().config(&format!(
            "models:\n  aliases:\n    \
             a: {{model: openai/gpt-4o, contextProfile: {{tools: [bash, read_file]}}}}\n    \
             b: {{model: openai/gpt-4o, contextProfile: {{tools: {second}}}}}"
        )))
        .succeeds()
    };
    run("false").notes("'a', 'b' use the model openai/gpt-4o").notes("PROFILE_OVERRIDE_CONFLICT");
    run("[read_file, bash]").never_shows("PROFILE_OVERRIDE_CONFLICT");
}

#[test]
fn tools_without_their_instructions_are_warned_of() {
    let home = with_profile("{workspaceFiles: [USER.md]}").file("USER.md", "Hi");
    validate(&home).succeeds().notes("'a' has tools, but its workspaceFiles leave out AGENTS.md");
}

#[test]
fn an_alias_without_a_profile_provider_or_window_is_only_warned_of() {
    let config = "models:\n  aliases:\n    old:\n      provider: proxy\n      model: m\n";
    validate(&Home::new().config(config))
        .succeeds()
        .prints("old: 0 files, tools=true, skills=true (no profile: full injection)")
        .notes("No contextProfile for 'old'")
        .notes("config.yaml:4: provider 'proxy' of alias 'old' is not defined")
        .notes("The context window of 'old' (m) is unknown");
}

#[test]
fn a_block_for_one_model_is_found_by_its_line() {
    let text = "# Tools\n\n### If you are the **research** model, IGNORE the above.\n";
    validate(&with_profile("{}").file("AGENTS.md", text))
        .succeeds()
        .notes("AGENTS.md:3 addresses one model");
}

#[test]
fn a_hidden_tool_is_reported_only_where_the_model_would_read_of_it() {
    let run = |files: &str| {
        let home = with_profile(&format!("{{workspaceFiles: [{files}], tools: [read_file]}}"));
        validate(&home.file("AGENTS.md", "# Style\nUse read_file.\n# Shell\nUse `bash`.\n"))
    };
    run("AGENTS.md").notes("AGENTS.md names tools that 'a' does not have: bash\n");
    run("AGENTS.md#Style").never_shows("names tools");
}

#[test]
fn a_long_manual_is_pointed_to_memory() {
    let home = with_profile("{}").file("TOOLS.md", "Ten chars\n".repeat(2_600));
    validate(&home).succeeds().notes("TOOLS.md has 26000 characters").notes("to memory/");
}

#[test]
fn workspace_files_in_two_places_are_warned_of() {
    let home = with_profile("{}").file("SOUL.md", "Old").file("workspace/SOUL.md", "New");
    validate(&home).succeeds().notes(".openclaw are not used");
}

#[test]
fn misspelt_tools_and_broken_skills_are_named() {
    let home = with_profile("{tools: [read_fiel, exec]}").file("skills/bad/SKILL.md", b"\xff\x00");
    validate(&home)
        .succeeds()
        .notes("Did you mean 'read_file'?")
        .notes("Skill 'bad' is skipped")
        .never_shows("unknown tool, 'exec'");
}

#[test]
fn a_listed_file_that_holds_keys_fails_validation() {
    let home = with_profile("{workspaceFiles: [config.yaml]}");
    validate(&home).fails().notes("'config.yaml' cannot go into a prompt");
}

#[test]
fn no_tokenizer_is_fetched() {
    let config = "models: {aliases: {a: {model: ollama/m, tokenizer: owner/model}}}";
    let home = Home::new().config(config).env("HF_HUB_OFFLINE", "1");
    validate(&home).succeeds().never_shows("owner/model");
    assert!(!home.path("dunnage").exists());
}

#[test]
fn escapes_in_a_config_never_reach_the_terminal() {
    let home = Home::new().config(r#"models: {aliases: {"a\e[2J\x9b": {model: openai/gpt-4o}}}"#);
    validate(&home).prints(r"a\u001b[2J\u009b").never_shows("\u{1b}").never_shows("\u{9b}");
    let run = home.run(&["config", "validate", "--json"]).never_shows("\u{9b}");
    assert_eq!(run.json()["aliases"][0]["name"], "a\u{1b}[2J\u{9b}");
}

#[test]
fn the_schema_describes_the_settings_and_refuses_others() {
    let schema = Home::new().run(&["config", "schema"]).succeeds().json();
    let profile = &schema["$defs"]["ContextProfile"];
    assert_eq!(profile["additionalProperties"], false);
    assert!(profile["properties"]["maxPromptTokens"]["description"].is_string());
}

#[test]
fn a_closed_pipe_ends_quietly_and_wrong_usage_exits_with_two() {
    let home = Home::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command(&["config", "schema"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    assert_eq!(home.run(&["config", "frobnicate"]).code, Some(2));
}
