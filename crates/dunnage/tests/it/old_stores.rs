//! Stores that earlier versions wrote. Add one with each migration, and never change one.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::home::{Home, repository};
use crate::support::provider::Provider;
use crate::support::setups::{CHAT, config};

/// Each holds a `store.db`, and the `export.jsonl` that its version made of it.
fn fixtures() -> Vec<PathBuf> {
    let folders = fs::read_dir(repository().join("crates/dunnage/tests/stores")).unwrap();
    let folders: Vec<_> = folders.map(|folder| folder.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

/// All but the first line, which names the format.
fn records(export: &str) -> Vec<Value> {
    export.lines().skip(1).map(|line| line.parse().unwrap()).collect()
}

#[test]
fn an_old_store_and_its_export_open_whole() {
    for fixture in fixtures() {
        let export = fs::read_to_string(fixture.join("export.jsonl")).unwrap();
        let opened =
            Home::new().file("dunnage/store.db", fs::read(fixture.join("store.db")).unwrap());
        let imported = Home::new();
        imported.pipe(&["sessions", "import", "-"], &export).succeeds();
        for home in [opened, imported] {
            let again = home.run(&["sessions", "export"]).succeeds().stdout;
            assert_eq!(records(&again), records(&export), "{fixture:?}");
            let shown = home.run(&["sessions", "show", "--conversation", "1", "--json"]).succeeds();
            shown
                .prints("read_file")
                .prints("Low tide is at six")
                .prints("会议")
                .prints("A thought");
        }
    }
}

#[test]
fn an_old_conversation_goes_on_with_the_summary_that_it_had() {
    for fixture in fixtures() {
        let provider = Provider::new().window(2048);
        Home::new()
            .config(&config(&provider, CHAT, &[("small", "contextWindow: 2048")]))
            .file("dunnage/store.db", fs::read(fixture.join("store.db")).unwrap())
            .chat(&["Where were we?"])
            .succeeds();
        let first = provider.requests()[0].body.to_string();
        assert!(first.contains("They planned the garden."), "{fixture:?}: {first}");
    }
}
