//! Takes connections, and gives each to a core that then does all of its work.
//!
//! A request is a few short tasks that wait for one another. In a runtime that spans the cores,
//! waking a thread for each costs more than the task does.

use std::convert::Infallible;
use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle, Runtime};

use super::sockets;

/// Each has its own connections to the providers, and this many outrun any provider.
const MOST_CORES: usize = 8;
/// How long a connection may take over a request's head, or lie idle. Clients and load balancers
/// give up an idle connection sooner, so it is not closed just as they use it.
const HEAD_TIME: Duration = Duration::from_secs(120);

pub(crate) struct Cores(Vec<Runtime>);

impl Cores {
    pub(crate) fn start() -> io::Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        // Unlike a runtime of the current thread, this lets a long computation step aside.
        let start = |_| Builder::new_multi_thread().worker_threads(1).enable_all().build();
        (0..cores.min(MOST_CORES)).map(start).collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn handles(&self) -> Vec<Handle> {
        self.0.iter().map(|core| core.handle().clone()).collect()
    }

    /// Does not wait for what they are still doing.
    pub(crate) fn stop(self) {
        self.0.into_iter().for_each(Runtime::shutdown_background);
    }
}

pub(super) async fn accept(
    mut listener: TcpListener,
    cores: &[Handle],
    router: Router,
    open: &GracefulShutdown,
) -> Infallible {
    sockets::allow_many();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME);
    loop {
        for core in cores {
            let (connection, _) = Listener::accept(&mut listener).await;
            drop(sockets::tune(&connection));
            let (http, service) = (http.clone(), TowerToHyperService::new(router.clone()));
            let watcher = open.watcher();
            core.spawn(async move {
                // From now on it is this core that waits for the socket.
                let connection = TokioIo::new(TcpStream::from_std(connection.into_std()?)?);
                let served = watcher.watch(http.serve_connection(connection, service)).await;
                served.map_err(io::Error::other)
            });
        }
    }
}
