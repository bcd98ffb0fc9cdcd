//! Frames that are [unpacked](super::packer), but on no stack.

use std::mem::offset_of;

use rjvm_compiler::abi::frame::Record;

use super::packer::{GROUP, PackedFrame, WORD, for_each_bit};
use crate::execution::stack::JavaFrame;
use crate::execution::stack::frames::Frame;

/// Frames as they lie on a stack: the record that leads to the youngest, up to the frame pointer of the oldest. Dead
/// words hold anything.
#[derive(Default)]
pub struct Image {
    words: Vec<u64>,
    /// Each a [`PackedFrame`].
    frames: Vec<i64>,
}

impl Image {
    /// Replaces the frames by the packed ones, which take `size` words. `reference` gives each reference in turn.
    #[inline(always)]
    pub fn unpack(&mut self, packed: &[i64], size: usize, mut reference: impl FnMut() -> u64) {
        // It never shrinks, so that a thaw has nothing to clear.
        self.words.resize(self.words.len().max(size), 0);
        let mut packed = packed.iter();
        let mut next = || *packed.next().expect("a packed group is whole") as u64;
        for group in self.words[..size].chunks_mut(GROUP) {
            let (references, others) = (next(), next());
            for_each_bit(others, |bit| group[bit] = next());
            for_each_bit(references, |bit| group[bit] = reference());
        }
        self.frames.clear();
        self.frames.extend_from_slice(packed.as_slice());
    }

    /// Chains the frames for a place that starts at `address`, and returns their words.
    #[inline]
    pub fn chain_at(&mut self, address: usize) -> &[u64] {
        let (code_base, mut start) = (PackedFrame::code_base(), 0);
        for frame in self.frames.iter().copied().map(PackedFrame) {
            let record = &mut self.words[start..][..size_of::<Record>() / WORD];
            start += frame.size();
            record[offset_of!(Record, frame) / WORD] = (address + start * WORD) as u64;
            record[offset_of!(Record, pc) / WORD] = (code_base + frame.pc_offset()) as u64;
        }
        &self.words[..start]
    }

    /// The frames, the youngest first.
    pub fn frames(&mut self) -> impl Iterator<Item = Frame> {
        let start = self.words.as_mut_ptr() as usize;
        let end = start + size_of_val(self.chain_at(start));
        // SAFETY: the records are chained within the image, which stays borrowed.
        let at = move |record: usize| (record < end).then(|| unsafe { Frame::at(record, |pc| pc) })?;
        std::iter::successors(at(start), move |frame| at(frame.pointer))
    }

    pub fn java_frames(&mut self) -> impl Iterator<Item = JavaFrame> {
        self.frames().flat_map(Frame::java_frames)
    }
}
