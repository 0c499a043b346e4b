//! Jobs through their real connection, on real repositories, with real git.

mod creating;
mod home;
mod hostile;
mod removing;
mod reviewing;
mod transferring;
mod worktrees;
