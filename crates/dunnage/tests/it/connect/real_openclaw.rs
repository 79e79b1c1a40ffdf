//! OpenClaw itself, connected by the one command. It is slow to start, so one run serves many checks.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use super::*;
use crate::progressive;
use crate::support::home::{Run, repository};
use crate::support::provider::{Provider, Received, Says};
use crate::support::real::{self, Server};
use crate::support::setups::{ANTHROPIC, CHAT, prose};

const TOKEN: &str = "token-of-this-test";
const MAIN: &str = "agent:main:main";

fn home() -> Home {
    let folders = ["node/node_modules/node/bin", "openclaw/node_modules/.bin"];
    let [node, openclaw] = folders.map(|folder| real::tool(folder).display().to_string());
    let quiet = ["OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_AUTO_UPDATE", "DO_NOT_TRACK"];
    let home = Home::new().env("PATH", &format!("{node}:{openclaw}:/usr/bin:/bin"));
    quiet.into_iter().fold(home, |home, name| home.env(name, "1")).env("OPENCLAW_NO_RESPAWN", "1")
}

fn quiet_settings() -> Value {
    json!({
        "meta": {"lastTouchedVersion": "2026.9.6"},
        "update": {"checkOnStart": false},
        "telemetry": {"enabled": false},
        "discovery": {"mdns": {"mode": "off"}},
        "memory": {"search": {"provider": "none"}},
        "models": {"catalogRefresh": {"enabled": false}},
    })
}

/// Another program, in the environment that the home gives the binary.
fn program(home: &Home, name: &str, args: &[&str]) -> Command {
    let mut command = Command::new(name);
    let like = home.command(&[]);
    let variables = like.get_envs().filter_map(|(name, value)| Some((name, value?)));
    command.args(args).env_clear().envs(variables).current_dir(home.path(""));
    command
}

fn openclaw(home: &Home, args: &[&str]) -> Run {
    program(home, "openclaw", args).output().unwrap().into()
}

struct Chat {
    client: Child,
    replies: Lines<BufReader<ChildStdout>>,
    _openclaw: Server,
}

impl Chat {
    fn start(home: &Home) -> Self {
        let port = real::free_port();
        let args = ["gateway", "run", "--bind", "loopback", "--port", &port.to_string()];
        let _openclaw = Server::start(&mut program(home, "openclaw", &args), port, "/readyz");
        let mut client = program(home, "node", &[])
            .arg(repository().join("crates/dunnage/tests/clients/openclaw_chat.js"))
            .arg(real::tool("openclaw"))
            .args([&format!("ws://127.0.0.1:{port}"), TOKEN])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { replies: BufReader::new(client.stdout.take().unwrap()).lines(), client, _openclaw }
    }

    fn say(&mut self, session: &str, message: &str) -> String {
        let line = json!({"session": session, "message": message});
        writeln!(self.client.stdin.as_ref().unwrap(), "{line}").unwrap();
        let reply: Value = self.replies.next().unwrap().unwrap().parse().unwrap();
        reply["text"].as_str().unwrap().to_owned()
    }

    /// The last request that the turn made of `provider`.
    #[track_caller]
    fn turn(&mut self, session: &str, message: &str, provider: &Provider) -> Arc<Received> {
        let before = provider.requests().len();
        let reply = self.say(session, message);
        assert!(reply.starts_with("Done") && provider.requests().len() > before, "{reply}");
        provider.last()
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        let _ = self.client.kill();
        let _ = self.client.wait();
    }
}

/// Looks up what a message ends by asking for.
fn provider(window: usize) -> Provider {
    Provider::new().window(window).respond(|request| {
        let is_asked = request.text_of("user").contains("Look up the business.");
        match is_asked && !request.body.to_string().contains("{agents/BUSINESS}") {
            true if request.tool_names().iter().any(|name| name == "workspace_context") => {
                Says::call("workspace_context", json!({"id": "business"}))
            }
            _ => Says::text("Done."),
        }
    })
}

