//! Files with holes. Anyone can make one of terabytes in an instant, so only the data is read and written.
//!
//! The record is GNU tar's PAX sparse format 0.1.

use std::{
    fs::{File, Metadata},
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    os::unix::fs::{FileExt, MetadataExt},
};

use anyhow::Context;
use nix::{
    errno::Errno,
    unistd::{Whence, lseek},
};
use tar::{Builder, Entry};

const BLOCK_BYTES: u64 = 512;
const SIZE: &str = "GNU.sparse.size";
const COUNT: &str = "GNU.sparse.numblocks";
const MAP: &str = "GNU.sparse.map";

type Extent = Range<u64>;

/// Where the file has data, within the length that it had.
pub fn extents(file: &File, metadata: &Metadata) -> io::Result<Vec<Extent>> {
    let length = metadata.len();
    if metadata.blocks() * BLOCK_BYTES >= length {
        return Ok(vec![Extent { start: 0, end: length }]);
    }
    let next = |from: u64, what| match lseek(file, from as i64, what) {
        Err(Errno::ENXIO) => Ok(length),
        found => found.map(|offset| length.min(offset as u64)),
    };
    let (mut extents, mut end) = (Vec::new(), 0);
    while end < length {
        let start = next(end, Whence::SeekData)?;
        // A hole at the end leaves an empty extent, as the format wants.
        end = next(start, Whence::SeekHole)?.max(start + 1).min(length);
        extents.push(start..end);
    }
    Ok(extents)
}

pub fn announce(tar: &mut Builder<impl Write>, extents: &[Extent], length: u64) -> io::Result<()> {
    let map: Vec<_> = extents.iter().map(|it| format!("{},{}", it.start, it.end - it.start)).collect();
    let records = [(SIZE, length.to_string()), (COUNT, extents.len().to_string()), (MAP, map.join(","))];
    tar.append_pax_extensions(records.iter().map(|(key, value)| (*key, value.as_bytes())))
}

/// Exactly as many bytes as the extents have, whatever happens to the file, since the header has promised them.
pub struct Content<'a> {
    file: &'a File,
    current: Extent,
    rest: std::slice::Iter<'a, Extent>,
    pub was_cut: bool,
}

impl<'a> Content<'a> {
    pub fn new(file: &'a File, extents: &'a [Extent]) -> Self {
        Self { file, current: 0..0, rest: extents.iter(), was_cut: false }
    }
}

impl Read for Content<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Some(next) = self.rest.next() else { return Ok(0) };
            self.current = next.clone();
        }
        let wanted = (self.current.end - self.current.start).min(buffer.len() as u64) as usize;
        let mut count = self.file.read_at(&mut buffer[..wanted], self.current.start)?;
        if count == 0 && wanted > 0 {
            buffer[..wanted].fill(0);
            (count, self.was_cut) = (wanted, true);
        }
        self.current.start += count as u64;
        Ok(count)
    }
}

/// Fills a new file from an entry, with or without holes.
pub fn write(entry: &mut Entry<impl Read>, file: &mut File) -> anyhow::Result<()> {
    let Some((length, map)) = announced(entry).context("the archive's map of holes is damaged")? else {
        return Ok(io::copy(entry, file).map(drop)?);
    };
    for [start, bytes] in map.as_chunks().0 {
        file.seek(SeekFrom::Start(*start))?;
        io::copy(&mut entry.take(*bytes), file)?;
    }
    Ok(file.set_len(length)?)
}

fn announced(entry: &mut Entry<impl Read>) -> anyhow::Result<Option<(u64, Vec<u64>)>> {
    let (mut length, mut map) = (None, Vec::new());
    for record in entry.pax_extensions()?.into_iter().flatten() {
        let record = record?;
        match record.key()? {
            SIZE => length = Some(record.value()?.parse()?),
            MAP => map = record.value()?.split(',').map(str::parse).collect::<Result<_, _>>()?,
            _ => {}
        }
    }
    Ok(length.map(|length| (length, map)))
}
