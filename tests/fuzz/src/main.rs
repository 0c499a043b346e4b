//! Damages recorded input and feeds it to our parsers. `cargo test` does a little of it, and `make fuzz` more.
//!
//! A round follows from its target and its number alone. `FUZZ_SEED` moves the numbers, and `FUZZ_SCALE` multiplies how
//! many there are. Arguments choose targets by the start of their names.

mod adapters;
mod mutate;
mod protocols;
mod texts;

use std::{
    env, fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
    time::Duration,
};

use fastrand::Rng;
use rustix::time::{ClockId, clock_gettime};

/// For each target, at a scale of 1.
const ROUNDS: u64 = 2500;
#[cfg(test)]
const ROUNDS_IN_A_TEST: u64 = 60;
/// One round in this many also repeats a piece of its input, to see how the time grows.
const GROWTH_EVERY: u64 = 25;
const SMALL_BYTES: usize = 12 << 10;
const GROWTH: u32 = 8;
/// Linear time grows 8 times, and quadratic 64.
const MAX_TIME_GROWTH: u32 = 28;
/// Anything quicker is noise.
const NOTICEABLE: Duration = Duration::from_millis(250);
/// What tokio gives the threads that parse.
const STACK_BYTES: usize = 2 << 20;

/// Panics on a fault. Says whether the input was taken rather than refused.
type Feed = Box<dyn Fn(&[u8]) -> bool>;

struct Target {
    name: String,
    seeds: Vec<Vec<u8>>,
    feed: Feed,
}

fn targets() -> impl Iterator<Item = Target> {
    [adapters::targets(), protocols::targets(), texts::targets()].into_iter().flatten()
}

impl Target {
    fn new(name: impl Into<String>, seeds: Vec<Vec<u8>>, feed: impl Fn(&[u8]) -> bool + 'static) -> Self {
        Self { name: name.into(), seeds, feed: Box::new(feed) }
    }

    /// The faults, each with the file that holds its input.
    fn run(&self, rounds: std::ops::Range<u64>, timed: bool) -> Vec<String> {
        let (mut faults, mut taken) = (Vec::new(), 0);
        for round in rounds.clone() {
            let mut random = Rng::with_seed(round);
            let input = mutate::damaged(&self.seeds, &mut random);
            let mut outcome = self.timed(&input).map(|(was_taken, _)| taken += u64::from(was_taken));
            if outcome.is_ok() && round % GROWTH_EVERY == 0 {
                outcome = self.grow(&mut random, timed);
            }
            if let Err((fault, input)) = outcome {
                let file = env::temp_dir().join(format!("fuzz-{}-{round}", self.name));
                fs::write(&file, input).expect("the temporary directory takes a file");
                faults.push(format!("{}, round {round}: {fault}. Its input is in {}", self.name, file.display()));
            }
        }
        println!("{}: {} seeds, {} rounds, {taken} inputs taken", self.name, self.seeds.len(), rounds.count());
        if taken == 0 {
            faults.push(format!("{} refused everything, so its seeds are out of date", self.name));
        }
        faults
    }

    fn grow(&self, random: &mut Rng, timed: bool) -> Result<(), (String, Vec<u8>)> {
        let seed = &self.seeds[random.usize(..self.seeds.len())];
        let small = self.timed(&mutate::swollen(seed, SMALL_BYTES, &mut random.clone()))?.1;
        if !timed {
            return Ok(());
        }
        let input = mutate::swollen(seed, SMALL_BYTES * GROWTH as usize, random);
        match self.timed(&input)?.1 {
            large if large < NOTICEABLE.max(small * MAX_TIME_GROWTH) => Ok(()),
            large => Err((format!("{GROWTH} times the input took {large:?} instead of {small:?}"), input)),
        }
    }

    fn timed(&self, input: &[u8]) -> Result<(bool, Duration), (String, Vec<u8>)> {
        let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
        let start = now();
        match catch_unwind(AssertUnwindSafe(|| (self.feed)(input))) {
            Ok(was_taken) => Ok((was_taken, now() - start)),
            Err(_) => Err(("it panicked".into(), input.into())),
        }
    }
}

/// The files in a directory of the repository whose names end like this, in order.
fn files(directory: &str, ending: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(directory)).expect(directory);
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect(directory).path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    paths.sort();
    paths.iter().map(|path| fs::read(path).expect(directory)).collect()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').filter(|line| !line.is_empty())
}

fn main() -> ExitCode {
    let number = |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().expect(name));
    let first = number("FUZZ_SEED", 0) << 32;
    let rounds = first..first + ROUNDS * number("FUZZ_SCALE", 1);
    let is_chosen = |target: &Target| env::args().len() == 1 || env::args().any(|it| target.name.starts_with(&it));
    let run = move || Vec::from_iter(targets().filter(is_chosen).flat_map(|target| target.run(rounds.clone(), true)));
    let faults = thread::Builder::new().stack_size(STACK_BYTES).spawn(run).expect("a thread starts").join();
    let faults = faults.expect("the seeds can be read");
    faults.iter().for_each(|fault| eprintln!("{fault}"));
    if faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn damaged_input_breaks_no_parser() {
    assert_eq!(Vec::from_iter(targets().flat_map(|target| target.run(0..ROUNDS_IN_A_TEST, false))), [""; 0]);
}
