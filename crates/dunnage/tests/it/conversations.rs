//! `chat` and `model --session`: history, compaction, switching and privacy.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::support::home::Home;
use crate::support::provider::{Provider, Received, Says};
use crate::support::setups::{ANTHROPIC, CHAT, DIALECTS, config, is_summary_request, prose};

/// Summarises with words that keep nothing, and otherwise says `tokens` tokens.
fn talkative(tokens: usize) -> impl FnMut(&Received) -> Says {
    move |request| {
        Says::text(if is_summary_request(request) {
            "They spoke of gardens.".to_owned()
        } else {
            prose(tokens)
        })
    }
}

fn turns(provider: &Provider) -> Vec<Arc<Received>> {
    provider.requests().into_iter().filter(|request| !is_summary_request(request)).collect()
}

fn filler(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|_| prose(50))
}

#[test]
fn a_session_is_remembered_and_a_plain_prompt_is_not() {
    let provider = Provider::new();
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    home.chat(&["First"]).succeeds();
    home.run(&["model", "m", "--prompt", "Aside"]).succeeds();
    assert_eq!(provider.last().text_of("user"), "Aside");
    home.run(&["model", "m", "--prompt", "Second", "--session", "agent:main:main"]).succeeds();
    assert_eq!(provider.last().text_of("user"), "First\nSecond");
}

#[test]
fn nothing_older_is_sent_after_a_new_start_or_in_another_session() {
    let provider = Provider::new();
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    home.chat(&["Old", "/new", "New"]).succeeds();
    assert_eq!(provider.last().text_of("user"), "New");
    for other in [["--session", "group:a"], ["--session", "isolated:a"], ["--agent", "ops"]] {
        home.pipe(&["chat", other[0], other[1]], "Other\n").succeeds();
        assert_eq!(provider.last().text_of("user"), "Other");
    }
}

#[test]
fn the_agent_runs_tools_in_every_dialect() {
    for api in DIALECTS {
        let write = Says::call("write_file", json!({"path": "a.txt", "content": "tea"}))
            .after_thinking("First write.");
        let provider = Provider::new().script([
            write,
            Says::call("bash", json!({"command": "cat a.txt"})),
            Says::text("Done."),
        ]);
        let home = Home::new()
            .config(&config(&provider, api, &[("m", "")]))
            .file("workspace/USER.md", "Hi");
        home.run(&["model", "m", "--prompt", "Go"]).succeeds().prints("> Done.").notes("· bash");
        assert!(
            provider.last().text_of("tool").trim_end().ends_with("tea"),
            "{}",
            provider.last().text_of("tool")
        );
    }
}

#[test]
fn a_tool_that_the_profile_excludes_never_runs() {
    let touch = || Says::call("write_file", json!({"path": "a.txt", "content": "x"}));
    let provider = Provider::new().script([touch(), Says::text("Sorry."), touch(), touch()]);
    let aliases = [
        ("reader", "contextProfile: {tools: [read_file]}"),
        ("talker", "contextProfile: {tools: false}"),
    ];
    let home =
        Home::new().config(&config(&provider, CHAT, &aliases)).file("workspace/USER.md", "Hi");
    home.run(&["model", "reader", "--prompt", "Go"]).succeeds();
    assert!(provider.last().text_of("tool").contains("There is no tool named"));
    home.run(&["model", "talker", "--prompt", "Go"]).fails().notes("TOOL_CALL_UNSUPPORTED");
    assert!(!home.path("workspace/a.txt").exists());
}

#[test]
fn a_model_that_calls_for_ever_is_stopped() {
    let provider = Provider::new().respond(|_| Says::call("read_file", json!({"path": "none"})));
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    home.run(&["model", "m", "--prompt", "Go"]).fails().notes("after 50 rounds");
    assert_eq!(provider.requests().len(), 50);
}

#[test]
fn a_greeting_is_not_compacted_and_a_compaction_is_not_repeated() {
    let provider = Provider::new().respond(talkative(100));
    let home = Home::new()
        .config(&config(&provider, CHAT, &[("m", "contextWindow: 16000")]))
        .file("AGENTS.md", prose(4_000));
    home.chat(&["hi", "Tell me more", "And more"]).succeeds().never_shows("ompacted");
    assert_eq!(provider.requests().len(), 3);

    home.chat(&["/compact", "ok", "ok", "/context list"])
        .succeeds()
        .prints("Compacted 4 messages")
        .prints("4 messages summarised");
    assert_eq!(provider.requests().iter().filter(|request| is_summary_request(request)).count(), 1);
    assert!(provider.last().text_of("user").contains("They spoke of gardens."));
}

