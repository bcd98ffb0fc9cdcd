//! The frames that a Java program knows: one for each method that is running, whatever tier runs it.

use rjvm_compiler::abi::frame as layout;

use super::frames::{Frame, FrameKind};
use crate::{Method, Obj, Thread};

/// One activation of a method. It is valid for as long as its [`Frame`] is.
#[derive(Clone, Copy)]
pub struct JavaFrame {
    pub method: &'static Method,
    /// Zero in a native method.
    pub bci: u16,
    pub frame: Frame,
}

impl Frame {
    /// The activations that this frame holds, the innermost first.
    #[inline]
    pub fn java_frames(self) -> impl Iterator<Item = JavaFrame> {
        let at = |bci| JavaFrame { method: self.method(), bci, frame: self };
        match self.kind {
            FrameKind::Interpreted | FrameKind::Baseline(..) => Some(at(self.position().bci)),
            FrameKind::Native => Some(at(0)),
            FrameKind::Upcall => None,
        }
        .into_iter()
    }
}

impl JavaFrame {
    /// The reference in a parameter that the method never overwrites and that is still in use. `t` owns the frame.
    pub fn reference_parameter<'t>(&self, t: &'t Thread, slot: usize) -> Option<Obj<'t>> {
        let offset = match self.frame.kind {
            FrameKind::Interpreted | FrameKind::Baseline(..) => layout::local(slot),
            FrameKind::Native => layout::native_arguments(self.method.argument_slots()) + 8 * slot as isize,
            FrameKind::Upcall => unreachable!("an upcall is no activation"),
        };
        Obj::load(t, self.frame.slot(offset))
    }

    /// Whether the activation may be using `object`. Its thread is the one that `object` was read by.
    pub fn may_use(&self, object: Obj<'_>) -> bool {
        let mut is_found = false;
        self.frame.for_each_reference(|slot| is_found |= Obj::load(object.thread(), slot) == Some(object));
        is_found
    }

    /// How many of the first `held` entries of the lock stack are this activation's, if none is a younger one's.
    pub fn lock_count(&self, held: usize) -> usize {
        match self.frame.kind {
            FrameKind::Interpreted | FrameKind::Baseline(..) => {
                self.frame.lock_depth().map_or(0, |depth| held.saturating_sub(depth))
            }
            FrameKind::Native | FrameKind::Upcall => held.min(self.method.is_synchronized().into()),
        }
    }
}

impl Thread {
    /// The activations of `Thread.currentThread`, the youngest first. In a virtual thread, the carrier's are left out.
    /// `self` is the current thread, or is stopped in a handshake.
    #[inline]
    pub fn java_frames(&self) -> impl Iterator<Item = JavaFrame> {
        self.java_frames_below(self.virtual_thread_base().map_or(usize::MAX, |base| base.address))
    }

    /// The activations that lie below `address` on the stack, and so are younger than what is there.
    #[inline]
    pub fn java_frames_below(&self, address: usize) -> impl Iterator<Item = JavaFrame> {
        self.frames().take_while(move |frame| frame.pointer < address).flat_map(Frame::java_frames)
    }
}
