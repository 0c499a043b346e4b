use std::{thread, time::Duration};

use anyhow::Result;
use fastrand::Rng;

use super::{Samples, milliseconds};
use crate::{
    bench::{Bench, Contestant},
    link::Link,
    report::{Row, Target},
    terminal::Terminal,
};

/// None of these is part of an escape sequence that tmux sends.
const KEYS: [&str; 5] = ["#", "%", "&", "*", "+"];
const AGENTWIRE: &[Contestant] = &[Contestant::AgentWire];

/// A program echoes the keys, as in an agent's input box, and not the kernel.
pub fn start_echoing(terminal: &mut Terminal) -> Result<()> {
    terminal.run_then("stty raw -echo", "exec cat")
}

/// One key's round trip in milliseconds, after a pause in which every process can go to sleep.
pub fn time_key(terminal: &mut Terminal, random: &mut Rng) -> Result<f64> {
    thread::sleep(Duration::from_micros(random.u64(1000..3000)));
    let key = KEYS[random.usize(..KEYS.len())];
    milliseconds(|| terminal.send(key).and_then(|()| terminal.wait_for(key)))
}

pub fn echo(bench: &Bench) -> Result<Vec<Row>> {
    let random = &mut bench.random();
    let samples = Samples::take(&Contestant::ALL, 10, |contestant| {
        let mut terminal = bench.open(contestant, Link::Loopback)?;
        start_echoing(&mut terminal)?;
        (0..200).map(|_| Ok(time_key(&mut terminal, random)? * 1e3)).collect()
    })?;
    Ok(vec![
        Row::new("Key echo, median", "µs", samples.percentile(50), Target::RatioAtMost(0.8)),
        Row::new("Key echo, 99th percentile", "µs", samples.percentile(99), Target::None),
    ])
}

pub fn interrupt(bench: &Bench) -> Result<Vec<Row>> {
    let random = &mut bench.random();
    let samples = Samples::take(&Contestant::ALL[1..], 10, |contestant| {
        let mut terminal = bench.open(contestant, Link::Slow)?;
        let (word, prompt) = terminal.marker();
        terminal.send(&format!("PS1={word}; while cat {}; do :; done\r", bench.inputs.path("log")))?;
        terminal.watch_for(Duration::from_millis(random.u64(500..1500)))?;
        Ok(vec![milliseconds(|| terminal.send("\x03").and_then(|()| terminal.wait_for(&prompt)))?])
    })?;
    let name = "Ctrl-C to prompt in a flood at 2 Mbit/s";
    Ok(vec![
        Row::new(format!("{name}, median"), "ms", samples.percentile(50), Target::None),
        Row::new(format!("{name}, worst of ten"), "ms", samples.percentile(100), Target::AtMost(100.0)),
    ])
}

pub fn attach(bench: &Bench) -> Result<Vec<Row>> {
    let instance = bench.admin.start_shell()?;
    let mut first = instance.attach(Link::Loopback)?;
    let (word, last_line) = first.marker();
    first.run(&format!("head -n 2100 {}; echo {word}", bench.inputs.path("log")))?;
    let samples = Samples::take(AGENTWIRE, 50, |_| {
        Ok(vec![milliseconds(|| instance.attach(Link::Loopback)?.wait_for(&last_line))?])
    })?;
    Ok(median_and_worst("Attach to full screen, with 2,000 lines of history", &samples, 50.0))
}

pub fn start(bench: &Bench) -> Result<Vec<Row>> {
    let _keeps_the_runner_warm = bench.admin.start_shell()?;
    let samples = Samples::take(AGENTWIRE, 50, |_| Ok(vec![milliseconds(|| bench.admin.start_shell())?]))?;
    Ok(median_and_worst("Call to a running shell, on a warm runner", &samples, 100.0))
}

fn median_and_worst(name: &str, samples: &Samples, limit: f64) -> Vec<Row> {
    vec![
        Row::new(format!("{name}, median"), "ms", samples.percentile(50), Target::AtMost(limit)),
        Row::new("… worst of 50", "ms", samples.percentile(100), Target::AtMost(limit)),
    ]
}
