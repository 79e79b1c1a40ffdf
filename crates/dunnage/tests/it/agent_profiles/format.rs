use std::os::unix::fs::symlink;

use serde_json::json;

use super::{DIRS, manifest};
use crate::support::home::{Home, Run};

const EMPTY: &str = "spec: {common: {}}";
/// Of "Be brief.\n".
const DIGEST: &str = "sha256:96fb1c7f068c5ce63e2b45fc4aea602d48d5302be6ca033f3e1f0c7148558a49";

fn validate(home: &Home) -> Run {
    home.run(&["profile", "validate", ".openclaw/profiles/p"])
}

fn with_text(text: impl AsRef<[u8]>) -> Home {
    Home::new().file("profiles/p/profile.yaml", text).file("profiles/p/system.md", "Be brief.\n")
}

fn with_file(fields: &str) -> String {
    format!("spec:\n  common:\n    systemPrompt:\n      file: {{{fields}}}")
}

/// One test for each: profile.yaml, and the start of the message from its line on.
macro_rules! rejected {
    ($($name:ident: $text:expr => $message:literal,)*) => {$(
        #[test]
        fn $name() {
            validate(&with_text($text)).fails().notes(concat!("profile.yaml:", $message)).notes("1 fault");
        }
    )*};
}

rejected! {
    bad_yaml_is_rejected: manifest("p", "spec: a: b") => "6: bad YAML",
    a_repeated_key_is_rejected: manifest("p", "spec: {common: {}}\nspec: {common: {}}") => "7: bad YAML",
    several_documents_are_rejected: manifest("p", "spec: {common: {}}\n---\na: 1") => "7: profile.yaml holds more than one",
    an_anchor_is_rejected: manifest("p", "spec: {common: &all {}}") => "6: YAML anchors",
    a_custom_tag_is_rejected: manifest("p", "spec: {common: {thinkingLevel: !env low}}") => "6: custom YAML tags",
    an_empty_file_is_rejected: "" => "1: profile.yaml is not a map",
    another_version_is_rejected: manifest("p", EMPTY).replace("/v1", "/v2") => "1: unsupported apiVersion",
    another_kind_is_rejected: manifest("p", EMPTY).replace("AgentProfile", "Agent") => "2: unsupported kind",
    no_namespace_is_rejected: manifest("p", EMPTY).replace("  namespace: acme\n", "") => "3: metadata.namespace is missing",
    no_name_is_rejected: manifest("", EMPTY) => "3: metadata.name is missing",
    a_name_that_is_a_path_is_rejected: manifest("../p", EMPTY) => "5: metadata.name is not a valid name",
    no_spec_is_rejected: manifest("p", "") => "1: spec is missing",
    no_common_is_rejected: manifest("p", "spec: {}") => "6: spec.common is missing",
    an_unknown_common_field_is_rejected: manifest("p", "spec:\n  common:\n    tools: [bash]") => "8: unknown field 'tools' in spec.common",
    an_unknown_setting_is_rejected: manifest("p", "spec:\n  common: {}\n  settings: {fast: true}") => "8: unknown field 'fast' in spec.settings",
    a_section_without_a_domain_is_rejected: manifest("p", "spec:\n  common: {}\n  headers: {}") => "8: unknown field 'headers' in spec",
    a_section_that_is_no_map_is_rejected: manifest("p", "spec:\n  common: {}\n  example.com: 1") => "8: spec.example.com is not a map",
    a_bad_level_is_rejected: manifest("p", "spec: {common: {thinkingLevel: max}}") => "6: spec.common.thinkingLevel has a bad value",
    a_bad_exposure_is_rejected: manifest("p", "spec: {common: {toolExposure: all}}") => "6: spec.common.toolExposure has a bad value",
    a_bad_tool_profile_is_rejected: manifest("p", "spec: {common: {}, openclaw.ai: {toolProfile: fat}}") => "6: spec.openclaw.ai.toolProfile has a bad value",
    two_prompts_are_rejected: manifest("p", "spec: {common: {systemPrompt: {text: a, file: {path: system.md}}}}") => "6: systemPrompt must have exactly one",
    an_extra_map_is_rejected: manifest("p", "spec:\n  common: {}\n  extra: {a: 1}") => "8: spec has an 'extra' map",
    an_unknown_parent_is_rejected: manifest("p", "extends: acme/none\nspec: {common: {}}") => "6: unknown parent 'acme/none'",
    extending_itself_is_rejected: manifest("p", "extends: acme/p\nspec: {common: {}}") => "6: extends makes a cycle: acme/p → acme/p",
    a_missing_file_is_rejected: manifest("p", &with_file("path: none.md")) => "9: the prompt file 'none.md' does not exist",
    an_absolute_path_is_rejected: manifest("p", &with_file("path: /system.md")) => "9: the prompt file '/system.md' is an absolute path",
    a_path_out_of_the_pack_is_rejected: manifest("p", &with_file("path: ../p/system.md")) => "9: the prompt file '../p/system.md' leaves the pack",
    a_wrong_digest_is_rejected: manifest("p", &with_file("path: system.md, digest: 'sha256:00'")) => "9: the prompt file 'system.md' does not match its digest",
    a_built_in_id_is_rejected: manifest("base", EMPTY).replace("acme", "openclaw") => "5: two packs have the id 'openclaw/base'",
}

