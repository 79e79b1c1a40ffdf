//! `serve`: runs the gateway until it is told to stop.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use clap::Args;
use dunnage_engine::config::Config;
use hyper_util::server::graceful::GracefulShutdown;
use rustix::process::{Signal, getpid, kill_process};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::Global;
use crate::gateway::{Cores, Gateway, LiveConfig, Role};
use crate::{allocator, terminal};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";
/// How long the replies that are under way get to finish.
const GRACE: Duration = Duration::from_secs(30);
const BETWEEN_EXPIRIES: Duration = Duration::from_secs(60 * 60);
const BETWEEN_RECHECKS: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// HOST:PORT, or a port on 127.0.0.1; port 0 takes a free one [default: gateway.listen, or 127.0.0.1:8787]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Pass requests on unchanged, and report what would have been done
    #[arg(long)]
    observe: bool,
    /// Stop when standard input ends, as it does when the program that holds it has gone
    #[arg(long)]
    until_input_ends: bool,
}

pub(crate) fn run(global: &Global, args: ServeArgs) -> anyhow::Result<()> {
    allocator::use_small_pages();
    let config = global.load_config()?;
    let address = address(args.listen, &config)?;
    let config = LiveConfig::new(global.sources(), config, address.ip())?;
    let (role, cores) = (if args.observe { Role::Observe } else { Role::Fit }, Cores::start()?);
    let gateway = Gateway::new(config, role, &cores);
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    if args.until_input_ends {
        std::thread::spawn(stop_after_input);
    }
    let outcome = runtime.block_on(serve(gateway, address, global));
    cores.stop();
    runtime.shutdown_background();
    outcome
}

pub(crate) fn address(asked: Option<String>, config: &Config) -> anyhow::Result<SocketAddr> {
    let written = match (asked, &config.settings.gateway.listen) {
        (Some(asked), _) => asked,
        (None, Some(configured)) => config.expand(configured)?,
        (None, None) => DEFAULT_ADDRESS.to_owned(),
    };
    if let Ok(port) = written.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // Of the addresses of a name such as localhost, clients are surest to try the IPv4 one.
    let found = written.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.with_context(|| format!("{written:?} is not an address such as {DEFAULT_ADDRESS}"))
}

async fn serve(gateway: Arc<Gateway>, address: SocketAddr, global: &Global) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut told_to_stop = async || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    let listener = TcpListener::bind(address).await.with_context(|| {
        format!("cannot listen on {address} (--listen chooses another address)")
    })?;
    let url = format!("http://{}", listener.local_addr()?);
    match global.json {
        true => terminal::line(json!({"url": url}))?,
        false => terminal::line(format_args!("Listening on {url}"))?,
    }

    tokio::spawn(keep_expiring(gateway.clone()));
    tokio::spawn(keep_rechecking(gateway.clone()));
    let open = GracefulShutdown::new();
    tokio::select! {
        never = gateway.serve(listener, &open) => match never {},
        () = told_to_stop() => {}
    }
    tracing::info!("stopping, once the replies that are under way have ended");
    tokio::select! {
        _ = tokio::time::timeout(GRACE, open.shutdown()) => {}
        () = told_to_stop() => {}
    }
    Ok(())
}

fn stop_after_input() {
    drop(std::io::copy(&mut std::io::stdin(), &mut std::io::sink()));
    if let Err(error) = kill_process(getpid(), Signal::TERM) {
        tracing::warn!("cannot stop: {error}");
    }
}

async fn keep_expiring(gateway: Arc<Gateway>) {
    loop {
        gateway.expire().await;
        tokio::time::sleep(BETWEEN_EXPIRIES).await;
    }
}

async fn keep_rechecking(gateway: Arc<Gateway>) {
    loop {
        tokio::time::sleep(BETWEEN_RECHECKS).await;
        gateway.recheck_store().await;
    }
}
