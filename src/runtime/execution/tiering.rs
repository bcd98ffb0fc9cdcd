//! When a method moves up a tier.
//!
//! Generated code counts calls and loop iterations down, and asks [`tier_up`] when a counter runs out. The baseline
//! compiler is quick, so it runs on the asking thread. Its frames are laid out as the interpreter's, so the asking
//! frame moves over by a jump, even in the middle of a loop.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rjvm_compiler::abi::MethodData;
use rjvm_compiler::{Instrumentation, compile_baseline};
use rjvm_options::{Flags, Mode};

use super::baseline_view::View;
use super::code_cache::CodeKind;
use super::compile_log::Level;
use super::first_call::Prepared;
use super::optimized::policy;
use super::stack::frames::FrameKind;
use super::stubs;
use crate::{Method, Thread, vm};

pub struct Tiering {
    mode: Mode,
    call_threshold: i32,
    loop_threshold: i32,
    /// How far the counters of baseline code are wound.
    optimizer_thresholds: (i32, i32),
    profiles: bool,
    optimizes: bool,
    pub(super) methods_may_change: AtomicBool,
}

impl Tiering {
    pub(super) fn new(flags: &Flags) -> Tiering {
        Tiering {
            mode: if flags.tiered_stop_at_level == 0 { Mode::Interpreted } else { flags.mode },
            call_threshold: flags.baseline_call_threshold,
            loop_threshold: flags.baseline_loop_threshold,
            optimizer_thresholds: (flags.optimizer_call_threshold, flags.optimizer_loop_threshold),
            profiles: flags.tiered_stop_at_level > 1,
            optimizes: flags.tiered_stop_at_level == Level::Optimized as _,
            methods_may_change: AtomicBool::new(false),
        }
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
        vm().execution.profiled.add(method);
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
            vm().execution.compilations.add(method, Level::Baseline, None, installed.as_ref(), started.elapsed());
            wind(&prepared.data, self.optimizer_thresholds.0, self.optimizer_thresholds.1);
            if let Some(code) = installed.as_ref().filter(|_| prepared.history.code_size() == 0) {
                method.header.set_code(code.addresses.start);
            }
            installed
        });
    }
}

/// Sets how many more calls and loop iterations pass before a method asks again.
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
