//! macOS: `sandbox-exec`. This has not been run on a Mac.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use tokio::process::{Child, Command};

use super::Confinement;
use crate::session::Privacy;
use crate::tools::process::Group;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw." "kern.os" "kern.version" "kern.hostname"))
(allow file-read* (literal "/") (subpath "/System/Library" "/System/Volumes/Preboot/Cryptexes"
    "/Library/Developer" "/private/var/db/dyld" "/private/var/db/timezone" "/private/var/select"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))
"#;

pub(in crate::tools) fn is_available() -> bool {
    Path::new(SANDBOX_EXEC).is_file()
}

impl Confinement<'_> {
    /// Paths are passed as parameters, so no name can be taken for part of the profile.
    pub(in crate::tools) fn command(self, program: &str) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        let mut profile = [BASE, if self.network { NETWORK } else { "" }].concat();
        let read = self.allowed.read.iter().map(|path| ("file-read*", "subpath", path));
        let list = self.allowed.list.iter().map(|path| ("file-read*", "literal", path));
        let write = self.allowed.write.iter().map(|path| ("file-write*", "subpath", path));
        for (number, (right, extent, path)) in read.chain(list).chain(write).enumerate() {
            profile += &format!("(allow {right} ({extent} (param \"P{number}\")))\n");
            let mut parameter = OsString::from(format!("-DP{number}="));
            parameter.push(path);
            command.arg(parameter);
        }
        if self.privacy == Privacy::Shared {
            profile += "(deny file-write-mode file-write-owner file-write-xattr)\n";
        }
        command.args(["-p", &profile, "--", program]);
        command
    }

    pub(in crate::tools) fn spawn(self, command: &mut Command, _: &Group) -> io::Result<Child> {
        command.spawn()
    }
}