/// Asserts which of the workspace's files are in a request's prompt, and which are not.
#[track_caller]
fn holds(request: &Received, present: &str, absent: &str) {
    let prompt = request.text_of("system");
    let is_in = |name: &str| prompt.contains(&format!("{{{name}}}"));
    assert!(present.split_whitespace().all(is_in), "not all of {present}:\n{prompt}");
    assert!(!absent.split_whitespace().any(is_in), "one of {absent}:\n{prompt}");
}

fn team_home(large: &Provider, small: &Provider, chat: &Provider) -> Home {
    let yaml = format!(
        "gateway: {{listen: '127.0.0.1:{}'}}
models:
  aliases:
    large: {{provider: big, model: large, contextWindow: 200000}}
    small:
      {{provider: little, model: small, contextWindow: 8192, maxTokens: 1024, tokenizer: o200k_base,
        contextProfile: {{tools: [read, workspace_context]}}}}
    chat:
      {{provider: plain, model: chat, contextWindow: 8192, maxTokens: 1024, tokenizer: o200k_base,
        contextProfile: {{tools: false, workspaceFiles: [USER.md, TOOLS.md]}}}}
",
        real::free_port()
    );
    let mut settings = quiet_settings();
    let providers = [
        ("big", large, ANTHROPIC, "large"),
        ("little", small, CHAT, "small"),
        ("plain", chat, CHAT, "chat"),
    ];
    for (name, provider, api, id) in providers {
        let models = json!([{"id": id, "name": id, "contextWindow": 200_000, "maxTokens": 1024}]);
        settings["models"]["providers"][name] =
            json!({"baseUrl": provider.url(), "apiKey": "k", "api": api, "models": models});
    }
    settings["gateway"] = json!({"mode": "local", "auth": {"mode": "token", "token": TOKEN}});
    settings["tools"] = json!({"profile": "coding"});
    settings["agents"] = json!({"defaults": {"model": "big/large", "heartbeat": {"every": "0m"}}});
    settings["plugins"] = progressive::entry(progressive::full());
    let home = home().config(&yaml).file("openclaw.json", settings.to_string());
    progressive::write_workspace(&home);
    fs::remove_file(home.path("workspace/BOOTSTRAP.md")).unwrap();
    // OpenClaw keeps 4,000 characters of this file, from its two ends.
    home.write("workspace/USER.md", format!("{{USER}}\n{0}\n{{middle}}\n{0}\n", prose(800)));
    home.write("workspace/memory/2026-01-05.md", "The locker code is 4711.\n");
    home
}

#[test]
#[ignore = "needs OpenClaw"]
fn one_conversation_crosses_three_models_and_direct_ones_keep_their_profiles() {
    if real::has_rerun_on_loopback_only() {
        return;
    }
    let (large, small, plain) = (provider(200_000), provider(8192), provider(8192).chat_only());
    let home = team_home(&large, &small, &plain);
    home.run(CONNECT).succeeds();
    let mut chat = Chat::start(&home);

    chat.say(MAIN, "/model dunnage/large");
    let first = chat.turn(MAIN, &format!("{0} The heron came. {0}", prose(5000)), &large);
    holds(
        &first,
        "SOUL AGENTS USER middle HEARTBEAT CONTEXT-ROUTING agents/SHARED-TOOLS",
        "MEMORY TOOLS",
    );
    assert!(first.text_of("system").contains("Long-term memory available on demand"));

    chat.say(MAIN, "/model dunnage/small");
    let second = chat.turn(MAIN, "Look up the business.", &small);
    assert!(second.text_of("tool").contains("{agents/BUSINESS}"), "{}", second.body);
    assert!(second.text_of("system").contains("Keep to the rules."));
    assert!(second.reply_limit() >= Some(512) && !second.tool_names().contains(&"exec".into()));
    holds(&second, "SOUL", "CONTEXT-ROUTING");

    chat.say(MAIN, "/model dunnage/chat");
    let third = chat.turn(MAIN, "Thank you.", &plain);
    holds(&third, "USER middle", "SOUL AGENTS");
    assert_eq!(third.tool_names(), [""; 0]);
    let shown = chat.say(MAIN, "/dunnage");
    assert!(shown.contains("Context Injection for 'chat'"), "{shown}");

    chat.say(MAIN, "/model dunnage/large");
    let fourth = chat.turn(MAIN, "What is the locker code?", &large).text_of("user");
    for said in [&prose(5000), "The heron came.", "Look up the business.", "Thank you.", "4711"] {
        assert!(fourth.contains(said.trim()), "{said}");
    }
    let group = "agent:main:test:group:7";
    chat.say(group, "/model dunnage/large");
    assert!(
        !chat.turn(group, "What is the locker code?", &large).body.to_string().contains("4711")
    );

    let direct = "agent:main:direct";
    let first = chat.turn(direct, "Look up the business.", &large);
    holds(&first, "SOUL HEARTBEAT CONTEXT-ROUTING agents/SHARED-TOOLS", "MEMORY IDENTITY");
    assert!(first.body.to_string().contains("{agents/BUSINESS}"));
    let later = chat.turn(direct, "Thank you.", &large);
    assert!(later.text_of("system").contains("Keep to the rules."));
    holds(&later, "SOUL", "CONTEXT-ROUTING");
    let restricted = "agent:main:restricted";
    chat.say(restricted, "/model plain/chat");
    let request = chat.turn(restricted, "Hello.", &plain);
    holds(&request, "USER", "SOUL AGENTS");
    assert_eq!(request.tool_names(), [""; 0]);

    for provider in [&large, &small, &plain] {
        assert_eq!(provider.rejections(), [""; 0]);
    }
}

