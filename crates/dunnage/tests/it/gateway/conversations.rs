//! A client that sends its whole history each time.

use std::process::Command;
use std::sync::Arc;

use super::*;
use crate::support::gateway::eventually;
use crate::support::home::Run;
use crate::support::provider::{Received, Says};
use crate::support::real;
use crate::support::setups::{is_summary_request, prose};

const RULE: &str = "Never book the ferry before ticket ZX-4417 is confirmed.";

/// Thinks before each answer, and reads a file in every third turn.
fn thinker(window: usize) -> Provider {
    let mut answers = 0;
    Provider::new().window(window).respond(move |request| {
        if is_summary_request(request) {
            return Says::text("They talked about the garden.");
        }
        answers += 1;
        match answers % 4 {
            1 => Says::call("read", json!({"path": format!("{answers}.md")})),
            _ => Says::text(prose(60)),
        }
        .after_thinking(&format!("Thought {answers}."))
    })
}

/// Holds a conversation as an SDK's user does, and gives the requests that were made for it.
fn converse(api: &str, window: usize, turns: usize) -> Vec<Arc<Received>> {
    let provider = thinker(window);
    let home = home(&provider, api, &format!("contextWindow: {window}"));
    let gateway = Gateway::start(&home);
    let mut body = with(asking(api, RULE), json!({"tools": [tool(api, "read", "Read a file")]}));
    for turn in 1..=turns {
        loop {
            let reply = send(&gateway, api, &body).ok();
            let call = heard(api, &reply).unwrap().calls().next().map(|call| call.id.clone());
            let messages = body["messages"].as_array_mut().unwrap();
            messages.push(match api {
                CHAT => reply.json()["choices"][0]["message"].take(),
                _ => json!({"role": "assistant", "content": reply.json()["content"]}),
            });
            let Some(id) = call else {
                break messages
                    .push(json!({"role": "user", "content": format!("{turn}: {}", prose(80))}));
            };
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": prose(100)});
            messages.push(match api {
                CHAT => json!({"role": "tool", "tool_call_id": id, "content": prose(100)}),
                _ => json!({"role": "user", "content": [result]}),
            });
        }
    }
    assert_eq!(provider.rejections(), [""; 0]);
    let (summaries, requests): (Vec<_>, Vec<_>) =
        provider.requests().into_iter().partition(|request| is_summary_request(request));
    assert!(!summaries.is_empty() && requests.last().unwrap().body.to_string().contains(RULE));
    requests
}

/// The share of prompt tokens in requests that only add to the one before.
fn repeated_share(requests: &[Arc<Received>]) -> f64 {
    let repeated = requests.windows(2).filter(|pair| {
        let [before, after] = [&pair[0].body, &pair[1].body];
        let messages = |body: &Value| body["messages"].as_array().unwrap().clone();
        ["system", "tools"].iter().all(|field| before[field] == after[field])
            && messages(after).starts_with(&messages(before))
    });
    let repeated: usize = repeated.map(|pair| pair[0].prompt_tokens).sum();
    repeated as f64 / requests.iter().map(|request| request.prompt_tokens).sum::<usize>() as f64
}

#[test]
fn signed_thinking_survives_within_an_epoch_and_is_never_refused() {
    let requests = converse(ANTHROPIC, 4096, 40);
    let with_thinking = |request: &&Arc<Received>| request.body.to_string().contains("signature");
    assert!(requests.iter().filter(with_thinking).count() > requests.len() * 3 / 4);
    assert!(repeated_share(&requests) > 0.75, "{}", repeated_share(&requests));
}

#[test]
#[ignore = "takes a minute"]
fn a_thousand_turns_on_8k_are_never_refused_and_mostly_repeat_their_prefix() {
    let share = repeated_share(&converse(ANTHROPIC, 8192, 1_000));
    println!("{:.1}% of prompt tokens repeat the request before", share * 100.0);
    assert!(share >= 0.9);
}

#[test]
fn a_retry_sends_the_same_bytes_even_after_a_restart() {
    let provider = thinker(2048);
    let home = home(&provider, CHAT, "contextWindow: 2048");
    let body = long_history();
    send(&Gateway::start(&home), CHAT, &body).ok();
    let (first, made) = (provider.last(), provider.requests().len());
    send(&Gateway::start(&home), CHAT, &body).ok();
    assert_eq!((&provider.last().bytes, provider.requests().len()), (&first.bytes, made + 1));
    assert_eq!(home.run(&["sessions", "list", "--json"]).succeeds().json(), json!([]));
}

