//! `connect openclaw`: puts the plugin in place and tells OpenClaw of it, or takes both back.
//!
//! [`offer`] says what openclaw.json should hold, [`editor`] writes that among the user's own
//! words, and [`host`] asks OpenClaw whether it agrees.

mod editor;
mod files;
mod host;
mod offer;
pub(crate) mod restricted;

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, ensure};
use clap::{Args, Subcommand};
use dunnage_engine::config::{Config, Env, OURSELVES};
use dunnage_engine::text;
use editor::{Change, Editor};
use host::OpenClaw;
use offer::Offer;
use serde::Serialize;
use serde_json::json;

use crate::cli::Global;
use crate::terminal;

/// The name of both the provider and the plugin.
const ID: &str = OURSELVES;

macro_rules! carried {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("plugin/", $name)))),*] };
}

const PLUGIN: [(&str, &str); 6] = carried!(
    "package.json",
    "openclaw.plugin.json",
    "index.js",
    "binary.js",
    "gateway.js",
    "turns.js"
);

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Install the plugin, and offer each alias to OpenClaw as dunnage/ALIAS
    Openclaw(OpenClawArgs),
}

#[derive(Debug, Args)]
pub(crate) struct OpenClawArgs {
    /// Take it out again, keeping what has been edited since
    #[arg(long)]
    undo: bool,
    /// Connect to a version of OpenClaw that Dunnage has not been tested with
    #[arg(long, conflicts_with = "undo")]
    allow_untested: bool,
}

#[derive(Default, Serialize)]
struct Outcome {
    changes: Vec<String>,
    backups: Vec<PathBuf>,
    models: Vec<String>,
    notes: Vec<String>,
}

/// Where a connection keeps things.
struct Places {
    home: PathBuf,
    config: PathBuf,
    plugin: PathBuf,
    backups: PathBuf,
    /// What was changed, for `--undo`.
    journal: PathBuf,
    restricted: PathBuf,
}

impl Places {
    fn find(global: &Global) -> anyhow::Result<Self> {
        let env = Env::of_process();
        let home = env.home().context("neither HOME nor OPENCLAW_STATE_DIR is set")?;
        let (config, data) = (home.join("openclaw.json"), home.join(ID));
        let sources = global.sources();
        ensure!(
            sources.config.is_none()
                && sources.workspace.is_none()
                && env.get("OPENCLAW_CONFIG_PATH").is_none_or(|file| Path::new(file) == config),
            "connect works on OpenClaw's home, without --config, --workspace or \
             OPENCLAW_CONFIG_PATH\nHint: Choose another home with OPENCLAW_STATE_DIR"
        );
        Ok(Self {
            plugin: data.join("openclaw-plugin"),
            backups: data.join("backups"),
            journal: data.join("connected.json"),
            restricted: data.join(restricted::FILE),
            config,
            home,
        })
    }

    fn journal(&self) -> anyhow::Result<Vec<Change>> {
        let Some(text) = text::read_if_present(&self.journal)? else { return Ok(Vec::new()) };
        serde_json::from_str(&text)
            .with_context(|| format!("{} is damaged", self.journal.display()))
    }
}

pub(crate) fn run(global: &Global, Command::Openclaw(args): Command) -> anyhow::Result<()> {
    let places = Places::find(global)?;
    let outcome = if args.undo { undo(global, &places)? } else { connect(global, &places, &args)? };
    if global.json {
        return terminal::json(&outcome);
    }
    let backups = outcome.backups.iter().map(|file| file.display().to_string()).collect();
    let lists = [
        (format!("Changed in {}", places.config.display()), &outcome.changes),
        ("Backup".to_owned(), &backups),
        ("Choose one with /model".to_owned(), &outcome.models),
        ("Note".to_owned(), &outcome.notes),
    ];
    for (title, lines) in lists.iter().filter(|(_, lines)| !lines.is_empty()) {
        terminal::line(format_args!("{title}:\n  {}", lines.join("\n  ")))?;
    }
    Ok(terminal::line(match (args.undo, outcome.changes.is_empty()) {
        (false, false) => "Connected. If OpenClaw is running: openclaw gateway restart",
        (false, true) => "Already connected; openclaw.json is unchanged.",
        (true, false) => "Disconnected. If OpenClaw is running: openclaw gateway restart",
        (true, true) => "openclaw.json holds nothing to take out.",
    })?)
}

