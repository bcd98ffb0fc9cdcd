//! Wildcards in a class path, and the check of a `-jar` file.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::Error;

/// Replaces each `dir/*` with the jars in `dir`. They are sorted, so that a run does not depend on the file system.
pub(crate) fn expand_wildcards(class_path: &[u8]) -> Vec<u8> {
    let expand = |entry: &[u8]| jars_of(entry).unwrap_or_else(|| vec![entry.to_vec()]);
    class_path.split(|&byte| byte == b':').flat_map(expand).collect::<Vec<_>>().join(&b':')
}

fn jars_of(entry: &[u8]) -> Option<Vec<Vec<u8>>> {
    let prefix = entry.strip_suffix(b"*").filter(|prefix| prefix.is_empty() || prefix.ends_with(b"/"))?;
    let is_jar = |name: &Vec<u8>| (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':');
    let files = fs::read_dir(Path::new(".").join(OsStr::from_bytes(prefix))).ok()?.flatten();
    let names = files.map(|file| file.file_name().into_vec()).filter(is_jar);
    let mut jars: Vec<_> = names.map(|name| [prefix, &name].concat()).collect();
    jars.sort();
    (!jars.is_empty()).then_some(jars)
}

/// Refuses a `-jar` file that is missing or is no zip archive, before a VM is started for it.
pub(crate) fn check_jar(path: &OsStr) -> Result<(), Error> {
    let refuse = |problem| Error::Launcher(format!("{problem} jarfile {}", path.display()));
    let file = File::open(path).map_err(|_| refuse("Unable to access"))?;
    if has_zip_directory(file).unwrap_or(false) { Ok(()) } else { Err(refuse("Invalid or corrupt")) }
}

/// An archive ends with a record of 22 bytes and a comment of under 64 KiB.
fn has_zip_directory(mut file: File) -> io::Result<bool> {
    const LONGEST_END: u64 = 22 + 0xffff;
    let mut end = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LONGEST_END)))?;
    file.take(LONGEST_END).read_to_end(&mut end)?;
    Ok(end.windows(4).rev().any(|signature| signature == b"PK\x05\x06"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_the_jars_of_one_directory() {
        let directory = tempfile::tempdir().unwrap();
        for name in ["b.JAR", "a.jar", "c.zip"] {
            fs::write(directory.path().join(name), "").unwrap();
        }
        let d = directory.path().display();
        let expanded = expand_wildcards(format!(".:{d}/*::{d}/*.jar:{d}/none/*").as_bytes());
        assert_eq!(String::from_utf8(expanded).unwrap(), format!(".:{d}/a.jar:{d}/b.JAR::{d}/*.jar:{d}/none/*"));
    }
}
