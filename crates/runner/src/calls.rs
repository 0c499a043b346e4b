//! Serves the server: one connection for each call.

use std::{io, sync::Arc, time::Duration};

use agentwire_protocol::runner::{
    Answer, Call, Prepared, Refusal, RefusalCode, VERSION, quiet,
    wire::{self, Wire},
};
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tokio::{
    net::{UnixListener, UnixStream},
    sync::Semaphore,
    time::timeout,
};

use crate::{
    Runner, accept,
    instance::{adapter_for, failed},
    outbox,
};

/// The server sends its first frame as it connects.
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// Each connection that has not proved itself may hold one frame in memory.
const MAX_UNPROVEN_CONNECTIONS: usize = 32;

/// A [`agentwire_protocol::runner::Hello`] whose call is read only once its sender is known.
#[derive(Deserialize)]
struct Greeting {
    version: u32,
    credential: String,
    call: serde_json::Value,
}

impl Greeting {
    fn admit(self, credential: &str) -> Answer<Call> {
        if !bool::from(self.credential.as_bytes().ct_eq(credential.as_bytes())) {
            return Err(Refusal::new(RefusalCode::Unauthorized, "The runner does not know this credential."));
        }
        serde_json::from_value(self.call).ok().filter(|_| self.version == VERSION).ok_or_else(|| {
            let detail =
                "This runner is from another release: run `agentwire shutdown` or delete its pod, then try again.";
            Refusal::new(RefusalCode::Unsupported, detail)
        })
    }
}

pub async fn serve(runner: Arc<Runner>, listener: UnixListener, credential: Arc<str>) {
    let unproven = Arc::new(Semaphore::new(MAX_UNPROVEN_CONNECTIONS));
    while let Ok(place) = unproven.clone().acquire_owned().await {
        let (runner, mut wire) = (runner.clone(), wire::wire(accept(&listener).await));
        let credential = credential.clone();
        // A call runs to its end even if the server leaves meanwhile.
        tokio::spawn(async move {
            let greeting = timeout(HELLO_TIMEOUT, wire::receive::<Greeting>(&mut wire)).await;
            drop(place);
            let Ok(Ok(greeting)) = greeting else { return };
            let served = match greeting.admit(&credential) {
                Ok(call) => dispatch(&runner, call, wire).await,
                Err(refusal) => answer::<()>(&mut wire, Err(refusal)).await,
            };
            if let Err(error) = served {
                tracing::debug!(%error, "the server left during a call");
            }
        });
    }
}

async fn answer<T: Serialize>(wire: &mut Wire<UnixStream>, answer: Answer<T>) -> io::Result<()> {
    wire::send(wire, &answer).await
}

async fn dispatch(runner: &Arc<Runner>, call: Call, mut connection: Wire<UnixStream>) -> io::Result<()> {
    let wire = &mut connection;
    // Servers make these whether the user is there or not.
    let _active = (!matches!(call, Call::Link | Call::WatchBranches | Call::Facts)).then(|| runner.activity.begin());
    match call {
        Call::Link => {
            answer(wire, Ok(())).await?;
            outbox::serve_link(&runner.outbox, connection, |instance| runner.store.mark_recorded(instance)).await
        }
        Call::Attach { instance, viewer } => match runner.terminal(instance).await {
            Ok(terminal) => {
                answer(wire, Ok(())).await?;
                terminal.serve_viewer(quiet::quieten(connection)?, viewer).await;
                Ok(())
            }
            Err(refusal) => answer::<()>(wire, Err(refusal)).await,
        },
        Call::Agents { variables } => answer(wire, Ok(runner.agents(&variables).await)).await,
        Call::Installed => answer(wire, Ok(runner.installed())).await,
        Call::Prepare { instance, agent_type, variables, command, login } => {
            let prepared = async {
                let adapter = adapter_for(&agent_type)?;
                let installed = runner.startable(adapter, &variables, command.as_deref(), login).await?;
                let capabilities = if login { Default::default() } else { installed.capabilities };
                Ok(Prepared {
                    path: runner.home.scratch_directory(instance),
                    capabilities,
                    version: installed.version,
                    baked_gate: runner.has_baked_gate(adapter)?,
                })
            };
            answer(wire, prepared.await).await
        }
        Call::StoreKey { agent_type, key_id, key } => {
            answer(wire, runner.store_key(&agent_type, &key_id, &key).await).await
        }
        Call::Transcript { instance, part, limit } => {
            let page = runner.journals.page(instance, part, limit).await;
            answer(wire, page.map_err(|error| failed("read the transcript", error))).await
        }
        Call::Todos { instance } => {
            answer(wire, runner.journals.todos(instance).await.map_err(|error| failed("read the todos", error))).await
        }
        Call::Start(spec) => answer(wire, runner.start(*spec).await).await,
        Call::Prompt { instance, text } => {
            answer(wire, async { runner.instances.running(instance)?.prompt(text).await }.await).await
        }
        Call::ExamineLine { instance, line } => answer(wire, runner.examine_line(instance, &line).await).await,
        Call::Interrupt { instance } => {
            answer(wire, async { runner.instances.running(instance)?.interrupt().await }.await).await
        }
        Call::IdleTime { instance } => answer(wire, runner.instances.running(instance).map(|it| it.idle_time())).await,
        Call::Output { instance, lines } => {
            answer(wire, runner.terminal(instance).await.map(|terminal| terminal.text(lines))).await
        }
        Call::Stop { instance } => answer(wire, runner.stop(instance).await).await,
        Call::Forget { instance } => answer(wire, runner.forget(instance).await).await,
        Call::Git(call) => runner.serve_git_job(*call, connection).await,
        Call::WatchBranches => {
            answer(wire, Ok(())).await?;
            runner.watch_branches(connection).await
        }
        Call::Erase => runner.erase(wire).await,
        Call::Forward { port } => crate::forward::serve(port, connection).await,
        Call::Facts => answer(wire, Ok(runner.facts())).await,
        Call::Stay => answer(wire, Ok(())).await,
        Call::Shutdown => {
            let _exit = runner.exit.clone().drop_guard();
            runner.instances.close().await;
            answer(wire, Ok(())).await
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_right_credential_version_and_call_are_admitted() {
        let refusal = |credential: &str, version, call| {
            let greeting = Greeting { version, credential: credential.into(), call: json!({"call": call}) };
            greeting.admit("secret").err().map(|refusal| refusal.code)
        };
        assert_eq!(refusal("secret", VERSION, "link"), None);
        for wrong in ["", "secre", "secreT", "secret "] {
            assert_eq!(refusal(wrong, VERSION, "link"), Some(RefusalCode::Unauthorized));
        }
        assert_eq!(refusal("secret", VERSION + 1, "link"), Some(RefusalCode::Unsupported));
        assert_eq!(refusal("secret", VERSION, "teleport"), Some(RefusalCode::Unsupported));
    }
}
