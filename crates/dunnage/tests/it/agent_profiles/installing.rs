use std::fs;

use crate::support::home::Home;

const INSTALL: [&str; 3] = ["profile", "install", ".openclaw/profiles/p"];
const CONFIG: &str = "models: {aliases: {a: {model: openai/gpt-4o, agentProfile: acme/p}}}\n";
const DEBUG: [&str; 3] = ["debug", "context", "--json"];

fn with_prompt(home: Home, prompt: &str) -> Home {
    home.pack("p", "spec: {common: {systemPrompt: {file: {path: prompts/system.md}}}}")
        .file("profiles/p/prompts/system.md", prompt)
}

#[test]
fn an_installed_pack_needs_its_source_no_more() {
    let home = with_prompt(Home::new().config(CONFIG), "First.");
    home.run(&DEBUG).fails().notes("no pack has the id 'acme/p'");
    home.run(&INSTALL).succeeds().prints("Installed acme/p");
    fs::remove_dir_all(home.path("profiles")).unwrap();
    home.run(&DEBUG).succeeds().prints("First.");
    home.run(&["profile", "list"]).succeeds().prints("acme/p").prints("openclaw/small");
}

#[test]
fn a_failed_install_leaves_the_installed_pack_whole_and_a_good_one_replaces_it() {
    let home = with_prompt(Home::new().config(CONFIG), "First.");
    home.run(&INSTALL).succeeds();
    let home = with_prompt(home, "");
    home.run(&INSTALL).fails().notes("is empty");
    home.run(&DEBUG).succeeds().prints("First.");

    let home = with_prompt(home, "Second.");
    home.run(&INSTALL).succeeds();
    home.run(&DEBUG).succeeds().prints("Second.");
    assert_eq!(
        home.path("dunnage/profiles/acme").read_dir().unwrap().count(),
        2,
        "a link and one copy"
    );
}

#[test]
fn a_pin_holds_a_pack_and_its_ancestors_to_their_digest() {
    let home =
        with_prompt(Home::new(), "First.").pack("child", "extends: acme/p\nspec: {common: {}}");
    let config = CONFIG.replace("acme/p", "acme/child") + super::DIRS;
    let home = home.config(&config);
    let shown = home.run(&["profile", "show", "acme/child", "--json"]).succeeds().json();
    let home = home.config(&format!("{config}  pins: {{acme/child: {}}}\n", shown["digest"]));
    home.run(&DEBUG).succeeds();
    with_prompt(home, "Second.").run(&DEBUG).fails().notes("'acme/child' does not match its pin");
}

#[test]
fn a_pack_in_a_configured_folder_is_not_installed_beside_itself() {
    let home = with_prompt(Home::new().config(super::DIRS), "First.");
    home.run(&INSTALL).fails().notes("already in agentProfiles.dirs");
}
