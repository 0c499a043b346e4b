use std::fs;

use anyhow::Result;

use super::{Samples, milliseconds};
use crate::{
    bench::{Bench, Contestant},
    link::Link,
    report::{Row, Target},
};

const ROUNDS: usize = 7;

pub fn log(bench: &Bench) -> Result<Vec<Row>> {
    print_file(bench, "log", "coloured log", Target::RatioAtLeast(2.0))
}

pub fn captures(bench: &Bench) -> Result<Vec<Row>> {
    print_file(bench, "captures", "of agents' captures", Target::None)
}

/// Also reports how much the viewer was sent, since skipping output is one way to be fast.
fn print_file(bench: &Bench, file: &str, name: &str, target: Target) -> Result<Vec<Row>> {
    let path = bench.inputs.path(file);
    let megabytes = fs::metadata(&path)?.len() as f64 / 1e6;
    let mut sent = Samples(Contestant::ALL.map(|contestant| (contestant, Vec::new())).into());
    let speeds = Samples::take(&Contestant::ALL, ROUNDS, |contestant| {
        let mut terminal = bench.open(contestant, Link::Loopback)?;
        // The captures hold queries, whose answers must be neither echoed nor run.
        terminal.run("stty -echo")?;
        let elapsed = milliseconds(|| terminal.run_then(&format!("cat {path}"), "exec sleep 60"))?;
        sent.0[contestant as usize].1.push(terminal.received as f64 / 1e6);
        Ok(vec![megabytes / elapsed * 1e3])
    })?;
    Ok(vec![
        Row::new(
            format!("{megabytes:.0} MB {name}, until the viewer sees the end"),
            "MB/s",
            speeds.percentile(50),
            target,
        ),
        Row::new("… what the viewer was sent", "MB", sent.percentile(50), Target::None),
    ])
}
