//! Keeps a store that is failing from holding up the gateway's requests.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::store::StoreError;

/// The longest that the gateway holds a request up for its store.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long it then goes without before it tries again.
const REST: Duration = Duration::from_secs(5);

/// When the store last failed the gateway, and how.
#[derive(Default)]
pub(crate) struct Outage(Mutex<Option<(Instant, String)>>);

impl Outage {
    pub(crate) fn problem(&self) -> Option<String> {
        self.state().as_ref().map(|(_, problem)| problem.clone())
    }

    /// The answer to `query`, or why there is none. A store that has only just failed is not asked.
    pub(crate) async fn ask<T>(
        &self,
        query: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, String> {
        if let Some((_, problem)) =
            self.state().as_ref().filter(|(since, _)| since.elapsed() < REST)
        {
            return Err(problem.clone());
        }
        let answer = match tokio::time::timeout(PATIENCE, query).await {
            Ok(answer) => answer.map_err(|error| error.to_string()),
            Err(_) => Err(format!("the store did not answer in {} seconds", PATIENCE.as_secs())),
        };
        let mut state = self.state();
        match (&*state, &answer) {
            (None, Err(problem)) => tracing::warn!(problem, "degraded: fitting without the store"),
            (Some(_), Ok(_)) => tracing::info!("the store answers again"),
            _ => {}
        }
        *state = answer.as_ref().err().map(|problem| (Instant::now(), problem.clone()));
        answer
    }

    fn state(&self) -> MutexGuard<'_, Option<(Instant, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
