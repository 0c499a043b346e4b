//! Runs AgentWire, ttyd, ttyd with tmux and a bare PTY side by side. Start it with `make bench`.

mod agentwire;
mod bench;
mod inputs;
mod link;
mod processes;
mod report;
mod stand_in;
mod terminal;
mod ttyd;
mod workloads;

use std::env;

use anyhow::{Result, ensure};

use crate::{bench::Bench, workloads::WORKLOADS};

fn main() -> Result<()> {
    let wanted: Vec<String> = env::args().skip(1).collect();
    if wanted == [inputs::PRINTER_FLAG] {
        return inputs::print_steadily();
    }
    if wanted == [stand_in::AGENT_FLAG] {
        return stand_in::act();
    }
    let names = WORKLOADS.map(|(name, _)| name);
    ensure!(wanted.iter().all(|name| names.contains(&name.as_str())), "the workloads are: {}", names.join(", "));
    ensure!(env::var_os("E2E_ISOLATED").is_some(), "this runs only in namespaces of its own: use `make bench`");

    let seed = env::var("BENCH_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let bench = Bench::start(seed)?;
    let mut rows = Vec::new();
    for (name, run) in WORKLOADS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            eprintln!("Running: {name}");
            rows.extend(run(&bench)?);
        }
    }
    println!("{}\n\n{}", report::table(&rows), bench.describe()?);
    Ok(())
}
