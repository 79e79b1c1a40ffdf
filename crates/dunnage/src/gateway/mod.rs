//! The HTTP door. It decides who is asking and carries bytes; the engine decides what is sent.
//!
//! A request for a model is admitted by [`access`], read within its limits by [`body`], answered by
//! [`reply`], and accounted for by one [`visit`].

mod access;
mod body;
mod count;
mod live;
mod metrics;
mod observe;
mod page;
mod plugin;
mod rejection;
mod reply;
mod reports;
mod server;
mod sockets;
mod status;
mod visit;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::routing::{get, post};
use dunnage_core::wire::Dialect;
use hyper_util::server::graceful::GracefulShutdown;
pub(crate) use live::LiveConfig;
pub(crate) use server::Cores;
use tokio::net::TcpListener;
use tokio::runtime::Handle;

pub(crate) struct Gateway {
    config: LiveConfig,
    role: Role,
    cores: Vec<Handle>,
    capacity: body::Capacity,
    reports: reports::Reports,
    metrics: metrics::Metrics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Fit,
    /// Passes requests on as they are, and reports what a fit would have done.
    Observe,
}

impl Gateway {
    pub(crate) fn new(config: LiveConfig, role: Role, cores: &Cores) -> Arc<Self> {
        Arc::new(Self {
            config,
            role,
            cores: cores.handles(),
            capacity: body::Capacity::new(),
            reports: reports::Reports::default(),
            metrics: metrics::Metrics::new(),
        })
    }

    /// Serves until it is dropped. The connections that are open by then are ended through `open`.
    pub(crate) async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        open: &GracefulShutdown,
    ) -> Infallible {
        server::accept(listener, &self.cores, self.clone().router(), open).await
    }

    fn router(self: Arc<Self>) -> Router {
        let for_models = Dialect::ALL.into_iter().fold(Router::new(), |router, dialect| {
            let handler =
                move |State(gateway), request: Request| reply::handle(gateway, dialect, request);
            router.route(&format!("/v1/{}", dialect.path()), post(handler))
        });
        for_models
            .route("/v1/messages/count_tokens", post(count::handle))
            .route("/v1/models", get(status::models))
            .route("/v1/models/{*alias}", get(status::model))
            .route("/openclaw/{topic}", post(plugin::handle))
            .route("/healthz", get(status::health))
            .route("/metrics", get(metrics::handle))
            .route("/", get(page::show))
            .route("/sign-in", get(page::sign_in))
            .route("/reports", get(reports::list))
            .route("/reports/{id}", get(reports::one))
            .fallback(status::no_such_path)
            .with_state(self)
    }

    pub(crate) async fn recheck_store(&self) {
        self.config.last_good().engine.recheck_store().await;
    }

    /// Erases the epochs and summaries that have outlived `store.keepDays`.
    pub(crate) async fn expire(&self) {
        let engine = &self.config.current().engine;
        if self.role == Role::Fit
            && let Err(error) = engine.store().expire(engine.config().settings.store.days()).await
        {
            tracing::warn!("cannot erase what has expired: {error}");
        }
    }
}
