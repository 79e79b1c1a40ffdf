//! What breaks around Dunnage, and what is too large for it. These need `/proc` and util-linux.

mod config_limits;
mod full_disk;
mod kills;
mod outages;
mod real_replicas;
mod repetition;
mod request_limits;
mod upstreams;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use super::*;
use crate::support::gateway::eventually;
use crate::support::provider::{Received, Says};
use crate::support::setups::{is_summary_request, prose};

const MIB: usize = 1 << 20;

impl Home {
    /// Ends the binary if it takes a GiB, or 30 seconds of CPU. A busy machine changes neither.
    fn capped(self) -> Self {
        self.under(&["prlimit", "--data=1073741824", "--cpu=30", "--nofile=1024:"])
    }
}

impl Gateway {
    fn metric(&self, name: &str) -> usize {
        let metrics = self.get("/metrics").header("connection", "close").send().ok().body;
        let value = metrics.lines().find_map(|line| line.strip_prefix(&format!("dunnage_{name} ")));
        value.unwrap().parse().unwrap()
    }

    /// Posts a body over a connection of its own, and reads nothing.
    fn dial(&self, body: &Value) -> TcpStream {
        let (mut connection, body) =
            (TcpStream::connect(self.address()).unwrap(), body.to_string());
        let head = format!(
            "POST {COMPLETIONS} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}",
            body.len()
        );
        connection.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        connection
    }
}

fn say(body: &mut Value, role: &str, text: &str) {
    body["messages"].as_array_mut().unwrap().push(json!({"role": role, "content": text}));
}

/// A history about `topic` that is twice too long for 1,024 tokens.
fn long_history(topic: &str) -> Value {
    let mut body = asking(CHAT, topic);
    for _ in 0..7 {
        say(&mut body, "assistant", &prose(150));
        say(&mut body, "user", &prose(150));
    }
    body
}

/// No two of its summaries are the same, so one that was lost and made again shows.
fn summariser() -> Provider {
    let mut made = 0;
    Provider::new().window(1024).respond(move |request| {
        made += 1;
        Says::text(if is_summary_request(request) {
            format!("Summary {made}.")
        } else {
            "OK".into()
        })
    })
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn postgres_url() -> String {
    std::env::var("DUNNAGE_TEST_POSTGRES_URL").expect("DUNNAGE_TEST_POSTGRES_URL")
}

fn with_store(home: Home, url: &str) -> Home {
    let config = std::fs::read_to_string(home.path("config.yaml")).unwrap();
    home.config(&format!("{config}store: {{url: '{url}'}}\n"))
}

/// Makes a request that must write to the store, and checks what the gateway then says of itself.
fn serves_degraded(gateway: &Gateway, topic: &str) -> bool {
    let report = gateway.report(&send(gateway, CHAT, &long_history(topic)).ok());
    let is_degraded = report["warnings"].to_string().contains("degraded");
    let health = gateway.get("/healthz").send().ok().json();
    assert_eq!(health["problems"]["store"].is_string(), is_degraded, "{health} {report}");
    assert_eq!(gateway.metric("degraded"), usize::from(is_degraded));
    is_degraded
}

/// Waits until the gateway uses its store again, with no restart.
fn recovers(gateway: &Gateway, provider: &Provider, topic: &str) {
    eventually(|| {
        std::thread::sleep(Duration::from_millis(250));
        !serves_degraded(gateway, topic)
    });
    let first = provider.last();
    assert!(first.body.to_string().contains("Summary") && !serves_degraded(gateway, topic));
    assert_eq!(provider.last().bytes, first.bytes);
    assert!(gateway.log().contains("without the store") && gateway.log().contains("answers again"));
}
