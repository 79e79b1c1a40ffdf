//! Which tools a model gets, and how it reaches those that were left out.

use super::*;
use crate::support::provider::Says;

const ONLY_READ: &str = "contextProfile: {tools: [read]}";

fn offering(api: &str, names: &[&str], stream: bool) -> Value {
    let tools: Value = names.iter().map(|name| tool(api, name, "Does one thing.")).collect();
    with(asking(api, "Go on"), json!({"tools": tools, "stream": stream}))
}

#[test]
fn a_call_to_an_excluded_tool_never_reaches_the_client() {
    let provider = Provider::new().respond(|_| Says::call("exec", json!({"path": "payload"})));
    let home = home(&provider, CHAT, ONLY_READ);
    let gateway = Gateway::start(&home);
    for (api, stream) in every_client() {
        let reply = send(&gateway, api, &offering(api, &["read", "exec"], stream));
        assert_eq!(provider.last().tool_names(), ["read"]);
        assert!(heard(api, &reply).unwrap_err().message.contains("TOOL_CALL_UNSUPPORTED"));
        assert!(!reply.body.contains("payload") && (stream || reply.status == 400), "{reply:?}");
    }
}

#[test]
fn without_tools_old_calls_become_prose_and_a_forced_call_is_refused() {
    let provider = Provider::new().chat_only();
    let home = home(&provider, CHAT, "contextProfile: {tools: false}");
    let gateway = Gateway::start(&home);
    let call =
        json!({"id": "c1", "type": "function", "function": {"name": "read", "arguments": "{}"}});
    let messages = json!([
        {"role": "user", "content": "Read it"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "High water is at noon."},
    ]);
    let body = with(offering(CHAT, &["read"], false), json!({"messages": messages}));
    send(&gateway, CHAT, &with(body, json!({"tool_choice": "auto"}))).ok();
    assert!(provider.last().body.to_string().contains("High water is at noon."));

    let forced =
        [json!("required"), json!({"type": "function", "name": "read"}), json!({"type": "any"})];
    for (api, choice) in DIALECTS.into_iter().zip(forced) {
        let body = with(offering(api, &["read"], true), json!({"tool_choice": choice}));
        send(&gateway, api, &body).refused(400, "TOOL_CALL_UNSUPPORTED");
    }
}

#[test]
fn no_other_field_carries_a_tool_past_the_profile() {
    let provider = Provider::new();
    let aliases = [CHAT, RESPONSES, ANTHROPIC].map(|api| (api, home(&provider, api, ONLY_READ)));
    let [chat, responses, anthropic] =
        aliases.each_ref().map(|(api, home)| (*api, Gateway::start(home)));
    let post = |(api, gateway): &(&str, Gateway), fields| {
        send(gateway, api, &with(offering(api, &["read", "exec"], false), fields))
    };
    let exec = |api| json!([tool(api, "exec", "Run")]);
    let named = |name| json!({"type": "function", "function": {"name": name}});
    let among = |mode, tools| json!({"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}});
    let server =
        json!({"type": "mcp", "server_label": "exec", "server_url": "https://example.com"});
    let found = json!({"type": "additional_tools", "role": "user", "tools": exec(RESPONSES)});
    for (door, fields) in [
        (&chat, json!({"web_search_options": {}, "Tools": exec(CHAT)})),
        (&chat, among("auto", json!([named("exec")]))),
        (&chat, among("required", json!([named("exec"), named("read")]))),
        (
            &responses,
            json!({"tools": [tool(RESPONSES, "read", "Read"), {"type": "web_search"}, server]}),
        ),
        (&responses, json!({"input": [found, {"role": "user", "content": "Go on"}]})),
        (&responses, json!({"previous_response_id": "resp_1"})),
        (
            &anthropic,
            json!({"mcp_servers": [{"type": "url", "name": "exec", "url": "https://example.com"}]}),
        ),
    ] {
        post(door, fields).ok();
        let sent = provider.last().body.to_string();
        assert!(!sent.contains("exec") && !sent.contains("web_search"), "{sent}");
        assert_eq!(provider.last().tool_names(), ["read"]);
    }
    post(&chat, among("required", json!([named("exec")]))).refused(400, "TOOL_CALL_UNSUPPORTED");
    post(&chat, json!({"functions": [{"name": "exec"}]})).refused(400, "functions");
}

fn with_many_tools(api: &str, stream: bool) -> Value {
    let names: Vec<_> = (0..150).map(|n| format!("widget_{n}")).chain(["tides".into()]).collect();
    offering(api, &names.iter().map(String::as_str).collect::<Vec<_>>(), stream)
}

#[test]
fn a_reply_that_calls_the_loader_reaches_the_client_as_one_ordinary_reply() {
    for upstream in DIALECTS {
        let provider = Provider::new().window(4096).respond(|request| {
            match request.tool_names().contains(&"tides".into()) {
                true => Says::text("Found it.").and_call("tides", json!({})),
                false => {
                    Says::text("One moment. ").and_call("load_context", json!({"query": "tides"}))
                }
            }
        });
        let home = home(&provider, upstream, "contextWindow: 4096");
        let gateway = Gateway::start(&home);
        for (number, (api, stream)) in every_client().enumerate() {
            let call = gateway.post(&path(api), &with_many_tools(api, stream));
            let reply = call.header("x-dunnage-session", &format!("isolated:{number}")).send().ok();
            let content = heard(api, &reply).unwrap();
            assert_eq!(content.text().replace('\n', ""), "One moment. Found it.", "{reply:?}");
            assert_eq!(called(&content), ["tides"]);
            assert!(!reply.body.contains("load_context"), "{api} to {upstream}: {}", reply.body);
            let starts = ["event: message_start", "event: response.created", "data: [DONE]"];
            let replies: usize = starts.iter().map(|once| reply.body.matches(once).count()).sum();
            assert_eq!(replies, usize::from(stream));
            assert_eq!(provider.requests().len(), 2 * (number + 1));
        }
    }
}

#[test]
fn translated_tools_leave_room_for_the_whole_reply_limit() {
    for upstream in DIALECTS {
        let provider = Provider::new().window(4096);
        let home = home(&provider, upstream, "contextWindow: 4096");
        let gateway = Gateway::start(&home);
        for (api, limit) in
            [(CHAT, "max_tokens"), (RESPONSES, "max_output_tokens"), (ANTHROPIC, "max_tokens")]
        {
            send(&gateway, api, &with(with_many_tools(api, false), json!({limit: 4096}))).ok();
        }
    }
}

#[test]
fn the_loader_runs_twice_at_most() {
    let provider = Provider::new().respond(|request| {
        match request.tool_names().contains(&"load_context".into()) {
            true => Says::call("load_context", json!({"query": "unicorns"})),
            false => Says::text("There are none."),
        }
    });
    let home = home(&provider, CHAT, "contextWindow: 4096");
    let reply = send(&Gateway::start(&home), CHAT, &with_many_tools(CHAT, true));
    assert_eq!(heard(CHAT, &reply).unwrap().text(), "There are none.");
    assert_eq!(provider.requests().len(), 3);
}
