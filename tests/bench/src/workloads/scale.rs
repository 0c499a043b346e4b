use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};

use super::{
    latency::{start_echoing, time_key},
    percentile,
};
use crate::{
    agentwire::Instance,
    bench::Bench,
    inputs::PRINTER_FLAG,
    link::Link,
    processes,
    report::{Row, Target},
};

const USERS: usize = 50;
/// Of each user's terminals, the first is typed in, the next two print, and the rest stay at their prompts.
const TERMINALS_EACH: usize = 20;
const PRINTERS_EACH: usize = 2;
const KEYS_EACH: usize = 100;
/// One whole period of the keepalives.
const IDLE_TIME: Duration = Duration::from_secs(20);
/// For the last screens to be saved, and the last reports recorded.
const SETTLING_TIME: Duration = Duration::from_secs(10);

pub fn thousand_terminals(bench: &Bench) -> Result<Vec<Row>> {
    let received = Arc::new(AtomicUsize::new(0));
    let (mut users, mut viewers) = (Vec::new(), Vec::new());
    for number in 0..USERS {
        let user = bench.admin.create_user(&format!("user{number}"))?;
        let instances = (0..TERMINALS_EACH).map(|_| user.start_shell()).collect::<Result<Vec<_>>>()?;
        for instance in &instances {
            viewers.push(watch(instance, &received)?);
        }
        users.push(instances);
    }

    thread::sleep(SETTLING_TIME);
    let before = processes::processor_time()?;
    thread::sleep(IDLE_TIME);
    let idle = processes::processor_time()?.saturating_sub(before).div_duration_f64(IDLE_TIME) * 100.0;

    let mut typists = Vec::new();
    for instances in &users {
        for instance in &instances[1..=PRINTERS_EACH] {
            instance
                .attach(Link::Loopback)?
                .run_then(":", &format!("{} {PRINTER_FLAG}", bench.inputs.path("printer")))?;
        }
        let mut terminal = instances[0].attach(Link::Loopback)?;
        start_echoing(&mut terminal)?;
        typists.push(terminal);
    }
    let (random, mut echoes) = (&mut bench.random(), Vec::new());
    let (started, received_before) = (Instant::now(), received.load(Relaxed));
    for turn in 0..USERS * KEYS_EACH {
        echoes.push(time_key(&mut typists[turn % USERS], random)?);
    }
    let delivered = (received.load(Relaxed) - received_before) as f64 / started.elapsed().as_secs_f64() / 1e6;
    ensure!(!viewers.iter().any(JoinHandle::is_finished), "a viewer lost its connection");

    let name = "1,000 terminals of 50 users, 100 printing 20 KB/s";
    Ok(vec![
        Row::alone(format!("{name}: echo, 99th percentile"), "ms", percentile(&echoes, 99), Target::AtMost(10.0)),
        Row::alone("… echo, median", "ms", percentile(&echoes, 50), Target::None),
        Row::alone("… delivered to their viewers", "MB/s", delivered, Target::None),
        Row::alone("… all idle, each with a viewer", "% of a core", idle, Target::None),
    ])
}

/// A viewer that reads until its instance ends.
fn watch(instance: &Instance, received: &Arc<AtomicUsize>) -> Result<JoinHandle<()>> {
    let (mut terminal, received) = (instance.attach(Link::Loopback)?, received.clone());
    Ok(thread::spawn(move || {
        while let Ok(output) = terminal.receive() {
            received.fetch_add(output.len(), Relaxed);
        }
    }))
}
