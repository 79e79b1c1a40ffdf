mod allow_list;
mod commands;
mod files;
#[cfg(target_os = "linux")]
mod no_sandbox;
mod shell;

use std::fs;
use std::path::PathBuf;

use dunnage_core::request::{Call, ToolResult};
use dunnage_engine::Engine;
use dunnage_engine::config::{Config, Env, Sources};
use dunnage_engine::progressive::Shelf;
use dunnage_engine::session::SessionKey;
use dunnage_engine::tools::{Approver, Toolbox};
use serde_json::{Value, json};
use tempfile::TempDir;

const ALIASES: &str = "
models:
  aliases:
    all: {provider: ollama, model: m, contextWindow: 4096}
    reader: {provider: ollama, model: m, contextProfile: {tools: [read_*], workspaceFiles: [USER.md]}}
";

/// A folder with Dunnage's home in `home/`.
struct Machine(TempDir);

impl Machine {
    fn new(settings: &str, files: &[(&str, &str)]) -> Self {
        let machine = Self(TempDir::new().unwrap());
        machine.write("home/config.yaml", format!("{ALIASES}{settings}"));
        for (path, text) in files {
            machine.write(path, text);
        }
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn link(&self, link: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path(link)).unwrap();
    }

    fn config(&self) -> Config {
        let home = self.path("home").display().to_string();
        let env = Env::from_iter([("OPENCLAW_STATE_DIR", &*home), ("PROXY_KEY", "sk-hidden")]);
        Config::load_with(&Sources::default(), env).unwrap()
    }

    fn tools(&self, session: &str) -> Tools {
        self.tools_of("all", session, None)
    }

    fn tools_of(&self, alias: &str, session: &str, approver: Option<Approver>) -> Tools {
        let engine = Engine::new(self.config()).unwrap();
        let (config, session) = (engine.config(), SessionKey::parse(Some(session), None).unwrap());
        let privacy = config.privacy(&session);
        let policy = &config.alias(Some(alias)).unwrap().policy;
        let shelf = Shelf::open(&engine, session.agent(), privacy, policy).unwrap();
        Tools(Toolbox::new(config, &shelf, &session, approver).unwrap())
    }
}

struct Tools(Toolbox);

impl Tools {
    async fn call(&self, name: &str, arguments: impl ToString) -> Result<String, String> {
        let call = Call { id: "1".into(), name: name.into(), arguments: arguments.to_string() };
        match self.0.run(&call).await {
            result @ ToolResult { is_error: true, .. } => Err(result.text()),
            result => Ok(result.text()),
        }
    }

    async fn bash(&self, command: &str) -> Result<String, String> {
        self.call("bash", json!({"command": command})).await
    }

    async fn read(&self, arguments: Value) -> Result<String, String> {
        self.call("read_file", arguments).await
    }

    async fn write(&self, arguments: Value) -> Result<String, String> {
        self.call("write_file", arguments).await
    }

    /// False on a system without a sandbox, where the shell must refuse.
    async fn has_shell(&self) -> bool {
        let outcome = self.bash("true").await;
        assert!(outcome.as_ref().err().is_none_or(|it| it.contains("no sandbox")), "{outcome:?}");
        outcome.is_ok()
    }
}
