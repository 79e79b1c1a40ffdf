use dunnage_core::policy::Selection;
use dunnage_core::report::{Kind, Outcome};

use super::*;

const PROMPT: &str = "<!-- openclaw:attempt:STABLE -->
You are an assistant.
## Tooling
- read: Reads
- exec: Runs
- tool_call
### Deferred Tool Schemas
- browser (browser): Browses
- tts (core): Speaks

Call them through tool_call.
The AGENTS.md Tools section is advice.
Aloud: use `tts`.
## Safety
Do no harm.
## Skills
Pick one.
<available_skills>
  <skill>
    <name>notion</name>
    <description>Pages</description>
    <location>/skills/notion/SKILL.md</location>
  </skill>
</available_skills>
## Workspace
Working directory: /w
# Project Context
## /w/AGENTS.md
## Safety
```
an open fence
## /w/SOUL.md
Be kind.
## /w/USER.md
Likes tea.
<!-- /openclaw:attempt:STABLE -->
<!-- openclaw:attempt:DYNAMIC -->
## Temporal Context
Current date: 2027-01-02
For the time, use `session_status`.
## Team Custom
Wave first.
<!-- /openclaw:attempt:DYNAMIC -->";

const TAIL: &str = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nnone";

fn request(reply_limit: usize) -> Value {
    let tools = ["read", "exec", "tool_call"]
        .map(|name| json!({"type": "function", "function": {"name": name, "parameters": {}}}));
    let messages = [("system", PROMPT), ("user", "Hello"), ("user", TAIL)]
        .map(|(role, text)| json!({"role": role, "content": text}));
    json!({"model": "model", "messages": messages, "tools": tools, "tool_choice": "auto", "max_completion_tokens": reply_limit})
}

#[test]
fn a_request_that_needs_no_change_passes_intact_and_is_still_itemised() {
    let policy = policy(200_000);
    let draft = received(&policy, &request(4_096));
    let fitted = fitted(&draft, &policy);
    assert_eq!(body(&fitted), request(4_096));
    let names = |kind| {
        fitted.report.of_kind(kind).map(|decision| decision.name.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(names(Kind::File), ["SOUL.md", "AGENTS.md", "USER.md"]);
    assert_eq!(names(Kind::Tool), ["browser", "tts", "read", "exec", "tool_call"]);
    assert_eq!(names(Kind::Skill), ["notion"]);
}

#[test]
fn a_chat_only_model_gets_nothing_about_acting() {
    let mut policy = policy(8_192);
    (policy.tools.value, policy.skills.value) = (Selection::None, Selection::None);
    policy.files = Some(Setting::new(vec!["USER.md".into()], "contextProfile"));
    let draft = received(&policy, &request(1));
    let expected = "## Safety\nDo no harm.\n\n## USER.md\nLikes tea.\n\nYou have no tools: you cannot run commands or read files.\n\n\
                    ## Temporal Context\nCurrent date: 2027-01-02\n\n## Team Custom\nWave first.";
    let messages = [("system", expected), ("user", "Hello"), ("user", TAIL)]
        .map(|(role, text)| json!({"role": role, "content": text}));
    assert_eq!(
        body(&fitted(&draft, &policy)),
        json!({"model": "model", "messages": messages, "max_completion_tokens": 4_096})
    );
}

#[test]
fn an_excluded_tool_is_nowhere_in_the_prompt_and_an_allowed_deferred_one_keeps_its_dispatcher() {
    let mut policy = policy(200_000);
    policy.tools.value = Selection::Only(vec!["read".to_owned(), "browser".to_owned()]);
    let draft = received(&policy, &request(4_096));
    let fitted = fitted(&draft, &policy);
    let system = system(&fitted);
    assert_eq!(tool_names(&fitted), ["read", "tool_call"]);
    assert!(system.starts_with("## SOUL.md") && system.contains("- browser (browser)"));
    assert!(!system.contains("tts") && !system.contains("exec"), "{system}");
    assert_eq!(decision(&fitted.report, "tts").outcome, Outcome::Excluded);

    for arguments in [r#"{"id":"openclaw:core:tts"}"#, r#"{"toolId":"tts"}"#, r#"{"name":"tts"}"#] {
        let call = Call {
            id: "1".to_owned(),
            name: "tool_call".to_owned(),
            arguments: arguments.to_owned(),
        };
        assert_eq!(draft.harness().called_tool(&call), "tts");
    }
}
