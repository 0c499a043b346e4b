//! A workload is a function from the running contestants to rows of the table.

mod gate;
mod latency;
mod memory;
mod scale;
mod throughput;

use std::time::Instant;

use anyhow::Result;

use crate::{
    bench::{Bench, Contestant},
    report::Row,
};

type Workload = fn(&Bench) -> Result<Vec<Row>>;

/// Memory comes first: heap that another workload had freed would hide growth.
pub const WORKLOADS: [(&str, Workload); 11] = [
    ("memory", memory::for_each_terminal),
    ("log", throughput::log),
    ("captures", throughput::captures),
    ("echo", latency::echo),
    ("interrupt", latency::interrupt),
    ("attach", latency::attach),
    ("start", latency::start),
    ("gate", gate::latency),
    ("decisions", gate::throughput),
    ("waiting", gate::waiting),
    ("scale", scale::thousand_terminals),
];

/// Each contestant's measurements.
struct Samples(Vec<(Contestant, Vec<f64>)>);

impl Samples {
    /// The contestants take turns, so that a slow moment of the machine falls on all of them.
    fn take(
        contestants: &[Contestant],
        rounds: usize,
        mut measure: impl FnMut(Contestant) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let mut samples: Vec<_> = contestants.iter().map(|&contestant| (contestant, Vec::new())).collect();
        for _ in 0..rounds {
            for (contestant, taken) in &mut samples {
                taken.extend(measure(*contestant)?);
            }
        }
        Ok(Self(samples))
    }

    fn percentile(&self, percent: usize) -> Vec<(Contestant, f64)> {
        self.0.iter().map(|(contestant, taken)| (*contestant, percentile(taken, percent))).collect()
    }
}

fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

/// How many milliseconds an action takes. What it returns is dropped afterwards.
fn milliseconds<T>(action: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    let _outcome = action()?;
    Ok(started.elapsed().as_secs_f64() * 1e3)
}
