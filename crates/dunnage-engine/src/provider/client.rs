use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Client;
use reqwest::redirect::Policy;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The longest silence from a provider. A local model can take many minutes over a long prompt.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The one HTTP client, built on first use so that commands which call nothing pay nothing.
///
/// It follows no redirect, since that could carry a key to another host.
pub fn http_client() -> reqwest::Result<&'static Client> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client);
    }
    // This fails only when the program that embeds the engine has chosen its own cryptography.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds with only a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder()
        .user_agent(concat!("dunnage/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT)
        .build()?;
    Ok(CLIENT.get_or_init(|| client))
}
