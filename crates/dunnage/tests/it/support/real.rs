//! The real components that `.ci/install` provides, started on loopback.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::home::repository;

pub(crate) const SMOL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// A path among the installed components.
pub(crate) fn tool(path: &str) -> PathBuf {
    let default = || std::env::home_dir().unwrap().join(".cache/dunnage-test-tools");
    std::env::var_os("DUNNAGE_TEST_TOOLS").map_or_else(default, PathBuf::from).join(path)
}

/// A path in the public data beside the repository.
pub(crate) fn shared(path: &str) -> PathBuf {
    repository().join("../shared").join(path).canonicalize().unwrap()
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A server that is ended when this is dropped.
pub(crate) struct Server {
    child: Child,
    pub(crate) url: String,
}

impl Server {
    /// Starts `command`, and waits until `health` answers on `port`.
    pub(crate) fn start(command: &mut Command, port: u16, health: &str) -> Self {
        let child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut server = Self { child, url: format!("http://127.0.0.1:{port}") };
        let started = Instant::now();
        let is_up = |url: &str| {
            Command::new("curl").args(["-sf", "-o", "/dev/null", url]).status().unwrap().success()
        };
        while !is_up(&format!("{}{health}", server.url)) {
            assert!(server.child.try_wait().unwrap().is_none(), "{command:?} ended");
            assert!(started.elapsed() < Duration::from_secs(120), "{command:?} did not start");
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }

    /// SmolLM2-135M under llama.cpp.
    pub(crate) fn llama(window: usize, more: &[&str]) -> Self {
        let port = free_port();
        let mut command = Command::new(tool("llama/bin/llama-server"));
        command.arg("-m").arg(tool("smol.gguf")).args([
            "-c",
            &window.to_string(),
            "--port",
            &port.to_string(),
        ]);
        command
            .args([
                "--host",
                "127.0.0.1",
                "-np",
                "1",
                "-t",
                "1",
                "--temp",
                "0",
                "--offline",
                "--no-ui",
            ])
            .args(more);
        Self::start(&mut command, port, "/health")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl super::home::Home {
    /// Lets the binary reach Hugging Face as this machine does, and share its cache.
    pub(crate) fn with_hub(self) -> Self {
        let is_needed = |name: &str| {
            name.starts_with("HF_")
                || name.starts_with("SSL_CERT")
                || name.to_lowercase().ends_with("_proxy")
        };
        let cache = std::env::home_dir().unwrap().join(".cache/huggingface");
        let home = self.env("HF_HOME", cache.to_str().unwrap());
        std::env::vars()
            .filter(|(name, _)| is_needed(name))
            .fold(home, |home, (name, value)| home.env(&name, &value))
    }
}

/// Runs the calling test again, in a network namespace that has only loopback. False inside it, and
/// on a machine that cannot make one: there the caller goes on.
pub(crate) fn has_rerun_on_loopback_only() -> bool {
    const INSIDE: &str = "DUNNAGE_TEST_ON_LOOPBACK";
    let isolated = || {
        let mut command = Command::new("unshare");
        command.args(["-rn", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
        command
    };
    let is_possible = || isolated().arg("true").output().is_ok_and(|run| run.status.success());
    if std::env::var_os(INSIDE).is_some() || !is_possible() {
        return false;
    }
    let mut rerun = isolated();
    rerun.arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    rerun.args(["--ignored", "--exact", std::thread::current().name().unwrap()]);
    super::home::Run::from(rerun.output().unwrap()).succeeds().prints("1 passed");
    true
}