#[test]
fn a_folder_without_a_manifest_is_rejected() {
    validate(&Home::new().file("profiles/p/README.md", ""))
        .fails()
        .notes("profile.yaml does not exist");
}

#[test]
fn a_link_out_of_the_pack_is_rejected() {
    let home = Home::new().pack("p", &with_file("path: link.md")).file("private.md", "Mine.");
    symlink(home.path("private.md"), home.path("profiles/p/link.md")).unwrap();
    validate(&home).fails().notes("leaves the pack by a link");
}

#[test]
fn packs_that_are_given_together_are_checked_together() {
    let both = ["profile", "validate", ".openclaw/profiles/a", ".openclaw/profiles/b"];
    let home = Home::new().pack("a", "extends: acme/b\nspec: {common: {}}").pack("b", EMPTY);
    home.run(&both).succeeds().prints("acme/a is valid");
    let home = home.pack("b", "extends: acme/a\nspec: {common: {}}");
    home.run(&both).fails().notes("cycle: acme/a → acme/b → acme/a");
    home.write("profiles/b/profile.yaml", manifest("a", EMPTY));
    home.run(&both).fails().notes("two packs have the id 'acme/a'");
}

#[test]
fn all_faults_come_at_once_and_quote_no_key() {
    let rest = "extends: acme/none\nspec:\n  common:\n    thinkingLevel: hihg\n    apiKey: sk-secret\n    systemPrompt: {file: {path: none.md}}";
    let run =
        Home::new().pack("p", rest).run(&["profile", "validate", "--json", ".openclaw/profiles/p"]);
    let report = run.fails().never_shows("sk-secret").json();
    let faults = report["packs"][0]["faults"].as_array().unwrap();
    assert_eq!(Vec::from_iter(faults.iter().map(|fault| &fault["line"])), [6, 9, 10, 11]);
    assert_eq!(
        (&report["valid"], &faults[1]["hint"]),
        (&json!(false), &json!("Did you mean 'high'?"))
    );
}

#[test]
fn both_generations_of_the_format_are_valid() {
    for rest in [
        "spec:\n  common:\n    toolExposure: standard-v1\n    systemPrompt:\n      file:\n        path: ./system.md\n    thinkingLevel: high",
        "spec:\n  common:\n    systemPrompt:\n      text: |\n        Be brief.\n    thinkingLevel: off",
        "extends: openclaw/base\nspec:\n  common: {}\n  openclaw.ai:\n    toolProfile: lean\n    contextPosture: constrained\n    thinkingLevel: adaptive",
        "spec:\n  common:\n  settings: {}\n  example.com:\n    mode: compact",
    ] {
        validate(&with_text(manifest("qwen3.6-35b", rest)))
            .succeeds()
            .prints("acme/qwen3.6-35b is valid");
    }
}

#[test]
fn a_pack_saved_on_windows_is_the_same_pack() {
    let text = manifest("p", &with_file(&format!("path: system.md, digest: '{DIGEST}'")));
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = saved(&text).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = with_text(utf16).file("profiles/p/system.md", saved("Be brief.\n"));
    assert_eq!(validate(&windows).succeeds().stdout, validate(&with_text(text)).succeeds().stdout);
}

#[test]
fn the_schema_closes_common_and_lists_the_levels() {
    let schema = Home::new().run(&["profile", "schema"]).succeeds().json();
    let common = &schema["properties"]["spec"]["properties"]["common"];
    assert_eq!(common["additionalProperties"], false);
    let levels = json!(["off", "minimal", "low", "medium", "high", "xhigh"]);
    assert_eq!(common["properties"]["thinkingLevel"]["enum"], levels);
}

#[test]
fn a_pack_is_bounded_in_size_and_in_the_length_of_its_chain() {
    let padded = |lines: usize| {
        let padding = format!("# {}\n", "x".repeat(1021)).repeat(lines);
        validate(&Home::new().pack("p", &format!("{padding}{EMPTY}")))
    };
    padded(1_000).succeeds();
    padded(1_025).fails().notes("larger than 1 MiB");

    let chain = |length: usize| {
        let link = |home: Home, n: usize| {
            home.pack(&format!("p{n}"), &format!("extends: acme/p{}\n{EMPTY}", n + 1))
        };
        let last = Home::new().config(DIRS).pack(&format!("p{length}"), EMPTY);
        (1..length).fold(last, link).run(&["profile", "show", "acme/p1"])
    };
    chain(32).succeeds();
    chain(33).fails().notes("more than 32 packs deep");
}
