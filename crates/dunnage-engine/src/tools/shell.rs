//! `bash`.

use std::env;
use std::io;
use std::path::PathBuf;

use serde::Deserialize;
use tokio::process::Command;

use super::access::{AllowList, covers};
use super::files::writable_places;
use super::paths::resolve;
use super::process::{self, DEFAULT_SECONDS, Finished};
use super::sandbox::{self, Confinement};
use super::{ToolError, Toolbox, arguments};
use crate::owner_only;

pub(super) const MOST_SECONDS: u64 = 600;

/// All that a command inherits. Any other variable may hold a key.
const INHERITED: &[&str] = &["LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME"];

/// How programs report what the sandbox does to them, in lower case.
const SIGNS_OF_REFUSAL: &[&str] =
    &["denied", "not permitted", "unreachable", "resol", "connect", "network", "getaddrinfo"];

#[derive(Deserialize)]
pub(super) struct Bash {
    command: String,
    #[serde(default, deserialize_with = "arguments::loose")]
    timeout: Option<u64>,
}

impl Bash {
    pub(super) async fn run(self, toolbox: &Toolbox) -> Result<String, ToolError> {
        let is_confined = sandbox::is_available();
        if !is_confined {
            let approver = toolbox.approver.as_ref().ok_or(ToolError::NoSandbox)?;
            if !approver(self.command.clone()).await {
                return Err(ToolError::Declined);
            }
        }
        let allowed = toolbox.layout.allow_list();
        let confinement = is_confined.then_some(Confinement {
            allowed: &allowed,
            network: toolbox.network,
            privacy: toolbox.layout.privacy,
        });
        let finished = self.execute(toolbox, &allowed, confinement).await;
        let mut finished =
            finished.map_err(|cause| ToolError::Start { program: "bash".into(), cause })?;
        if is_confined && may_have_been_refused(&finished) {
            finished.stderr += &explain_sandbox(toolbox, &allowed);
        }
        finished.report()
    }

    async fn execute(
        &self,
        toolbox: &Toolbox,
        allowed: &AllowList,
        confinement: Option<Confinement<'_>>,
    ) -> io::Result<Finished> {
        let layout = &toolbox.layout;
        allowed.folders.iter().try_for_each(|folder| owner_only::create_folder(folder))?;
        let mut command = confinement.map_or_else(|| Command::new("bash"), |it| it.command("bash"));
        command
            .args(["--norc", "-c", "--", &self.command])
            .current_dir(layout.working_folder())
            .env_clear()
            .envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))))
            .env("PATH", env::join_paths(usable_path(allowed)).map_err(io::Error::other)?)
            .env("HOME", &layout.scratch)
            .env("TMPDIR", &layout.scratch)
            .env("WORKSPACE", &layout.workspace);
        let seconds =
            self.timeout.filter(|&it| it > 0).unwrap_or(DEFAULT_SECONDS).min(MOST_SECONDS);
        let spawn = |command: &mut Command, group: &process::Group| match confinement {
            Some(confinement) => confinement.spawn(command, group),
            None => command.spawn(),
        };
        process::run(command, spawn, "", seconds).await
    }
}

/// The folders of `PATH` that can be read, so that a program which cannot run hides none that can.
fn usable_path(allowed: &AllowList) -> Vec<PathBuf> {
    let mut folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.extend(["/usr/bin", "/bin"].map(PathBuf::from));
    folders.retain(|folder| {
        folder.is_absolute() && resolve(folder).is_some_and(|real| covers(&allowed.read, &real))
    });
    folders
}

/// A failure in silence counts, since that is how `curl -s` fails.
fn may_have_been_refused(finished: &Finished) -> bool {
    let mut complaints = finished.stderr.to_lowercase();
    if finished.failure.is_some() {
        complaints += &finished.stdout.to_lowercase();
        if complaints.trim().is_empty() {
            return true;
        }
    }
    SIGNS_OF_REFUSAL.iter().any(|sign| complaints.contains(sign))
}

fn explain_sandbox(toolbox: &Toolbox, allowed: &AllowList) -> String {
    let network = if toolbox.network { "" } else { "has no network (sandbox.network is off), " };
    let places = writable_places(&toolbox.layout, allowed);
    format!(
        "[The sandbox {network}reads only this session's files and writes only to: $TMPDIR, {places}.]"
    )
}
