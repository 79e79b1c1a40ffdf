//! The first config.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::home::Home;
use crate::support::provider::{Provider, Says};

const OPENCLAW: &str = r#"{
  // Three sizes of model.
  models: {providers: {server: {baseUrl: "http://127.0.0.1:9/v1", apiKey: "sk-kept-here", models: [
    {id: "tiny", contextWindow: 4096}, {id: "mid: #1", contextWindow: 16384}, {id: "big", contextWindow: 200000},
  ]}}},
  agents: {defaults: {model: {primary: "server/big"}}},
}"#;

#[test]
fn each_of_openclaws_models_gets_a_profile_that_suits_its_window() {
    let home = Home::new().file("openclaw.json", OPENCLAW).file("workspace/USER.md", "Tea.");
    home.run(&["init"]).succeeds().prints("3 aliases");
    (home.run(&["config", "validate"]).succeeds())
        .prints("server/tiny: 1 file, tools=false")
        .prints("server/mid: #1: 1 file, tools=auto")
        .prints("server/big: 1 file, tools=true");
    assert_eq!(home.run(&["debug", "context", "--json"]).json()["alias"], "server/big");
    assert!(!fs::read_to_string(home.path("config.yaml")).unwrap().contains("sk-kept-here"));
    assert_eq!(fs::read_to_string(home.path("openclaw.json")).unwrap(), OPENCLAW);
}

#[test]
fn an_empty_home_is_one_command_from_a_reply() {
    let (home, provider) = (Home::new(), Provider::new().script([Says::text("Hello there.")]));
    fs::remove_dir(home.path("")).unwrap();
    let address = provider.url().replace("/v1", "");
    home.run(&["init", "--endpoint", &address, "--model", "acme/small", "--window", "8,192"])
        .succeeds();
    home.run(&["config", "validate"]).succeeds().never_shows("Warning");
    home.run(&["model", "--prompt", "Hi"]).succeeds().prints("Hello there.");
    assert_eq!(fs::metadata(home.path("config.yaml")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_new_endpoint_never_inherits_the_key_of_one_of_openclaws() {
    let provider = Provider::new().script([Says::text("Hello.")]);
    let home = Home::new().file("openclaw.json", OPENCLAW);
    home.run(&["init", "--endpoint", &provider.url(), "--model", "other"]).succeeds();
    home.run(&["model", "--prompt", "Hi"]).succeeds();
    assert_eq!(provider.last().headers.get("authorization"), None);
}

#[test]
fn files_beside_the_config_stay_the_workspace() {
    let home = Home::new().file("SOUL.md", "Be brief.");
    home.run(&["init", "--endpoint", "OpenAI", "--model", "gpt-4o"])
        .succeeds()
        .notes("OPENAI_API_KEY");
    home.run(&["debug", "context"]).succeeds().prints("✓ SOUL.md");
}

#[test]
fn nothing_is_overwritten() {
    for name in ["config.yaml", "config.yml"] {
        let home = Home::new().file(name, "# mine\n");
        home.run(&["init", "--endpoint", "ollama", "--model", "m"]).fails().notes("already exists");
        assert_eq!(fs::read_to_string(home.path(name)).unwrap(), "# mine\n");
        assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 1);
    }
}

#[test]
fn what_cannot_be_used_is_explained_and_writes_nothing() {
    let home = Home::new().file("plain", "");
    home.run(&["init"]).fails().notes("dunnage init --endpoint");
    home.run(&["init", "--endpoint", "localhost:8080", "--model", "m"]).fails().notes("http://");
    let under_a_file = ["--config", ".openclaw/plain/config.yaml"];
    let init = ["init", "--endpoint", "ollama", "--model", "m"];
    home.run(&[&init[..], &under_a_file].concat()).fails().notes("cannot write");
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 1);
}

#[test]
fn a_command_that_needs_a_config_says_how_to_get_one() {
    for command in
        ["config validate", "debug context", "analyze-prompt-size", "model -p Hi", "chat"]
    {
        Home::new().run(&command.split(' ').collect::<Vec<_>>()).fails().notes("dunnage init");
    }
}
