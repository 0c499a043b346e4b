//! Reads `git diff-index --raw --numstat --patch -z`, holding no more of it than the limits allow.
//!
//! The three parts list the same files in the same order. Names come from the first, which does not quote them.

use std::io::{self, BufRead, Read};

use agentwire_protocol::api::{ChangedFile, FileStatus};

const FILE_HEADER: &[u8] = b"diff --git ";
/// A header holds two quoted paths, so this much of any line is read.
const MAX_HEADER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Limits {
    pub files: usize,
    pub file_bytes: usize,
    pub total_bytes: usize,
}

/// The files, or the one that `only` names, and whether some were left out.
pub fn files(output: &mut dyn BufRead, only: Option<&str>, limits: Limits) -> io::Result<(Vec<ChangedFile>, bool)> {
    // For each file of the output, its place in `files` if it is kept.
    let (mut files, mut places, mut truncated) = (Vec::new(), Vec::new(), false);
    while output.fill_buf()?.starts_with(b":") {
        let file = read_raw(output)?;
        let (is_wanted, has_room) = (only.is_none_or(|path| path == file.path), files.len() < limits.files);
        truncated |= is_wanted && !has_room;
        places.push((is_wanted && has_room).then_some(files.len()));
        files.extend((is_wanted && has_room).then_some(file));
    }
    for place in &places {
        let counts = read_numstat(output)?;
        if let Some(file) = place.map(|place| &mut files[place]) {
            (file.binary, (file.additions, file.deletions)) = (counts.is_none(), counts.unwrap_or_default());
        }
    }
    field(output)?;

    let mut room = limits.total_bytes;
    let mut header = Vec::new();
    read_line(output, &mut header, MAX_HEADER_BYTES)?;
    for place in places {
        let limit = if place.is_some() { room.min(limits.file_bytes) } else { 0 };
        let hunks = read_hunks(output, &mut header, limit)?;
        if let Some(place) = place {
            room -= hunks.as_ref().map_or(0, Vec::len);
            files[place].patch = hunks.map(|hunks| String::from_utf8_lossy(&hunks).into_owned());
        }
    }
    Ok((files, truncated))
}

fn field(output: &mut dyn BufRead) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.read_until(0, &mut bytes)?;
    bytes.pop();
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read_raw(output: &mut dyn BufRead) -> io::Result<ChangedFile> {
    let status = match field(output)?.rsplit(' ').next().and_then(|status| status.chars().next()) {
        Some('A') => FileStatus::Added,
        Some('D') => FileStatus::Deleted,
        Some('R') => FileStatus::Renamed,
        _ => FileStatus::Modified,
    };
    let old_path = (status == FileStatus::Renamed).then(|| field(output)).transpose()?;
    let path = field(output)?;
    Ok(ChangedFile {
        path,
        old_path,
        status,
        binary: false,
        additions: 0,
        deletions: 0,
        uncommitted: false,
        patch: None,
    })
}

/// Lines added and removed, unless the file is binary.
fn read_numstat(output: &mut dyn BufRead) -> io::Result<Option<(u32, u32)>> {
    let record = field(output)?;
    let mut parts = record.splitn(3, '\t');
    let counts = [parts.next(), parts.next()].map(|count| count?.parse().ok());
    // A rename's two names follow as fields of their own.
    if parts.next() == Some("") {
        field(output)?;
        field(output)?;
    }
    Ok(counts[0].zip(counts[1]))
}

/// One file's hunks, unless they are over `limit`. `header` holds its first line, and then that of the next file.
fn read_hunks(output: &mut dyn BufRead, header: &mut Vec<u8>, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let (mut hunks, mut line, mut is_in_hunks) = (Some(Vec::new()), Vec::new(), false);
    while read_line(output, &mut line, MAX_HEADER_BYTES.max(limit + 1))? {
        if line.starts_with(FILE_HEADER) {
            // A file that has become a link, or the reverse, comes as a removal and an addition under one header.
            if line != *header {
                break;
            }
            is_in_hunks = false;
        }
        is_in_hunks |= line.starts_with(b"@@");
        if is_in_hunks {
            hunks = hunks.filter(|hunks| hunks.len() + line.len() <= limit);
            hunks.iter_mut().for_each(|hunks| hunks.extend(&line));
        }
    }
    *header = line;
    Ok(hunks)
}

/// Keeps the first `limit` bytes of the next line. False at the end of the output.
fn read_line(output: &mut dyn BufRead, line: &mut Vec<u8>, limit: usize) -> io::Result<bool> {
    line.clear();
    output.take(limit as u64).read_until(b'\n', line)?;
    if !line.ends_with(b"\n") {
        output.skip_until(b'\n')?;
    }
    Ok(!line.is_empty())
}
