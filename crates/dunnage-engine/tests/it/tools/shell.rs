//! Each test ends early on a system without a sandbox, once the shell has refused to run there.

use std::io::Read;
use std::net::{TcpListener, UdpSocket};
use std::process::Command;

use serde_json::json;
use tokio::task::spawn_blocking;

use super::{Machine, Tools};

/// Holds the pipe `held` open from a job that asks for a process group of its own.
const HOLD: &str = "(set -m; timeout 600 sleep 600 > held &) ; ";

async fn shell(settings: &str) -> Option<(Machine, Tools)> {
    let machine = Machine::new(settings, &[("home/workspace/AGENTS.md", "rules")]);
    let tools = machine.tools("main");
    tools.has_shell().await.then_some((machine, tools))
}

/// The other end of `held`. Reading it ends only when every process that holds it has.
fn open_held(machine: &Machine) -> impl Future<Output = std::fs::File> + use<> {
    let path = machine.path("home/workspace/held");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let opening = spawn_blocking(|| std::fs::File::open(path).unwrap());
    async { opening.await.unwrap() }
}

#[tokio::test]
async fn ordinary_commands_work() {
    let Some((_machine, tools)) = shell("").await else { return };
    let script =
        "cat AGENTS.md; echo; f=$(mktemp); cat <(echo a) - > $f <<< b; sort -r $f 2> /dev/null
        timeout 0.05 sleep 600; echo $?; echo late > /dev/stderr";
    assert_eq!(tools.bash(script).await.unwrap(), "rules\nb\na\n124\nlate");
    assert_eq!(tools.bash("cat").await.unwrap(), "[No output.]");
    assert_eq!(
        tools.bash("echo no; exit 2").await.unwrap_err(),
        "no\n[Failed with exit status: 2.]"
    );
}

#[tokio::test]
async fn no_key_is_in_its_environment_or_within_reach() {
    let Some((_machine, tools)) = shell("").await else { return };
    let env = tools.bash("env").await.unwrap();
    assert!(!env.contains("sk-hidden") && !env.contains("CARGO"), "{env}");
    let error = tools.bash(&format!("cat /proc/{}/environ", std::process::id())).await.unwrap_err();
    assert!(!error.contains("CARGO"), "{error}");
}

#[tokio::test]
async fn the_network_is_off_until_the_config_turns_it_on() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (protocol, address) in [("tcp", tcp.local_addr()), ("udp", udp.local_addr())] {
        let send = format!("echo hello > /dev/{protocol}/127.0.0.1/{}", address.unwrap().port());
        let Some((_machine, tools)) = shell("").await else { return };
        let error = tools.bash(&send).await.unwrap_err();
        assert!(error.contains("no network (sandbox.network is off)"), "{error}");
        let (_machine, tools) = shell("sandbox: {network: true}").await.unwrap();
        tools.bash(&send).await.unwrap();
    }
}

#[tokio::test]
async fn long_output_keeps_both_ends_and_endless_output_is_stopped() {
    let Some((_machine, tools)) = shell("").await else { return };
    let output = tools.bash("seq 100000").await.unwrap();
    assert!(output.starts_with("1\n2\n") && output.ends_with("\n100000"));
    assert!(output.contains("[556127 bytes left out.]") && output.len() < 33_000);
    assert!(tools.bash("yes").await.unwrap_err().ends_with("[Stopped after 64 MiB of output.]"));
}

#[tokio::test]
async fn the_time_limit_ends_everything_and_keeps_the_output() {
    let Some((machine, tools)) = shell("").await else { return };
    let held = open_held(&machine);
    let command = format!("exec 3> held; {HOLD}echo so far; sleep 600");
    let error = tools.call("bash", json!({"command": command, "timeout": 1})).await.unwrap_err();
    assert_eq!(error, "so far\n[Stopped at the time limit of 1 s.]");
    assert_eq!(held.await.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn an_interrupted_call_leaves_nothing_running() {
    let Some((machine, tools)) = shell("").await else { return };
    let command = format!("{HOLD}sleep 600");
    let mut held = tokio::select! {
        held = open_held(&machine) => held,
        ended = tools.bash(&command) => panic!("{ended:?}"),
    };
    assert_eq!(held.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn a_background_job_does_not_hold_up_the_result() {
    let Some((machine, tools)) = shell("").await else { return };
    let held = open_held(&machine);
    assert_eq!(tools.bash("exec 3> held; sleep 600 & echo started").await.unwrap(), "started");
    assert_eq!(held.await.read(&mut [0]).unwrap(), 0);
}
