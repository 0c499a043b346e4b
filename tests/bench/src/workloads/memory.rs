use anyhow::Result;

use super::Samples;
use crate::{
    bench::{Bench, Contestant},
    link::Link,
    processes,
    report::{Row, Target},
};

/// These pay for what is needed only once: a runner, a tmux server, database connections.
const FIRST_TERMINALS: usize = 10;
const MEASURED_TERMINALS: usize = 50;
/// Enough to fill the history and turn it over.
const LINES: usize = 5000;

pub fn for_each_terminal(bench: &Bench) -> Result<Vec<Row>> {
    // None is closed before the end, or one contestant's release would count against the next one's growth.
    let mut terminals = Vec::new();
    let samples = Samples::take(&Contestant::ALL[2..], 1, |contestant| {
        let mut memory_after = |count| {
            for _ in 0..count {
                let mut terminal = bench.open(contestant, Link::Loopback)?;
                terminal.run(&format!("head -n {LINES} {}", bench.inputs.path("log")))?;
                terminals.push(terminal);
            }
            processes::memory()
        };
        let before = memory_after(FIRST_TERMINALS)?;
        Ok(vec![(memory_after(MEASURED_TERMINALS)? - before) / MEASURED_TERMINALS as f64 / 1e6])
    })?;
    let name = "Memory for each terminal with 2,000 lines of history";
    Ok(vec![Row::new(name, "MB", samples.percentile(50), Target::RatioAtMost(0.5))])
}
