//! The manual says what the program does.
//!
//! A page's `console tested` blocks run in order in one home: an empty one if the page runs
//! `dunnage init`, else the example. `...` stands for any text.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::home::{Home, repository};

fn pages() -> impl Iterator<Item = PathBuf> {
    let files =
        ["", "docs"].into_iter().flat_map(|dir| fs::read_dir(repository().join(dir)).unwrap());
    files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("md".as_ref()))
}

/// Each command, with what it should print.
fn transcripts(page: &str) -> Vec<(&str, &str)> {
    let blocks =
        page.split("```console tested").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let commands = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    commands.map(|text| text.split_once('\n').unwrap_or((text, ""))).collect()
}

fn matches(expected: &str, printed: &str) -> bool {
    let Some((start, rest)) = expected.split_once("...") else { return expected == printed };
    printed.strip_prefix(start).is_some_and(|printed| {
        let ends = printed.char_indices().map(|(at, _)| at).chain([printed.len()]);
        ends.into_iter().any(|at| matches(rest, &printed[at..]))
    })
}

fn run(user: &Path, line: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_dunnage")).parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec 2>&1; {}", line.replace("cargo run -q --", "dunnage"))]);
    shell.current_dir(user).env_clear().env("HOME", user);
    let output =
        shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display())).output().unwrap();
    String::from_utf8(output.stdout).unwrap().replace(user.to_str().unwrap(), "/home/me")
}

#[test]
fn commands_print_what_the_docs_show() {
    let mut commands = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let home = if text.contains("$ dunnage init") { Home::new() } else { Home::example() };
        let user = home.path("").parent().unwrap().to_owned();
        for folder in ["examples", "bench"] {
            symlink(repository().join(folder), user.join(folder)).unwrap();
        }
        for (line, expected) in transcripts(&text) {
            let printed = run(&user, line);
            assert!(
                matches(expected.trim(), printed.trim()),
                "{}: {line}\n{printed}",
                page.display()
            );
            commands += 1;
        }
    }
    assert!(commands > 0);
}

#[test]
fn the_librarys_page_shows_the_example_that_is_compiled() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    assert!(read("docs/library.md").contains(&read("crates/dunnage-core/examples/fit.rs")));
}
