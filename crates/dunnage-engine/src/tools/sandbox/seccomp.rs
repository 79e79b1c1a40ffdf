//! System calls that would lead around Landlock.

use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, Error, SeccompAction, SeccompCmpArgLen, SeccompCmpOp,
    SeccompCondition, SeccompFilter, SeccompRule, TargetArch, apply_filter, sock_filter,
};

use super::Confinement;
use crate::session::Privacy;
use crate::tools::process::Group;

/// A system call, and the tests of its arguments that must all hold for it to be stopped.
type Rule = (i64, Vec<(u8, SeccompCmpOp, i32)>);

/// Ways into other processes, to the kernel's keys, and to sockets without `socket`.
#[rustfmt::skip]
const FORBIDDEN: &[i64] = &[
    libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd, libc::SYS_perf_event_open, libc::SYS_bpf,
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
    libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl,
    libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl,
    libc::SYS_io_uring_setup,
];

/// Landlock does not guard a file's mode, owner or attributes. The bare numbers, the same on every
/// architecture, are `fchmodat2`, `setxattrat`, `removexattrat` and `file_setattr`.
#[rustfmt::skip]
const METADATA: &[i64] = &[
    libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_fchown, libc::SYS_fchownat,
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr,
    452, 463, 466, 469,
    #[cfg(target_arch = "x86_64")] libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")] libc::SYS_chown,
    #[cfg(target_arch = "x86_64")] libc::SYS_lchown,
];

pub(super) fn architecture() -> Result<TargetArch, BackendError> {
    std::env::consts::ARCH.try_into()
}

pub(super) fn restrict_thread(confinement: Confinement, group: &Group) -> Result<(), Error> {
    let always = |calls: &'static [i64]| calls.iter().map(|&call| (call, Vec::new()));
    let mut refused: Vec<Rule> = always(FORBIDDEN).collect();
    if confinement.privacy == Privacy::Shared {
        refused.extend(always(METADATA));
    }
    // Limits may be set only on the caller: those of Dunnage itself are not the shell's to lower.
    refused.push((libc::SYS_prlimit64, vec![(0, Ne, 0)]));
    // Unix sockets stay shut even with the network on: they lead to Docker and to key agents.
    // One of a pair of datagram sockets could still send to any of them.
    let open: &[i32] =
        if confinement.network { &[libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK] } else { &[] };
    refused.push((libc::SYS_socket, open.iter().map(|&family| (0, Ne, family)).collect()));
    refused.push((libc::SYS_socketpair, vec![(1, MaskedEq(0b1110), libc::SOCK_DGRAM)]));
    answer(refused, libc::EACCES)?;

    // Nothing may leave the group, which is killed as one. Programs such as `timeout` are told
    // that they did, so the signal that they then send to "their" group must go nowhere.
    let ignored = vec![
        (libc::SYS_setsid, Vec::new()),
        (libc::SYS_setpgid, vec![(1, Ne, group.id())]),
        (libc::SYS_kill, vec![(0, Eq, 0)]),
    ];
    answer(ignored, 0)?;
    apply_filter(&no_x32())
}

/// Has the kernel answer with `errno` instead of making these calls.
fn answer(rules: Vec<Rule>, errno: i32) -> Result<(), Error> {
    let condition = |(argument, test, value): (u8, SeccompCmpOp, i32)| {
        SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value.unsigned_abs().into())
    };
    let rules = rules.into_iter().map(|(call, tests)| {
        let conditions = tests.into_iter().map(condition).collect::<Result<Vec<_>, _>>()?;
        let rule = (!conditions.is_empty()).then(|| SeccompRule::new(conditions)).transpose()?;
        Ok((call, Vec::from_iter(rule)))
    });
    let filter = SeccompFilter::new(
        rules.collect::<Result<_, BackendError>>()?,
        SeccompAction::Allow,
        SeccompAction::Errno(errno.unsigned_abs()),
        architecture()?,
    )?;
    apply_filter(&BpfProgram::try_from(filter)?)
}

/// x86-64 has a second set of call numbers, for x32 programs, which no rule above would match.
fn no_x32() -> [sock_filter; 4] {
    const X32_BIT: u32 = 0x4000_0000;
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32_BIT, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS.unsigned_abs(), 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ]
}