fn connect(global: &Global, places: &Places, args: &OpenClawArgs) -> anyhow::Result<Outcome> {
    let openclaw = OpenClaw::find(&places.home)?;
    if !args.allow_untested {
        openclaw.check_version()?;
    }
    let config = global.load_config()?;
    let offer = Offer::new(&config, &places.plugin)?;
    let mut editor = Editor::open(&places.config)?;
    let mut journal = places.journal()?;
    let mut lines = Vec::new();
    // The home has been moved since, and OpenClaw refuses a path that leads nowhere.
    for stale in journal.iter().filter(|change| change.loads_other_than(&places.plugin)) {
        lines.extend(editor.revert(stale)?.then(|| stale.describe('-')));
    }
    let mut changes = Vec::new();
    for edit in offer.edits {
        changes.extend(editor.apply(edit)?);
    }
    lines.extend(changes.iter().map(|change| change.describe('+')));
    let mut outcome =
        Outcome { changes: lines, models: offer.models, notes: offer.notes, ..Outcome::default() };

    // A plugin that has gone missing would itself make the config invalid.
    if journal.is_empty() && places.config.exists() {
        openclaw.validate().context("OpenClaw refuses its config, so nothing was changed")?;
    }
    install(places)?;
    if !outcome.changes.is_empty() {
        let (is_first, earlier) = (journal.is_empty(), serde_json::to_string_pretty(&journal)?);
        outcome.backups = editor.back_up(&places.backups)?;
        // First, so that whatever an interrupted run has changed can be undone.
        changes.into_iter().for_each(|change| change.record(&mut journal));
        files::write(&places.journal, serde_json::to_string_pretty(&journal)?)?;
        if let Err(error) = editor.save().and_then(|()| openclaw.validate()) {
            editor.restore()?;
            if is_first {
                fs::remove_dir_all(&places.plugin)?;
                fs::remove_file(&places.journal)?;
            } else {
                files::write(&places.journal, earlier)?;
            }
            return Err(error.context("OpenClaw could not be connected; its config is as it was"));
        }
    }
    restricted::refresh(&Config::load(&global.sources())?)?;
    Ok(outcome)
}

fn install(places: &Places) -> anyhow::Result<()> {
    let installed = json!({"binary": std::env::current_exe()?, "home": places.home}).to_string();
    let mut all = PLUGIN.into_iter().chain([("installed.json", installed.as_str())]);
    all.try_for_each(|(name, text)| files::write(&places.plugin.join(name), text))
}

/// Needs neither OpenClaw nor a sound config.yaml, since it is the way out when they are broken.
fn undo(global: &Global, places: &Places) -> anyhow::Result<Outcome> {
    let mut editor = Editor::open(&places.config)?;
    let mut outcome = Outcome::default();
    for change in places.journal()?.iter().rev() {
        if editor.revert(change)? {
            outcome.changes.insert(0, change.describe('-'));
        }
    }
    outcome.backups = editor.back_up(&places.backups)?;
    editor.save()?;
    let is_loaded = |config: Config| offer::loads(&config, &places.plugin);
    ensure!(
        !Config::load(&global.sources()).is_ok_and(is_loaded),
        "plugins.load.paths still names {}, so the plugin was kept\n\
         Hint: Take Dunnage's entries out of `plugins` by hand, and run this again",
        places.plugin.display()
    );
    let removals = [
        fs::remove_dir_all(&places.plugin),
        fs::remove_file(&places.restricted),
        fs::remove_file(&places.journal),
    ];
    let mut failures = removals.into_iter().filter_map(Result::err);
    failures.find(|error| error.kind() != io::ErrorKind::NotFound).map_or(Ok(()), Err)?;
    for (path, model) in editor.strings_starting(&format!("{ID}/")) {
        outcome.notes.push(format!("{path} still names {model}, which OpenClaw cannot reach now"));
    }
    Ok(outcome)
}
