//! llama.cpp and Ollama themselves, each with a far smaller window than the config says.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::gateway::eventually;
use crate::support::home::Home;
use crate::support::real::{Server, free_port, shared, tool};
use crate::support::setups::{CHAT, prose};

const WINDOW: usize = 512;

fn home(server: &Server, api: &str, settings: &str) -> Home {
    Home::new().file("workspace/SOUL.md", "Your name is Wren.").config(&format!(
        "models:\n  providers: {{local: {{baseUrl: '{}', api: {api}}}}}\n  aliases:\n    \
         m: {{provider: local, model: smol, contextWindow: 131072, maxTokens: 8, {settings}}}\n",
        server.url,
    ))
}

/// Ollama, with the model `smol`.
struct Ollama {
    server: Server,
    port: u16,
    folder: TempDir,
}

fn ollama(port: u16, folder: &TempDir, args: &[&str]) -> Command {
    let mut command = Command::new(tool("ollama/bin/ollama"));
    command.args(args).current_dir(folder).env("HOME", folder.path()).env("OLLAMA_NO_CLOUD", "1");
    command.env("OLLAMA_HOST", format!("127.0.0.1:{port}"));
    command.env("OLLAMA_CONTEXT_LENGTH", WINDOW.to_string());
    command
}

impl Ollama {
    fn start() -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let server = Server::start(&mut ollama(port, &folder, &["serve"]), port, "/api/version");
        let modelfile = format!("FROM {}\nPARAMETER num_thread 1\n", tool("smol.gguf").display());
        std::fs::write(folder.path().join("Modelfile"), modelfile).unwrap();
        assert!(ollama(port, &folder, &["create", "smol"]).output().unwrap().status.success());
        Self { server, port, folder }
    }
}

/// A loaded model is a process of its own, which would outlive a server that is killed.
impl Drop for Ollama {
    fn drop(&mut self) {
        let run = |args| ollama(self.port, &self.folder, args).output().unwrap().stdout;
        run(&["stop", "smol"]);
        eventually(|| !String::from_utf8_lossy(&run(&["ps"])).contains("smol"));
    }
}

/// Talks for over twice the window. A server that had dropped the start of a prompt would have
/// filled its window, or counted far less than was sent.
fn talk_past_the_window(server: &Server, api: &str) {
    let home = home(server, api, "contextProfile: {tools: false}");
    let mut last = Value::Null;
    for _ in 0..8 {
        let args = ["model", "m", "--session", "main", "--json", "--prompt", &prose(130)];
        last = home.run(&args).succeeds().json();
        let [sent, read] =
            [&last["report"]["tokens"], &last["usage"]["input"]].map(|it| it.as_u64().unwrap());
        assert!(read < WINDOW as u64 && read > sent * 7 / 10, "{read} of {sent}");
    }
    assert_eq!(last["report"]["window"], WINDOW);
    let next = home.run(&["debug", "context", "--session", "main", "--json"]).succeeds().json();
    let system = &next["request"]["messages"][0];
    assert!(
        system["role"] == "system" && system["content"].to_string().contains("Your name is Wren.")
    );
    assert!(next["tokensBefore"].as_u64().unwrap() > 2 * WINDOW as u64);
}

fn probe(home: &Home) -> Value {
    let found = home.run(&["probe", "m", "--json"]).succeeds().json();
    assert_eq!((&found["window"], &found["systemRole"]), (&json!(WINDOW), &json!(true)), "{found}");
    assert_eq!(found["parameters"], 134_515_008);
    found
}

#[test]
#[ignore = "needs llama.cpp"]
fn a_long_conversation_goes_on_under_llama_cpp() {
    talk_past_the_window(&Server::llama(WINDOW, &[]), CHAT);
}

#[test]
#[ignore = "needs Ollama"]
fn a_long_conversation_goes_on_under_ollama_and_nothing_is_cut_unseen() {
    let Ollama { server, .. } = &Ollama::start();
    talk_past_the_window(server, "ollama");

    let native = home(server, "ollama", "");
    native.run(&["model", "m", "--prompt", "Hi"]).fails().notes("TOOL_CALL_UNSUPPORTED");
    assert_eq!(probe(&native)["tools"], "refused");
    native.run(&["model", "m", "--prompt", "Hi"]).succeeds();

    let compatible = home(server, CHAT, "contextProfile: {tools: false}");
    compatible.run(&["model", "m", "--prompt", &prose(1_200)]).succeeds().notes("a window of 512");
}

#[test]
#[ignore = "needs llama.cpp and ../shared"]
fn probe_tells_the_stock_template_from_one_with_tools() {
    let stock = Server::llama(WINDOW, &[]);
    assert_eq!(probe(&home(&stock, CHAT, ""))["tools"], "ignored");

    let template = shared("tools/smollm-tools.jinja");
    let with_tools = Server::llama(WINDOW, &["--chat-template-file", template.to_str().unwrap()]);
    let found = probe(&home(&with_tools, CHAT, ""));
    assert!(found["tools"] == "works" || found["tools"] == "unused", "{found}");
}
