//! `dunnage mcp`, spoken to line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::home::Home;

pub(super) fn home() -> Home {
    Home::new()
        .config(
            "models:\n  aliases:\n    small: {model: openai/gpt-4o, contextProfile: {workspaceFiles: [USER.md], tools: false}}\n\
             plugins: {entries: {progressive-context: {config: {globalFiles: {rules: RULES.md}}}}}\n",
        )
        .file("workspace/RULES.md", "# Rules\n## Refunds\nTwo signatures.\n## Leave\nAsk first.\n")
        .file("workspace/USER.md", "Likes tea.")
        .file("workspace/MEMORY.md", "- The boiler was serviced by Northside Heating.\n")
}

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn start(home: &Home, args: &[&str]) -> Self {
        let mut command = home.command(&[&["mcp"], args].concat());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let name = json!({"name": "test", "version": "1"});
        client.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": name}),
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }
}

/// Waiting closes the server's input, at which it ends by itself.
impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}

#[test]
fn memory_is_served_only_to_the_main_session() {
    let home = home();
    let ask = |args: &[&str]| {
        let mut client = Client::start(&home, args);
        [
            ("memory_search", json!({"query": "boiler"})),
            ("workspace_context", json!({"id": "memory"})),
        ]
        .map(|(tool, arguments)| {
            client.call(tool, arguments).is_ok_and(|it| it.contains("Northside"))
        })
    };
    assert_eq!(ask(&["--session", "main"]), [true; 2]);
    for args in [&[][..], &["--session", "group:7"], &["--session", "main", "--model", "small"]] {
        assert_eq!(ask(args), [false; 2], "{args:?}");
    }
}

#[test]
fn edits_to_a_file_and_to_the_config_are_seen_by_the_next_call() {
    let home = home();
    let mut client = Client::start(&home, &[]);
    let mut leave = || client.call("workspace_context", json!({"id": "rules", "section": "leave"}));
    assert_eq!(leave().unwrap(), "## Leave\nAsk first.");
    home.write("workspace/RULES.md", "## Leave\nJust go.\n");
    assert_eq!(leave().unwrap(), "## Leave\nJust go.");
    home.write("config.yaml", "{}");
    assert!(leave().unwrap_err().starts_with("There is no file"));
}

#[test]
fn the_context_of_an_alias_is_explained() {
    let home = home();
    let mut client = Client::start(&home, &["--session", "main"]);
    let text = client.call("explain_context", json!({"alias": "small"})).unwrap();
    assert!(text.contains("✓ USER.md") && text.contains("✗ MEMORY.md (excluded)"), "{text}");
    let error = client.call("explain_context", json!({"alias": "smal"})).unwrap_err();
    assert!(error.contains("Did you mean 'small'?"));
}
