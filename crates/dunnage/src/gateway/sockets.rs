//! What the gateway asks of the system for its connections.

use std::io;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

/// How long a client may take nothing of its reply, or answer no probe. Until then it holds its
/// place, and a provider's call.
const STALL: Duration = Duration::from_secs(30);
/// Far more than the gateway's places need, and the most that macOS grants.
const OPEN_FILES: u64 = 10_240;

/// A request takes two sockets, and a process usually starts with room for 1,024 or 256.
pub(super) fn allow_many() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
}

pub(super) fn tune(connection: &TcpStream) -> io::Result<()> {
    // A token must not wait for the acknowledgement of the one before it.
    connection.set_nodelay(true)?;
    let socket = SockRef::from(connection);
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(STALL))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(STALL))
}
