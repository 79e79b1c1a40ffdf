//! What progressive context must not let a session or a profile reach.

use serde_json::json;

use super::{converse, home};
use crate::support::provider::{Provider, Says};

#[test]
fn a_stubbed_memory_is_not_recalled_where_memory_is_off() {
    let provider = Provider::new();
    let settings = json!({"agents": {"*": {"bootstrapCompact": {"MEMORY.md": "On demand."}}}});
    for (profile, is_recalled) in [("{memory: true}", true), ("{memory: false}", false)] {
        let home = home(&provider, &format!("contextProfile: {profile}"), settings.clone());
        home.write("workspace/MEMORY.md", "The safe code is PLUM.");
        let sent = converse(&home, &provider, &[], &["What is the safe code?"]);
        assert_eq!(sent[0].body.to_string().contains("PLUM"), is_recalled, "{profile}");
    }
}

#[test]
fn a_group_can_read_only_the_copies_that_it_is_sent() {
    let provider = Provider::new();
    let home = home(&provider, "", json!({"agents": {"*": {"bootstrapKeep": ["SOUL.md"]}}}));
    let read =
        |name: &str| Says::call("read_file", json!({"path": home.path("workspace").join(name)}));
    let provider = provider.script([
        read("TOOLS.md"),
        read("SOUL.md"),
        read("agents/researcher/SOUL.md"),
        Says::text("So."),
    ]);
    converse(&home, &provider, &["--session", "agent:researcher:group:a"], &["Read them"]);
    let results = provider.last().text_of("tool");
    let is_read =
        ["{TOOLS}", "{SOUL}", "{agents/researcher/SOUL}"].map(|text| results.contains(text));
    assert_eq!(is_read, [false, false, true], "{results}");
}

#[test]
fn an_agents_own_notes_are_private_however_they_are_named() {
    let provider = Provider::new()
        .script([Says::call("workspace_context", json!({"id": "n"})), Says::text("So.")]);
    let files = "contextProfile: {workspaceFiles: [USER.md, agents/researcher/memory/n.md]}";
    let home = home(&provider, files, json!({"globalFiles": {"n": "researcher/memory/n.md"}}));
    home.write("workspace/agents/researcher/memory/n.md", "The safe code is PLUM.");
    converse(&home, &provider, &["--session", "agent:researcher:group:a"], &["Read it"]);
    assert!(!provider.last().body.to_string().contains("PLUM"));
}
