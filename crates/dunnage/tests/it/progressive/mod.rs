//! Progressive context, by what reaches the provider.

mod agents;
mod gateway;
mod lookups;
mod privacy;
mod shared_team;
mod turns;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::home::Home;
use crate::support::provider::{Provider, Received};
use crate::support::setups::{CHAT, config};

const GLOBAL: &str = "# Global\nWork is done in the open.\n\n## Refunds\nRefunds above 200 euros need a \
    second signature.\n\n```sh\n# not a heading\n```\n\n### Vouchers\nVouchers last a year.\n\n\
    ## Deployments\nDeployments stop on Friday at noon.\n";

fn minimal() -> Value {
    json!({
        "sharedDir": "agents",
        "globalFiles": {"global": "GLOBAL.md"},
        "agents": {"*": {"firstTurnFiles": ["GLOBAL.md"]}},
    })
}

pub(crate) fn full() -> Value {
    json!({
        "sharedDir": "agents",
        "globalFiles": {
            "global": "GLOBAL.md", "global-ref": "GLOBAL-REF.md", "shared-tools": "SHARED-TOOLS.md",
            "business": "BUSINESS.md", "personal": "PERSONAL.md",
        },
        "agentFiles": {"tools": "TOOLS.md", "memory": "MEMORY.md", "heartbeat": "HEARTBEAT.md", "soul": "SOUL.md"},
        "compactReminderFile": "COMPACT-REMINDER.md",
        "contextRoutingIndexFile": "CONTEXT-ROUTING.md",
        "agents": {
            "*": {
                "firstTurnFiles": ["GLOBAL.md", "SHARED-TOOLS.md"],
                "bootstrapKeep": ["AGENTS.md", "SOUL.md", "USER.md", "HEARTBEAT.md", "TOOLS.md"],
                "bootstrapCompact": {
                    "MEMORY.md": "Long-term memory available on demand via workspace_context.",
                    "IDENTITY.md": "Identity details available on demand.",
                    "BOOTSTRAP.md": "Bootstrap details available on demand.",
                },
            },
            "main": {
                "firstTurnFiles": ["SHARED-TOOLS.md"],
                "injectRoutingIndex": true,
                "bootstrapKeep": ["AGENTS.md", "SOUL.md", "USER.md", "HEARTBEAT.md"],
            },
            "researcher": {"firstTurnFiles": ["GLOBAL.md", "SHARED-TOOLS.md", "BUSINESS.md"]},
        },
        "skipAgents": ["helper-bot"],
        "bootstrapDedup": true,
    })
}

pub(crate) fn entry(settings: Value) -> Value {
    json!({"entries": {"progressive-context": {"enabled": true, "config": settings}}})
}

fn home(provider: &Provider, alias: &str, settings: Value) -> Home {
    let home = Home::new()
        .config(&config(provider, CHAT, &[("m", alias)]))
        .file("openclaw.json", json!({"plugins": entry(settings)}).to_string());
    write_workspace(&home);
    home
}

/// Each file but GLOBAL.md holds its own path in braces, as `{agents/BUSINESS}`.
pub(crate) fn write_workspace(home: &Home) {
    home.write("workspace/agents/GLOBAL.md", GLOBAL);
    home.write(
        "workspace/COMPACT-REMINDER.md",
        "Keep to the rules. Ask workspace_context for them.",
    );
    let names = "SOUL IDENTITY AGENTS USER TOOLS SKILLS MEMORY HEARTBEAT BOOTSTRAP CONTEXT-ROUTING \
        agents/GLOBAL-REF agents/SHARED-TOOLS agents/BUSINESS agents/PERSONAL agents/researcher/SOUL \
        agents/researcher/MEMORY";
    for name in names.split_whitespace() {
        home.write(&format!("workspace/{name}.md"), format!("{{{name}}}\n"));
    }
}

/// The files whose text is in the prompt, in order.
fn files_in(prompt: &str) -> String {
    let names = prompt.lines().filter_map(|line| match line {
        "# Global" => Some("agents/GLOBAL"),
        _ => line.strip_prefix('{')?.strip_suffix('}'),
    });
    names.collect::<Vec<_>>().join(" ")
}

fn converse(home: &Home, provider: &Provider, args: &[&str], lines: &[&str]) -> Vec<Arc<Received>> {
    let before = provider.requests().len();
    home.pipe(&[&["chat"], args].concat(), &(lines.join("\n") + "\n")).succeeds();
    assert_eq!(provider.rejections(), [""; 0]);
    provider.requests().split_off(before)
}

fn decision<'r>(report: &'r Value, name: &str) -> (&'r str, &'r str) {
    let mut decisions = report["decisions"].as_array().unwrap().iter();
    let found =
        decisions.find(|it| it["name"] == name).unwrap_or_else(|| panic!("{name}: {report}"));
    (found["outcome"].as_str().unwrap(), found["reason"].as_str().unwrap())
}
