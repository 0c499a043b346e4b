//! A dialog of the agent's own, as a card. Whoever answers first, there or in the terminal, decides.

use std::{sync::Arc, time::Instant};

use agentwire_agents::{Call, Verdict};
use anyhow::bail;
use tokio::{io::AsyncReadExt, net::UnixStream};
use uuid::Uuid;

use super::{caller::Caller, decide};
use crate::{Runner, instance::Instance};

/// The reply for a hook that waits.
pub async fn by_reply(
    runner: &Arc<Runner>,
    instance: &Instance,
    caller: Caller,
    call: &Call,
    connection: &mut UnixStream,
) -> anyhow::Result<String> {
    if was_granted(instance, call) {
        return Ok(instance.hooks()?.answer_dialog(call, &Verdict::allow("")));
    }
    let (ask, dialogs_before) = (Uuid::now_v7(), instance.dialogs_closed());
    tokio::select! {
        biased;
        () = instance.interrupted.notified() => bail!("its turn was interrupted"),
        () = instance.ended.cancelled() => bail!("its instance has ended"),
        granted = instance.answered_in_terminal(call) => {
            runner.outbox.answered_in_terminal(ask, granted);
            Ok(String::new())
        }
        _ = connection.read_u8() => {
            // An agent ends the hook when a person says no.
            if !instance.is_stopping() && (instance.shows_dialog() || instance.dialogs_closed() > dialogs_before) {
                runner.outbox.answered_in_terminal(ask, false);
            }
            bail!("it stopped waiting")
        }
        verdict = decide(runner, instance, caller, call, ask) => {
            let verdict = verdict?;
            if instance.dialogs_closed() > dialogs_before && !instance.shows_dialog() {
                // The terminal was first by a moment, and the agent will ignore us.
                runner.outbox.answered_in_terminal(ask, instance.went_on_from_dialog());
            }
            Ok(instance.hooks()?.answer_dialog(call, &verdict))
        }
    }
}

pub async fn by_keys(runner: Arc<Runner>, instance: Arc<Instance>, caller: Caller, call: Call) -> anyhow::Result<()> {
    // The hook has left, but the agent's view of the files is the same.
    let (ask, caller) = (Uuid::now_v7(), Caller { hook: caller.agent, ..caller });
    let _place = instance.waiting_hooks.try_acquire()?;
    let typed = async {
        anyhow::ensure!(instance.dialog_is_drawn().await, "its dialog never showed");
        let verdict = if was_granted(&instance, &call) {
            Verdict::allow("")
        } else {
            decide(&runner, &instance, caller, &call, ask).await?
        };
        let keys = instance.hooks()?.answer_dialog(&call, &verdict);
        Ok(instance.type_into_dialog(keys))
    };
    let granted = tokio::select! {
        biased;
        () = instance.interrupted.notified() => return Ok(()),
        () = instance.ended.cancelled() => return Ok(()),
        granted = instance.answered_in_terminal(&call) => granted,
        typed = typed => if typed? { return Ok(()) } else { instance.went_on_from_dialog() },
    };
    runner.outbox.answered_in_terminal(ask, granted);
    Ok(())
}

fn was_granted(instance: &Instance, call: &Call) -> bool {
    instance.grants().take_dialog(call, Instant::now())
}
