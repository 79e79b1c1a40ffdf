//! What goes into the inspector's page. `real_chromium` tests what is drawn from it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{CHAT, config, prose};

fn page(home: &Home, args: &[&str]) -> String {
    home.run(&[args, &["--html", ".openclaw/page.html"]].concat()).succeeds().notes("Wrote");
    fs::read_to_string(home.path("page.html")).unwrap()
}

pub(crate) fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_page_has_every_alias_and_each_text_once() {
    let home = Home::example().file("workspace/USER.md", "# One\nLikes tea.\n# Two\nHas a cat.\n");
    let page = page(&home, &["analyze-prompt-size", "--all-models"]);
    let reports = data(&page)["reports"].as_array().unwrap().clone();
    assert_eq!(reports.len(), 4);
    assert_eq!(page.matches("Has a cat.").count(), 1);
    let user =
        reports[1]["items"].as_array().unwrap().iter().find(|item| item["name"] == "USER.md");
    assert_eq!(user.unwrap()["sections"][1]["name"], "USER.md#Two");
    assert_eq!(fs::metadata(home.path("page.html")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn no_text_can_end_the_script_that_holds_it() {
    let markup = "</script><!--<script>";
    let home = Home::example().file("workspace/SOUL.md", markup);
    let page = page(&home, &["debug", "context", "--message", markup]);
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(data(&page)["texts"].as_array().unwrap().contains(&markup.into()));
}

#[test]
fn a_groups_page_has_none_of_the_owners_memory() {
    let home = (Home::example().file("workspace/MEMORY.md", "The safe's code is quince."))
        .file("workspace/memory/2026-01-01.md", "The safe is behind the medlar.");
    home.write("config.yaml", "models: {aliases: {all: {model: openai/gpt-4o}}}");
    let ask = ["debug", "context", "--message", "Where is the safe?"];
    let private = page(&home, &ask);
    assert!(private.contains("quince") && private.contains("medlar"));
    let shared = page(&home, &[&ask[..], &["--session", "group:family"]].concat());
    assert!(shared.contains("the session is not private"));
    assert!(!shared.contains("quince") && !shared.contains("medlar"));
}

#[test]
fn a_stored_session_shows_its_turns_and_where_its_prefix_broke() {
    let provider = Provider::new().respond(|_| Says::text(prose(200)));
    let alias = ("small", "contextWindow: 2048, contextProfile: {tools: false}");
    let home = Home::new().config(&config(&provider, CHAT, &[alias]));
    home.chat(&vec![prose(100); 8]).succeeds();

    let data = data(&page(&home, &["debug", "context", "--session", "main", "--message", "And?"]));
    let turns = data["turns"].as_array().unwrap();
    assert_eq!(turns.len(), 9);
    assert!(turns.iter().any(|turn| turn["startsEpoch"] == true));
    for turn in &turns[1..] {
        assert_eq!(turn["startsEpoch"], turn["prefixBreak"].is_object());
    }
}

#[test]
fn an_unwritable_path_is_a_plain_error() {
    let run = Home::example().run(&["debug", "context", "--html", "no/such/page.html"]);
    run.fails().notes("Error: cannot write no/such/page.html");
}
