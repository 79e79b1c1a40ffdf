//! The switch from the full text to the reminder, and what is recalled after it.

use super::*;
use crate::support::provider::Says;
use crate::support::setups::{ANTHROPIC, prose};

#[test]
fn the_reminder_is_one_reported_change_at_the_end_of_the_prompt() {
    let long: String = (0..40).map(|n| format!("## Part {n}\n{}\n", prose(80))).collect();
    for alias in ["", "contextWindow: 4096"] {
        let provider = Provider::new();
        let home = home(&provider, alias, minimal()).file("workspace/AGENTS.md", &long);
        let epochs = ["hi", "thanks", "ok"].map(|message| {
            let run = home.run(&["model", "--session", "main", "--json", "-p", message]);
            run.succeeds().json()["report"]["epoch"].clone()
        });
        assert_eq!(epochs[1], json!({"number": 2, "started": "reminder"}));
        assert_eq!(epochs[2], json!({"number": 2, "started": null}));

        let sent = provider.requests();
        let [first, second, third] = [0, 1, 2].map(|turn| sent[turn].text_of("system"));
        let before = first.split_once("## GLOBAL.md").unwrap().0;
        assert_eq!(second.split_once("## Shared context").unwrap().0, before);
        assert_eq!(second, third);
        assert_eq!(sent[0].body["tools"], sent[1].body["tools"]);
    }
}

#[test]
fn the_first_turn_lasts_through_its_tool_calls_and_its_signed_reasoning_ends_with_it() {
    let call = Says::call("workspace_context", json!({"id": "soul"})).after_thinking("Hm.");
    let provider =
        Provider::new().script([call, Says::text("Done.").after_thinking("So."), Says::text("ok")]);
    let home = home(&provider, "", minimal()).config(&config(
        &provider,
        ANTHROPIC,
        &[("m", "maxTokens: 500")],
    ));
    let sent = converse(&home, &provider, &[], &["hi", "thanks"]);
    assert_eq!(sent[0].body["system"], sent[1].body["system"]);
    assert!(sent[2].text_of("system").contains("## Shared context"));
}

#[test]
fn a_rule_is_recalled_for_the_message_that_needs_it_and_edits_are_seen() {
    let provider = Provider::new();
    let home = home(&provider, "", minimal());
    let ask = "Do refunds need a second signature?";
    let sent = converse(&home, &provider, &[], &["hi", "Name a tall tree.", ask]);
    assert!(!sent[1].body.to_string().contains("200 euros"));
    assert!(sent[2].text_of("user").contains("Refunds above 200 euros"));
    assert!(!sent[2].body.to_string().contains("Friday"));

    home.write("workspace/agents/GLOBAL.md", GLOBAL.replace("200", "350"));
    let sent = converse(&home, &provider, &[], &[ask]);
    assert!(sent[0].text_of("user").contains("350 euros"));
    assert!(!sent[0].body.to_string().contains("200 euros"));
}

#[test]
fn a_model_without_the_tool_is_never_pointed_to_it_and_still_gets_its_rule() {
    for tools in ["false", "[bash]"] {
        let provider = Provider::new();
        let home = home(&provider, &format!("contextProfile: {{tools: {tools}}}"), full());
        let lines = ["hi", "Do refunds need a second signature?"];
        let sent = converse(&home, &provider, &["--agent", "unnamed"], &lines);
        assert!(sent.iter().all(|it| !it.body.to_string().contains("workspace_context")));
        assert!(sent[1].text_of("system").ends_with("Keep to the rules."));
        assert!(sent[1].text_of("user").contains("200 euros"));
    }
}

#[test]
fn a_stubbed_memory_is_recalled_once() {
    let provider = Provider::new();
    let home = home(&provider, "", full())
        .file("workspace/MEMORY.md", "- The boiler was serviced by Northside Heating.\n");
    let sent = converse(&home, &provider, &[], &["Who serviced the boiler?"]);
    assert_eq!(sent[0].body.to_string().matches("Northside").count(), 1);
}
