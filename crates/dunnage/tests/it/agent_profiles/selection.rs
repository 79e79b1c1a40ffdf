use serde_json::Value;

use super::DIRS;
use crate::support::home::Home;

const VALIDATE: [&str; 2] = ["config", "validate"];

/// `rest` continues `agentProfiles`.
fn home(alias: &str, rest: &str) -> Home {
    let alias =
        format!("models: {{aliases: {{a: {{provider: ollama, model: qwen-7b, {alias}}}}}}}\n");
    Home::new().config(&format!("{alias}{DIRS}{rest}"))
}

fn selected(home: &Home) -> Value {
    home.run(&["debug", "context", "--json"]).succeeds().json()["agentProfile"].take()
}

#[test]
fn the_first_rule_wins_and_explain_names_what_lost() {
    let order = ["alias", "agent", "default", "digest", "model", "family", "size"];
    let rest = "  bindings:
    - {selector: {modelSizeClass: small}, profileId: acme/size}
    - {selector: {providerId: ollama, canonicalModelFamilyId: Qwen}, profileId: acme/family}
    - {selector: {providerId: other, canonicalModelFamilyId: qwen}, profileId: acme/alias}
    - {selector: {canonicalModelId: qwen-7b}, profileId: acme/model}
    - {selector: {artifactDigest: 'sha256:ab'}, profileId: acme/digest}
agents:
  defaults: {agentProfileId: acme/default}
  entries: {main: {agentProfile: acme/agent}}";
    let alias =
        "agentProfile: Acme/Alias, parameters: 7.6B, family: qwen, artifactDigest: 'sha256:AB'";
    let home =
        order.iter().fold(home(alias, rest), |home, name| home.pack(name, "spec: {common: {}}"));
    assert_eq!(selected(&home), "acme/alias");
    let explained = home.run(&["profile", "explain", "--model", "a", "--json"]).succeeds().json();
    let lost = explained["lost"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
    let expected =
        order[1..].iter().map(|name| format!("acme/{name}")).chain(["openclaw/base".into()]);
    assert_eq!(Vec::from_iter(lost), Vec::from_iter(expected));
    home.run(&["debug", "context"]).succeeds().prints("Agent Profile: acme/alias");
}

#[test]
fn the_built_in_size_binding_needs_auto_and_a_stated_size() {
    for (alias, id) in [
        ("parameters: 7B", "openclaw/base"),
        ("agentProfile: auto", "openclaw/base"),
        ("agentProfile: auto, parameters: 135M", "openclaw/small"),
        ("agentProfile: auto, parameters: 20B", "openclaw/small"),
        ("agentProfile: auto, parameters: 20000000001", "openclaw/base"),
    ] {
        assert_eq!(selected(&home(alias, "")), id, "{alias}");
    }
    home("parameters: 70", "").run(&VALIDATE).fails().notes("such as 8B");
}

#[test]
fn bad_bindings_are_rejected_with_their_line() {
    let small = "{selector: {modelSizeClass: small}, profileId: openclaw/small}";
    for (second, message) in [
        (small, "two bindings tie on modelSizeClass small"),
        (
            "{selector: {modelSizeClass: large}, profileId: acme/none}",
            "a binding names the unknown profile 'acme/none'",
        ),
        (
            "{selector: {modelSizeClass: large, canonicalModelId: m}, profileId: openclaw/base}",
            "a binding has a bad selector",
        ),
    ] {
        let home = home("", &format!("  bindings:\n    - {small}\n    - {second}\n"));
        home.run(&VALIDATE).fails().notes(&format!("config.yaml:6: {message}"));
    }
}

#[test]
fn a_broken_pack_is_an_error_only_where_it_is_selected() {
    for broken in ["spec: {common: {thinkingLevel: lots}}", "spec: a: b"] {
        let idle = home("", "").pack("p", broken);
        idle.run(&VALIDATE).succeeds().notes("which no alias selects");
        assert_eq!(selected(&idle), "openclaw/base");

        let chosen = home("agentProfile: acme/child", "").pack("p", broken);
        let chosen = chosen.pack("child", "extends: acme/p\nspec: {common: {}}");
        chosen.run(&VALIDATE).fails().notes("which 'a' selects").notes("p/profile.yaml:6");
        chosen.run(&["model", "a", "--prompt", "Hi"]).fails().notes("'acme/child' cannot be used");
    }
}
