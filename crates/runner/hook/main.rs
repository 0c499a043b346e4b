//! The gate's hook: hands standard input to the runner, and prints its reply.
//!
//! It is a program of its own so that it can be linked statically. An agent's settings can set any variable for its
//! hooks, and some make the dynamic loader print and exit 0, which agents take for "no objection".
//!
//! Each way, a message is four bytes of big-endian length and then the payload. The connection stays open meanwhile,
//! which is how the runner knows that the hook still waits. The runner refuses by closing it.

mod baked;

use std::{
    env,
    io::{self, Read, Write},
    os::unix::{ffi::OsStrExt, net::UnixStream},
    path::PathBuf,
    process::ExitCode,
};

/// The exit code with which a hook blocks a tool call.
const BLOCK: u8 = 2;
/// The second argument of a hook that only tells of an event. Blocking there could keep a turn from ending.
const OBSERVE: &str = "--observe";
/// Starts the first argument of a hook that is given an agent's type, and no socket.
const BAKED: &[u8] = b"--baked=";

fn main() -> ExitCode {
    let observes = env::args_os().nth(2).is_some_and(|argument| argument == OBSERVE);
    let Err(error) = relay(observes) else { return ExitCode::SUCCESS };
    if observes {
        return ExitCode::FAILURE;
    }
    let _ =
        writeln!(io::stderr(), "AgentWire blocked this: it is too large or malformed, or the gate failed ({error}).");
    ExitCode::from(BLOCK)
}

fn relay(observes: bool) -> io::Result<()> {
    let mut payload = Vec::new();
    io::stdin().read_to_end(&mut payload)?;
    let target = env::args_os().nth(1).unwrap_or_default();
    let socket = match target.as_bytes().strip_prefix(BAKED) {
        Some(agent) => baked::socket(agent, observes)?,
        None => Some(PathBuf::from(&target)),
    };
    let Some(socket) = socket else { return Ok(()) };
    let (directory, name) = socket.parent().zip(socket.file_name()).ok_or(io::ErrorKind::InvalidInput)?;

    // The whole path may be too long for a socket address.
    env::set_current_dir(directory)?;
    let mut runner = UnixStream::connect(name)?;
    runner.write_all(&u32::try_from(payload.len()).map_err(io::Error::other)?.to_be_bytes())?;
    runner.write_all(&payload)?;

    let mut length = [0; 4];
    runner.read_exact(&mut length)?;
    let mut reply = vec![0; u32::from_be_bytes(length) as usize];
    runner.read_exact(&mut reply)?;
    io::stdout().write_all(&reply)?;
    io::stdout().flush()
}
