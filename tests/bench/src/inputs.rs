//! What the terminals print, made from the seed.

use std::{
    env,
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use fastrand::Rng;
use tempfile::TempDir;

/// Makes this program the one that busy terminals run.
pub const PRINTER_FLAG: &str = "--print";
const LOG_BYTES: usize = 24_000_000;
/// The four captures together are under 1 MB, too little to time.
const CAPTURE_REPEATS: usize = 10;
/// 20 KB/s, as twenty frames.
const PRINT_INTERVAL: Duration = Duration::from_millis(50);
const PRINT_BYTES: usize = 1000;

const LEVELS: [&str; 4] =
    ["\x1b[1;32m   Compiling", "\x1b[1;33m     warning", "\x1b[1;31m       error", "\x1b[36m        info"];
const WORDS: [&str; 10] =
    ["server", "request", "src/main.rs", "unused", "0x7f3a", "the", "finished", "in", "queue", "→"];

/// A directory that every user can read, with `log`, `captures`, `printer` and a stand-in agent.
pub struct Inputs(TempDir);

impl Inputs {
    pub fn write(random: &mut Rng) -> Result<Self> {
        let directory = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir()?;
        let mut log = String::new();
        while log.len() < LOG_BYTES {
            log += &log_line(random);
        }
        fs::write(directory.path().join("log"), log)?;

        let mut captures = Vec::new();
        for agent in ["claude", "codex", "gemini", "opencode"] {
            captures.extend(fs::read(format!("tests/captures/{agent}.raw"))?);
        }
        fs::write(directory.path().join("captures"), captures.repeat(CAPTURE_REPEATS))?;
        fs::copy(env::current_exe()?, directory.path().join("printer"))?;
        crate::stand_in::install(directory.path(), &directory.path().join("printer"))?;
        Ok(Self(directory))
    }

    pub fn directory(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> String {
        self.directory().join(name).display().to_string()
    }
}

/// About 80 columns in four colours.
fn log_line(random: &mut Rng) -> String {
    let level = LEVELS[random.usize(..LEVELS.len())];
    let words: Vec<&str> = (0..random.usize(3..13)).map(|_| WORDS[random.usize(..WORDS.len())]).collect();
    let (color, number) = (random.u8(17..), random.u16(..));
    format!(
        "{level}\x1b[0m \x1b[38;5;{color}mcrate-{number}\x1b[0m {} \x1b[2m{} ms\x1b[0m\n",
        words.join(" "),
        random.u8(..)
    )
}

pub fn print_steadily() -> Result<()> {
    let (random, mut pending, mut next) = (&mut Rng::with_seed(0), Vec::new(), Instant::now());
    loop {
        while pending.len() < PRINT_BYTES {
            pending.extend(log_line(random).bytes());
        }
        io::stdout().write_all(pending.drain(..PRINT_BYTES).as_slice())?;
        io::stdout().flush()?;
        next += PRINT_INTERVAL;
        thread::sleep(next.saturating_duration_since(Instant::now()));
    }
}
