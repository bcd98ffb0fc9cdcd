//! Frames off the stack: laid out as on one, or packed for the heap.
//!
//! The packed form has, for each frame from the youngest:
//!
//! ```text
//! | words, with its record (20 bits) | pc, from the start of the code cache (44 bits) |
//! then for each 32 words, from the lowest:  | which are references | which are other words |, and those other words
//! ```
//!
//! References are kept apart, in the same order. Words that are dead or zero are left out, and so is the chain of frame
//! pointers, so the frames can be unpacked at any address.

use rjvm_compiler::abi::frame::Record;
use smallvec::SmallVec;

use crate::execution::JavaFrame;
use crate::execution::frames::Frame;

const WORD: usize = size_of::<u64>();
const RECORD_WORDS: usize = size_of::<Record>() / WORD;
const GROUP: usize = 32;
const PC_BITS: u32 = 44;

/// Appends `frame` to `packed`, and the addresses of its references to `references`.
pub fn pack(frame: &Frame, packed: &mut Vec<i64>, references: &mut Vec<usize>) {
    let size = (frame.pointer - frame.record) / WORD;
    packed.push((size << PC_BITS | (frame.pc - code_base())) as i64);
    let mut groups = SmallVec::<[(u32, u32); 4]>::from_elem((0, 0), size.div_ceil(GROUP));
    let place = |address: usize| ((address - frame.record) / WORD / GROUP, (address - frame.record) / WORD % GROUP);
    frame.for_each_live_word(|offset| {
        let (group, bit) = place(frame.pointer.wrapping_add_signed(offset));
        groups[group].1 |= u32::from(frame.word(offset) != 0) << bit;
    });
    frame.for_each_reference(|slot| {
        let (group, bit) = place(slot.address());
        groups[group].0 |= u32::from(slot.bits() != 0) << bit;
    });
    for (group, (are_references, are_live)) in groups.into_iter().enumerate() {
        let address = |bit: usize| frame.record + (group * GROUP + bit) * WORD;
        let are_plain = are_live & !are_references;
        packed.push(i64::from(are_references) << GROUP | i64::from(are_plain));
        packed.extend(bits(are_plain).map(|bit| frame.word(address(bit).wrapping_sub(frame.pointer) as isize) as i64));
        references.extend(bits(are_references).map(address));
    }
}

fn code_base() -> usize {
    crate::vm().execution.code.base()
}

fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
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
    pub fn unpack(&mut self, packed: &[i64], size: usize, mut reference: impl FnMut() -> u64) {
        self.words.clear();
        self.words.resize(size, 0);
        let (base, mut start) = (self.words.as_ptr() as usize, 0);
        let mut packed = packed.iter().map(|&word| word as u64);
        while let Some(first) = packed.next() {
            let mut next = || packed.next().expect("a packed frame is whole");
            let end = start + (first >> PC_BITS) as usize;
            for group in self.words[start..end].chunks_mut(GROUP) {
                let masks = next();
                bits(masks as u32).for_each(|bit| group[bit] = next());
                bits((masks >> GROUP) as u32).for_each(|bit| group[bit] = reference());
            }
            let record = [base + end * WORD, code_base() + first as usize % (1 << PC_BITS)];
            self.words[start..start + RECORD_WORDS].copy_from_slice(&record.map(|word| word as u64));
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
