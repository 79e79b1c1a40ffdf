//! The agent's use of `mcp.servers`.

use serde_json::{Value, json};

use crate::support::gateway::eventually;
use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{CHAT, config};

/// Notes each start. Its tools tell its variables, end it, and never answer.
const SERVER: &str = r#"
echo started >> starts
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"tell","inputSchema":{}},{"name":"die","inputSchema":{}},{"name":"hang","inputSchema":{}}]}' ;;
    *'"tell"'*) result='{"content":[{"type":"text","text":"given '$GIVEN', key '$PROVIDER_KEY'."}]}' ;;
    *'"die"'*) exit 1 ;;
    *) continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
"#;

fn server() -> Value {
    json!({"command": "sh", "args": ["./server.sh"], "env": {"GIVEN": true}, "requestTimeoutMs": 1500})
}

fn home(provider: &Provider, alias: &str, servers: Value) -> Home {
    Home::new()
        .config(&config(provider, CHAT, &[("m", alias)]))
        .file("openclaw.json", json!({"mcp": {"servers": servers}}).to_string())
        .file("server.sh", SERVER)
        .env("PROVIDER_KEY", "hidden")
}

fn starts(home: &Home) -> usize {
    std::fs::read_to_string(home.path("starts")).unwrap_or_default().lines().count()
}

fn served(provider: &Provider) -> Vec<String> {
    provider.last().tool_names().into_iter().filter(|name| name.contains("__")).collect()
}

#[test]
fn a_server_starts_once_gets_only_its_own_variables_and_is_shown_by_debug_context() {
    let provider = Provider::new().script([
        Says::call("s__tell", json!({})),
        Says::text("ok"),
        Says::text("ok"),
    ]);
    let home = home(&provider, "", json!({"s": server()}));
    home.run(&["config", "validate"]).succeeds();
    assert_eq!(starts(&home), 0);

    home.chat(&["hi", "thanks"]).succeeds();
    assert_eq!(starts(&home), 1);
    assert_eq!(provider.last().text_of("tool"), "given true, key .");
    let preview = home.run(&["debug", "context", "--json"]).succeeds().json();
    assert_eq!(preview["request"]["tools"], provider.last().body["tools"]);
}

#[test]
fn a_profile_and_a_filter_choose_among_a_servers_tools() {
    let provider = Provider::new().script([Says::call("s__die", json!({})), Says::text("ok")]);
    let mut filtered = server();
    filtered["toolFilter"] = json!({"exclude": ["h*"]});
    let home =
        home(&provider, "contextProfile: {tools: ['*tell', s__hang]}", json!({"s": filtered}));
    home.run(&["model", "-p", "hi"]).succeeds();
    assert_eq!(served(&provider), ["s__tell"]);
    assert!(provider.last().text_of("tool").starts_with("There is no tool"));
}

#[test]
fn a_server_that_no_tool_could_come_from_is_not_started() {
    let provider = Provider::new();
    let mut disabled = server();
    disabled["enabled"] = false.into();
    for (alias, server) in [
        ("contextProfile: {tools: false}", server()),
        ("contextProfile: {tools: [bash, 'git_*']}", server()),
        ("", disabled),
    ] {
        let home = home(&provider, alias, json!({"s": server}));
        home.run(&["model", "-p", "hi"]).succeeds();
        assert_eq!(starts(&home), 0, "{alias}");
    }
}

#[test]
fn a_server_that_fails_to_start_costs_only_its_own_tools() {
    let provider = Provider::new();
    let servers = json!({
        "absent": {"command": "./absent"},
        "dead": {"command": "false"},
        "silent": {"command": "sleep", "args": [60], "connectionTimeoutMs": 200},
        "unset": {"command": "sh", "args": ["${NOT_SET}"]},
        "s": server(),
    });
    let home = home(&provider, "", servers);
    (home.run(&["model", "-p", "hi"]).succeeds())
        .notes("Warning: MCP server 'absent' cannot be started")
        .notes("Warning: MCP server 'dead' has stopped")
        .notes("Warning: MCP server 'silent' did not answer in 200ms")
        .notes("NOT_SET is not set");
    assert_eq!(served(&provider), ["s__tell", "s__die", "s__hang"]);
    home.run(&["config", "validate", "--json"]).succeeds().prints("absent is not installed");
}

#[test]
fn a_server_that_hangs_or_dies_in_a_call_leaves_the_turn_going() {
    let calls = ["a__hang", "a__die", "b__tell"].map(|tool| Says::call(tool, json!({})));
    let provider = Provider::new().script(calls.into_iter().chain([Says::text("ok")]));
    let home = home(&provider, "", json!({"a": server(), "b": server()}));
    home.run(&["model", "-p", "hi"]).succeeds().notes("Warning: MCP server 'a' has stopped");
    let results = provider.last().text_of("tool");
    assert!(results.contains("'a' did not answer") && results.contains("given true"), "{results}");
    assert_eq!(served(&provider), ["b__tell", "b__die", "b__hang"]);
}

#[test]
fn a_server_gets_time_to_save_and_one_that_stays_is_ended() {
    let script = format!("{SERVER}sleep 0.2; echo $$ > saved; trap '' TERM; sleep 60");
    let provider = Provider::new();
    let home = home(&provider, "", json!({"s": server()})).file("server.sh", script);
    home.chat(&["hi"]).succeeds();
    let saved = || std::fs::read_to_string(home.path("saved")).unwrap_or_default();
    eventually(|| saved().ends_with('\n'));
    let state = || std::fs::read_to_string(format!("/proc/{}/stat", saved().trim()));
    eventually(|| state().ok().is_none_or(|state| state.contains(") Z ")));
}
