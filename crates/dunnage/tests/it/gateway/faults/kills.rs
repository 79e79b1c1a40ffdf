//! `kill -9`, at moments that are scattered over the writes.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;

use super::*;
use crate::support::gateway::Call;

const KILLS_OF_EACH: usize = 100;

fn wait_a_moment(round: usize) {
    thread::sleep(Duration::from_micros(hash(round) % 60_000));
}

#[test]
#[ignore = "starts 200 processes"]
fn two_hundred_kills_lose_no_finished_turn() {
    thread::scope(|scope| {
        scope.spawn(kill_chats);
        scope.spawn(kill_gateways);
    });
}

/// A turn is finished once its reply's line has been ended.
fn kill_chats() {
    let provider = Provider::new().respond(|request| {
        Says::text(format!("Re: {}", request.text_of("user").lines().last().unwrap()))
    });
    let home = home(&provider, CHAT, "contextProfile: {tools: false}");
    let mut finished = Vec::new();
    for round in 0..KILLS_OF_EACH {
        let lines: String = (0..200).map(|turn| format!("Round {round}, turn {turn}\n")).collect();
        let mut command = home.command(&["chat"]);
        let mut chat = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        chat.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
        let (mut output, mut shown) = (BufReader::new(chat.stdout.take().unwrap()), String::new());
        assert!(output.read_line(&mut shown).unwrap() > 0, "the store must open after a kill");
        wait_a_moment(round);
        chat.kill().unwrap();
        chat.wait().unwrap();
        while output.read_line(&mut shown).unwrap() > 0 {}
        finished.extend(shown.rsplit_once('\n').unwrap().0.lines().map(str::to_owned));
    }

    home.chat(&["The end"]).succeeds();
    let history = provider.last();
    let (asked, answered) = (history.text_of("user"), history.text_of("assistant"));
    let whole: Vec<_> = asked.lines().map(|question| format!("Re: {question}")).collect();
    assert_eq!(answered.lines().collect::<Vec<_>>(), whole[..whole.len() - 1]);
    // A kill between storing a turn and showing its end leaves one more.
    let mut stored = answered.lines();
    assert!(finished.iter().all(|turn| stored.any(|it| it == turn)));
}

/// Whatever has reached the provider was committed, so it is sent the same way ever after.
fn kill_gateways() {
    let provider = summariser();
    let home = home(&provider, CHAT, "contextWindow: 1024");
    let numbered = |round: usize, turn: usize| {
        let name = format!("{round}.{turn}");
        with(long_history(&name), json!({"user": name}))
    };
    for round in 0..KILLS_OF_EACH {
        let gateway = Gateway::start(&home);
        let url = format!("{}{COMPLETIONS}", gateway.url);
        let (answered, first) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || {
                let post = |turn| Call::post(&url, &numbered(round, turn)).try_send();
                for reply in (0..200).map_while(post) {
                    answered.send(reply.ok()).unwrap();
                }
            });
            first.recv().unwrap();
            wait_a_moment(round);
            drop(gateway);
        });
    }

    let name = |request: &Received| request.body["user"].as_str().map(str::to_owned);
    let sent: HashMap<_, _> =
        provider.requests().into_iter().filter_map(|it| Some((name(&it)?, it))).collect();
    assert!(sent.len() >= KILLS_OF_EACH);
    let gateway = Gateway::start(&home);
    for (name, before) in sent {
        send(&gateway, CHAT, &with(long_history(&name), json!({"user": name}))).ok();
        assert!(before.body.to_string().contains("Summary"));
        assert_eq!(provider.last().bytes, before.bytes);
    }
}
