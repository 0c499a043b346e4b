//! Our plugins' payloads, and the replies to them.

use std::path::PathBuf;

use agentwire_protocol::tool::Details;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    events::{Reported, Sessions},
    tools,
};
use crate::{Call, Hook, Hooks, Request, Sender, Verdict};

#[derive(Deserialize)]
struct Payload {
    /// Where the sender's sessions work.
    directory: PathBuf,
    /// The names of its MCP servers.
    servers: Vec<String>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Deserialize)]
#[serde(tag = "hook")]
enum Content {
    #[serde(rename = "tool.execute.before")]
    Call { input: ToolName, output: ToolInput },
    /// Each is read by itself, so that one in a shape that we do not know costs no other.
    #[serde(rename = "events")]
    Events { events: Vec<Value> },
}

#[derive(Deserialize)]
struct ToolName {
    tool: String,
    #[serde(rename = "callID")]
    call_id: String,
}

#[derive(Deserialize)]
struct ToolInput {
    args: Details,
}

#[derive(Default)]
pub struct OpenCodeHooks {
    own: Sessions,
    nested: Sessions,
}

impl Hooks for OpenCodeHooks {
    fn read(&mut self, payload: &[u8], sender: Sender) -> Result<Hook, serde_json::Error> {
        let sessions = if sender == Sender::Agent { &mut self.own } else { &mut self.nested };
        let Payload { directory, servers, content } = serde_json::from_slice(payload)?;
        match content {
            Content::Call { input, output } => {
                let call = tools::call(&input.tool, output.args, &directory, &servers);
                Ok(Request::Call(Call { id: Some(input.call_id), ..call }).into())
            }
            Content::Events { events } => {
                (sessions.messages.directory, sessions.messages.servers) = (directory, servers);
                let mut hook = Hook::default();
                for reported in events.into_iter().filter_map(|event| Reported::deserialize(event).ok()) {
                    sessions.follow(reported, &mut hook);
                }
                Ok(hook)
            }
        }
    }

    fn verdict(&mut self, call: &Call, verdict: &Verdict) -> String {
        if !verdict.granted {
            return json!({"granted": false, "reason": format!("AgentWire denied this call: {}", verdict.reason)})
                .to_string();
        }
        let mut reply = json!({"granted": true});
        if call.operation == "AskUserQuestion" && !verdict.answers.is_empty() {
            let count = call.details.get("questions").and_then(Value::as_array).map_or(0, Vec::len);
            reply["answers"] = (0..count).map(|position| json!(verdict.answer(position).unwrap_or_default())).collect();
        }
        reply.to_string()
    }
}
