//! What the agent recalls for a message, and how it reaches the rest.

use serde_json::json;

use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::real::shared;
use crate::support::setups::{CHAT, config, is_summary_request, prose};

const NOTES: &str =
    "# Notes\n- The boiler was serviced by Northside Heating.\n- The car needs new winter tyres.\n";

fn home(provider: &Provider, settings: &str, more_config: &str) -> Home {
    Home::new()
        .config(&(config(provider, CHAT, &[("m", settings)]) + more_config))
        .file("workspace/USER.md", "Likes tea.")
}

fn many_tools() -> String {
    let widgets = (0..60)
        .map(|n| format!("  widget_{n}: {{description: Turns a widget., command: ['true']}}\n"));
    format!(
        "tools:\n{}  tide_table: {{description: High and low water at a harbour., command: [echo, noon]}}\n",
        widgets.collect::<String>()
    )
}

#[test]
fn a_note_is_pinned_to_the_message_that_needs_it_and_replayed_in_place() {
    let provider = Provider::new();
    let home =
        home(&provider, "contextWindow: 8192", "").file("workspace/memory/2026-01-05.md", NOTES);
    home.chat(&["hi", "Who serviced the boiler?", "Who serviced the boiler, again?"]).succeeds();

    let requests = provider.requests();
    assert_eq!(requests[0].text_of("user"), "hi");
    let messages = |n: usize| requests[n].body["messages"].as_array().unwrap().clone();
    assert!(messages(2).starts_with(&messages(1)));
    assert_eq!(requests[2].text_of("user").matches("Northside Heating").count(), 1);
    assert!(!requests[2].text_of("system").contains("Northside"));
}

#[test]
fn a_note_that_is_deleted_is_not_replayed() {
    let provider = Provider::new();
    let home = home(&provider, "", "").file("workspace/memory/2026-01-05.md", NOTES);
    home.chat(&["Who serviced the boiler?"]).succeeds();
    for (notes, is_sent) in [(format!("{NOTES}- More.\n"), true), ("# Notes\n".to_owned(), false)] {
        home.write("workspace/memory/2026-01-05.md", notes);
        home.chat(&["thanks"]).succeeds();
        assert_eq!(provider.last().text_of("user").contains("Northside"), is_sent);
    }
}

#[test]
fn a_profile_without_memory_recalls_none() {
    let provider = Provider::new();
    for settings in ["contextProfile: {memory: false}", "contextProfile: {tools: false}"] {
        let home = home(&provider, settings, "").file("workspace/memory/2026-01-05.md", NOTES);
        home.run(&["model", "m", "--prompt", "Who serviced the boiler?"]).succeeds();
        assert!(!provider.last().body.to_string().contains("memory"), "{}", provider.last().body);
        assert!(!provider.last().body.to_string().contains("Northside"));
    }
}

#[test]
fn the_agent_adds_to_the_days_notes_and_finds_them_at_once() {
    let provider = Provider::new().respond(|request| {
        let system = request.text_of("system");
        let file = &system[system.find("memory/2").unwrap()..][..20];
        match request.turns.iter().filter(|turn| turn.role == "tool").count() {
            0 => Says::call("write_file", json!({"path": file, "content": "- The gate key hangs in the shed.\n", "append": true})),
            1 => Says::call("memory_search", json!({"query": "gate key"})),
            _ => Says::text("Noted."),
        }
    });
    home(&provider, "", "").run(&["model", "m", "--prompt", "Note it"]).succeeds();
    assert!(provider.last().text_of("tool").contains("hangs in the shed"));
}

#[test]
fn a_model_without_tools_gets_back_the_section_that_a_message_needs() {
    let provider = Provider::new().window(2_048);
    let topics: String = (0..12).map(|n| format!("## Topic {n}\n{}\n\n", prose(200))).collect();
    let agents = format!(
        "{topics}## Backups\n{}\n\nBackups go to the orange disk on Fridays.\n",
        prose(200)
    );
    let home = home(&provider, "contextWindow: 2048, contextProfile: {tools: false}", "")
        .file("workspace/AGENTS.md", agents);
    home.run(&["model", "m", "--prompt", "Which disk do backups go to?"]).succeeds();
    assert!(!provider.last().text_of("system").contains("orange disk"));
    assert!(provider.last().text_of("user").contains("orange disk"));
}

#[test]
fn a_model_that_cannot_read_is_given_the_skill_itself() {
    let provider = Provider::new();
    let skill =
        "---\nname: sourdough\ndescription: Baking sourdough bread\n---\nFeed the starter at dawn.";
    let home = home(&provider, "contextProfile: {tools: false, skills: true}", "")
        .file("workspace/skills/sourdough/SKILL.md", skill);
    home.chat(&["hi", "Help me bake sourdough"]).succeeds();
    let has_skill: Vec<bool> = provider
        .requests()
        .iter()
        .map(|request| request.text_of("user").contains("at dawn"))
        .collect();
    assert_eq!(has_skill, [false, true]);
}

#[test]
fn auto_brings_a_tool_when_a_message_needs_it_and_keeps_it() {
    let provider = Provider::new();
    home(&provider, "contextProfile: {tools: auto}", &many_tools())
        .chat(&["hi", "When is high tide at the harbour?", "thanks"])
        .succeeds();
    let offered: Vec<_> =
        provider.requests().iter().map(|request| request.tool_names().join(" ")).collect();
    assert_eq!(
        offered,
        [
            "bash read_file load_tools",
            "bash read_file tide_table load_tools",
            "bash read_file tide_table load_tools"
        ]
    );
}

#[test]
fn a_tool_that_was_left_out_is_one_call_away_with_its_real_schema() {
    let provider = Provider::new().script([
        Says::call("load_tools", json!({"query": "low water"})),
        Says::call("tide_table", json!({})),
        Says::text("Noon."),
    ]);
    home(&provider, "contextProfile: {tools: auto}", &many_tools())
        .run(&["model", "m", "--prompt", "Can we sail?"])
        .succeeds();
    let offers: Vec<bool> = provider
        .requests()
        .iter()
        .map(|request| request.tool_names().contains(&"tide_table".to_owned()))
        .collect();
    assert_eq!(offers, [false, true, true]);
    assert!(provider.last().text_of("tool").contains("noon"));
}

/// Every message asks about a long diary, so nearly every one recalls as much as it may.
#[test]
#[ignore = "needs ../shared"]
fn shared_diary_recall_starts_few_epochs() {
    let diary = shared("data/locomo/conv01");
    let questions = std::fs::read_to_string(diary.join("questions.jsonl")).unwrap();
    let question = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["question"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let questions: Vec<String> = questions.lines().map(question).collect();
    for window in [8_192, 32_768] {
        let provider = Provider::new().window(window).respond(|_| Says::text(prose(150)));
        home(
            &provider,
            &format!("contextWindow: {window}"),
            &format!("workspace: {}\n", diary.display()),
        )
        .chat(&questions)
        .succeeds();

        let turns = provider.requests().into_iter().filter(|request| !is_summary_request(request));
        let sent: Vec<_> =
            turns.map(|request| request.body["messages"].as_array().unwrap().clone()).collect();
        let recalls = sent
            .iter()
            .filter(|messages| messages.last().unwrap().to_string().contains("<recalled"))
            .count();
        let epochs = sent.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
        eprintln!(
            "window {window}: {} turns, {recalls} with recall, {epochs} new epochs",
            sent.len()
        );
        assert!(recalls * 10 > sent.len() * 9);
        assert!(window < 32_000 || epochs * 10 <= sent.len());
    }
}
