//! Has glibc's allocator give large blocks back.
//!
//! Left alone, it takes the first large block that is freed as the usual size, and from then on each thread's arena keeps
//! twice that: 19 MiB for every password that was being hashed at once, and as much as the largest export or request.

/// Ordinary answers are far smaller, so they cost no system call.
#[cfg(target_env = "gnu")]
const LARGE_BYTES: i32 = 1 << 20;

#[allow(unsafe_code)]
pub fn give_back_large_blocks() {
    #[cfg(target_env = "gnu")]
    for threshold in [nix::libc::M_MMAP_THRESHOLD, nix::libc::M_TRIM_THRESHOLD] {
        // SAFETY: It takes two integers, and the allocator's own lock.
        unsafe { nix::libc::mallopt(threshold, LARGE_BYTES) };
    }
}
