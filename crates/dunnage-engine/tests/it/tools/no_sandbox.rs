//! A kernel without Landlock, played by a filter on the test's own thread.

use std::sync::Arc;

use dunnage_engine::tools::Approver;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, apply_filter};

use super::Machine;

fn hide_landlock() {
    let filter = SeccompFilter::new(
        [(libc::SYS_landlock_create_ruleset, Vec::new())].into(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::ENOSYS.unsigned_abs()),
        std::env::consts::ARCH.try_into().unwrap(),
    );
    apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
}

#[tokio::test]
async fn a_command_runs_only_once_it_is_approved() {
    hide_landlock();
    let machine = Machine::new("", &[("home/workspace/AGENTS.md", "")]);
    let unasked = machine.tools("main").bash("touch unasked").await.unwrap_err();
    assert!(unasked.contains("no sandbox"), "{unasked}");

    let approver: Approver = Arc::new(|command| Box::pin(async move { command == "ls" }));
    let tools = machine.tools_of("all", "main", Some(approver));
    assert_eq!(tools.bash("touch declined").await.unwrap_err(), "Not run: the user declined.");
    assert_eq!(tools.bash("ls").await.unwrap(), "AGENTS.md");
}
