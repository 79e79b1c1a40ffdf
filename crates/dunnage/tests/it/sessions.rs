use std::fs;

use dunnage_core::request::{Content, Part, Role};
use dunnage_engine::config::{Config, Env, Sources};
use dunnage_engine::session::SessionKey;
use dunnage_engine::store::Store;
use dunnage_engine::tools::scratch_folder;

use crate::support::home::Home;

/// Three sessions, of which main has had two conversations.
#[tokio::main(flavor = "current_thread")]
async fn used_home() -> Home {
    let home = Home::new();
    let store = Store::new(&home.path("dunnage"), None);
    for (key, question) in [
        ("main", "Good morning. The invoices go to the Lisbon office. Thanks."),
        ("main", "明天的会议改到下午"),
        ("group:7", "clear \u{1b}[2J\0\r\u{9b} this invoice"),
        ("agent:ops:main", "restart the server"),
    ] {
        let turn = [(Role::User, question), (Role::Assistant, "Noted.")]
            .map(|(role, text)| Content::new(role, vec![Part::Text(text.to_owned())]));
        let conversation = store.start(&SessionKey::parse(Some(key), None).unwrap()).await.unwrap();
        store.append(&conversation, "large", &turn).await.unwrap();
    }
    home
}

#[test]
fn an_unused_home_has_no_sessions_and_gets_no_store() {
    let home = Home::new();
    home.run(&["sessions", "list"]).succeeds().notes("No sessions");
    home.run(&["sessions", "search", "x"]).succeeds().notes("No message");
    for command in ["show", "export", "delete"] {
        home.run(&["sessions", command, "group:1"]).fails().notes("no session 'group:1'");
    }
    assert!(!home.path("dunnage").exists());
}

#[test]
fn sessions_are_listed_by_agent() {
    let home = used_home();
    home.run(&["sessions", "list"]).succeeds().prints("agent:ops:main").prints("group:7");
    let listed = home.run(&["sessions", "list", "--agent", "main", "--json"]).json();
    let main = listed.as_array().unwrap().iter().find(|it| it["session"] == "main").unwrap();
    assert_eq!((&main["conversations"], &main["messages"]), (&2.into(), &4.into()));
    assert_eq!(listed.as_array().unwrap().len(), 2);
}

#[test]
fn any_conversation_is_shown_and_its_text_stays_text() {
    let home = used_home();
    let show = |args: &[&str]| home.run(&[&["sessions", "show"], args].concat());
    show(&[]).succeeds().prints("conversation 2 of 2").prints("会议").never_shows("Lisbon");
    show(&["--conversation", "1"]).succeeds().prints("Lisbon");
    show(&["--conversation", "3"]).fails().notes("conversations 1 to 2");
    show(&["--agent", "ops"]).succeeds().prints("restart the server");
    show(&["--session", "group:7"]).succeeds().never_shows("\u{1b}");
}

#[test]
fn search_reaches_earlier_conversations() {
    let home = used_home();
    let search = |args: &[&str]| home.run(&[&["sessions", "search"], args].concat()).succeeds();
    search(&["invoice", "--session", "main"])
        .prints("main, conversation 1, #1 user")
        .prints("\n  The invoices go to the Lisbon office.\n")
        .never_shows("group:7");
    assert_eq!(search(&["会议", "--json"]).json()[0]["conversation"], 2);
    assert_eq!(search(&["invoice", "--limit", "1", "--json"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn an_export_moves_to_another_home_unchanged() {
    let (from, to) = (used_home(), Home::new());
    let export = from.run(&["sessions", "export"]).succeeds().stdout;
    to.write("backup.jsonl", &export);
    to.run(&["sessions", "import", ".openclaw/backup.jsonl"]).succeeds().prints("4 conversations");
    let show = ["sessions", "show", "group:7", "--json"];
    assert_eq!(to.run(&show).json(), from.run(&show).json());

    from.write("backup.jsonl", &export);
    from.run(&["sessions", "import", ".openclaw/backup.jsonl"]).succeeds().prints("0 turns");
    from.run(&["sessions", "export", "group:7"]).succeeds().never_shows("Lisbon");
}

#[test]
fn delete_takes_one_named_session_with_its_scratch_folder() {
    let home = used_home();
    let env = Env::from_iter([("OPENCLAW_STATE_DIR", home.path("").display().to_string())]);
    let config = Config::load_with(&Sources::default(), env).unwrap();
    let scratch = scratch_folder(&config, &SessionKey::default());
    fs::create_dir_all(scratch.join("draft")).unwrap();

    assert_eq!(home.run(&["sessions", "delete"]).code, Some(2));
    home.run(&["sessions", "delete", "main"]).succeeds().prints("Deleted main (2 conversations)");
    home.run(&["sessions", "export"]).never_shows("Lisbon").prints("restart the server");
    assert!(!scratch.exists());
}
