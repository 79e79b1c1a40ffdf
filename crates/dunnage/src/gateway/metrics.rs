//! `/metrics`, for Prometheus. Labels come from the config, so no client can multiply them.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use dunnage_core::reply::Usage;
use dunnage_engine::context::Account;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use super::Gateway;
use super::access::Client;

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Ending, Counter>,
    tokens: Family<Tokens, Counter>,
    open: Gauge,
    preparation: Histogram,
    degraded: Gauge,
    tasks: Gauge,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Ending {
    alias: String,
    status: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Tokens {
    alias: String,
    kind: &'static str,
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("dunnage");
        let to = &mut registry;
        let seconds = Histogram::new(exponential_buckets(0.000_25, 4.0, 10));
        Self {
            requests: add(to, "requests", "Requests that have ended", Family::default()),
            tokens: add(to, "tokens", "Tokens, as fitted and as billed", Family::default()),
            open: add(to, "open_requests", "Requests under way", Gauge::default()),
            preparation: add(to, "preparation_seconds", "From arrival to a fit", seconds),
            degraded: add(to, "degraded", "1 if the config or the store fails", Gauge::default()),
            tasks: add(to, "tasks", "Tasks alive, such as connections", Gauge::default()),
            registry,
        }
    }

    pub(super) fn begin(&self) {
        self.open.inc();
    }

    pub(super) fn fitted(&self, account: &Account, took: Duration) {
        self.preparation.observe(took.as_secs_f64());
        let report = account.at_a_glance();
        if account.is_counted() {
            self.add(&report.alias, [("before", report.tokens_before), ("fitted", report.tokens)]);
        }
    }

    pub(super) fn end(&self, alias: &str, status: u16, usage: Option<Usage>) {
        self.open.dec();
        self.requests.get_or_create(&Ending { alias: alias.into(), status }).inc();
        if let Some(Usage { input, cached, output, .. }) = usage {
            self.add(alias, [("input", input), ("cached", cached), ("output", output)]);
        }
    }

    fn add<const N: usize>(&self, alias: &str, counts: [(&'static str, usize); N]) {
        for (kind, tokens) in counts {
            self.tokens.get_or_create(&Tokens { alias: alias.into(), kind }).inc_by(tokens as u64);
        }
    }
}

pub(super) async fn handle(State(gateway): State<Arc<Gateway>>, _: Client) -> impl IntoResponse {
    gateway.metrics.degraded.set(i64::from(!gateway.problems().is_empty()));
    let tasks = gateway.cores.iter().map(|core| core.metrics().num_alive_tasks() as i64);
    gateway.metrics.tasks.set(tasks.sum());
    let mut text = String::new();
    // A string takes whatever is written.
    let _ = prometheus_client::encoding::text::encode(&mut text, &gateway.metrics.registry);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}
