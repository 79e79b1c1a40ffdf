//! The config as it is now. An edit applies to the next request, and a broken one to none.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dunnage_engine::Engine;
use dunnage_engine::config::{Config, Sources};

use super::access::Keys;

pub(crate) struct LiveConfig {
    sources: Sources,
    address: IpAddr,
    state: Mutex<State>,
}

struct State {
    last_good: Arc<Loaded>,
    problem: Option<String>,
}

/// What one version of the config gives. A request keeps the one that it began with.
pub(super) struct Loaded {
    pub(super) engine: Engine,
    pub(super) keys: Keys,
}

impl LiveConfig {
    /// `config` is what `sources` gave, and `address` is where the gateway will listen.
    pub(crate) fn new(sources: Sources, config: Config, address: IpAddr) -> anyhow::Result<Self> {
        let last_good = Loaded::check(Engine::new(config)?, address)?;
        Ok(Self { sources, address, state: Mutex::new(State { last_good, problem: None }) })
    }

    /// The one that was in use last, with no look at the files.
    pub(super) fn last_good(&self) -> Arc<Loaded> {
        self.state().last_good.clone()
    }

    pub(super) fn current(&self) -> Arc<Loaded> {
        let loaded = self.last_good();
        if loaded.engine.config().is_current() {
            return loaded;
        }
        // Loading under the lock keeps an older reading from replacing a newer one.
        let mut state = self.state();
        match self.reload(&state.last_good) {
            Ok(loaded) => {
                state.last_good = loaded;
                if state.problem.take().is_some() {
                    tracing::info!("the config is sound again");
                }
            }
            Err(error) => {
                let problem = format!("{error:#}");
                if state.problem.as_ref() != Some(&problem) {
                    tracing::warn!(problem, "the config is broken, so the last good one is kept");
                    state.problem = Some(problem);
                }
            }
        }
        state.last_good.clone()
    }

    /// Why the files are not what is in use, if they are not.
    pub(super) fn problem(&self) -> Option<String> {
        self.state().problem.clone()
    }

    fn reload(&self, last: &Loaded) -> anyhow::Result<Arc<Loaded>> {
        Loaded::check(last.engine.reconfigured(Config::load(&self.sources)?)?, self.address)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Loaded {
    fn check(engine: Engine, address: IpAddr) -> anyhow::Result<Arc<Self>> {
        // A file that is gone or half saved can be a valid config with nothing in it.
        engine.config().alias(None)?;
        let keys = Keys::of(engine.config())?;
        anyhow::ensure!(
            address.to_canonical().is_loopback() || keys.are_required(),
            "other machines can reach {address}, and could spend your providers' keys. \
             Set gateway.keys in the config, or listen on 127.0.0.1"
        );
        Ok(Arc::new(Self { engine, keys }))
    }
}
