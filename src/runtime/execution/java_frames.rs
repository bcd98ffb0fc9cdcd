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
        let object = t.mutator.load(self.frame.slot(offset))?;
        // SAFETY: the barrier has just made it good.
        unsafe { Obj::from_raw(t, object.bits()) }
    }
}

impl Thread {
    /// The activations of this thread, which is the current one or is stopped in a handshake, the youngest first.
    #[inline]
    pub fn java_frames(&self) -> impl Iterator<Item = JavaFrame> {
        self.frames().flat_map(Frame::java_frames)
    }
}
