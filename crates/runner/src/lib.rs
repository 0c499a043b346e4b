//! The long-lived process inside one user's boundary. It obeys the server alone, and outlives it.

mod agent_files;
mod calls;
mod files;
mod gate;
mod git;
mod home;
mod instance;
mod journal;
mod outbox;
mod probes;
mod safety;
mod sign_in;
mod store;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use agentwire_sandbox::inside::Boot;
use anyhow::Context;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;

pub use crate::safety::survey;
use crate::{
    gate::GateFiles, home::Home, instance::Instances, journal::Journals, outbox::Outbox, probes::Prober, store::Store,
};

/// Enough for every terminal and its viewers. Instances inherit it, and some programs walk the whole range.
const MAX_OPEN_FILES: u64 = 65_536;

struct Runner {
    boot: Boot,
    home: Home,
    gate_files: GateFiles,
    store: Store,
    journals: Journals,
    outbox: Outbox,
    prober: Prober,
    instances: Instances,
    git_jobs: git::GitJobs,
    safety: safety::Safety,
    exit: CancellationToken,
}

/// Must be called before any thread exists.
pub fn main() -> anyhow::Result<()> {
    let boot = Boot::receive()?;
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, soft.max(hard.min(MAX_OPEN_FILES)), hard)?;
    // Sandboxes die with the thread that spawned them, so that thread is the main one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(run(boot));
    runtime.shutdown_background();
    result
}

async fn run(mut boot: Boot) -> anyhow::Result<()> {
    safety::install_say(&mut boot).context("cannot install `say`")?;
    let api_url = boot.serve_forwarders().await?;
    let (gate_files, hooks) = GateFiles::install(&boot.run_dir).context("cannot install the gate")?;
    let server = boot.listener.try_clone()?;
    server.set_nonblocking(true)?;
    let server = tokio::net::UnixListener::from_std(server)?;
    let home = Home::new(&boot, api_url).context("cannot open the home directory")?;
    let runner = Arc::new(Runner {
        journals: Journals::open(&boot.state_dir, home.clone()).context("cannot open the journals")?,
        home,
        store: Store::open(&boot.state_dir).context("cannot open the state directory")?,
        gate_files,
        outbox: Outbox::default(),
        prober: Prober::default(),
        instances: Instances::default(),
        git_jobs: Default::default(),
        safety: Default::default(),
        exit: CancellationToken::new(),
        boot,
    });
    for report in runner.store.recover().context("cannot read the saved reports")? {
        // Its agent may have written more than the last runner had read.
        let journal = runner.journals.of(report.instance);
        let claim = runner.instances.claim(report.instance).await;
        tokio::spawn(async move {
            let _claim = claim;
            journal.close().await.inspect_err(|error| tracing::warn!(%error, "cannot close a journal"))
        });
        runner.outbox.report(report);
    }

    runner.refresh_patterns();
    tokio::spawn(gate::serve(runner.clone(), hooks));
    tokio::spawn(calls::serve(runner.clone(), server));
    runner.boot.ready();
    runner.exit.run_until_cancelled(runner.journals.deliver_usage(&runner.outbox)).await;
    Ok(())
}

/// A panic in one task must not take every other instance with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The next connection. Failures, such as running out of descriptors, pass.
async fn accept(listener: &tokio::net::UnixListener) -> tokio::net::UnixStream {
    /// Keeps a lasting failure from spinning.
    const PAUSE: std::time::Duration = std::time::Duration::from_millis(100);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}
