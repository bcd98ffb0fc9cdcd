//! The file by which Linux's `perf` names generated code.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

pub struct PerfMap(File);

impl PerfMap {
    pub fn create() -> io::Result<PerfMap> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        // The folder is shared, so a file that is already there is replaced, never written through.
        _ = std::fs::remove_file(&path);
        File::options().append(true).create_new(true).open(path).map(PerfMap)
    }

    pub fn add(&self, code: Range<usize>, name: &dyn Display) {
        let name = name.to_string().replace(char::is_control, "?");
        // A lost line costs a profile one name, which is no reason to disturb the program.
        _ = (&self.0).write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes());
    }
}
