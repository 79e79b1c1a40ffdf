//! `dunnage serve` on a free port, and a blocking client for it.
//!
//! ```ignore
//! let gateway = Gateway::start(&home);
//! let reply = gateway.post("/v1/chat/completions", &body).header("x-dunnage-session", "main").send();
//! assert_eq!(gateway.report(&reply)["alias"], "small");
//! ```

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::runtime::{Builder, Runtime};

use super::home::Home;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

/// Killed when it is dropped.
pub(crate) struct Gateway {
    process: Child,
    log: NamedTempFile,
    /// Without `/v1`.
    pub(crate) url: String,
}

pub(crate) struct Call(reqwest::RequestBuilder);

/// A reply whose body is still coming. Dropping it hangs up.
pub(crate) struct Open(reqwest::Response);

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
}

impl Gateway {
    pub(crate) fn start(home: &Home) -> Self {
        Self::start_with(home, &[])
    }

    pub(crate) fn start_with(home: &Home, args: &[&str]) -> Self {
        Self::start_at(home, "127.0.0.1:0", args)
    }

    pub(crate) fn start_at(home: &Home, address: &str, args: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut command = home.command(&["serve", "--listen", address]);
        command.args(args).stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut gateway = Self { process: command.spawn().unwrap(), log, url: String::new() };
        let mut line = String::new();
        BufReader::new(gateway.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim().strip_prefix("Listening on ");
        gateway.url = url.unwrap_or_else(|| panic!("{line}{}", gateway.log())).to_owned();
        gateway
    }

    pub(crate) fn post(&self, path: &str, body: &(impl ToString + ?Sized)) -> Call {
        Call::post(&format!("{}{path}", self.url), body)
    }

    pub(crate) fn get(&self, path: &str) -> Call {
        Call(client().get(format!("{}{path}", self.url)))
    }

    /// The report of a request that was sent without a key.
    pub(crate) fn report(&self, reply: &Reply) -> Value {
        self.get(&reply.report_path()).send().ok().json()
    }

    pub(crate) fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub(crate) fn process_id(&self) -> u32 {
        self.process.id()
    }

    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    /// Asks it to stop, as a service manager does.
    pub(crate) fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn wait(&mut self) -> ExitStatus {
        self.process.wait().unwrap()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn client() -> reqwest::Client {
    let _within = RUNTIME.enter();
    dunnage_engine::provider::http_client().unwrap()
}

impl Call {
    pub(crate) fn post(url: &str, body: &(impl ToString + ?Sized)) -> Self {
        Self(client().post(url).body(body.to_string())).header("content-type", "application/json")
    }

    /// `None` if the connection failed.
    pub(crate) fn try_send(self) -> Option<Reply> {
        RUNTIME.block_on(async {
            let response = self.0.send().await.ok()?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Some(Reply { status, headers, body: response.text().await.ok()? })
        })
    }

    pub(crate) fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub(crate) fn key(self, key: &str) -> Self {
        Self(self.0.bearer_auth(key))
    }

    /// Waits only for the head.
    pub(crate) fn open(self) -> Open {
        Open(RUNTIME.block_on(async { self.0.send().await }).unwrap())
    }

    pub(crate) fn send(self) -> Reply {
        self.open().finish()
    }
}

impl Open {
    /// Reads until `text` has come.
    pub(crate) fn read_until(&mut self, text: &str) {
        let mut seen = String::new();
        while !seen.contains(text) {
            let chunk = RUNTIME.block_on(self.0.chunk()).unwrap();
            let chunk = chunk.unwrap_or_else(|| panic!("no {text:?} in {seen}"));
            seen.push_str(&String::from_utf8_lossy(&chunk));
        }
    }

    /// With what is left of the body.
    pub(crate) fn finish(self) -> Reply {
        let (status, headers) = (self.0.status().as_u16(), self.0.headers().clone());
        Reply { status, headers, body: RUNTIME.block_on(self.0.text()).unwrap() }
    }
}

impl Reply {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.body);
        self
    }

    /// Asserts the status, and that the body holds `text`.
    #[track_caller]
    pub(crate) fn refused(self, status: u16, text: &str) -> Self {
        assert!(self.status == status && self.body.contains(text), "not {status} {text}: {self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The JSON of each frame of a stream.
    pub(crate) fn frames(&self) -> Vec<Value> {
        let data = self.body.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|data| *data != "[DONE]").map(|data| data.parse().unwrap()).collect()
    }

    pub(crate) fn report_path(&self) -> String {
        format!("/reports/{}", self.headers["x-dunnage-report"].to_str().unwrap())
    }
}

/// Waits for something that another process will soon do.
#[track_caller]
pub(crate) fn eventually(mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !has_happened() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
