//! A mistake in a config gets its file, its line and a hint, and never shows a key.

use crate::support::home::{Home, Run};

const KEY: &str = "sk-live-4f9a";

fn refused(file: &str, text: &str) -> Run {
    Home::new().file(file, text).run(&["config", "validate"]).fails().never_shows(KEY)
}

#[test]
fn each_kind_of_mistake_in_an_alias_is_placed_and_explained() {
    for (setting, hint) in [
        ("contextProfle: {}", "Did you mean 'contextProfile'?"),
        ("context_window: 8192", "Did you mean 'contextWindow'?"),
        ("contextProfile: {workspacefiles: []}", "Did you mean 'workspaceFiles'?"),
        ("contextProfile: {tools:false}", "Put a space after the colon"),
        ("contextProfile: {minimal}", "Use one of: workspaceFiles, tools,"),
        ("contextWindow: 8k", "Expected a whole number"),
        ("contextWindow: 0", "Expected a whole number"),
        ("contextProfile: minimal", "Expected 'name: value' pairs"),
        ("contextProfile: [USER.md]", "Expected 'name: value' pairs"),
        ("contextProfile: []", "Expected 'name: value' pairs"),
        ("contextProfile: {tools: flase}", "Expected true, false, auto, or a list"),
        ("contextProfile: {workspaceFiles: USER.md}", "Expected a list"),
        (
            "contextProfile: {workspaceFiles: [../secret.md]}",
            "Expected a path inside the workspace",
        ),
        ("contextProfile: {workspaceFiles: [/etc/hosts]}", "Expected a path inside the workspace"),
        ("tokenizer: o200k-base", "Did you mean 'o200k_base'?"),
        ("model: twice", "Indent with spaces, write each key once"),
    ] {
        let text = format!("models:\n  aliases:\n    a:\n      model: m\n      {setting}\n");
        refused("config.yaml", &text).notes("config.yaml:5: ").notes(&format!("\nHint: {hint}"));
    }
}

#[test]
fn mistakes_elsewhere_are_placed_too() {
    for (text, message) in [
        ("models:\n  providers:\n    p:\n      api: openai-completion", ":4: provider 'p' has an"),
        ("models:\n  aliases: {a: {}}\n  default: b", ":3: models.default does not name an alias"),
        ("tools:\n  get weather: {description: x}", ":2: providers refuse a tool named"),
        ("tools:\n  t:\n    parameters: {city: {type: string}}", ":3: the parameters of tool 't'"),
        ("tools:\n  t:\n    command: ./t.sh --now", ":3: tools.t.command has the wrong kind"),
        ("models:\n\taliases: {}", "config.yaml:2: "),
        ("```yaml\nmodels: {}\n```", "Remove the Markdown fence"),
        ("models:\n  default:\u{a0}a\n  aliases: {}", "Replace the no-break spaces"),
        ("just words", "config.yaml:1: the config has the wrong kind of value"),
    ] {
        refused("config.yaml", text).notes(message);
    }
}

#[test]
fn no_way_of_mistyping_a_key_prints_it() {
    for provider in [
        "{apikey: KEY}",
        "{apiKey: [KEY]}",
        "{apiKey:KEY}",
        "{apiKey KEY}",
        "{KEY}",
        "KEY",
        "{apiKey: \"KEY}",
        "{apiKey: *KEY}",
        "{apiKey: !!int KEY}",
        "{apiKey: KEY, apiKey: KEY}",
        "{KEY, KEY}",
        "{api: KEY}",
        "{headers: KEY}",
        "{models: [{contextWindow: KEY}]}",
    ] {
        let text = format!("models:\n  providers:\n    p: {}\n", provider.replace("KEY", KEY));
        refused("config.yaml", &text).notes("config.yaml:");
    }
    refused("openclaw.json", &format!("{{\nmodels: {{apiKey: '{KEY}' api: 1}}}}"))
        .notes(".json:2: ");
    refused(".env", &format!("A=1\nB={KEY} and more\n")).notes(".env:2: ");
}

#[test]
fn a_mistake_in_an_included_file_names_that_file() {
    let home = Home::new()
        .file(
            "openclaw.json",
            "{plugins: {entries: {dunnage: {config: {$include: './d/ours.json5'}}}}}",
        )
        .file("d/ours.json5", "{\n  // Ours.\n  memory: {\n    maxToken: 9,\n  },\n}");
    home.run(&["config", "validate"]).fails().notes(
        "d/ours.json5:4: unknown setting 'maxToken' in memory\nHint: Did you mean 'maxTokens'?",
    );
}

#[test]
fn includes_that_are_missing_or_never_end_are_refused() {
    refused("openclaw.json", "{\nagents: {$include: 'gone.json'}}").notes(".json:2: cannot read");
    refused("openclaw.json", "{$include: 'openclaw.json'}").notes("nested more than 10 deep");
    let many = format!("{{$include: {:?}}}", ["a.json"; 300]);
    let home = Home::new().file("openclaw.json", many).file("a.json", "{}");
    home.run(&["config", "validate"]).fails().notes("4 MiB or 256 files");
    refused("openclaw.json", &"{a:".repeat(100_000)).notes("nested more than 64 levels");
}

#[test]
fn a_profile_where_openclaw_refuses_it_is_not_ignored() {
    let text = "{agents: {defaults: {models: {'a/b': {\ncontextProfile: {tools: false}}}}}}";
    refused("openclaw.json", text).notes(".json:2: ").notes("Move it to models.aliases");
}

#[test]
fn a_missing_or_empty_config_says_what_is_needed() {
    let home = Home::new();
    home.run(&["config", "validate"]).fails().notes("looked for config.yaml and openclaw.json in");
    home.run(&["config", "validate", "--config", "no.yaml"]).fails().notes("no.yaml: No such file");
    refused("config.yaml", "# Later.\n").notes("Add one under models.aliases");
}
