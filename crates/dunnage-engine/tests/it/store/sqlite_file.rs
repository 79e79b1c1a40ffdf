//! What the default store leaves on the disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use dunnage_engine::store::Derived;

use super::{Site, session, turn};

fn files(site: &Site) -> Vec<PathBuf> {
    fs::read_dir(site.data_dir()).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn looking_creates_nothing() {
    let site = Site::sqlite();
    assert_eq!(site.open().current(&session("main")).await.unwrap(), None);
    assert_eq!(site.open().conversations().await.unwrap(), []);
    assert!(!site.data_dir().exists());
}

#[tokio::test]
async fn only_the_owner_can_read_it() {
    let site = Site::sqlite();
    let store = site.open();
    store.resume(&session("main")).await.unwrap();
    assert_eq!(files(&site).len(), 3, "the store, its log and the log's index");
    for path in files(&site).into_iter().chain([site.data_dir()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn deleted_text_is_in_no_file() {
    let site = Site::sqlite();
    let on_disk = || {
        let holds = |path: &PathBuf| fs::read(path).unwrap().windows(6).any(|it| it == b"zebra7");
        files(&site).iter().any(holds)
    };
    let store = site.open();
    let doomed = store.resume(&session("group:zebra7")).await.unwrap();
    let kept = store.resume(&session("main")).await.unwrap();
    for size in 0..40 {
        store.append(&doomed, "a", &turn(&"zebra7 ".repeat(size * size), "")).await.unwrap();
        store.append(&kept, "a", &turn("q", "a")).await.unwrap();
    }
    let summary = Derived { depth: 1, anchor: "a".into(), revision: 0, text: "zebra7".into() };
    store.save_summary(&doomed.scope(), "line", summary).await.unwrap();
    assert!(on_disk());

    store.delete(&session("group:zebra7")).await.unwrap();
    assert!(!on_disk());
}

#[tokio::test]
async fn a_file_that_is_no_store_is_named_and_left_alone() {
    let site = Site::sqlite();
    let file = site.data_dir().join("store.db");
    fs::create_dir(site.data_dir()).unwrap();
    fs::write(&file, "some notes, not a database").unwrap();
    let error = site.open().resume(&session("main")).await.unwrap_err().to_string();
    assert!(error.contains("store.db: it is damaged"), "{error}");
    assert_eq!(fs::read_to_string(file).unwrap(), "some notes, not a database");
}
