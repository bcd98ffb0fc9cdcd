//! The thread that optimizes methods, the hottest first.
//!
//! It is attached to the heap but has no Java object, and runs no Java code. It counts as blocked except for the
//! moments in which it reads the heap, so no pause waits for a compilation.

use std::ffi::OsStr;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Acquire;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use rjvm_logging::log;
use rjvm_optimizer::code::Compiled;
use rjvm_optimizer::{Linkage, Refusal, Request, Start};
use rjvm_options::Stream;

use super::optimizer_view::{Findings, View, method_ref};
use super::policy::Entry;
use super::{Optimized, deoptimize, optimizer};
use crate::execution::code_cache::CodeKind;
use crate::execution::compile_log::Level;
use crate::execution::stubs;
use crate::threads::spawn_native;
use crate::{ConstantSlot, Global, Method, Thread, vm};

/// Parsing recurses as deep as calls are inlined.
const STACK_SIZE: usize = 8 << 20;

pub struct Job {
    pub method: &'static Method,
    start: Start,
    /// Keeps the method loaded.
    _mirror: Global,
    /// Dropped when the job is over.
    _done: Sender<()>,
}

impl Job {
    pub fn entry(&self) -> Entry {
        match self.start {
            Start::Call => Entry::Call,
            Start::Loop { bci, .. } => Entry::Loop(bci as u16),
        }
    }
}

pub struct Queue(Sender<Job>);

impl Queue {
    /// If the thread can't be started, jobs are dropped and methods stay in the baseline tier.
    pub fn start() -> Queue {
        let (sender, receiver) = mpsc::channel();
        if let Err(error) = spawn_native("Optimizer", STACK_SIZE, move || serve(&receiver)) {
            log!(Warning, [Jit], "cannot start the optimizer: {error}");
        }
        Queue(sender)
    }

    pub fn submit(&self, t: &mut Thread, method: &'static Method, start: Start) {
        let (done, over) = mpsc::channel();
        _ = self.0.send(Job { method, start, _mirror: Global::new(method.class().mirror(t)), _done: done });
        if !vm().options.flags.background_compilation {
            _ = t.blocked(|| over.recv());
        }
    }
}

fn serve(jobs: &Receiver<Job>) {
    let handler = deoptimize::trap as *const () as usize;
    let Some(trap) = vm().execution.code.install(&rjvm_optimizer::trap_stub(stubs(), handler), CodeKind::Stub) else {
        return;
    };
    let linkage = Linkage { stubs: stubs().clone(), trap: trap.keep_forever() };
    // A thread that queues a job then keeps its core. Where the policy is refused, the usual one serves.
    // SAFETY: the call only reads the parameters.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &libc::sched_param { sched_priority: 0 }) };
    rjvm_collector::let_others_go_first();
    let t = Thread::enter_without_object();
    let mut waiting = Vec::new();
    while let Some(job) = t.blocked(|| next_job(jobs, &mut waiting)) {
        let outcome = t.scoped(|t| compile(t, &job, &linkage));
        if let Err(refusal) = outcome {
            log!(Debug, [Jit, Compilation], "not optimizing {}: {refusal}", job.method);
        }
        history(&job).finish(t, &job, outcome);
    }
}

/// Waits for a job, and takes the one whose method has asked most often or, among equals, first.
fn next_job(jobs: &Receiver<Job>, waiting: &mut Vec<Job>) -> Option<Job> {
    if waiting.is_empty() {
        waiting.push(jobs.recv().ok()?);
    }
    waiting.extend(jobs.try_iter());
    let hottest = (0..waiting.len()).rev().max_by_key(|&position| history(&waiting[position]).reminders())?;
    Some(waiting.remove(hottest))
}

fn history(job: &Job) -> &super::History {
    &job.method.prepared().expect("the method has run").history
}

fn compile(t: &mut Thread, job: &Job, linkage: &Linkage) -> Result<ConstantSlot, Refusal> {
    let (flags, method, started) = (&vm().options.flags, job.method, Instant::now());
    let is_named = |pattern: &OsStr| !pattern.is_empty() && method.to_string().contains(&*pattern.to_string_lossy());
    let request = Request {
        method: method_ref(method),
        start: job.start.clone(),
        speculates: history(job).may_guess(),
        stress: history(job).wants_stress().then(|| t.next_random()),
        verifies: flags.verify_optimizer,
        prints: is_named(&flags.print_optimizer_graphs),
    };
    let redefinitions = optimizer().redefinitions.load(Acquire);
    let view = View::new(t, method);
    let compiled = panic::catch_unwind(AssertUnwindSafe(|| rjvm_optimizer::compile(&view, &request, linkage)));
    let findings = view.finish();
    let Compiled { code, tables } = compiled.unwrap_or_else(|_| {
        Stream::Stderr.print(format_args!("rjvm: the optimizer failed on {method}"));
        std::process::abort()
    })?;

    let Findings { keeper, assumptions, call_sites, strangers, parsed } = findings;
    let (keeper, handle) = keeper.expect("finished code has placed its constants");
    let slot = history(job).hold(t, method, handle).map_err(|_| t.take_pending()).map_err(|_| Refusal::Premature)?;
    if !strangers.is_empty() {
        slot.set(t, None);
    }
    let (is_patched, is_flushed) = (AtomicBool::new(false), AtomicBool::new(false));
    let optimized = Optimized { tables, method, keeper, assumptions, parsed, strangers, is_patched, is_flushed };
    let installed = t.blocked(|| {
        let installed = vm().execution.code.install(&code, CodeKind::Optimized(Box::new(optimized)));
        vm().execution.compilations.add(
            method,
            Level::Optimized,
            job.entry().loop_header(),
            installed.as_ref(),
            started.elapsed(),
        );
        installed
    });
    let is_current = || {
        optimizer().redefinitions.load(Acquire) == redefinitions
            && call_sites
                .iter()
                .all(|&(site, target)| crate::invoke::call_site_target(site.get(t)) == Some(target.get(t)))
    };
    let Some(installed) = installed else {
        // Discarded code is freed by an old cycle.
        vm().heap.request_old_cycle(rjvm_collector::Cause::METADATA);
        history(job).finish(t, job, Ok(slot));
        return Err(Refusal::Premature);
    };
    optimizer().registry.admit(installed, is_current, |code| history(job).publish(job, code, slot));
    Ok(slot)
}
