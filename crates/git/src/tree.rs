//! A project's files, as a directory has them or as a commit would give them.

use std::{
    fs,
    io::{self, BufRead, Read},
    path::{Path, PathBuf},
};

use crate::{
    command::records,
    error::{Error, Result},
    repository::Repository,
    transfer::open_file,
};

/// Far more configuration than anyone could review.
const MAX_FILES: usize = 2000;
/// Agents install their plugins' dependencies beside them.
const INSTALLED: &str = "node_modules";

pub enum Tree<'a> {
    Directory(PathBuf),
    Commit(&'a Repository<'a>, String),
}

impl Tree<'_> {
    /// Each file or link that is one of `places` or lies below one, in order.
    pub fn list(&self, places: &[&str]) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        match self {
            Self::Directory(root) => places.iter().for_each(|place| collect(root, place, &mut paths)),
            Self::Commit(repository, commit) => {
                let listing =
                    repository.run(&[&["ls-tree", "-r", "-z", "--name-only", commit, "--"], places].concat())?;
                paths.extend(records(&listing).map(|path| String::from_utf8_lossy(path).into_owned()));
            }
        }
        if paths.len() > MAX_FILES {
            return Err(Error::invalid(format!("The project has more than {MAX_FILES} files of configuration.")));
        }
        paths.sort();
        Ok(paths)
    }

    /// A link is followed only within the tree. The error completes a sentence that starts with the path.
    pub fn read(&self, path: &str, max_bytes: usize) -> std::result::Result<Vec<u8>, String> {
        let content = match self {
            Self::Directory(root) => open_file(root, path).and_then(|file| Ok(Some(read_up_to(file, max_bytes)?))),
            Self::Commit(..) if path.contains('\n') => Ok(None),
            Self::Commit(repository, commit) => {
                let (args, input) =
                    (["cat-file", "--batch=%(objecttype)", "--follow-symlinks"], format!("{commit}:{path}\n"));
                let ended = repository.execute(&args, input.as_bytes(), |output| read_blob(output, max_bytes), |_| ());
                ended.and_then(|ended| repository.succeeded(ended))
            }
        };
        match content {
            Ok(Some(content)) if content.len() > max_bytes => Err(format!("is over {} KiB", max_bytes >> 10)),
            Ok(Some(content)) => Ok(content),
            Ok(None) | Err(_) => Err("is not a readable file within the project".into()),
        }
    }
}

fn collect(root: &Path, path: &str, paths: &mut Vec<String>) {
    let Ok(metadata) = fs::symlink_metadata(root.join(path)) else { return };
    if paths.len() > MAX_FILES {
        return;
    }
    if !metadata.is_dir() || path.ends_with(INSTALLED) {
        return paths.push(path.to_owned());
    }
    for entry in fs::read_dir(root.join(path)).into_iter().flatten().flatten() {
        collect(root, &format!("{path}/{}", entry.file_name().to_string_lossy()), paths);
    }
}

/// Reads a little more, which tells a file that is too large.
fn read_up_to(source: impl Read, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    source.take(max_bytes as u64 + 2).read_to_end(&mut content)?;
    Ok(content)
}

/// Git puts a line with the type before the content, and a line break after it.
fn read_blob(output: &mut dyn BufRead, max_bytes: usize) -> Result<Option<Vec<u8>>> {
    let mut kind = Vec::new();
    output.read_until(b'\n', &mut kind)?;
    let mut content = read_up_to(output, max_bytes)?;
    content.pop();
    Ok((kind == b"blob\n").then_some(content))
}
