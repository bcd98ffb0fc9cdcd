//! The file by which Linux's `perf` names generated code.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;

use parking_lot::Mutex;
use rjvm_compiler::SharedCode;

use crate::execution::compile_log::Level;
use crate::execution::{Execution, runtime_entries};
use crate::{Method, Thread};

pub struct PerfMap(File);

pub fn path() -> String {
    format!("/tmp/perf-{}.map", std::process::id())
}

pub fn name_of(method: &Method, level: Level) -> impl Display {
    std::fmt::from_fn(move |out| write!(out, "{method} [tier {}]", level as u32))
}

impl Execution {
    /// Does for a running VM what `WritePerfMap` does, and returns the file's name. Intrinsics that exist stay unnamed.
    pub fn start_perf_map(&self, t: &mut Thread) -> io::Result<String> {
        static STARTING: Mutex<()> = Mutex::new(());
        let _starting = t.lock(&STARTING);
        if self.perf_map.get().is_none() {
            let map = t.blocked(|| self.code.make_anonymous().and_then(|()| PerfMap::create()))?;
            let map = self.perf_map.get_or_init(|| map);
            map.add_shared(&SharedCode::generate(&runtime_entries::ENTRIES), self.code.base());
            let baseline = self.profiled.all(t).into_iter().filter_map(|method| {
                let code = method.prepared()?.baseline().get()?.as_ref()?;
                Some((code.addresses.clone(), name_of(method, Level::Baseline).to_string()))
            });
            let optimized = self.optimizer.methods(t).into_iter();
            let optimized = optimized.map(|(code, method)| (code, name_of(method, Level::Optimized).to_string()));
            let names: Vec<_> = baseline.chain(optimized).collect();
            t.blocked(|| names.into_iter().for_each(|(code, name)| map.add(code, &name)));
        }
        Ok(path())
    }
}

impl PerfMap {
    pub fn create() -> io::Result<PerfMap> {
        // The folder is shared, so a file that is already there is replaced, never written through.
        _ = std::fs::remove_file(path());
        File::options().append(true).create_new(true).open(path()).map(PerfMap)
    }

    pub fn add_shared(&self, shared: &SharedCode, start: usize) {
        shared.names().for_each(|(name, range)| self.add(start + range.start..start + range.end, &name));
    }

    pub fn add(&self, code: Range<usize>, name: &dyn Display) {
        let name = name.to_string().replace(char::is_control, "?");
        // A lost line costs a profile one name, which is no reason to disturb the program.
        _ = (&self.0).write_all(format!("{:x} {:x} {name}\n", code.start, code.len()).as_bytes());
    }
}
