//! Colour, the bar, costs, help and completions.

use std::process::Command;

use crate::support::home::{Home, Run};
use crate::support::provider::{Provider, Says};
use crate::support::setups::{CHAT, config, prose};

const ESCAPE: &str = "\u{1b}";

#[test]
fn colour_is_only_where_it_is_wanted() {
    let shown = |home: Home| home.run(&["debug", "context"]).succeeds();
    let forced = || Home::example().env("CLICOLOR_FORCE", "1");
    shown(Home::example()).never_shows(ESCAPE);
    shown(forced()).prints("\u{1b}[32m✓");
    shown(forced().env("NO_COLOR", "1")).never_shows(ESCAPE);
    forced().run(&["debug", "context", "--json"]).never_shows(ESCAPE);
}

#[test]
fn escape_codes_in_a_file_or_a_reply_never_reach_the_terminal() {
    let title = "\u{1b}]0;owned\u{7}\u{9b}2J";
    let provider = Provider::new().script([Says::text(format!("Hi {title}"))]);
    let file = format!("# One\n{}\n# Two {title}\n{}", prose(400), prose(400));
    let home = (Home::new().env("CLICOLOR_FORCE", "1").file("AGENTS.md", file)).config(&config(
        &provider,
        CHAT,
        &[("small", "contextWindow: 1024, contextProfile: {tools: false}")],
    ));
    for command in [&["debug", "context"][..], &["model", "--prompt", "Hi"]] {
        let run = home.run(command).succeeds().prints("\\u001b]0;owned");
        run.never_shows("\u{1b}]").never_shows("\u{7}").never_shows("\u{9b}");
    }
}

#[test]
fn the_bar_fills_as_the_window_does() {
    let alias = ("small", "contextWindow: 3000, contextProfile: {tools: false}");
    let home =
        Home::new().config(&config(&Provider::new(), CHAT, &[alias])).file("USER.md", prose(900));
    let bar = format!("[{}{}{}] 51%", "█".repeat(10), "▒".repeat(6), "·".repeat(14));
    home.run(&["debug", "context", "--message", &prose(585)]).succeeds().prints(&bar);
}

#[test]
fn a_request_is_priced_only_where_the_config_has_prices() {
    let provider = Provider::new().respond(|_| Says::text("Yes.").cached(100));
    let priced = ("priced", "cost: {input: 10, output: 30, cacheRead: 1}");
    let free = ("free", "cost: {input: 0, output: 0}");
    let home = Home::new().config(&config(&provider, CHAT, &[priced, free]));

    let tokens = home.run(&["debug", "context", "--json"]).json()["tokens"].as_f64().unwrap();
    home.run(&["debug", "context"]).prints(&format!("Cost: ${:.4}", tokens * 10.0 / 1e6));
    home.run(&["analyze-prompt-size", "--all-models"])
        .prints("request (priced): $")
        .never_shows("(free)");

    let usage = home.run(&["model", "-p", "Hi", "--json"]).json()["usage"].clone();
    let [input, output] = ["input", "output"].map(|part| usage[part].as_f64().unwrap());
    let cost = ((input - 100.0) * 10.0 + 100.0 + output * 30.0) / 1e6;
    home.run(&["model", "-p", "Hi"]).succeeds().notes(&format!("out: ${cost:.4})"));
    home.run(&["model", "free", "-p", "Hi"]).succeeds().never_shows("$");
}

#[test]
fn bash_completes_a_command_and_help_shows_an_example() {
    let home = Home::new();
    home.run(&["debug", "context", "--help"])
        .succeeds()
        .prints("Examples:\n  dunnage debug context");
    let script = home.run(&["completions", "bash"]).succeeds().stdout;
    home.write("completions", script + "COMP_WORDS=(dunnage anal) COMP_CWORD=1; _dunnage dunnage anal dunnage; echo $COMPREPLY");
    let completed = Command::new("bash").arg(home.path("completions")).output().unwrap();
    Run::from(completed).prints("analyze-prompt-size");
}
