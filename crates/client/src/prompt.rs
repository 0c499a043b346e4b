//! Questions for the person at the terminal.

use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Context, bail, ensure};
use nix::sys::termios::{LocalFlags, SetArg, SpecialCharacterIndices, tcgetattr, tcsetattr};

use crate::print::visible;

const CTRL_C: u8 = 0x03;
/// The longest line that a terminal takes.
const MAX_LINE_BYTES: usize = 4096;

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn line(question: &str) -> anyhow::Result<String> {
    Ok(ask(question)?.trim().to_owned())
}

/// Anything but a yes is a no.
pub fn confirm(question: &str) -> anyhow::Result<bool> {
    Ok(matches!(line(&format!("{question} [y/N]"))?.to_lowercase().as_str(), "y" | "yes"))
}

/// Without echo.
pub fn secret(question: &str) -> anyhow::Result<String> {
    let before = tcgetattr(io::stdin())?;
    let mut hidden = before.clone();
    // Ctrl-C ends the line instead of the process, which would leave the echo off.
    hidden.local_flags.remove(LocalFlags::ECHO | LocalFlags::ISIG);
    hidden.control_chars[SpecialCharacterIndices::VEOL as usize] = CTRL_C;
    tcsetattr(io::stdin(), SetArg::TCSANOW, &hidden)?;
    let answer = ask(question);
    tcsetattr(io::stdin(), SetArg::TCSANOW, &before)?;
    writeln!(io::stderr())?;
    answer
}

/// A terminal gives one line for each read.
fn ask(question: &str) -> anyhow::Result<String> {
    write!(io::stderr(), "{} ", visible(question))?;
    let mut buffer = [0; MAX_LINE_BYTES];
    let count = io::stdin().read(&mut buffer).context("cannot read the terminal")?;
    let Some(answer) = buffer[..count].strip_suffix(b"\n") else { bail!("cancelled") };
    Ok(String::from_utf8_lossy(answer).into_owned())
}

/// All of standard input, without the line break at its end.
pub fn piped(max_bytes: usize) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(max_bytes as u64 + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(bytes.len() <= max_bytes, "standard input has more than {max_bytes} bytes");
    let text = String::from_utf8(bytes).ok().context("standard input is not UTF-8 text")?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}
