//! The account of all compilations: their number and time, and what `PrintCompilation` prints.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use rjvm_classfile::mutf8;
use rjvm_options::Stream;

use super::code_cache::{Installed, perf_map};
use crate::{Method, vm};

/// A kind of compiled code, by the number that HotSpot's flags and tools know it by.
#[derive(Clone, Copy)]
pub enum Level {
    Baseline = 3,
    Optimized = 4,
}

#[derive(Default)]
pub struct CompileLog {
    count: AtomicU64,
    nanoseconds: AtomicU64,
    has_warned: AtomicBool,
}

impl CompileLog {
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// The time that all compilations so far have taken.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    /// `header` is the loop at which the code is entered, if any. `code` is `None` if the cache had no room.
    pub fn add(&self, method: &Method, level: Level, header: Option<u16>, code: Option<&Installed>, took: Duration) {
        self.nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
        let Some(code) = code else {
            if !self.has_warned.swap(true, Relaxed) {
                Stream::Stderr
                    .print("rjvm warning: CodeCache is full. Try increasing its size using -XX:ReservedCodeCacheSize=");
            }
            return;
        };
        vm().execution.name_code(code, &perf_map::name_of(method, level));
        let number = self.count.fetch_add(1, Relaxed) + 1;
        if vm().options.flags.print_compilation {
            let (class, name, level) = (method.class(), mutf8::to_string(method.name()), level as u32);
            let size = method.prepared().map_or(0, |prepared| prepared.code.bytecode().len());
            let uptime = vm().started.elapsed().as_millis();
            let (mark, place) = header.map_or((' ', String::new()), |bci| ('%', format!(" @ {bci}")));
            Stream::Stdout.print(format_args!(
                "{uptime:7} {number:4} {mark}     {level}       {class}::{name}{place} ({size} bytes)"
            ));
        }
    }
}
