use std::fs;

use serde_json::{Value, json};

use super::{DIRS, manifest};
use crate::support::gateway::{Gateway, eventually};
use crate::support::home::Home;
use crate::support::provider::{Provider, Says};
use crate::support::setups::{CHAT, config};

const PATH: &str = "/v1/chat/completions";

fn lean(prompt: &str) -> String {
    format!("extends: openclaw/small\nspec: {{common: {{systemPrompt: {{text: {prompt}}}}}}}")
}

fn home(provider: &Provider) -> Home {
    let aliases = [("a", "agentProfile: acme/p"), ("plain", "")];
    Home::new().config(&(config(provider, CHAT, &aliases) + DIRS)).pack("p", &lean("First."))
}

fn request(alias: &str) -> Value {
    let tools = ["read", "browser", "invoice"]
        .map(|name| json!({"type": "function", "function": {"name": name}}));
    json!({"model": alias, "messages": [{"role": "user", "content": "Hello"}], "tools": tools})
}

#[test]
fn a_request_in_flight_keeps_its_profile_and_a_later_one_never_falls_back() {
    let provider = Provider::new();
    let home = home(&provider);
    let gateway = Gateway::start(&home);
    let folder = home.path("profiles/p");
    // The pack goes while the model is asking for a tool, which makes the request run again.
    let provider = provider.respond(move |request| match fs::remove_dir_all(&folder) {
        Ok(()) => Says::call(request.tool_names().last().unwrap(), json!({"query": "invoice"})),
        Err(_) => Says::text("Done."),
    });
    gateway.post(PATH, &request("a")).send().ok();
    assert_eq!(provider.requests().len(), 2);
    assert!(provider.last().text_of("system").contains("First."));

    eventually(|| gateway.post(PATH, &request("a")).send().status != 200);
    gateway.post(PATH, &request("a")).send().refused(500, "AGENT_PROFILE_INVALID");
    gateway.post(PATH, &request("plain")).send().ok();
}

#[test]
fn an_edited_pack_serves_later_requests() {
    let provider = Provider::new();
    let home = home(&provider);
    let gateway = Gateway::start(&home);
    gateway.post(PATH, &request("a")).send().ok();
    home.write("profiles/p/profile.yaml", manifest("p", &lean("Second.")));
    eventually(|| {
        gateway.post(PATH, &request("a")).send().ok();
        provider.last().text_of("system").contains("Second.")
    });
}

#[test]
fn a_call_to_a_tool_that_lean_hides_never_reaches_the_client() {
    let provider = Provider::new().respond(|_| Says::call("browser", json!({})));
    let home = home(&provider);
    let reply = Gateway::start(&home).post(PATH, &request("a")).send();
    reply.refused(400, "'browser', which the Agent Profile of 'a' does not allow");
}
