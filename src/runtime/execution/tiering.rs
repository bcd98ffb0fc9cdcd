//! When a method moves up a tier.
//!
//! Generated code counts calls and loop iterations down, and asks [`tier_up`] when a counter runs out. The baseline
//! compiler is quick, so it runs on the asking thread. Its frames are laid out as the interpreter's, so the asking frame
//! moves over by a jump, even in the middle of a loop.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rjvm_compiler::abi::MethodData;
use rjvm_compiler::{Instrumentation, compile_baseline};
use rjvm_options::{Flags, Mode};

use super::baseline_view::View;
use super::code_cache::{CodeKind, Installed, perf_map};
use super::first_call::Prepared;
use super::optimized::policy;
use super::stack::frames::FrameKind;
use super::stubs;
use crate::{Method, Thread, vm};

/// The number that HotSpot's tools know profiled, unoptimized code by.
pub(super) const BASELINE_LEVEL: u32 = 3;

pub struct Tiering {
    mode: Mode,
    call_threshold: i32,
    loop_threshold: i32,
    /// How far the counters of baseline code are wound.
    optimizer_thresholds: (i32, i32),
    profiles: bool,
    optimizes: bool,
    print: bool,
    /// Every method that runs from bytecode, and so records classes in its profile.
    profiled: Mutex<Vec<&'static Method>>,
    /// Held while some of those are out of the list.
    forgetting: Mutex<()>,
    pub(super) methods_may_change: AtomicBool,
    compilations: AtomicU64,
    nanoseconds: AtomicU64,
    has_warned: AtomicBool,
}

impl Tiering {
    pub(super) fn new(flags: &Flags) -> Tiering {
        Tiering {
            mode: if flags.tiered_stop_at_level == 0 { Mode::Interpreted } else { flags.mode },
            call_threshold: flags.baseline_call_threshold,
            loop_threshold: flags.baseline_loop_threshold,
            optimizer_thresholds: (flags.optimizer_call_threshold, flags.optimizer_loop_threshold),
            profiles: flags.tiered_stop_at_level > 1,
            optimizes: flags.tiered_stop_at_level == 4,
            print: flags.print_compilation,
            profiled: Mutex::default(),
            forgetting: Mutex::default(),
            methods_may_change: AtomicBool::new(false),
            compilations: AtomicU64::new(0),
            nanoseconds: AtomicU64::new(0),
            has_warned: AtomicBool::new(false),
        }
    }

