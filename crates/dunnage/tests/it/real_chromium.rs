//! The inspector's page in a real browser. The checks are in `tests/browser`.

use std::process::Command;

use crate::gateway::page::clock_watcher;
use crate::support::gateway::Gateway;
use crate::support::home::{Home, Run, repository};
use crate::support::provider::{Provider, Says};
use crate::support::real::tool;
use crate::support::setups::{CHAT, config};

#[test]
#[ignore = "needs Chromium and Node.js"]
fn the_page_works_in_a_browser() {
    let provider = Provider::new().respond(|_| Says::text("Yes."));
    let config = config(&provider, CHAT, &[("small", "contextWindow: 2048")]);
    let home = Home::new().config(&format!("{config}gateway: {{ownerKey: key-mine}}\n"));
    let gateway = Gateway::start(&home);
    for turns in 1..=14 {
        let request =
            clock_watcher(if turns < 4 { "noon" } else { "one" }, "Tell me a story", turns);
        gateway.post("/v1/chat/completions", &request).key("key-mine").send().ok();
    }

    let mut node = Command::new(tool("node/node_modules/node/bin/node"));
    node.args(["--test", "crates/dunnage/tests/browser/inspector.test.js"])
        .current_dir(repository());
    node.env("DUNNAGE", env!("CARGO_BIN_EXE_dunnage")).env("GATEWAY", &gateway.url);
    Run::from(node.output().unwrap()).succeeds();
}
