//! Providers and clients that misbehave, below what the strict provider can be made to do.

use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use super::*;

const HEAD: &[u8] =
    b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n";
const END: &[u8] =
    b"data: {\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";

fn frame(text: impl AsRef<[u8]>) -> Vec<u8> {
    [br#"data: {"choices":[{"index":0,"delta":{"content":""#, text.as_ref(), b"\"}}]}\n\n"].concat()
}

/// A gateway in front of a provider that does one thing to each connection.
struct Rig {
    gateway: Gateway,
    /// How many of the provider's connections it is still serving.
    serving: Arc<AtomicUsize>,
    at_rest: (usize, usize),
    _home: Home,
}

impl Rig {
    /// `serve` gets the connection with the last byte of the request unread, so dropping it resets it.
    fn new(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let home = Home::new().capped().config(&format!(
            "models:
               providers: {{raw: {{baseUrl: 'http://{}', api: {CHAT}}}}}
               aliases: {{small: {{provider: raw, model: m}}}}",
            listener.local_addr().unwrap()
        ));
        let (serving, serve) = (Arc::new(AtomicUsize::new(0)), Arc::new(serve));
        let count = serving.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (count, serve) = (count.clone(), serve.clone());
                thread::spawn(move || {
                    read_all_but_one_byte(&connection);
                    count.fetch_add(1, SeqCst);
                    let _ = serve(connection);
                    count.fetch_sub(1, SeqCst);
                });
            }
        });
        let mut rig =
            Self { gateway: Gateway::start(&home), serving, at_rest: (0, 0), _home: home };
        rig.at_rest = rig.tasks_and_sockets();
        rig
    }

    /// A provider that sends these bytes, and closes the connection properly.
    fn sending(bytes: Vec<u8>) -> Self {
        Self::new(move |mut connection| {
            connection.read_exact(&mut [0])?;
            connection.write_all(&bytes)
        })
    }

    /// A provider that repeats these bytes to twice the size of the largest stream.
    fn flooding(opening: &'static [u8], bytes: Vec<u8>) -> Self {
        Self::new(move |mut connection| {
            connection.write_all(&[HEAD, opening].concat())?;
            (0..512 * MIB / bytes.len()).try_for_each(|_| connection.write_all(&bytes))
        })
    }

    fn ask(&self, api: &str, stream: bool) -> Result<String, Failure> {
        let body = with(asking(api, "Hi"), json!({"stream": stream}));
        let reply = self.gateway.post(&path(api), &body).header("connection", "close").send();
        heard(api, &reply).map(|content| content.text())
    }

    fn tasks_and_sockets(&self) -> (usize, usize) {
        let files = std::fs::read_dir(format!("/proc/{}/fd", self.gateway.process_id())).unwrap();
        let targets = files.filter_map(|file| file.ok()?.path().read_link().ok());
        let sockets = targets.filter(|it| it.to_string_lossy().starts_with("socket:")).count();
        (self.gateway.metric("tasks"), sockets)
    }

    #[track_caller]
    fn assert_nothing_leaked(&self) {
        eventually(|| {
            let (tasks, sockets) = self.tasks_and_sockets();
            // The HTTP client keeps one task from its first call on, to close idle connections.
            tasks <= self.at_rest.0 + 1
                && sockets <= self.at_rest.1
                && self.serving.load(SeqCst) == 0
                && self.gateway.metric("open_requests") == 0
        });
        assert!(!self.gateway.log().contains("panicked"), "{}", self.gateway.log());
    }
}

fn read_all_but_one_byte(connection: &TcpStream) {
    let mut reader = BufReader::with_capacity(1, connection);
    let head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last();
    let _ = io::copy(&mut reader.take(length.unwrap_or(1u64) - 1), &mut io::sink());
}

fn wait_for_hang_up(mut connection: TcpStream) -> io::Result<()> {
    io::copy(&mut connection, &mut io::sink()).map(drop)
}

fn streaming() -> Value {
    with(hello(), json!({"stream": true}))
}

