//! Finds the runner of a hook that is named in settings which all users share.
//!
//! An instance is started with the argument `AGENTWIRE_GATE=AGENT:USE:SOCKET`, and the process at its top keeps that on
//! its command line. Nothing in the instance can change it there, as settings can change a variable.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    os::unix::{ffi::OsStrExt, process::parent_id},
    path::PathBuf,
};

const MARKER: &str = "AGENTWIRE_GATE";

/// Nothing if this call is not the gate's business: the agent was started by hand, or such hooks are switched off.
pub fn socket(agent: &[u8], observes: bool) -> io::Result<Option<PathBuf>> {
    // On a person's own machine no such process stays.
    let Some(marker) = outermost_marker()?.or_else(|| Some(env::var_os(MARKER)?.as_bytes().into())) else {
        return Ok(None);
    };
    let [marked, hooks, socket] = marker.splitn(3, |&byte| byte == b':').collect::<Vec<_>>()[..] else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let is_wanted = marked == agent && (hooks == b"gate" || (hooks == b"observe" && observes));
    Ok(is_wanted.then(|| OsStr::from_bytes(socket).into()))
}

/// Any marker further in is the instance's own making.
fn outermost_marker() -> io::Result<Option<Vec<u8>>> {
    let (prefix, mut found, mut process) = (format!("{MARKER}="), None, parent_id());
    while process != 0 {
        let line = fs::read(format!("/proc/{process}/cmdline"))?;
        let mut words = line.split(|&byte| byte == 0);
        found = words.find_map(|word| Some(word.strip_prefix(prefix.as_bytes())?.to_vec())).or(found);
        process = parent_of(process)?;
    }
    Ok(found)
}

fn parent_of(process: u32) -> io::Result<u32> {
    let status = fs::read(format!("/proc/{process}/status"))?;
    let status = String::from_utf8_lossy(&status);
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok());
    parent.ok_or_else(|| io::ErrorKind::InvalidData.into())
}
