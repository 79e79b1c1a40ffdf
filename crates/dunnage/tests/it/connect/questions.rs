//! What the gateway tells the plugin, and does for it.

use std::process::Stdio;

use super::*;
use crate::support::gateway::{Call, Gateway};
use crate::support::provider::Provider;
use crate::support::setups::{CHAT, config};

const SETTINGS: &str = "gateway: {ownerKey: owner, keys: [guest]}
plugins:
  entries:
    progressive-context:
      enabled: true
      config:
        globalFiles: {notes: MEMORY.md}
        compactReminder: Keep to the rules.
        agents: {'*': {firstTurnFiles: [SHARED.md]}}
";

/// The workspace is where only the plugin's header says.
fn home(provider: &Provider) -> Home {
    let listed = "contextProfile: {workspaceFiles: ['AGENTS.md#Red', TOOLS.md, SHARED.md, USER.md], tools: false}";
    Home::new()
        .config(&(config(provider, CHAT, &[("full", ""), ("lean", listed)]) + SETTINGS))
        .file("theirs/AGENTS.md", "# Red\nStop.\n# Middle\nThe lost middle.\n")
        .file("theirs/TOOLS.md", "The printer is upstairs.")
        .file("theirs/USER.md", "OpenClaw left this out, as it does for a subagent.")
        .file("theirs/SHARED.md", "Shared rules.")
        .file("theirs/MEMORY.md", "The locker code is 4711.")
}

fn from(home: &Home, call: Call, key: &str, session: &str) -> Call {
    let call = call.header("x-dunnage-workspace", home.path("theirs").to_str().unwrap());
    call.key(key).header("x-dunnage-session", session)
}

fn ask(home: &Home, gateway: &Gateway, topic: &str, session: &str, question: Value) -> Value {
    let call = gateway.post(&format!("/openclaw/{topic}"), &question);
    from(home, call, "owner", session).send().ok().json()
}

#[test]
fn only_the_owner_may_ask() {
    let home = home(&Provider::new());
    let gateway = Gateway::start(&home);
    for topic in ["turn", "files", "lookup", "context"] {
        let call = gateway.post(&format!("/openclaw/{topic}"), "{}");
        from(&home, call, "guest", "main").send().refused(403, "NOT_THE_OWNER");
    }
    gateway.post("/openclaw/turn", "[1").key("owner").send().refused(400, "INVALID_REQUEST");
}

#[test]
fn a_direct_model_is_given_its_profile() {
    let home = home(&Provider::new());
    let gateway = Gateway::start(&home);
    let file = |name: &str, content: &str| json!({"name": name, "path": home.path("theirs").join(name), "content": content, "missing": false});
    let files = [file("AGENTS.md", "# Red\nStop.\n# Other\nGo.\n"), file("SOUL.md", "Kind.")];
    let question = |model: &str| json!({"provider": "fake", "model": model, "files": files});

    let lean = [file("AGENTS.md", "# Red\nStop.\n"), file("TOOLS.md", "The printer is upstairs.")];
    assert_eq!(ask(&home, &gateway, "files", "main", question("lean-model")), json!(lean));
    let plan = ask(&home, &gateway, "turn", "main", question("lean-model"));
    assert_eq!(plan["toolsAllow"], json!([]));
    assert_eq!(plan["laterTurns"], "## SHARED.md\nShared rules.");

    assert_eq!(ask(&home, &gateway, "files", "main", question("unknown")), json!(files));
    let plan = ask(&home, &gateway, "turn", "main", question("unknown"));
    assert_eq!(plan.get("toolsAllow"), None);
    assert_eq!(plan["laterTurns"], "Keep to the rules.\nIds for workspace_context: notes");

    let note: Value = text_of(&home, "dunnage/restricted.json").parse().unwrap();
    assert_eq!(note["models"], json!(["fake/lean-model"]));
}

#[test]
fn memory_is_looked_up_only_in_a_private_session() {
    let home = home(&Provider::new());
    let gateway = Gateway::start(&home);
    let question = json!({"provider": "dunnage", "model": "full", "lookup": {"id": "notes"}});
    let finds = |session| {
        ask(&home, &gateway, "lookup", session, question.clone()).to_string().contains("4711")
    };
    assert!(finds("agent:main:main") && !finds("agent:main:telegram:group:7"));
}

#[test]
fn files_are_made_whole_and_memory_is_recalled_for_the_owner_alone() {
    let provider = Provider::new();
    let home = home(&provider);
    let gateway = Gateway::start(&home);
    let root = home.path("theirs").display().to_string();
    let prompt = format!(
        "<!-- openclaw:attempt:STABLE -->\nWorking directory: {root}\n# Project Context\n\
         ## {root}/AGENTS.md\n# Red\n[...truncated, read AGENTS.md for full content...]\n\
         <!-- /openclaw:attempt:STABLE -->"
    );
    let message = "What is the locker code?\nRuntime: agent=main | session=agent:main:main";
    let sent = |model: &str, key: &str, session: &str| {
        let messages =
            json!([{"role": "system", "content": prompt}, {"role": "user", "content": message}]);
        let call =
            gateway.post("/v1/chat/completions", &json!({"model": model, "messages": messages}));
        from(&home, call, key, session).send().ok();
        let body = provider.last().body.to_string();
        ["The lost middle", "4711", "The printer"].map(|text| body.contains(text))
    };
    assert_eq!(sent("full", "owner", "main"), [true, true, false]);
    assert_eq!(sent("full", "owner", "group:7"), [true, false, false]);
    assert_eq!(sent("full", "guest", "main"), [false, false, false]);
    assert_eq!(sent("lean", "owner", "group:8"), [false, false, true]);

    let shown = ask(&home, &gateway, "context", "main", json!({}));
    assert!(shown.as_str().unwrap().contains("Context Injection for 'full'"), "{shown}");
}

#[test]
fn a_gateway_that_the_plugin_started_ends_with_it() {
    let home = home(&Provider::new());
    let mut command = home.command(&["serve", "--listen", "0", "--until-input-ends"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    assert!(child.wait().unwrap().success());
}