#[test]
fn a_broken_reply_is_an_error_for_every_client_and_leaves_nothing_behind() {
    let after_text = |rest: &[u8]| Rig::sending([HEAD, &frame("Hel"), rest].concat());
    let cases: [(&str, &dyn Fn() -> Rig); 9] = [
        ("a reset", &|| Rig::new(|_| Ok(()))),
        ("a reset amid text", &|| Rig::new(|mut it| it.write_all(&[HEAD, &frame("Hel")].concat()))),
        ("no HTTP", &|| Rig::sending(b"SSH-2.0-OpenSSH\r\n".to_vec())),
        ("no body", &|| Rig::sending(HEAD.to_vec())),
        ("a page", &|| Rig::sending([HEAD, b"<html>Sign in</html>"].concat())),
        ("no end", &|| after_text(b"")),
        ("half a frame", &|| after_text(b"data: {\"choices\":[{\"ind")),
        ("no JSON", &|| after_text(&[b"data: {oops}\n\n", END].concat())),
        ("no UTF-8", &|| after_text(&[&frame(b"l\xff\xfeo"), END].concat())),
    ];
    for (fault, rig) in cases {
        let rig = rig();
        for (api, stream) in every_client() {
            let outcome = rig.ask(api, stream);
            assert!(outcome.is_err(), "{fault}, {api}, {stream}: {outcome:?}");
        }
        rig.assert_nothing_leaked();
    }
}

#[test]
fn a_reply_that_drips_a_byte_at_a_time_arrives_whole() {
    let rig = Rig::new(|mut connection| {
        connection.set_nodelay(true)?;
        for byte in [HEAD, b": wait\n\n", &frame("会议"), &frame(" é🙂"), END].concat() {
            connection.write_all(&[byte])?;
            thread::sleep(Duration::from_micros(200));
        }
        wait_for_hang_up(connection)
    });
    for (api, stream) in every_client() {
        assert_eq!(rig.ask(api, stream).unwrap(), "会议 é🙂");
    }
    rig.assert_nothing_leaked();
}

#[test]
fn a_client_that_gives_up_on_a_hanging_provider_frees_its_connection() {
    for sent in [Vec::new(), HEAD.to_vec(), [HEAD, &frame("Hel")].concat()] {
        let rig = Rig::new(move |mut connection| {
            connection.write_all(&sent)?;
            wait_for_hang_up(connection)
        });
        let clients = [hello(), streaming(), hello(), streaming()].map(|it| rig.gateway.dial(&it));
        eventually(|| rig.serving.load(SeqCst) == clients.len());
        drop(clients);
        rig.assert_nothing_leaked();
    }
}

#[test]
#[ignore = "waits half a minute for the gateway's patience to end"]
fn a_client_that_stops_reading_is_dropped_and_holds_up_no_other() {
    let rig = Rig::flooding(b"", frame("word ".repeat(2_000)));
    let _stalled = rig.gateway.dial(&streaming());
    eventually(|| rig.serving.load(SeqCst) == 1);
    let other = rig.gateway.post(COMPLETIONS, &streaming()).header("connection", "close");
    other.open().read_until("word");
    thread::sleep(Duration::from_secs(20));
    rig.assert_nothing_leaked();
    assert_eq!(rig.gateway.log().matches("status=499").count(), 2);
}

#[test]
#[ignore = "opens 4,000 sockets"]
fn a_thousand_requests_wait_at_once_and_one_more_is_refused() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let all = rustix::process::Rlimit { current: limit.maximum, ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, all).unwrap();
    let rig = Rig::new(wait_for_hang_up);
    let mut clients = Vec::new();
    // In batches, since the provider's listener queues only 128.
    for _ in 0..16 {
        clients.extend((0..64).map(|_| rig.gateway.dial(&streaming())));
        eventually(|| rig.serving.load(SeqCst) == clients.len());
    }
    assert_eq!(rig.ask(CHAT, true).unwrap_err().status, 429);
    drop(clients);
    rig.assert_nothing_leaked();
}

#[test]
#[ignore = "sends 300 MB"]
fn a_reply_without_end_is_cut_off_at_its_limit() {
    let calls = (0..2_000).flat_map(|index| {
        let call = json!({"index": index, "id": format!("c{index}"), "function": {"name": "f"}});
        format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [call]}}]}))
            .into_bytes()
    });
    for (rig, limit) in [
        (Rig::flooding(b"data: ", vec![b'a'; MIB]), "32 MiB"),
        (Rig::flooding(b"{\"id\": \"", vec![b'a'; MIB]), "32 MiB"),
        (Rig::flooding(b"", format!(": {}\n\n", "a".repeat(MIB)).into()), "256 MiB"),
        (Rig::flooding(b"", calls.collect()), "1024"),
    ] {
        let message = rig.ask(CHAT, false).unwrap_err().message;
        assert!(message.contains(limit), "{message}");
        rig.assert_nothing_leaked();
    }
}