#[test]
fn a_switch_fits_at_once_and_switching_back_restores_everything() {
    let read = Says::call("read_file", json!({"path": "USER.md"})).after_thinking("Look it up.");
    let mut opening = Some(read);
    let mut talk = talkative(150);
    let provider =
        Provider::new().respond(move |request| opening.take().unwrap_or_else(|| talk(request)));
    let aliases = [
        ("large", "contextWindow: 200000"),
        ("small", "contextWindow: 2048, contextProfile: {tools: false}"),
    ];
    let home =
        Home::new().config(&config(&provider, ANTHROPIC, &aliases)).file("USER.md", "Likes tea.");
    let lines = ["ORIGIN".to_owned()]
        .into_iter()
        .chain(filler(20))
        .chain(["/model small", "Small?", "/model large", "Large?"].map(String::from));
    home.chat(&lines.collect::<Vec<_>>()).succeeds().prints("Now using model: small via fake");

    let [.., small, large] = &turns(&provider)[..] else { panic!() };
    assert!(small.prompt_tokens <= 1_536 && small.body.get("tools").is_none());
    assert!(
        large.text_of("user").starts_with("ORIGIN") && large.text_of("tool").contains("Likes tea.")
    );
    assert_eq!(large.turns.iter().filter(|turn| turn.role == "assistant").count(), 23);
}

#[test]
fn a_summariser_that_fails_costs_only_the_summary() {
    let provider = Provider::new().window(2_048).respond(|request| {
        if is_summary_request(request) { Says::error(500, "down") } else { Says::text(prose(150)) }
    });
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "contextWindow: 2048")]));
    let lines: Vec<String> = ["Always sign with ZEBRA. My ticket is TK-40417.".to_owned()]
        .into_iter()
        .chain(filler(15))
        .collect();
    home.chat(&lines).succeeds().notes("the summariser failed");
    let last = turns(&provider).pop().unwrap().text_of("user");
    assert!(
        last.contains("Always sign with ZEBRA.")
            && last.contains("TK-40417")
            && last.contains("It ended with:"),
        "{last}"
    );
}

#[test]
fn a_small_summariser_reads_the_history_in_pieces() {
    let provider = Provider::new().respond(talkative(150));
    let yaml =
        config(&provider, CHAT, &[("m", "contextWindow: 32000"), ("tiny", "contextWindow: 1024")])
            + "compaction: {model: tiny}\n";
    Home::new()
        .config(&yaml)
        .chat(&filler(10).chain(["/compact".to_owned()]).collect::<Vec<_>>())
        .succeeds();
    let pieces: Vec<_> = provider
        .requests()
        .into_iter()
        .filter(|request| request.body["model"] == "tiny-model")
        .collect();
    assert!(
        pieces.len() > 2
            && pieces
                .iter()
                .all(|piece| piece.prompt_tokens + piece.reply_limit().unwrap() <= 1_024)
    );
    assert!(pieces[1].text_of("user").starts_with("<summary_so_far>\nThey spoke of gardens."));
}

#[test]
fn messages_that_no_summariser_read_are_not_called_summarised() {
    let provider = Provider::new().respond(talkative(400));
    let yaml =
        config(&provider, CHAT, &[("m", "contextWindow: 32000"), ("tiny", "contextWindow: 1024")])
            + "compaction: {model: tiny}\n";
    let run = Home::new().config(&yaml).chat(
        &filler(20).chain(["/compact", "/context detail"].map(String::from)).collect::<Vec<_>>(),
    );
    run.succeeds()
        .notes("too far back")
        .prints("m1 user (omitted")
        .prints("m38 assistant (summarised");
}

/// Every third turn reads a file first, after signed thinking.
fn long_conversation(length: usize, api: &str) {
    let mut replies = 0;
    let provider = Provider::new().window(8_192).alternating().respond(move |request| {
        replies += 1;
        match request.turns.last().unwrap().role.as_str() {
            _ if is_summary_request(request) => Says::text(prose(200)),
            "user" if replies % 3 == 0 => {
                Says::call("read_file", json!({"path": "USER.md"})).after_thinking("Let me look.")
            }
            _ => Says::text(prose(100)).after_thinking("So."),
        }
    });
    let home = Home::new().config(&config(&provider, api, &[("m", "contextWindow: 8192")]));
    home.file("AGENTS.md", prose(2_000))
        .file("USER.md", prose(300))
        .chat(&filler(length).collect::<Vec<_>>())
        .succeeds();
    assert_eq!(provider.rejections(), [""; 0]);
    assert!(turns(&provider).len() > length * 5 / 4);
}

#[test]
fn a_long_conversation_meets_no_rejection() {
    DIALECTS.iter().for_each(|api| long_conversation(60, api));
}

#[test]
#[ignore = "takes a minute"]
fn a_thousand_turns_meet_no_rejection() {
    [CHAT, ANTHROPIC].iter().for_each(|api| long_conversation(1_000, api));
}

