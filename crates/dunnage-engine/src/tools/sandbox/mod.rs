//! Holding a shell to the allow-list, by the means that the system has.

#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "seatbelt.rs")]
mod system;

#[cfg(target_os = "linux")]
mod seccomp;

pub(super) use system::is_available;

use super::access::AllowList;
use crate::session::Privacy;

/// What a sandboxed program may do. Its `command` is to be started by its `spawn`: one system
/// wraps the command line, and the other restricts whoever starts it.
#[derive(Clone, Copy)]
pub(super) struct Confinement<'a> {
    pub(super) allowed: &'a AllowList,
    pub(super) network: bool,
    pub(super) privacy: Privacy,
}
