//! A real file system that fills up.

use std::fs;
use std::io::{ErrorKind, Read};
use std::process::{Command, Stdio};

use super::*;

#[test]
#[ignore = "needs user namespaces, to mount a small disk"]
fn a_full_disk_loses_nothing_and_does_not_stop_the_gateway() {
    let provider = summariser();
    let home = home(&provider, CHAT, "contextWindow: 1024");
    let data = home.path("dunnage");
    fs::create_dir(&data).unwrap();
    // The disk lasts until this process reads the end of its input.
    let mut holder = Command::new("unshare")
        .args(["-rm", "sh", "-c", r#"mount -t tmpfs -o size=2m none "$0" && echo && cat"#])
        .arg(&data)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    holder.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let id = holder.id().to_string();
    let home = home.under(&["nsenter", "-U", "-m", "--preserve-credentials", "-t", &id]);
    let filler = format!("/proc/{id}/root{}/filler", data.display());
    let fill = || {
        assert_eq!(fs::write(&filler, vec![1; 2 * MIB]).unwrap_err().kind(), ErrorKind::StorageFull)
    };

    home.chat(&["Before the disk filled"]).succeeds();
    fill();
    // Opening the store may free the room of its last log, which is soon used up.
    home.chat(&["While it lasts"; 40]).fails().notes("the disk is full");
    fs::remove_file(&filler).unwrap();

    let gateway = Gateway::start(&home);
    assert!(!serves_degraded(&gateway, "with room"));
    fill();
    home.chat(&["Without room"]).fails().notes("the disk is full");
    assert!(serves_degraded(&gateway, "without room"));
    // By now the store has been tried again, and it can be read.
    std::thread::sleep(Duration::from_secs(8));
    assert_eq!(gateway.metric("degraded"), 1);
    fs::remove_file(&filler).unwrap();
    recovers(&gateway, &provider, "with room again");

    home.chat(&["After it was cleared"]).succeeds();
    let shown = home.run(&["sessions", "show"]).succeeds();
    shown.prints("Before the disk").prints("After it").never_shows("Without room");
    drop(holder.stdin.take());
    holder.wait().unwrap();
}
