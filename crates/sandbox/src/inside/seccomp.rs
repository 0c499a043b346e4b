//! Refuses the few system calls that namespaces do not contain: typing into a terminal, and the kernel's keyrings,
//! which processes of one uid share.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// A system call interface. A process can use its machine's 32-bit one too, so each needs its own numbers.
struct Interface {
    audit_arch: u32,
    ioctl: u32,
    /// `request_key` and `keyctl` follow it everywhere.
    add_key: u32,
}

const X32: u32 = 0x4000_0000;
const INTERFACES: [Interface; 6] = [
    Interface { audit_arch: 0xC000_003E, ioctl: 16, add_key: 248 }, // x86-64
    Interface { audit_arch: 0xC000_003E, ioctl: X32 | 514, add_key: X32 | 248 }, // x32
    Interface { audit_arch: 0x4000_0003, ioctl: 54, add_key: 286 }, // i386
    Interface { audit_arch: 0xC000_00B7, ioctl: 29, add_key: 217 }, // AArch64
    Interface { audit_arch: 0x4000_0028, ioctl: 54, add_key: 309 }, // Arm
    Interface { audit_arch: 0xC000_00F3, ioctl: 29, add_key: 217 }, // RISC-V 64
];

/// Offsets in `seccomp_data`. The kernel reads only the low half of an ioctl's request.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const REQUEST: u32 = 24;

pub fn install() -> std::io::Result<()> {
    let mut filter = Vec::new();
    for Interface { audit_arch, ioctl, add_key } in INTERFACES {
        for request in [libc::TIOCSTI, libc::TIOCLINUX] {
            filter.extend(refuse(&[(ARCH, audit_arch), (NUMBER, ioctl), (REQUEST, request as u32)], libc::EPERM));
        }
        for number in add_key..add_key + 3 {
            // Programs carry on as they do on a kernel without keyrings.
            filter.extend(refuse(&[(ARCH, audit_arch), (NUMBER, number)], libc::ENOSYS));
        }
    }
    filter.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    crate::os::install_seccomp(&mut filter)
}

/// Fails the call with `errno` if every field has its value, and otherwise goes on to the next rule.
fn refuse(fields: &[(u32, u32)], errno: i32) -> Vec<sock_filter> {
    let mut rule = Vec::new();
    for (index, &(offset, value)) in fields.iter().enumerate() {
        let rest_of_rule = 2 * (fields.len() - index) - 1;
        rule.push(instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0));
        rule.push(instruction(BPF_JMP | BPF_JEQ | BPF_K, value, rest_of_rule as u8));
    }
    rule.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ERRNO | errno as u32, 0));
    rule
}

fn instruction(code: u32, operand: u32, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k: operand }
}
