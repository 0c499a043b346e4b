//! The commands that drive a server through its public API.
//!
//! This crate depends on neither the server nor the sandbox, and on nothing that only Linux has.

pub mod api;
pub mod commands;
pub mod desk;
pub mod print;
pub mod prompt;

use std::env;

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Runs a command on the calling thread, which starts sooner than a pool.
pub fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(command);
    // A read of standard input would never end.
    runtime.shutdown_background();
    result
}
