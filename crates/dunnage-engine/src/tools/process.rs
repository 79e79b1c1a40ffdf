//! Running a program within bounds, and leaving nothing of it behind.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::sleep;

use super::ToolError;

pub(super) const DEFAULT_SECONDS: u64 = 120;

/// How much of each end of a stream is kept.
const KEPT_BYTES: usize = 16 << 10;

/// A program that prints more than this is in a loop.
const MOST_BYTES: usize = 64 << 20;

/// How long to wait for the pipes of a process that has left the group.
const DRAIN: Duration = Duration::from_millis(500);

/// A process group that ends when this is dropped, and also when Dunnage is killed outright.
pub(super) struct Group {
    /// Waits for its input to close, which happens however Dunnage ends, and then kills the group.
    /// While it is held its id cannot pass to another process.
    _leader: Child,
    id: Pid,
    is_killed_at_once: bool,
}

impl Group {
    pub(super) fn new() -> io::Result<Self> {
        Self::led_by("", true)
    }

    /// For a server, which sees its input end and may have state to save. It gets two seconds for
    /// that, and one more once it has been told to stop. Nobody waits for it.
    pub(super) fn with_grace() -> io::Result<Self> {
        Self::led_by("sleep 2; kill -s TERM 0; sleep 1;", false)
    }

    fn led_by(grace: &str, is_killed_at_once: bool) -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", &format!("trap '' HUP INT TERM; read -r _; {grace} kill -s KILL 0")])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Self { id: id.ok_or(io::ErrorKind::NotFound)?, _leader: leader, is_killed_at_once })
    }

    pub(super) fn id(&self) -> i32 {
        self.id.as_raw_pid()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.is_killed_at_once {
            // It fails only if the group is already gone.
            kill_process_group(self.id, Signal::KILL).ok();
        }
    }
}

pub(super) struct Finished {
    pub(super) stdout: String,
    pub(super) stderr: String,
    /// How it ended, unless it succeeded.
    pub(super) failure: Option<String>,
}

impl Finished {
    /// Both streams and the failure, if any, as the result of a call.
    pub(super) fn report(self) -> Result<String, ToolError> {
        let failure = self.failure.map(|failure| format!("[{failure}]"));
        let parts = [self.stdout.trim_end(), self.stderr.trim_end()].into_iter();
        let parts: Vec<_> = parts.chain(failure.as_deref()).filter(|it| !it.is_empty()).collect();
        match (parts.join("\n"), &failure) {
            (text, Some(_)) => Err(ToolError::Failed(text)),
            (text, None) if text.is_empty() => Ok("[No output.]".to_owned()),
            (text, None) => Ok(text),
        }
    }
}

/// Runs `command`, started by `spawn`, to its end. What it left in the background ends with it.
pub(super) async fn run(
    mut command: Command,
    spawn: impl FnOnce(&mut Command, &Group) -> io::Result<Child>,
    input: &str,
    seconds: u64,
) -> io::Result<Finished> {
    let group = Group::new()?;
    command.process_group(group.id()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawn(&mut command, &group)?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };

    let (mut out, mut err) = (Capture::default(), Capture::default());
    let mut status = None;
    let stopped = {
        let feed = async move {
            // A program is free not to read its input.
            stdin.write_all(input.as_bytes()).await.ok();
            Ok(())
        };
        let talk = async { tokio::try_join!(feed, out.fill(stdout), err.fill(stderr)) };
        let wait = async {
            status = Some(child.wait().await);
            drop(group);
        };
        tokio::pin!(talk, wait);
        let finish = async {
            tokio::select! {
                talked = &mut talk => {
                    talked?;
                    wait.await;
                    Ok(())
                }
                () = &mut wait => tokio::select! {
                    talked = talk => talked.map(drop),
                    () = sleep(DRAIN) => Ok(()),
                },
            }
        };
        tokio::time::timeout(Duration::from_secs(seconds), finish)
            .await
            .unwrap_or_else(|_| Err(format!("Stopped at the time limit of {seconds} s.")))
    };
    let failed = status.transpose()?.filter(|status| !status.success());
    let failure = stopped.err().or(failed.map(|status| format!("Failed with {status}.")));
    Ok(Finished { stdout: out.into_text(), stderr: err.into_text(), failure })
}

/// The beginning and the end of a stream.
#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    length: usize,
}

impl Capture {
    /// Reads to the end, or says why the program must be stopped.
    async fn fill(&mut self, mut stream: impl AsyncRead + Unpin) -> Result<(), String> {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            let (head, tail) = buffer[..count].split_at(count.min(KEPT_BYTES - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            self.tail.drain(..self.tail.len().saturating_sub(KEPT_BYTES));
            self.length += count;
            if self.length > MOST_BYTES {
                return Err(format!("Stopped after {} MiB of output.", MOST_BYTES >> 20));
            }
        }
        Ok(())
    }

    fn into_text(self) -> String {
        let left_out = self.length - self.head.len() - self.tail.len();
        let mut bytes = self.head;
        if left_out > 0 {
            bytes.extend(format!("\n[{left_out} bytes left out.]\n").bytes());
        }
        bytes.extend(self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
