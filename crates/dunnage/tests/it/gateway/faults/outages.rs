//! A store that is locked, gone or silent.

use std::io;
use std::net::{Shutdown, TcpListener};
use std::sync::{Arc, Mutex};

use sqlx::{AnyConnection, Connection, Executor};

use super::*;

fn survives_a_lock(home: Home, provider: &Provider, url: &str, lock: &'static str) {
    let gateway = Gateway::start(&home);
    assert!(!serves_degraded(&gateway, "before the lock"));
    sqlx::any::install_default_drivers();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let mut other = runtime.block_on(AnyConnection::connect(url)).unwrap();
    runtime.block_on(other.execute(lock)).unwrap();
    assert!(serves_degraded(&gateway, "during the lock"));
    runtime.block_on(other.close()).unwrap();
    eventually(|| gateway.get("/healthz").send().json()["status"] == "ok");
    recovers(&gateway, provider, "after the lock");
}

#[test]
#[ignore = "waits for the gateway to try again"]
fn it_serves_while_sqlite_is_locked_and_then_recovers() {
    let provider = summariser();
    let home = home(&provider, CHAT, "contextWindow: 1024");
    let url = format!("sqlite://{}", home.path("dunnage/store.db").display());
    survives_a_lock(home, &provider, &url, "BEGIN EXCLUSIVE");
}

#[test]
#[ignore = "needs a database at DUNNAGE_TEST_POSTGRES_URL"]
fn it_serves_while_postgres_is_locked_and_then_recovers() {
    let provider = summariser();
    let home = with_store(home(&provider, CHAT, "contextWindow: 1024"), &postgres_url());
    survives_a_lock(home, &provider, &postgres_url(), "BEGIN; LOCK TABLE derived");
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Up,
    Down,
    Silent,
}

/// Carries connections to PostgreSQL, which other tests share and so cannot be stopped.
struct Cable {
    url: String,
    state: Arc<Mutex<(Line, Vec<TcpStream>)>>,
}

impl Cable {
    fn new(line: Line) -> Self {
        let mut url = reqwest::Url::parse(&postgres_url()).unwrap();
        let server = url.socket_addrs(|| Some(5432)).unwrap()[0];
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
        let state = Arc::new(Mutex::new((line, Vec::new())));
        let shared = state.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let (line, open) = &mut *shared.lock().unwrap();
                if *line == Line::Up {
                    let far = TcpStream::connect(server).unwrap();
                    carry(&near, &far);
                    carry(&far, &near);
                    open.push(far);
                }
                open.extend((*line != Line::Down).then_some(near));
            }
        });
        Self { url: url.into(), state }
    }

    /// Breaks every connection that is open.
    fn switch(&self, line: Line) {
        let (_, open) = std::mem::replace(&mut *self.state.lock().unwrap(), (line, Vec::new()));
        open.iter().for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
    }
}

fn carry(from: &TcpStream, to: &TcpStream) {
    let [mut from, mut to] = [from, to].map(|end| end.try_clone().unwrap());
    std::thread::spawn(move || io::copy(&mut from, &mut to));
}

#[test]
#[ignore = "needs a database at DUNNAGE_TEST_POSTGRES_URL"]
fn it_starts_without_postgres_serves_when_it_falls_silent_and_recovers_from_both() {
    let (provider, cable) = (summariser(), Cable::new(Line::Down));
    let home = with_store(home(&provider, CHAT, "contextWindow: 1024"), &cable.url);
    let gateway = Gateway::start(&home);
    for (outage, topic) in [(Line::Down, "down"), (Line::Silent, "silent")] {
        cable.switch(outage);
        assert!(serves_degraded(&gateway, topic));
        cable.switch(Line::Up);
        recovers(&gateway, &provider, topic);
    }
}
