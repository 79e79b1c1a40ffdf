//! The one thing that the plugin must know when no gateway answers: whose turns to refuse.

use std::fs;
use std::path::Path;

use dunnage_core::policy::Selection;
use dunnage_engine::config::{Alias, Config};
use serde_json::json;

pub(super) const FILE: &str = "restricted.json";

/// Writes the list, unless it is newer than all that it was made from.
pub(crate) fn refresh(config: &Config) -> anyhow::Result<()> {
    let note = config.data_dir().join(FILE);
    let edited = |file: &Path| fs::metadata(file).and_then(|file| file.modified()).ok();
    let written = edited(&note);
    if config.files().all(|file| edited(file) <= written) {
        return Ok(());
    }
    let restricted = config.aliases().iter().filter(|alias| is_restricted(alias));
    let models: Vec<_> = restricted.map(|alias| alias.reference().to_lowercase()).collect();
    let files: Vec<_> = config.files().collect();
    super::files::write(&note, json!({"models": models, "files": files}).to_string())
}

fn is_restricted(Alias { policy, .. }: &Alias) -> bool {
    policy.files.is_some() || matches!(policy.tools.value, Selection::None | Selection::Only(_))
}
