//! The system calls that would lead around the other rules.

use std::collections::BTreeMap;

use anyhow::Result;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Policy;

/// On x86-64, the same calls again under another number.
const X32: i64 = 0x4000_0000;
const SOCKET_KIND_BITS: u64 = 0xf;

pub fn restrict(policy: &Policy) -> Result<()> {
    let is = |index, value: u64| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value)
    };
    let when = |condition| SeccompRule::new(vec![condition]);
    // The kernel's key rings hold credentials.
    let mut refused = BTreeMap::from(
        [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key].map(|call| (call, Vec::new())),
    );
    if policy.method.bubblewrap.is_none() {
        // A process must not shed its process set's mark, nor change another's limits.
        let sets = SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
        let (locks, other) = (
            libc::RLIMIT_LOCKS as u64,
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, 0)?,
        );
        refused.insert(libc::SYS_setrlimit, vec![when(is(0, locks)?)?]);
        refused.insert(
            libc::SYS_prlimit64,
            vec![
                SeccompRule::new(vec![is(1, locks)?, sets.clone()])?,
                SeccompRule::new(vec![other, sets])?,
            ],
        );
        refused.insert(
            libc::SYS_ioctl,
            vec![when(is(1, libc::TIOCSTI as _)?)?, when(is(1, libc::TIOCLINUX as _)?)?],
        );
    }
    if !policy.allows_sockets() {
        // One of a pair of datagram sockets can still send to any path, and io_uring makes sockets
        // unseen.
        let kind = |kind: i32| {
            SeccompCondition::new(
                1,
                SeccompCmpArgLen::Dword,
                SeccompCmpOp::MaskedEq(SOCKET_KIND_BITS),
                kind as u64,
            )
        };
        refused.insert(libc::SYS_socket, vec![when(is(0, libc::AF_UNIX as u64)?)?]);
        refused.insert(
            libc::SYS_socketpair,
            vec![when(kind(libc::SOCK_DGRAM)?)?, when(kind(libc::SOCK_RAW)?)?],
        );
        refused.insert(libc::SYS_io_uring_setup, Vec::new());
    }
    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
