//! System calls that have no safe wrapper.
#![expect(unsafe_code)]

use std::{
    fs::File,
    io::{self, Seek, Write},
    net::Ipv4Addr,
    os::{
        fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd},
        unix::process::CommandExt,
    },
    path::PathBuf,
    process::Command,
};

use nix::{
    errno::Errno,
    sched::{CloneFlags, setns},
    sys::memfd::{MFdFlags, memfd_create},
    unistd::Pid,
};
use tokio::io::{Interest, unix::AsyncFd};

/// Lets the child keep these descriptors, under the same numbers. They must stay open until it is spawned.
pub fn pass_descriptors(command: &mut Command, descriptors: Vec<RawFd>) {
    // SAFETY: the closure only calls `fcntl`, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(move || {
            for &descriptor in &descriptors {
                Errno::result(libc::fcntl(descriptor, libc::F_SETFD, 0))?;
            }
            Ok(())
        });
    }
}

/// Has the child run in a user namespace, as whoever our uid is there.
pub fn run_in_user_namespace(command: &mut Command, namespace: OwnedFd) {
    // SAFETY: the closure only calls `setns`, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(move || Ok(setns(&namespace, CloneFlags::CLONE_NEWUSER)?));
    }
}

/// Takes over a descriptor that the parent passed. The caller must not have used the number for anything else.
pub fn inherited(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: `fcntl` fails on a number that is not open, and nothing in this process owns an inherited one.
    unsafe {
        Errno::result(libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC))?;
        Ok(OwnedFd::from_raw_fd(descriptor))
    }
}

/// Sheds what a process takes over from whoever started the server: descriptors, ignored signals, ambient
/// capabilities. To be called before anything is opened.
pub fn shed_inheritance() -> io::Result<()> {
    let open: Vec<RawFd> = std::fs::read_dir("/proc/self/fd")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    // SAFETY: nothing owns these descriptors yet, and a default disposition runs no code of ours.
    unsafe {
        for descriptor in open.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
            libc::close(descriptor);
        }
        for signal in (1..=libc::SIGSYS).filter(|&signal| signal != libc::SIGPIPE) {
            libc::signal(signal, libc::SIG_DFL);
        }
        Errno::result(libc::prctl(libc::PR_CAP_AMBIENT, libc::PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))?;
    }
    Ok(())
}

/// A nameless file, ready to be read from its start.
pub fn memory_file(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("agentwire", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}

/// A short name for something open, wherever it lies.
pub fn descriptor_path(descriptor: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", descriptor.as_raw_fd()).into()
}

/// The user namespace that has power over a namespace.
pub fn owner_of_namespace(namespace: BorrowedFd) -> io::Result<OwnedFd> {
    // SAFETY: the request takes no argument and returns a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(Errno::result(libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS))?)) }
}

/// A descriptor that becomes readable when the process has ended.
pub fn watch_process(pid: Pid) -> io::Result<OwnedFd> {
    // SAFETY: the call takes two integers and returns a new descriptor.
    unsafe { Ok(OwnedFd::from_raw_fd(Errno::result(libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0))? as RawFd)) }
}

pub fn is_readable(descriptor: &impl AsRawFd) -> bool {
    poll(descriptor.as_raw_fd(), 0)
}

pub fn block_until_readable(descriptor: &impl AsRawFd) {
    poll(descriptor.as_raw_fd(), -1);
}

fn poll(fd: RawFd, timeout: i32) -> bool {
    let mut request = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live request.
    unsafe { libc::poll(&mut request, 1, timeout) == 1 }
}

pub async fn until_readable(descriptor: &OwnedFd) -> io::Result<()> {
    // A copy, since several tasks may wait and a descriptor can be registered only once.
    let copy = descriptor.try_clone()?;
    // SAFETY: the registration owns the descriptor, which therefore stays open.
    let registered = unsafe { AsyncFd::register_with_interest(copy, Interest::READABLE) }?;
    registered.readable().await.map(drop)
}

/// Frees the terminal on standard input for another session to take.
pub fn release_terminal() -> io::Result<()> {
    // SAFETY: the request takes no argument, and neither disposition runs code of ours.
    let result = unsafe {
        // Letting go of a terminal hangs up on its foreground, which is this process.
        libc::signal(libc::SIGHUP, libc::SIG_IGN);
        let result = Errno::result(libc::ioctl(libc::STDIN_FILENO, libc::TIOCNOTTY));
        libc::signal(libc::SIGHUP, libc::SIG_DFL);
        result
    };
    ignore_no_terminal(result)
}

/// Starts a session, with the terminal on standard input if there is one.
pub fn take_terminal() -> io::Result<()> {
    nix::unistd::setsid()?;
    // SAFETY: the request takes an integer.
    ignore_no_terminal(Errno::result(unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY, 0) }))
}

fn ignore_no_terminal(result: nix::Result<i32>) -> io::Result<()> {
    match result {
        Ok(_) | Err(Errno::ENOTTY) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Applies to this thread and to all that it starts from now on.
pub fn install_seccomp(filter: &mut [libc::sock_filter]) -> io::Result<()> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: `program` describes a live slice, which the kernel copies.
    Errno::result(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) })?;
    Ok(())
}

/// 0 where Landlock is missing, switched off or forbidden.
pub fn landlock_abi() -> u32 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory and makes no descriptor.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, ASK_VERSION) };
    version.try_into().unwrap_or(0)
}

/// Looks up the keyring that all processes of this uid share.
pub fn find_keyring() -> io::Result<()> {
    // SAFETY: the call takes three integers.
    let found = unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_GET_KEYRING_ID, libc::KEY_SPEC_USER_KEYRING, 0) };
    Ok(Errno::result(found).map(drop)?)
}

#[derive(Clone, Copy)]
pub enum RouteChange {
    Add,
    Remove,
}

/// Acts on the network in which `socket` was made.
pub fn change_unreachable_route(
    socket: BorrowedFd,
    change: RouteChange,
    address: Ipv4Addr,
    mask: Ipv4Addr,
) -> io::Result<()> {
    let generic = |address: Ipv4Addr| {
        let mut sa_data = [0; 14];
        // The first two bytes are the port.
        sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as libc::c_char));
        libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data }
    };
    let request = match change {
        RouteChange::Add => libc::SIOCADDRT,
        RouteChange::Remove => libc::SIOCDELRT,
    };
    // SAFETY: zero is valid for each field of a route, and the request reads one route.
    unsafe {
        let mut route: libc::rtentry = std::mem::zeroed();
        (route.rt_dst, route.rt_genmask) = (generic(address), generic(mask));
        route.rt_flags = libc::RTF_UP | libc::RTF_REJECT;
        Errno::result(libc::ioctl(socket.as_raw_fd(), request as _, &route))?;
    }
    Ok(())
}
