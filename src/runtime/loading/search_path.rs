//! Folders and jars that the boot loader searches itself: `-Xbootclasspath/a` and `--patch-module`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use zip::ZipArchive;

#[derive(Default)]
pub struct SearchPath {
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    path: PathBuf,
    jar: Option<ZipArchive<BufReader<File>>>,
}

impl SearchPath {
    /// Like `java`, passes over a path that is missing or is no jar.
    pub fn append(&self, path: &Path) {
        let jar = File::open(path).ok().and_then(|file| ZipArchive::new(BufReader::new(file)).ok());
        if jar.is_some() || path.is_dir() {
            self.entries.lock().push(Entry { path: path.to_owned(), jar });
        }
    }

    /// The first class file of that name, and the entry that holds it.
    pub fn find_class(&self, name: &[u8]) -> io::Result<Option<(Vec<u8>, PathBuf)>> {
        let file = [name, b".class"].concat();
        for entry in self.entries.lock().iter_mut() {
            if let Some(bytes) = entry.read(&file)? {
                return Ok(Some((bytes, entry.path.clone())));
            }
        }
        Ok(None)
    }
}

impl Entry {
    fn read(&mut self, file: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let Some(jar) = &mut self.jar else {
            return Ok(fs::read(self.path.join(OsStr::from_bytes(file))).ok());
        };
        let Some(index) = jar.index_for_name(&String::from_utf8_lossy(file)) else { return Ok(None) };
        let mut bytes = Vec::new();
        jar.by_index(index)?.read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }
}
