//! The gate's local end. Whatever goes wrong here closes the connection, and the hook then blocks the call.

pub mod baked;
mod caller;
mod dialog;
mod files;
pub mod paths;

use std::{sync::Arc, time::Duration};

use agentwire_agents::{Call, Hook, Request, Verdict};
use agentwire_protocol::{runner::Ask, tool::ToolCall};
use anyhow::{Context, bail, ensure};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{UnixListener, UnixStream},
    sync::Semaphore,
    time::{Instant, timeout, timeout_at},
};
use uuid::Uuid;

use self::caller::Caller;
pub use self::files::{GateFiles, hook_command};
use crate::{Runner, accept, instance::Instance, outbox::Progress};

/// Room for writing a 5 MB file after JSON escaping, and below the limit of a frame.
const MAX_PAYLOAD_BYTES: u32 = 12 << 20;
/// The payloads of all waiting hooks together.
const MAX_HELD_BYTES: usize = 128 << 20;
/// A hook sends its payload as it connects, and reads its reply at once.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(30);
/// After an interrupt the hook is held this long, so that the agent sees the key before it sees a denial.
const INTERRUPT_HOLD: Duration = Duration::from_millis(1500);
const INTERRUPTED: &str = "The turn was interrupted, so this call did not run.";
const NO_DECISION: &str = "Nobody approved this call before its deadline, so it expired and did not run.";

pub async fn serve(runner: Arc<Runner>, listener: UnixListener) {
    let memory = Arc::new(Semaphore::new(MAX_HELD_BYTES));
    loop {
        let (runner, memory, connection) = (runner.clone(), memory.clone(), accept(&listener).await);
        tokio::spawn(async move {
            if let Err(error) = serve_hook(&runner, &memory, connection).await {
                tracing::info!("a hook got no reply: {error:#}");
            }
        });
    }
}

async fn serve_hook(runner: &Arc<Runner>, memory: &Semaphore, mut connection: UnixStream) -> anyhow::Result<()> {
    let (caller, instance) = Caller::of(&connection, &runner.instances).context("it belongs to no instance")?;
    let _place = instance.waiting_hooks.try_acquire().context("its instance has too many waiting")?;

    let length = timeout(TRANSFER_TIMEOUT, connection.read_u32()).await??;
    ensure!(length <= MAX_PAYLOAD_BYTES, "its payload of {length} bytes is over the limit");
    let _memory = memory.try_acquire_many(length).context("too many large calls are waiting")?;
    let mut payload = vec![0; length as usize];
    timeout(TRANSFER_TIMEOUT, connection.read_exact(&mut payload)).await??;
    let Hook { events, records, logs, request, .. } = instance.read_hook(caller.agent, &payload)?;
    drop(payload);
    instance.note(records, logs).await;
    instance.observe_after_reading(events).await;

    let reply = match request {
        Request::Reply(reply) => reply,
        Request::Dialog(call) => dialog::by_reply(runner, &instance, caller, &call, &mut connection).await?,
        Request::KeyedDialog(call) => {
            let answering = dialog::by_keys(runner.clone(), instance.clone(), caller, call);
            tokio::spawn(async {
                answering.await.inspect_err(|error| tracing::info!("a dialog got no answer: {error:#}"))
            });
            String::new()
        }
        Request::Call(call) => {
            let deferral = instance.hooks()?.deferral();
            let verdict = tokio::select! {
                biased;
                () = instance.interrupted.notified() => {
                    ensure!(timeout(INTERRUPT_HOLD, connection.read_u8()).await.is_err(), "its turn was interrupted");
                    Some(Verdict::deny(INTERRUPTED))
                }
                _ = connection.read_u8() => bail!("it stopped waiting"),
                () = instance.ended.cancelled() => bail!("its instance has ended"),
                verdict = ask(runner, &instance, caller, &call, Uuid::now_v7(), deferral.is_some()) => verdict?,
            };
            match verdict {
                Some(verdict) => instance.hooks()?.verdict(&call, &verdict),
                None => deferral.context("its call was deferred")?,
            }
        }
    };
    let message = [&u32::try_from(reply.len())?.to_be_bytes(), reply.as_bytes()].concat();
    Ok(timeout(TRANSFER_TIMEOUT, connection.write_all(&message)).await??)
}

async fn decide(
    runner: &Arc<Runner>,
    instance: &Instance,
    caller: Caller,
    call: &Call,
    id: Uuid,
) -> anyhow::Result<Verdict> {
    ask(runner, instance, caller, call, id, false).await?.context("its call was deferred")
}

/// Nothing if the call is left to the agent's own dialog.
async fn ask(
    runner: &Arc<Runner>,
    instance: &Instance,
    caller: Caller,
    call: &Call,
    id: Uuid,
    may_defer: bool,
) -> anyhow::Result<Option<Verdict>> {
    if instance.grants().take_restatement(call, Instant::now().into()) {
        return Ok(Some(Verdict::allow("")));
    }
    let deadline = Instant::now() + instance.permission_timeout;
    let expires_at = chrono::Utc::now() + instance.permission_timeout;
    let examine_and_ask = || async {
        let (operation, details, cwd) = (call.operation.clone(), call.details.clone(), Some(call.cwd.clone()));
        let bare = ToolCall { operation, details, cwd, resolved_paths: None, surroundings: None };
        let call = timeout_at(deadline, runner.examine(instance, caller.hook, bare, call.paths.clone())).await??;
        anyhow::Ok(runner.outbox.ask(Ask { id, instance: instance.id, call, expires_at, may_defer })?)
    };
    let mut ask = examine_and_ask().await?;
    let mut progress = ask.progress.subscribe();
    let mut shown_as_pending = None;
    loop {
        let Ok(changed) = timeout_at(deadline, progress.changed()).await else {
            return Ok(Some(ask.expire(Verdict::deny(NO_DECISION))));
        };
        changed?;
        let news = progress.borrow_and_update().clone();
        if news == Progress::Deferred {
            return Ok(None);
        }
        if let Progress::LookFor(globs) = news {
            drop(ask);
            runner.safety.look_for(globs);
            ask = examine_and_ask().await?;
            progress = ask.progress.subscribe();
            continue;
        }
        let Progress::Settled(verdict) = news else {
            shown_as_pending.get_or_insert_with(|| instance.await_approval());
            continue;
        };
        if verdict.granted {
            instance.grants().remember(call, Instant::now().into());
        }
        return Ok(Some(verdict));
    }
}
