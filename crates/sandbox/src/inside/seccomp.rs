//! Refuses the system calls that neither namespaces nor Landlock contain.

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// A system call interface. A process can use its machine's 32-bit one too, so each needs its own numbers.
struct Interface {
    audit_arch: u32,
    /// Added to each number.
    base: u32,
    ioctl: u32,
    /// `request_key` and `keyctl` follow it everywhere.
    add_key: u32,
    /// `bpf`, `perf_event_open` and `userfaultfd`.
    exotic: [u32; 3],
    truncate: &'static [u32],
    open: Option<u32>,
    openat: u32,
}

const X86_64: Interface = Interface {
    audit_arch: 0xC000_003E,
    base: 0,
    ioctl: 16,
    add_key: 248,
    exotic: [321, 298, 323],
    truncate: &[76],
    open: Some(2),
    openat: 257,
};
const X32: Interface = Interface { base: 0x4000_0000, ioctl: 514, ..X86_64 };
const I386: Interface = Interface {
    audit_arch: 0x4000_0003,
    base: 0,
    ioctl: 54,
    add_key: 286,
    exotic: [357, 336, 374],
    truncate: &[92, 193],
    open: Some(5),
    openat: 295,
};
const ARM: Interface =
    Interface { audit_arch: 0x4000_0028, add_key: 309, exotic: [386, 364, 388], openat: 322, ..I386 };
const AARCH64: Interface = Interface {
    audit_arch: 0xC000_00B7,
    base: 0,
    ioctl: 29,
    add_key: 217,
    exotic: [280, 241, 282],
    truncate: &[45],
    open: None,
    openat: 56,
};
const RISCV64: Interface = Interface { audit_arch: 0xC000_00F3, ..AARCH64 };
const INTERFACES: [Interface; 6] = [X86_64, X32, I386, ARM, AARCH64, RISCV64];

/// Newer calls have one number everywhere.
const IO_URING_SETUP: u32 = 425;
const OPENAT2: u32 = 437;

/// Offsets in `seccomp_data`. The kernel reads only the low half of the arguments that are checked here.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const SECOND_ARGUMENT: u32 = 24;
const THIRD_ARGUMENT: u32 = 32;

/// Holds if the bits of `mask` at `offset` are `value`.
#[derive(Clone, Copy)]
struct Test {
    offset: u32,
    mask: u32,
    value: u32,
}

/// For every user: typing into a terminal, the keyrings that processes of one uid share, and the parts of the kernel
/// that exploits favour. io_uring would also get round any filter.
pub fn install() -> std::io::Result<()> {
    install_rules(|interface| {
        let typing = [libc::TIOCSTI, libc::TIOCLINUX]
            .map(|request| interface.refuse(interface.ioctl, Some(is(SECOND_ARGUMENT, request as u32)), libc::EPERM));
        let absent = (interface.add_key..interface.add_key + 3).chain(interface.exotic).chain([IO_URING_SETUP]);
        // Programs carry on as they do on a kernel without them.
        typing.into_iter().chain(absent.map(|call| interface.refuse(call, None, libc::ENOSYS))).flatten().collect()
    })
}

/// Leaves one way to empty a file: opening it for writing, which every version of Landlock checks.
pub fn guard_truncation() -> std::io::Result<()> {
    install_rules(|interface| {
        let mut rules = Vec::new();
        for &call in interface.truncate {
            rules.extend(interface.refuse(call, None, libc::EACCES));
        }
        let opens = interface.open.map(|open| (open, SECOND_ARGUMENT));
        for (call, offset) in opens.into_iter().chain([(interface.openat, THIRD_ARGUMENT)]) {
            // With both bits set, a file is opened for neither reading nor writing.
            for mode in [libc::O_RDONLY, libc::O_WRONLY | libc::O_RDWR] {
                let mask = (libc::O_TRUNC | libc::O_WRONLY | libc::O_RDWR) as u32;
                let flags = Test { offset, mask, value: (libc::O_TRUNC | mode) as u32 };
                rules.extend(interface.refuse(call, Some(flags), libc::EACCES));
            }
        }
        // Its flags lie in memory, where a filter cannot look.
        rules.extend(interface.refuse(OPENAT2, None, libc::ENOSYS));
        rules
    })
}

fn install_rules(rules: impl Fn(&Interface) -> Vec<sock_filter>) -> std::io::Result<()> {
    let mut filter: Vec<_> = INTERFACES.iter().flat_map(rules).collect();
    filter.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    crate::os::install_seccomp(&mut filter)
}

impl Interface {
    /// Fails the call with `errno` if `argument` holds, and otherwise goes on to the next rule.
    fn refuse(&self, call: u32, argument: Option<Test>, errno: i32) -> Vec<sock_filter> {
        let tests = [is(ARCH, self.audit_arch), is(NUMBER, self.base | call)].into_iter().chain(argument);
        let refusal = vec![instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0)];
        tests.rev().fold(refusal, |rest, Test { offset, mask, value }| {
            let mut rule = vec![instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0)];
            rule.extend((mask != u32::MAX).then(|| instruction(BPF_ALU | BPF_AND | BPF_K, mask, 0)));
            rule.push(instruction(BPF_JMP | BPF_JEQ | BPF_K, value, rest.len() as u8));
            rule.extend(rest);
            rule
        })
    }
}

fn is(offset: u32, value: u32) -> Test {
    Test { offset, mask: u32::MAX, value }
}

fn instruction(code: u32, operand: u32, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k: operand }
}
