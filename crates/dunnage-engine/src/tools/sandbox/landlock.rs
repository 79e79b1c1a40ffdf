//! Linux: Landlock for files and signals, and seccomp for what Landlock does not cover.

use std::error::Error;
use std::{io, thread};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

use super::{Confinement, seccomp};
use crate::tools::process::Group;

/// Before this one (Linux 6.2), a program could truncate any file.
const OLDEST: ABI = ABI::V3;
const NEWEST: ABI = ABI::V9;

pub(in crate::tools) fn is_available() -> bool {
    seccomp::architecture().is_ok() && ruleset().and_then(Ruleset::create).is_ok()
}

impl Confinement<'_> {
    pub(in crate::tools) fn command(self, program: &str) -> Command {
        Command::new(program)
    }

    /// Restrictions bind one thread and what it starts, so a thread is spent on them. That needs
    /// no code between `fork` and `exec`.
    pub(in crate::tools) fn spawn(self, command: &mut Command, group: &Group) -> io::Result<Child> {
        let runtime = Handle::current();
        let restricted = || {
            let _entered = runtime.enter();
            self.restrict_thread(group).map_err(io::Error::other)?;
            command.spawn()
        };
        thread::scope(|scope| scope.spawn(restricted).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn restrict_thread(self, group: &Group) -> Result<(), Box<dyn Error + Send + Sync>> {
        let devices = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev;
        ruleset()?
            .create()?
            .add_rules(path_beneath_rules(&self.allowed.read, AccessFs::from_read(NEWEST)))?
            .add_rules(path_beneath_rules(&self.allowed.list, AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(
                &self.allowed.write,
                AccessFs::from_all(NEWEST) & !devices,
            ))?
            .add_rules(path_beneath_rules(["/dev/null"], AccessFs::from_file(NEWEST)))?
            .restrict_self()?;

        // Root keeps only its way past file modes, without which it could not use a workspace
        // that another user owns. Landlock holds it to the allow-list all the same.
        let kept = capabilities(None)?.effective & CapabilitySet::DAC_OVERRIDE;
        let inheritable = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })?;

        Ok(seccomp::restrict_thread(self, group)?)
    }
}

fn ruleset() -> Result<Ruleset, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))
}