#[test]
#[ignore = "needs OpenClaw"]
fn without_the_binary_only_a_restricted_model_is_refused() {
    if real::has_rerun_on_loopback_only() {
        return;
    }
    let (large, plain) = (provider(200_000), provider(8192));
    let home = team_home(&large, &plain, &plain);
    home.run(CONNECT).succeeds();
    let gone = json!({"binary": home.path("gone"), "home": home.path("")});
    home.write("dunnage/openclaw-plugin/installed.json", gone.to_string());
    let mut chat = Chat::start(&home);

    chat.turn(MAIN, "Hello.", &large);
    for model in ["plain/chat", "dunnage/chat"] {
        chat.say(MAIN, &format!("/model {model}"));
        let reply = chat.say(MAIN, "Hello.");
        assert!(reply.contains("Dunnage could not prepare") && reply.contains("ENOENT"), "{reply}");
    }
    assert_eq!(plain.requests().len(), 0);
}

#[test]
#[ignore = "needs OpenClaw"]
fn openclaw_accepts_the_config_before_and_after_and_runs_the_commands() {
    if real::has_rerun_on_loopback_only() {
        return;
    }
    let provider = Provider::new().script([Says::text("Paris.")]);
    let yaml =
        crate::support::setups::config(&provider, CHAT, &[("research", "contextWindow: 8192")]);
    let typed =
        "// Mine.\n{\n  $include: './quiet.json',\n  agents: {$include: './agents.json5'},\n}\n";
    let included = home()
        .config(&yaml)
        .file("openclaw.json", typed)
        .file("quiet.json", quiet_settings().to_string())
        .file("agents.json5", "{defaults: {models: {'fake/other': {}}}} // The only one.\n");
    let fresh = home().config(&yaml);

    // Connecting ends with OpenClaw's own check.
    [&fresh, &included].into_iter().for_each(|home| drop(home.run(CONNECT).succeeds()));
    let commands: [(&[&str], &[&str]); 3] = [
        (&[], &["debug", "context", "--model", "research", "--message", "Hello"]),
        (&[], &["analyze-prompt-size", "--all-models"]),
        (&["dunnage", "validate"], &["config", "validate"]),
    ];
    for (theirs, ours) in commands {
        let run = openclaw(&included, if theirs.is_empty() { ours } else { theirs }).succeeds();
        assert_eq!(run.stdout, included.run(ours).stdout);
    }
    openclaw(&included, &["model", "research", "--prompt", "Where?"]).succeeds().prints("Paris.");
    openclaw(&included, &["model", "nothing", "--prompt", "Hi"])
        .fails()
        .notes("unknown model alias");

    for home in [&fresh, &included] {
        home.run(UNDO).succeeds();
        openclaw(home, &["config", "validate"]).succeeds();
    }
    assert_eq!(text_of(&included, "openclaw.json"), typed);
}