    /// The time that all compilations so far have taken.
    pub fn compilation_time(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.load(Relaxed))
    }

    pub fn compilations(&self) -> u64 {
        self.compilations.load(Relaxed)
    }

    /// How often a method is called before it is compiled, if it ever is.
    #[inline]
    pub fn calls_before_compiling(&self) -> Option<u32> {
        match self.mode {
            Mode::Interpreted => None,
            Mode::Mixed => Some(self.call_threshold as u32),
            Mode::Compiled => Some(0),
        }
    }

    /// Whether an agent may redefine classes.
    pub(super) fn methods_may_change(&self) -> bool {
        self.methods_may_change.load(Relaxed)
    }

    /// Starts a newly prepared method in its first tier.
    pub(super) fn admit(&self, method: &'static Method, prepared: &Prepared) {
        match self.mode {
            Mode::Interpreted => wind(&prepared.data, i32::MAX, i32::MAX),
            Mode::Mixed | Mode::Compiled => wind(&prepared.data, self.call_threshold, self.loop_threshold),
        }
        self.profiled.lock().push(method);
        method.header.set_code(stubs().interpreter_entry);
        if self.mode == Mode::Compiled {
            self.ensure_baseline(method, prepared);
        }
    }

    fn ensure_baseline(&self, method: &'static Method, prepared: &Prepared) {
        prepared.baseline().get_or_init(|| {
            let started = Instant::now();
            // A profile that nobody reads would only have all threads write to one cache line.
            let profile = self.profiles && !method.binds_scoped_values();
            let compiled = compile_baseline(&method.header, stubs(), &View, Instrumentation { profile })?;
            let installed = vm().execution.code.install(&compiled.code, CodeKind::Baseline(compiled.table));
            self.report(method, BASELINE_LEVEL, None, installed.as_ref(), started.elapsed());
            wind(&prepared.data, self.optimizer_thresholds.0, self.optimizer_thresholds.1);
            if let Some(code) = installed.as_ref().filter(|_| prepared.history.code_size() == 0) {
                method.header.set_code(code.addresses.start);
            }
            installed
        });
    }

    /// Accounts for one compilation. `header` is the loop at which it is entered, and `code` is `None` if the cache had no room.
    pub fn report(&self, method: &Method, level: u32, header: Option<u16>, code: Option<&Installed>, took: Duration) {
        self.nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
        let Some(code) = code else {
            if !self.has_warned.swap(true, Relaxed) {
                eprintln!("rjvm warning: CodeCache is full. Try increasing its size using -XX:ReservedCodeCacheSize=");
            }
            return;
        };
        vm().execution.name_code(code, &perf_map::name_of(method, level));
        let number = self.compilations.fetch_add(1, Relaxed) + 1;
        if self.print {
            let (class, name) = (method.class().external_name(), rjvm_classfile::mutf8::to_string(method.name()));
            let size = method.prepared().map_or(0, |prepared| prepared.code.bytecode().len());
            let uptime = vm().started.elapsed().as_millis();
            let (mark, place) = header.map_or((' ', String::new()), |bci| ('%', format!(" @ {bci}")));
            let line =
                format!("{uptime:7} {number:4} {mark}     {level}       {class}::{name}{place} ({size} bytes)\n");
            _ = std::io::Write::write_all(&mut std::io::stdout(), line.as_bytes());
        }
    }

    /// Every method that has run from bytecode. They are valid until the thread's next safepoint.
    pub(super) fn methods(&self, _running: &Thread) -> Vec<&'static Method> {
        let _complete = self.forgetting.lock();
        self.profiled.lock().clone()
    }

    /// Drops classes from the receiver profiles.
    pub(super) fn purge_profiles(&self, is_unwanted: impl Fn(u32) -> bool) {
        let methods = self.profiled.lock().clone();
        methods.iter().filter_map(|method| method.header.data()).for_each(|data| data.purge(&is_unwanted));
    }

    /// Drops dead classes, and their methods, from the profiles.
    pub(super) fn forget(&self, is_dead: impl Fn(u32) -> bool) {
        let _forgetting = self.forgetting.lock();
        let mut survivors = std::mem::take(&mut *self.profiled.lock());
        survivors.retain(|method| !is_dead(method.header.class));
        survivors.iter().filter_map(|method| method.header.data()).for_each(|data| data.purge(&is_dead));
        let mut profiled = self.profiled.lock();
        survivors.append(&mut profiled);
        *profiled = survivors;
    }
}

pub(super) fn wind(data: &MethodData, calls: i32, loops: i32) {
    data.calls_left.store(calls, Relaxed);
    data.loops_left.store(loops, Relaxed);
}

/// A counter of the top frame's method has run out.
pub(super) fn tier_up(t: &mut Thread) {
    let tiering = &vm().execution.tiering;
    let frame = t.top_frame();
    let (method, prepared) = (frame.method(), frame.prepared());
    match frame.kind {
        _ if tiering.mode != Mode::Interpreted
            && (matches!(frame.kind, FrameKind::Interpreted) || frame.is_outdated()) =>
        {
            // Most likely the frame was deoptimized, or began before the method was compiled.
            let (calls, loops) = tiering.optimizer_thresholds;
            prepared.data.calls_left.fetch_max(calls / policy::REPROFILING, Relaxed);
            prepared.data.loops_left.fetch_max(loops / policy::REPROFILING, Relaxed);
            tiering.ensure_baseline(method, prepared);
            let position = frame.position();
            frame.resume_at(t, position.bci, position.depth);
        }
        FrameKind::Baseline(..) if tiering.optimizes => policy::tier_up(t, frame),
        _ => wind(&prepared.data, i32::MAX, i32::MAX),
    }
}
