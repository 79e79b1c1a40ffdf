//! The installed OpenClaw, as the judge of its own config.

use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context as _, anyhow, bail, ensure};
use serde_json::Value;

const TESTED_VERSION: &str = "2026.9.6";

pub(super) struct OpenClaw<'a> {
    home: &'a Path,
    version: String,
}

impl<'a> OpenClaw<'a> {
    pub(super) fn find(home: &'a Path) -> anyhow::Result<Self> {
        let output = run(home, &["--version"])?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut words = said.split_whitespace().filter(|_| output.status.success());
        let version = words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let version = version.with_context(|| failure("--version", &output))?;
        Ok(Self { home, version: version.to_owned() })
    }

    pub(super) fn check_version(&self) -> anyhow::Result<()> {
        ensure!(
            self.version == TESTED_VERSION,
            "this is OpenClaw {}, and Dunnage is tested with {TESTED_VERSION}\n\
             Hint: Install that version, or pass --allow-untested",
            self.version
        );
        Ok(())
    }

    pub(super) fn validate(&self) -> anyhow::Result<()> {
        let output = run(self.home, &["config", "validate", "--json"])?;
        if output.status.success() {
            return Ok(());
        }
        let verdict: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let Some(issues) = verdict["issues"].as_array() else {
            bail!(failure("config validate", &output));
        };
        let line = |issue: &Value| {
            let [path, message] = ["path", "message"].map(|key| issue[key].as_str().unwrap_or(""));
            format!("\n  {path}: {message}")
        };
        bail!("{}", issues.iter().map(line).collect::<String>())
    }
}

fn run(home: &Path, args: &[&str]) -> anyhow::Result<Output> {
    let mut command = Command::new("openclaw");
    command.args(args).env("OPENCLAW_STATE_DIR", home).stdin(Stdio::null());
    command.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => anyhow!(
            "there is no openclaw on PATH\nHint: npm install --global openclaw@{TESTED_VERSION}"
        ),
        _ => anyhow!("cannot run openclaw: {error}"),
    })
}

fn failure(command: &str, output: &Output) -> String {
    format!("openclaw {command} failed: {}", String::from_utf8_lossy(&output.stderr).trim())
}
