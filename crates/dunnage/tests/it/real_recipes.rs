//! The recipes of docs/clients.md, as they are printed.

use std::process::Command;

use serde_json::json;

use crate::support::gateway::Gateway;
use crate::support::home::{Home, Run, repository};
use crate::support::provider::{Provider, Says};
use crate::support::real;
use crate::support::setups::{CHAT, config};

#[test]
#[ignore = "needs the Python SDKs and LLM"]
fn each_recipe_gets_its_answer() {
    let provider = Provider::new().respond(|request| match request.tool_names().first() {
        Some(tool) if request.text_of("tool").is_empty() => Says::call(tool, json!({})),
        _ => Says::text("The tide is in."),
    });
    let home = Home::new().config(&config(&provider, CHAT, &[("small", "contextWindow: 8192")]));
    let gateway = Gateway::start(&home);
    let page = std::fs::read_to_string(repository().join("docs/clients.md")).unwrap();
    let page = page.replace("http://127.0.0.1:8787", &gateway.url);
    let path = format!("{}:/usr/bin:/bin", real::tool("python/bin").display());
    for block in page.split("```").skip(1).step_by(2) {
        let (program, recipe) = block.split_once('\n').unwrap();
        let mut command = Command::new(program);
        command.env_clear().env("PATH", &path).env("HOME", home.path("")).args(["-c", recipe]);
        Run::from(command.output().unwrap()).succeeds().prints("The tide is in.");
    }
    assert_eq!((provider.requests().len(), provider.rejections().len()), (4, 0));
}
