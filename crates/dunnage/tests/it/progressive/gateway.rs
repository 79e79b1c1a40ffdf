//! Progressive context for clients that bring their own prompt and tools.

use super::*;
use crate::support::gateway::Gateway;
use crate::support::provider::Says;

const OPENCLAW: &str = "<!-- openclaw:attempt:STABLE -->\nYou are a personal assistant.\n\
    ## Workspace\nWorking directory: /w\n# Project Context\n\
    ## /w/SOUL.md\n{sent SOUL}\n## /w/IDENTITY.md\n{sent IDENTITY}\n## /w/SKILLS.md\n{sent SKILLS}\n\
    <!-- /openclaw:attempt:STABLE -->\n## Runtime\nmodel=m\n";

/// Sends `turns`, each but the last with a reply, as the researcher.
fn ask(gateway: &Gateway, system: &str, tools: &[&str], turns: &[&str]) -> Value {
    let said = |role: &str, text: &str| json!({"role": role, "content": text});
    let mut messages = vec![said("system", system)];
    messages.extend(turns.iter().flat_map(|text| [said("user", text), said("assistant", "ok")]));
    messages.pop();
    let tool = |name| json!({"type": "function", "function": {"name": name, "parameters": {"type": "object"}}});
    let body = json!({"model": "m", "messages": messages, "tools": tools.iter().map(tool).collect::<Vec<_>>()});
    let call = gateway.post("/v1/chat/completions", &body);
    gateway.report(&call.header("x-dunnage-session", "agent:researcher:main").send().ok())
}

#[test]
fn an_openclaw_prompt_is_filtered_and_closed_and_its_pointers_name_the_loader() {
    let provider = Provider::new();
    let home = home(&provider, "", full());
    let gateway = Gateway::start(&home);
    ask(&gateway, OPENCLAW, &["read"], &["hi"]);
    let first = provider.last().text_of("system");
    assert_eq!(
        files_in(&first),
        "agents/researcher/SOUL agents/GLOBAL agents/SHARED-TOOLS agents/BUSINESS"
    );
    assert!(first.contains("Identity details available on demand."));

    let report = ask(&gateway, OPENCLAW, &["read"], &["hi", "Do refunds need a second signature?"]);
    assert_eq!(report["epoch"]["started"], "reminder");
    assert_eq!(decision(&report, "agents/GLOBAL.md").0, "deferred");
    let second = provider.last();
    let before = first.split_once("## GLOBAL.md").unwrap().0;
    assert!(
        second
            .text_of("system")
            .starts_with(&format!("{before}Keep to the rules. Ask load_context"))
    );
    assert!(second.text_of("user").contains("200 euros"));
    assert!(!second.body.to_string().contains("workspace_context"));
    assert!(!second.text_of("system").contains("memory"), "the session is not the owner's");
}

#[test]
fn the_loader_reaches_a_reference_file_but_not_the_owners_memory() {
    let load =
        |query: &str| [Says::call("load_context", json!({"query": query})), Says::text("ok")];
    let provider = Provider::new()
        .script(["personal", "global#vouchers", "memory"].map(load).into_iter().flatten());
    let home = home(&provider, "injectWorkspace: true", full());
    let gateway = Gateway::start(&home);
    let loaded = |message| {
        ask(&gateway, "Be brief.", &["read"], &[message]);
        provider.last().text_of("user")
    };
    assert!(loaded("one").contains("{agents/PERSONAL}"));
    assert!(loaded("two").contains("### Vouchers"));
    assert!(!loaded("three").contains("MEMORY}"));
}

#[test]
fn a_clients_own_workspace_context_takes_the_loaders_place() {
    let provider = Provider::new();
    let home = home(&provider, "", full());
    ask(&Gateway::start(&home), OPENCLAW, &["read", "workspace_context"], &["hi", "thanks"]);
    assert_eq!(provider.last().tool_names(), ["read", "workspace_context"]);
    assert!(provider.last().text_of("system").contains("Ask workspace_context for them."));
}

#[test]
fn a_plain_client_gets_none_of_it() {
    let provider = Provider::new();
    let home = home(&provider, "", full());
    ask(&Gateway::start(&home), "Be brief.", &["read"], &["hi"]);
    assert_eq!(provider.last().text_of("system"), "Be brief.");
    assert_eq!(provider.last().tool_names(), ["read"]);
}
