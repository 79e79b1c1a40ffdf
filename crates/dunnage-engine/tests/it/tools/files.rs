use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use regex::Regex;
use serde_json::json;

use super::Machine;

fn with_file(name: &str, content: impl AsRef<[u8]>) -> Machine {
    let machine = Machine::new("", &[]);
    machine.write(&format!("home/workspace/{name}"), content);
    machine
}

#[tokio::test]
async fn following_the_pages_gives_the_whole_file() {
    let lines: String = (1..=900).map(|n| format!("line {n}\n")).collect();
    let text = format!("{lines}{}\n{lines}end", "长".repeat(3000));
    let machine = with_file("long.txt", &text);
    let tools = machine.tools("main");
    let pointer =
        r"(?:\n\[Line \d+ goes on|\[Lines .*)\. Continue with offset=(\d+)(?:, column=(\d+))?\.\]$";
    let pointer = Regex::new(pointer).unwrap();

    let (mut whole, mut arguments) = (String::new(), json!({"path": "long.txt"}));
    loop {
        let page = tools.read(arguments).await.unwrap();
        assert!(page.len() < 2200, "{}", page.len());
        whole += &pointer.replace(&page, "");
        let Some(next) = pointer.captures(&page) else { break };
        let column = next.get(2).map(|column| column.as_str());
        arguments = json!({"path": "long.txt", "offset": &next[1], "column": column});
    }
    assert_eq!(whole, text);

    let two = tools.read(json!({"path": "long.txt", "offset": 2, "limit": 2})).await.unwrap();
    assert_eq!(two, "line 2\nline 3\n[Lines 2-3 of 1802. Continue with offset=4.]");
}

#[tokio::test]
async fn a_folder_is_listed() {
    let machine = with_file("notes/a.md", "");
    let tools = machine.tools("main");
    assert_eq!(tools.read(json!({"path": "."})).await.unwrap(), "notes/\n");
    assert_eq!(tools.read(json!({"path": "notes"})).await.unwrap(), "a.md\n");
}

#[tokio::test]
async fn a_note_is_added_on_its_own_line_however_the_file_was_saved() {
    let utf16: Vec<u8> = "\u{feff}- old\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [b"- old".as_slice(), b"- old\n", &utf16] {
        let machine = with_file("Memory.md", saved);
        let note = json!({"path": "MEMORY.md", "content": "- new", "append": "True"});
        machine.tools("main").write(note).await.unwrap();
        assert_eq!(machine.read("home/workspace/Memory.md"), "- old\n- new");
    }
}

#[tokio::test]
async fn a_file_is_replaced_at_once_and_keeps_its_mode() {
    let machine = with_file("run.sh", "old");
    let path = machine.path("home/workspace/run.sh");
    fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();
    let reader = fs::File::open(&path).unwrap();
    let tools = machine.tools("main");
    tools.write(json!({"path": "run.sh", "content": "new"})).await.unwrap();

    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(machine.read("home/workspace/run.sh"), "new");
    assert_eq!(fs::metadata(path).unwrap().mode() & 0o777, 0o750);
    tools.write(json!({"path": "a/b/c.txt", "content": "deep"})).await.unwrap();
    assert_eq!(machine.read("home/workspace/a/b/c.txt"), "deep");
}

#[tokio::test]
async fn a_bad_call_says_what_is_wrong_and_changes_nothing() {
    let machine = with_file("a.txt", "kept\n");
    machine.write("home/workspace/image.png", b"\x89PNG\0");
    let tools = machine.tools("main");
    for (tool, arguments, reason) in [
        ("write_file", r#"{"path": "a.txt", "content": "cut sh"#, "EOF while parsing"),
        ("write_file", r#"{"path": "a.txt"}"#, "missing field `content`"),
        ("write_file", r#"{"path": "a.txt", "content": "", "mode": "a"}"#, "unknown field `mode`"),
        ("write_file", r#"{"path": "a.txt", "content": "", "append": "ok"}"#, "expected a boolean"),
        ("write_file", r#"{"path": "", "content": ""}"#, "not a plain file"),
        ("write_file", r#"{"path": "../a", "content": ""}"#, "may write to: the working folder"),
        ("read_file", "", "missing field `path`"),
        ("read_file", r#"["a.txt"]"#, "a JSON object of this schema"),
        ("read_file", r#"{"path": "a.txt", "offset": 5}"#, "past the end"),
        ("read_file", r#"{"path": "b.txt"}"#, "No such file"),
        ("read_file", r#"{"path": "image.png"}"#, "is not text"),
    ] {
        let error = tools.call(tool, arguments).await.unwrap_err();
        assert!(error.contains(reason), "{arguments}: {error}");
    }
    assert_eq!(machine.read("home/workspace/a.txt"), "kept\n");
}
