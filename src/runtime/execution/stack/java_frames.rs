//! The frames that a Java program knows: one for each method that is running, whatever tier runs it.

use rjvm_compiler::abi::frame as layout;
use rjvm_optimizer::code::Scope;

use super::backtrace::Location;
use super::frames::{Frame, FrameKind, Frames};
use crate::execution::continuations::Frozen;
use crate::execution::optimized::{Optimized, method_of};
use crate::{Method, Obj, Thread};

/// One activation of a method. It is valid for as long as its [`Frame`] is.
#[derive(Clone, Copy)]
pub struct JavaFrame {
    pub method: &'static Method,
    /// Zero in a native method.
    pub bci: u16,
    pub frame: Frame,
    /// In an optimized frame, the part that is this activation.
    scope: Option<&'static Scope>,
}

impl Frame {
    /// The activations that this frame holds, the innermost first.
    #[inline]
    pub fn java_frames(self) -> impl Iterator<Item = JavaFrame> {
        let at = |bci| JavaFrame { method: self.method(), bci, frame: self, scope: None };
        let innermost = match self.kind {
            FrameKind::Interpreted | FrameKind::Baseline(..) => Some(at(self.position().bci)),
            FrameKind::Optimized(code, start) => {
                code.site(self.pc - start).scopes().next().map(|scope| self.activation(scope))
            }
            FrameKind::Native => Some(at(0)),
            FrameKind::Upcall => None,
        };
        std::iter::successors(innermost, |inner| {
            let FrameKind::Optimized(code, _) = inner.frame.kind else { return None };
            code.caller_of(inner.scope?).map(|scope| inner.frame.activation(scope))
        })
    }

    #[inline]
    fn activation(self, scope: &'static Scope) -> JavaFrame {
        JavaFrame { method: method_of(scope), bci: scope.bci as u16, frame: self, scope: Some(scope) }
    }
}

impl JavaFrame {
    /// The reference in a parameter that the method never overwrites and that is still in use. `t` owns the frame.
    pub fn reference_parameter<'t>(&self, t: &'t Thread, slot: usize) -> Option<Obj<'t>> {
        let offset = match self.frame.kind {
            FrameKind::Interpreted | FrameKind::Baseline(..) => layout::local(slot),
            FrameKind::Native => layout::native_arguments(self.method.argument_slots()) + 8 * slot as isize,
            FrameKind::Optimized(..) | FrameKind::Upcall => {
                unreachable!("a method that is searched is never optimized")
            }
        };
        Obj::load(t, self.frame.slot(offset))
    }

    /// Whether the activation may be using `object`. Its thread is the one that `object` was read by.
    pub fn may_use(&self, object: Obj<'_>) -> bool {
        // Optimized code may have dropped the object, or hold it as a constant.
        let mut is_found = self.scope.is_some();
        self.frame.for_each_reference(|slot| is_found |= Obj::load(object.thread(), slot) == Some(object));
        is_found
    }

    /// How many of the first `held` entries of the lock stack are this activation's, if none is a younger one's.
    pub fn lock_count(&self, held: usize) -> usize {
        match self.frame.kind {
            FrameKind::Interpreted | FrameKind::Baseline(..) => {
                self.frame.lock_depth().map_or(0, |depth| held.saturating_sub(depth))
            }
            FrameKind::Optimized(code, start) => {
                self.scope.map_or(0, |scope| code.site(self.frame.pc - start).lock_count(scope).min(held))
            }
            FrameKind::Native | FrameKind::Upcall => held.min(self.method.is_synchronized().into()),
        }
    }
}

/// The locations of [`Thread::java_frames`]. Every exception takes this walk, so it carries no more than it must.
struct Locations<'t> {
    frames: Frames<'t>,
    end: usize,
    /// The next activation, if that is in the same optimized frame as the last.
    inlined: Option<(&'static Optimized, &'static Scope)>,
}

impl Iterator for Locations<'_> {
    type Item = Location;

    #[inline(always)]
    fn next(&mut self) -> Option<Location> {
        loop {
            if let Some((code, scope)) = self.inlined {
                self.inlined = code.caller_of(scope).map(|caller| (code, caller));
                return Some(Location { method: method_of(scope), bci: scope.bci as u16 });
            }
            let frame = self.frames.next().filter(|frame| frame.pointer < self.end)?;
            match frame.kind {
                FrameKind::Optimized(code, start) => {
                    self.inlined = code.site(frame.pc - start).scopes().next().map(|scope| (code, scope));
                }
                FrameKind::Upcall => {}
                FrameKind::Native => return Some(Location { method: frame.method(), bci: 0 }),
                _ => return Some(Location { method: frame.method(), bci: frame.position().bci }),
            }
        }
    }
}

impl Thread {
    /// Where each activation of `Thread.currentThread` is, the youngest first. In a virtual thread, the carrier's are
    /// left out. `self` is the current thread, or is stopped in a handshake.
    #[inline]
    pub fn locations(&self) -> impl Iterator<Item = Location> {
        let stacked = Locations { frames: self.frames(), end: self.own_frames_end(), inlined: None };
        stacked.chain(self.frozen_rest().into_iter().flat_map(Frozen::locations))
    }

    #[inline]
    fn own_frames_end(&self) -> usize {
        self.virtual_thread_base().map_or(usize::MAX, |base| base.address)
    }

    /// The first result that `inspect` gives for those activations.
    pub fn find_in_frames<R>(&self, mut inspect: impl FnMut(JavaFrame) -> Option<R>) -> Option<R> {
        self.java_frames().find_map(&mut inspect).or_else(|| {
            self.frozen_rest()?.segments().find_map(|segment| segment.image().java_frames().find_map(&mut inspect))
        })
    }

    /// Those of the activations that are on the stack: in a virtual thread, older ones may be
    /// [frozen](Self::frozen_rest).
    #[inline]
    pub fn java_frames(&self) -> impl Iterator<Item = JavaFrame> {
        self.java_frames_below(self.own_frames_end())
    }

    /// The activations that lie below `address` on the stack, and so are younger than what is there.
    #[inline]
    pub fn java_frames_below(&self, address: usize) -> impl Iterator<Item = JavaFrame> {
        self.frames().take_while(move |frame| frame.pointer < address).flat_map(Frame::java_frames)
    }
}
