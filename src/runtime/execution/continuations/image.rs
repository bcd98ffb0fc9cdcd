//! Frames off the stack: laid out as on one, or packed for the heap.
//!
//! The packed form has, for each frame from the youngest:
//!
//! ```text
//! | words, with its record (18 bits) | groups (14 bits) | pc, from the start of the code cache (32 bits) |
//! then for each group of 32 words, down from the frame pointer:
//! | which are references | which are other words |, and those other words
//! ```
//!
//! References are kept apart, in the same order. Words that are dead or zero are left out, and so is the chain of frame
//! pointers, so the frames can be unpacked at any address.

use std::mem::offset_of;
use std::num::NonZero;

use rjvm_compiler::abi::frame::Record;

use crate::execution::stack::JavaFrame;
use crate::execution::stack::frames::{Frame, FrameKind, LiveWords};

const WORD: usize = size_of::<u64>();
const GROUP: usize = 32;
const GROUPS_SHIFT: u32 = 32;
const SIZE_SHIFT: u32 = 46;

/// The call sites that a [`Packer`] remembers.
const KNOWN_SITES: usize = 32;

/// Which words of an optimized frame hold references at one return address.
#[derive(Clone, Copy, Default)]
struct KnownSite {
    pc: usize,
    serial: u64,
    are_references: u64,
}

/// Frames on their way to the heap.
#[derive(Default)]
pub struct Packer {
    pub words: Vec<i64>,
    /// The addresses of the frames' references.
    pub references: Vec<usize>,
    /// For each group of the current frame, which words hold references. All zero between frames.
    are_references: Vec<u32>,
    /// Threads park at few sites, and the code's own tables take long to read.
    known_sites: [KnownSite; KNOWN_SITES],
}

impl Packer {
    /// Notes which words of `frame` hold references.
    #[inline(always)]
    fn find_references(&mut self, frame: &Frame) -> LiveWords {
        let groups = &mut self.are_references[..];
        if let FrameKind::Optimized(code, _) = frame.kind
            && let count @ ..=64 = code.frame_size() / WORD
        {
            let known = &mut self.known_sites[(frame.pc ^ frame.pc >> 5 ^ frame.pc >> 10) % KNOWN_SITES];
            if (known.pc, known.serial) != (frame.pc, code.serial) {
                *known = KnownSite { pc: frame.pc, serial: code.serial, are_references: 0 };
                frame.scan(|offset| known.are_references |= 1 << LiveWords::index(offset));
            }
            (groups[0], groups[1]) = (known.are_references as u32, (known.are_references >> GROUP) as u32);
            return LiveWords { count, unset: 0 };
        }
        frame.scan(|offset| groups[LiveWords::index(offset) / GROUP] |= 1 << (LiveWords::index(offset) % GROUP))
    }

    /// Appends `frame`, and returns the words that it takes on a stack.
    #[inline]
    pub fn pack(&mut self, frame: &Frame) -> usize {
        let size = (frame.pointer - frame.record) / WORD;
        if self.are_references.len() * GROUP < size {
            self.are_references.resize(size.div_ceil(GROUP).max(2), 0);
        }
        let LiveWords { count, mut unset } = self.find_references(frame);
        let Packer { words, references, are_references, .. } = self;
        let groups = count.div_ceil(GROUP);
        words.push((size << SIZE_SHIFT | groups << GROUPS_SHIFT | (frame.pc - code_base())) as i64);
        for (group, are_references) in are_references[..groups].iter_mut().map(std::mem::take).enumerate() {
            let are_live = u32::MAX >> ((group + 1) * GROUP).saturating_sub(count) & !std::mem::take(&mut unset);
            let slot = |bit| frame.slot(LiveWords::offset(group * GROUP + bit));
            let (masks, mut kept) = (words.len(), 0);
            words.push(0);
            for bit in bits(are_live & !are_references) {
                if let word @ 1.. = slot(bit).bits() {
                    words.push(word as i64);
                    kept |= 1 << bit;
                }
            }
            for bit in bits(are_live & are_references).filter(|&bit| slot(bit).bits() != 0) {
                references.push(slot(bit).address());
                kept |= 1 << (GROUP + bit);
            }
            words[masks] = kept;
        }
        size
    }
}

#[inline]
fn code_base() -> usize {
    crate::vm().execution.code.base()
}

/// The positions of the bits that are set, from the lowest.
#[inline]
fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = NonZero::new(mask)?.trailing_zeros();
        mask &= mask - 1;
        Some(lowest as usize)
    })
}

/// Frames as they lie on a stack: the record that leads to the youngest, up to the frame pointer of the oldest.
#[derive(Default)]
pub struct Image {
    words: Vec<u64>,
    /// The index of the record that leads to the oldest frame.
    last_record: usize,
}

impl Image {
    /// Replaces the frames by the packed ones, which take `size` words. `reference` gives each reference in turn.
    #[inline(always)]
    pub fn unpack(&mut self, packed: &[i64], size: usize, mut reference: impl FnMut() -> u64) {
        self.words.clear();
        self.words.resize(size, 0);
        let (base, mut start) = (self.words.as_ptr() as usize, 0);
        let mut packed = packed.iter();
        while let Some(&first) = packed.next() {
            let mut next = || *packed.next().expect("a packed frame is whole") as u64;
            let (first, pc) = (first as usize, first as u32 as usize);
            let end = start + (first >> SIZE_SHIFT);
            for group in 0..(first % (1 << SIZE_SHIFT)) >> GROUPS_SHIFT {
                let (masks, highest) = (next(), end - 1 - group * GROUP);
                for bit in bits(masks as u32) {
                    self.words[highest - bit] = next();
                }
                for bit in bits((masks >> GROUP) as u32) {
                    self.words[highest - bit] = reference();
                }
            }
            self.words[start + offset_of!(Record, frame) / WORD] = (base + end * WORD) as u64;
            self.words[start + offset_of!(Record, pc) / WORD] = (code_base() + pc) as u64;
            self.last_record = std::mem::replace(&mut start, end);
        }
    }

    /// The frames, the youngest first.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let words = self.words.as_ptr_range();
        // SAFETY: `unpack` has chained the records within the image, which stays borrowed.
        let at = move |record: usize| (record < words.end as usize).then(|| unsafe { Frame::at(record, |pc| pc) })?;
        std::iter::successors(at(words.start as usize), move |frame| at(frame.pointer))
    }

    #[inline]
    pub fn oldest(&self) -> Frame {
        // SAFETY: as above.
        unsafe { Frame::at(&raw const self.words[self.last_record] as usize, |pc| pc) }
            .expect("the address is not zero")
    }

    pub fn java_frames(&self) -> impl Iterator<Item = JavaFrame> {
        self.frames().flat_map(Frame::java_frames)
    }

    /// Chains the frames for a place on a stack that ends at `end`, and returns their words. They can't be walked here
    /// afterwards.
    pub fn relocate(&mut self, end: usize) -> &[u64] {
        let (base, new_base) = (self.words.as_ptr() as usize, end - self.words.len() * WORD);
        let mut record = 0;
        while let Some(link) = self.words.get_mut(record) {
            record = (*link as usize - base) / WORD;
            *link = (new_base + record * WORD) as u64;
        }
        &self.words
    }
}
