//! A temporary home, and the config that is loaded from it.

use std::fs;
use std::path::PathBuf;

use dunnage_engine::config::{Config, Env, Sources};
use tempfile::TempDir;

pub(crate) struct Home(TempDir);

impl Home {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let home = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| home.write(name, text));
        home
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// A path in `~/.openclaw`.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.user().join(".openclaw").join(name)
    }

    pub(crate) fn user(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    pub(crate) fn config(&self) -> Config {
        self.config_with(&Sources::default(), &[])
    }

    pub(crate) fn config_with(&self, sources: &Sources, variables: &[(&str, &str)]) -> Config {
        let home = [("HOME", self.0.path().to_str().unwrap())];
        let env: Env = variables.iter().copied().chain(home).collect();
        Config::load_with(sources, env).unwrap()
    }
}
