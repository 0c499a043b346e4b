//! Haiku as the classifier.

use std::collections::BTreeMap;

use agentwire_protocol::{
    api::{Timestamp, Tokens},
    runner::UsageRecord,
};
use serde::Deserialize;

use crate::classifier::{INSTRUCTIONS, Judge, Opinion};

pub const JUDGE: Judge = Judge {
    args: &[
        "--print",
        "--model=haiku",
        "--output-format=json",
        "--tools=",
        // No hooks, plugins, MCP servers or instruction files. Unlike `--bare`, it keeps the user's login.
        "--safe-mode",
        "--strict-mcp-config",
        "--setting-sources=user",
        "--no-session-persistence",
        "--system-prompt",
        INSTRUCTIONS,
    ],
    env: &[("DISABLE_AUTOUPDATER", "1"), ("MAX_THINKING_TOKENS", "0")],
    read,
};

#[derive(Deserialize)]
struct Printed {
    session_id: String,
    is_error: bool,
    #[serde(default)]
    result: String,
    #[serde(default, rename = "modelUsage")]
    usage: BTreeMap<String, ModelUsage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(rename = "costUSD")]
    cost_usd: Option<f64>,
}

fn read(stdout: &str, at: Timestamp) -> Option<Opinion> {
    let Printed { session_id, is_error, result, usage } = serde_json::from_str(stdout).ok()?;
    let record = |(model, used): (String, ModelUsage)| UsageRecord {
        key: format!("{session_id}/{model}"),
        at,
        model,
        tokens: Tokens {
            input: used.input_tokens,
            cache_read: used.cache_read_input_tokens,
            cache_write: used.cache_creation_input_tokens,
            output: used.output_tokens,
            reasoning: 0,
        },
        cost_usd: used.cost_usd,
    };
    (!is_error).then(|| Opinion { text: result, usage: usage.into_iter().map(record).collect() })
}
