//! Sending the calls of a redefined class's methods to their new bodies. Frames that are running keep their old ones.
//!
//! Protocol: (1) give each method its successor and the forwarding entry, (2) handshake, after which no thread is about
//! to store an old body's code there, (3) store the entry again, and (4) invalidate optimized code that read the old.
//! Baseline code can't be invalidated. So it inlines nothing once an agent may redefine, and older code is given up.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use rjvm_compiler::abi::frame::{self as layout, Record};

use super::first_call::is_built_in;
use super::stack::frames::{Frame, FrameKind};
use super::stubs;
use super::tiering::wind;
use crate::classes::Draft;
use crate::{Method, Thread, vm};

/// Puts new versions to use. Callers take turns.
pub(crate) fn install(t: &mut Thread, drafts: Vec<Draft>) {
    expect_redefinitions(t);
    let classes = drafts.iter().map(|draft| draft.0.original().address()).collect();
    let mut replaced: Vec<&Method> = Vec::new();
    for draft in drafts {
        let class = draft.0.original();
        for method in class.methods().iter().filter(|method| !is_built_in(method)) {
            let (current, new) = (method.successor().unwrap_or(method), method.in_version(draft.0));
            // A native method keeps its binding.
            if current.code().is_some() || new.code().is_some() {
                for old in [method, current] {
                    old.header.successor.store(ptr::from_ref(&new.header).cast_mut(), Release);
                    old.header.entry.store(stubs().forward, Release);
                    replaced.push(old);
                }
            }
        }
        draft.publish();
    }
    t.handshake_all(|_| {});
    replaced.iter().for_each(|old| old.header.entry.store(stubs().forward, Release));
    vm().execution.optimizer.classes_redefined(t, &classes);
}

/// Gives up the baseline code that was free to inline, unless that has been done.
pub fn expect_redefinitions(t: &mut Thread) {
    if vm().execution.tiering.methods_may_change.swap(true, Relaxed) {
        return;
    }
    // No compilation spans a safepoint.
    t.handshake_all(|_| {});
    for method in vm().execution.profiled.all(t) {
        if let Some(prepared) = method.prepared()
            && let Some(Some(code)) = prepared.baselines[0].get()
        {
            for entry in [&method.header.body, &method.header.entry] {
                _ = entry.compare_exchange(code.addresses.start, stubs().interpreter_entry, Release, Relaxed);
            }
            wind(&prepared.data, vm().options.flags.baseline_call_threshold, 0);
        }
    }
    t.handshake_all(leave_outdated_code);
}

/// Has the frames that wait for a Java call return into the interpreter. Any other moves on at a loop's header.
fn leave_outdated_code(stopped: &Thread) {
    for (callee, frame) in stopped.frames().zip(stopped.frames().skip(1)) {
        if frame.is_outdated() && !matches!(callee.kind, FrameKind::Upcall) {
            let position = frame.position();
            // SAFETY: both tiers lay their frames out alike, and the thread is stopped.
            let pc = unsafe {
                layout::set_interpreter_position(
                    frame.pointer as _,
                    &frame.prepared().data,
                    position.bci,
                    position.depth,
                );
                AtomicUsize::from_ptr(&raw mut (*(frame.record as *mut Record)).pc)
            };
            // This fails where the stack watermark has taken the return address.
            _ = pc.compare_exchange(frame.pc, stubs().interpreter_return, Release, Relaxed);
        }
    }
}

/// The top frame has polled at a loop's header. Its code may have no counter that would ever bring it to the runtime.
pub(super) fn leave_outdated_loop(t: &Thread) {
    if vm().execution.tiering.methods_may_change()
        && let Some(frame) = t.frames().next().filter(Frame::is_outdated)
    {
        let position = frame.position();
        frame.resume_at(t, position.bci, position.depth);
    }
}

impl Frame {
    /// Whether the frame runs baseline code that has been given up.
    pub(super) fn is_outdated(&self) -> bool {
        let FrameKind::Baseline(_, start) = self.kind else { return false };
        vm().execution.tiering.methods_may_change() && self.prepared().baseline_start() != Some(start)
    }
}
