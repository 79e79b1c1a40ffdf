use std::sync::LazyLock;
use std::time::Duration;

use quick_cache::sync::Cache;
use reqwest::Client;
use reqwest::redirect::Policy;
use tokio::runtime::{self, Handle};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The longest silence from a provider. A local model can take many minutes over a long prompt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The HTTP client of this runtime, since a connection is driven by the runtime that opened it.
/// It is built on first use, so that commands which call nothing pay nothing.
pub fn http_client() -> reqwest::Result<Client> {
    static CLIENTS: LazyLock<Cache<runtime::Id, Client>> = LazyLock::new(|| Cache::new(64));
    CLIENTS.get_or_insert_with(&Handle::current().id(), build)
}

/// It follows no redirect, since that could carry a key to another host.
fn build() -> reqwest::Result<Client> {
    // This fails only when the program that embeds the engine has chosen its own cryptography.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds with only a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .user_agent(concat!("dunnage/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT)
        .build()
}
