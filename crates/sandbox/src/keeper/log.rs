//! A bounded log of all that the keeper and its children print.

use std::{
    fs::{self, File},
    io::{self, PipeReader, PipeWriter, Read, Write},
    sync::{Arc, Mutex, PoisonError},
};

use crate::os;

const FILE: &str = "log";
const OLDER_FILE: &str = "log.1";
/// For each of the two files: weeks of a healthy runner's output.
const MAX_FILE_BYTES: u64 = 1024 * 1024;
/// Enough for the complaint of a program that failed to start.
const LAST_WORDS_BYTES: usize = 400;

pub struct Log {
    reader: PipeReader,
    sink: Mutex<Sink>,
}

struct Sink {
    file: File,
    last_words: Vec<u8>,
}

impl Log {
    /// Logs in the working directory. Children are given the writer.
    pub fn start() -> io::Result<(Arc<Self>, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let log = Arc::new(Self { reader, sink: Mutex::new(Sink { file: open()?, last_words: Vec::new() }) });
        let copier = log.clone();
        std::thread::Builder::new().spawn(move || {
            while copier.copy_waiting() {
                os::block_until_readable(&copier.reader);
            }
        })?;
        Ok((log, writer))
    }

    /// Writes down all that has been printed, and returns the last of it.
    pub fn drain(&self) -> String {
        self.copy_waiting();
        one_line(&self.sink.lock().unwrap_or_else(PoisonError::into_inner).last_words)
    }

    /// False once nobody can print any more.
    fn copy_waiting(&self) -> bool {
        let Sink { file, last_words } = &mut *self.sink.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffer = [0; 4096];
        while os::is_readable(&self.reader) {
            let Ok(length @ 1..) = (&self.reader).read(&mut buffer) else { return false };
            // A full disk loses lines, but must not block the runner.
            let _ = append(file, &buffer[..length]);
            last_words.extend_from_slice(&buffer[..length]);
            last_words.drain(..last_words.len().saturating_sub(LAST_WORDS_BYTES));
        }
        true
    }
}

/// A program's complaint, fit for one line of a message.
pub fn one_line(output: &[u8]) -> String {
    String::from_utf8_lossy(output)
        .split(char::is_control)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("; ")
}

fn open() -> io::Result<File> {
    let file = File::options().create(true).append(true).open(FILE)?;
    nix::unistd::dup2_stderr(&file)?;
    Ok(file)
}

fn append(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    if file.metadata()?.len() >= MAX_FILE_BYTES {
        // If someone has removed the file, there is nothing to keep.
        let _ = fs::rename(FILE, OLDER_FILE);
        *file = open()?;
    }
    file.write_all(bytes)
}
