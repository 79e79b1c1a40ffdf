//! What providers have taught of their models, kept in one file for every run and every door.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use dunnage_core::count::Calibration;
use dunnage_core::policy::Setting;
use dunnage_core::wire::Quirk;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::probe::Findings;
use crate::config::{Alias, Config};
use crate::owner_only;

const FILE: &str = "providers.json";

/// A server may be restarted with other settings, and would never say so.
const KEPT_FOR_SECONDS: u64 = 60 * 60;

/// How soon a gateway sees what another process has learnt.
const REREAD_AFTER: Duration = Duration::from_secs(1);

/// One thing that a provider has shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Lesson {
    /// It only ever narrows the window that is configured.
    Window {
        tokens: usize,
        source: String,
    },
    /// Holds for the aliases that count with this tokenizer.
    Calibration {
        percent: Calibration,
        tokenizer: String,
    },
    Quirk(Quirk),
    /// The server was asked for its window, whether or not it told.
    Asked,
}

impl Lesson {
    pub(crate) fn window(tokens: usize, source: &str) -> Self {
        Self::Window { tokens, source: source.to_owned() }
    }

    pub(crate) fn calibration(alias: &Alias, percent: Calibration) -> Self {
        Self::Calibration { percent, tokenizer: format!("{:?}", alias.tokenizer) }
    }

    pub(crate) fn apply(&self, alias: &mut Alias) {
        match self {
            Self::Window { tokens, source } => {
                if alias.policy.window.as_ref().is_none_or(|window| *tokens < window.value) {
                    alias.policy.window = Some(Setting::new(*tokens, source.clone()));
                }
            }
            Self::Calibration { percent, .. } if *self == Self::calibration(alias, *percent) => {
                alias.calibration = *percent;
            }
            Self::Quirk(quirk) => drop(alias.policy.quirks.set.insert(*quirk)),
            Self::Calibration { .. } | Self::Asked => {}
        }
    }

    fn replaces(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Window { .. }, Self::Window { .. }) => true,
            (Self::Calibration { tokenizer: a, .. }, Self::Calibration { tokenizer: b, .. }) => {
                a == b
            }
            _ => self == earlier,
        }
    }
}

/// All that is known of one model at one address.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Known {
    /// Stands until the next probe.
    probed: Option<Findings>,
    learnt: Vec<Dated>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Dated {
    at: Timestamp,
    lesson: Lesson,
}

impl Dated {
    fn is_fresh(&self) -> bool {
        self.at.as_second().abs_diff(Timestamp::now().as_second()) < KEPT_FOR_SECONDS
    }
}

type Models = BTreeMap<String, Known>;

/// If the file cannot be written, they are remembered for as long as the process lives.
#[derive(Default)]
pub(crate) struct Lessons(Mutex<Loaded>);

#[derive(Default)]
struct Loaded {
    models: Models,
    checked: Option<Instant>,
    modified: Option<SystemTime>,
}

impl Lessons {
    /// `alias`, corrected by what its provider has shown.
    pub(crate) fn inform(&self, config: &Config, alias: &Alias) -> Alias {
        let (known, mut alias) = (self.known(config, alias), alias.clone());
        known.probed.iter().for_each(|findings| findings.apply(&mut alias));
        known.learnt.iter().for_each(|dated| dated.lesson.apply(&mut alias));
        alias
    }

    pub(crate) fn has(&self, config: &Config, alias: &Alias, lesson: &Lesson) -> bool {
        self.known(config, alias).learnt.iter().any(|dated| dated.lesson == *lesson)
    }

    pub(crate) fn learn(&self, config: &Config, alias: &Alias, lessons: Vec<Lesson>) {
        if lessons.is_empty() {
            return;
        }
        let kept = self.change(config, alias, |known| {
            for lesson in &lessons {
                known.learnt.retain(|dated| dated.is_fresh() && !lesson.replaces(&dated.lesson));
                known.learnt.push(Dated { at: Timestamp::now(), lesson: lesson.clone() });
            }
        });
        if let Err(error) = kept {
            tracing::warn!("what the provider of '{}' taught was not saved: {error}", alias.name);
        }
    }

    /// Forgets all that was learnt before.
    pub(crate) fn probed(
        &self,
        config: &Config,
        alias: &Alias,
        found: &Findings,
    ) -> io::Result<()> {
        let window = found.window.map(|tokens| Lesson::window(tokens, Findings::SOURCE));
        let learnt = Vec::from_iter(window.map(|lesson| Dated { at: Timestamp::now(), lesson }));
        self.change(config, alias, |known| {
            *known = Known { probed: Some(found.clone()), learnt: learnt.clone() };
        })
    }

    fn known(&self, config: &Config, alias: &Alias) -> Known {
        let mut loaded = self.loaded();
        if loaded.checked.is_none_or(|checked| checked.elapsed() >= REREAD_AFTER) {
            loaded.checked = Some(Instant::now());
            let _ = loaded.refresh(&path(config));
        }
        let models = Some(&loaded.models).filter(|models| !models.is_empty());
        let known = models.and_then(|models| models.get(&key(config, alias)));
        let mut known = known.cloned().unwrap_or_default();
        known.learnt.retain(Dated::is_fresh);
        known
    }

    fn change(
        &self,
        config: &Config,
        alias: &Alias,
        change: impl Fn(&mut Known),
    ) -> io::Result<()> {
        let key = key(config, alias);
        change(self.loaded().models.entry(key.clone()).or_default());

        let mut file = owner_only::open_file(&path(config))?;
        file.lock()?;
        let mut models = read(&file);
        change(models.entry(key).or_default());
        file.rewind()?;
        file.set_len(0)?;
        file.write_all(&serde_json::to_vec_pretty(&models)?)
    }

    fn loaded(&self) -> MutexGuard<'_, Loaded> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Loaded {
    fn refresh(&mut self, path: &Path) -> io::Result<()> {
        let modified = Some(path.metadata()?.modified()?);
        if modified != self.modified {
            let file = File::open(path)?;
            file.lock_shared()?;
            (self.models, self.modified) = (read(&file), modified);
        }
        Ok(())
    }
}

/// All of it can be learnt again, so a damaged file is an empty one.
fn read(file: &File) -> Models {
    serde_json::from_reader(io::BufReader::new(file)).unwrap_or_default()
}

fn path(config: &Config) -> PathBuf {
    config.data_dir().join(FILE)
}

/// The address is hashed, since it may hold a key.
fn key(config: &Config, alias: &Alias) -> String {
    let address = config.base_url(alias);
    let (dialect, asked) = (alias.policy.dialect, alias.policy.quirks.num_ctx);
    let server = format!("{} {dialect} {asked:?}", address.unwrap_or_default());
    format!("{} {:016x}", alias.reference(), xxh3_64(server.as_bytes()))
}