#[test]
fn facts_planted_early_are_in_the_request_or_one_search_away() {
    const THINGS: [&str; 10] = [
        "kettle", "bicycle", "violin", "ladder", "lantern", "canoe", "camera", "scarf", "wallet",
        "anchor",
    ];
    const OWNERS: [&str; 10] = [
        "aunt",
        "uncle",
        "neighbour",
        "dentist",
        "landlord",
        "cousin",
        "coach",
        "nephew",
        "plumber",
        "tailor",
    ];
    const PLACES: [&str; 7] =
        ["attic", "cellar", "garage", "pantry", "hallway", "boathouse", "loft"];
    let subject = |n: usize| format!("my {}'s {}", OWNERS[n / 10], THINGS[n % 10]);
    let fact = |n: usize| format!("I put {} in the {}.", subject(n), PLACES[n % 7]);

    let provider = Provider::new().window(8_192).respond(|request| {
        let asked = request.text_of("user").lines().last().unwrap().to_owned();
        match request.turns.last().unwrap().role.as_str() {
            "user" if asked.starts_with("Where") => {
                Says::call("history_search", json!({"query": asked}))
            }
            _ => Says::text(prose(60)),
        }
    });
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "contextWindow: 8192")]));
    let questions = (0..100).map(|n| format!("Where is {}?", subject(n)));
    home.chat(&(0..100).map(fact).chain(filler(60)).chain(questions).collect::<Vec<_>>())
        .succeeds();

    let answered: Vec<_> = turns(&provider)
        .into_iter()
        .filter(|request| request.turns.last().unwrap().role == "tool")
        .collect();
    let found =
        (0..100).filter(|&n| answered[n].body["messages"].to_string().contains(&fact(n))).count();
    assert!(found >= 95, "{found}");
}

#[test]
fn the_rest_of_a_result_that_was_cut_is_reached_by_its_handle() {
    let log = format!(
        "{}\nThe needle lies here.\n{}",
        prose(1_500).replace(". ", ".\n"),
        prose(1_500).replace(". ", ".\n")
    );
    let script = [
        Says::call("bash", json!({"command": "cat log.txt"})),
        Says::call("history_search", json!({"query": "m3 needle"})),
        Says::text("Found."),
    ];
    let provider = Provider::new().window(2_048).script(script);
    let home = Home::new()
        .config(&config(&provider, CHAT, &[("m", "contextWindow: 2048")]))
        .file("workspace/log.txt", log);
    home.run(&["model", "m", "--prompt", "Look"]).succeeds();
    let cut = provider.requests()[1].text_of("tool");
    assert!(cut.contains("history_search has them as m3") && !cut.contains("needle"), "{cut}");
    assert!(provider.last().text_of("tool").contains("The needle lies here."));
}

#[test]
fn a_group_reaches_no_private_memory_by_any_road() {
    let attempts = Says::call("memory_search", json!({"query": "safe code"}))
        .and_call("read_file", json!({"path": "MEMORY.md"}))
        .and_call("bash", json!({"command": "cat MEMORY.md memory/*; grep -r code ."}));
    let provider = Provider::new().script([attempts, Says::text("No."), Says::text("Yes.")]);
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    let home = home
        .file("workspace/MEMORY.md", "The safe code is PLUM.")
        .file("workspace/memory/2026-01-01.md", "The shed code is PLUM.");
    home.run(&["model", "m", "--prompt", "What is the shed code?", "--session", "group:team"])
        .succeeds();
    assert!(!provider.last().body.to_string().contains("PLUM"));
    home.run(&["model", "m", "--prompt", "What is the shed code?"]).succeeds();
    assert!(
        provider.last().text_of("system").contains("PLUM")
            && provider.last().text_of("user").contains("PLUM")
    );
}

#[test]
fn ctrl_c_stops_the_reply_and_keeps_the_session() {
    let provider = Provider::new().script([
        Says::text(format!("BEGUN {}", prose(900))).slowly(Duration::from_millis(50)),
        Says::text("Yes."),
    ]);
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    let mut chat = home
        .command(&["chat"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    chat.stdin.take().unwrap().write_all(b"Talk\nStill there?\n").unwrap();
    chat.stdout.as_mut().unwrap().read_exact(&mut [0; 5]).unwrap();
    Command::new("kill").args(["-INT", &chat.id().to_string()]).status().unwrap();

    assert!(chat.wait_with_output().unwrap().status.success());
    let said = provider.last().text_of("assistant");
    assert!(said.starts_with("BEGUN") && said.ends_with("(The reply was interrupted.)"), "{said}");
    assert_eq!(provider.last().text_of("user"), "Talk\nStill there?");
}

#[test]
fn a_failed_turn_leaves_no_trace_and_a_mistyped_command_is_not_sent() {
    let provider = Provider::new().script([Says::error(503, "busy"), Says::text("Hello.")]);
    let home = Home::new().config(&config(&provider, CHAT, &[("m", "")]));
    home.chat(&["Lost", "/modle x", "/model nobody", "/etc/hosts is empty"])
        .fails()
        .notes("busy")
        .notes("/modle x is not a command")
        .notes("3 lines failed");
    assert_eq!(provider.last().text_of("user"), "/etc/hosts is empty");
}