#[test]
#[ignore = "needs Python, to make the store's rows old"]
fn what_is_kept_for_a_client_expires() {
    let provider = thinker(2048);
    let home = home(&provider, CHAT, "contextWindow: 2048");
    send(&Gateway::start(&home), CHAT, &long_history()).ok();
    let rows_once_older_by = |days: u64| {
        let script = format!(
            "import sqlite3, sys; store = sqlite3.connect(sys.argv[1], isolation_level=None)\n\
             print(store.execute('UPDATE derived SET stored_at = stored_at - {}').rowcount)",
            days * 24 * 60 * 60 * 1000
        );
        let mut python = Command::new(real::tool("python/bin/python"));
        let run = python.args(["-c", &script]).arg(home.path("dunnage/store.db")).output();
        Run::from(run.unwrap()).succeeds().json()
    };
    assert_eq!(rows_once_older_by(31), 2, "an epoch and a summary");
    let _gateway = Gateway::start(&home);
    eventually(|| rows_once_older_by(0) == 0);
}

#[test]
fn old_tool_calls_stay_paired_as_a_chat_client_outgrows_its_window() {
    assert!(converse(CHAT, 2048, 20).len() > 20);
}

#[test]
fn the_cli_and_the_gateway_send_the_same_bytes() {
    for api in DIALECTS {
        let provider = Provider::new().window(2048);
        let settings = "contextWindow: 2048, maxTokens: 256, injectWorkspace: true, contextProfile: {tools: false}";
        let section = |n| format!("## Bed {n}\n{}\n", prose(200));
        let home = home(&provider, api, settings)
            .file("workspace/SOUL.md", "You are Keel.\n")
            .file("workspace/AGENTS.md", (0..15).map(section).collect::<String>());
        home.chat(&["Hello", "Thanks"]).succeeds();
        let of_cli = provider.last();
        assert!(of_cli.text_of("system").contains("Keel"));

        let said = [("user", "Hello"), ("assistant", "OK"), ("user", "Thanks")];
        let messages = said.map(|(role, text)| json!({"role": role, "content": text}));
        // Written in another dialect, so that nothing can simply be copied.
        let client = if api == CHAT { ANTHROPIC } else { CHAT };
        let gateway = Gateway::start(&home);
        for messages in [&messages[..1], &messages] {
            let body =
                json!({"model": "small", "messages": messages, "max_tokens": 256, "stream": true});
            send(&gateway, client, &body).ok();
        }
        assert_eq!(provider.last().bytes, of_cli.bytes, "{api}");
    }
}

#[test]
fn one_gateway_sends_and_reports_what_two_in_turn_do_and_one_that_keeps_restarting() {
    let [steady, restarted, in_turn] =
        [(1, false), (1, true), (2, false)].map(|(count, restarts)| {
            let provider = Provider::new().window(1024).respond(|_| Says::text("They planned."));
            let home = home(&provider, CHAT, "contextWindow: 1024");
            let mut gateways: Vec<_> = (0..count).map(|_| Gateway::start(&home)).collect();
            let (mut body, mut seen) = (asking(CHAT, RULE), vec![]);
            for turn in 0..16 {
                if restarts {
                    gateways = vec![Gateway::start(&home)];
                }
                let gateway = &gateways[turn % count];
                let report = gateway.report(&send(gateway, CHAT, &body).ok());
                seen.push((provider.last().body.clone(), report));
                let messages = body["messages"].as_array_mut().unwrap();
                // The user goes back, and takes another way.
                messages.truncate(if turn == 10 { 13 } else { usize::MAX });
                messages.push(json!({"role": "assistant", "content": prose(60)}));
                messages.push(json!({"role": "user", "content": format!("{turn}: {}", prose(80))}));
            }
            seen
        });
    assert!(steady.last().unwrap().1["epoch"]["number"].as_u64() > Some(1));
    assert_eq!(steady, restarted);
    assert_eq!(steady, in_turn);
}
