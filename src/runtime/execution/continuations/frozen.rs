//! A continuation's stack in the heap, where the collector sees only ordinary arrays.
//!
//! It is a chain of segments, the youngest first. They thaw one at a time, as the frames above them return, so a switch
//! costs the same however deep the stack is. A segment is two arrays, and only the youngest has locks and a monitor:
//!
//! ```text
//! Object[]:  the long[] | the next segment | the monitor that stops the thread | locked objects | references | keepers
//! long[]:    header | for each locked object, whether it repeats an earlier one | the packed frames
//! ```
//!
//! Invariant: neither array changes once it is filled, so any thread may read them. References go in and come out
//! through the barriers.

use rjvm_classfile::BasicType;
use rjvm_collector::Slot;

use super::Entry;
use super::image::Image;
use super::packer::Packer;
use crate::execution::stack::backtrace::Location;
use crate::execution::stubs;
use crate::well_known::OBJECT;
use crate::{Blocker, Class, Handle, JavaResult, Obj, Thread};

/// The frames of a segment; the oldest one of a freeze may have nearly twice as many. Raising it saves memory and
/// returns into frozen frames, and makes each switch of a deep stack copy more.
pub(super) const SEGMENT_FRAMES: usize = 16;

/// A thread that parks needs at least the frame that yields and its caller.
pub(super) const FEWEST_FRAMES: u32 = 2;

/// The cache lines that a chunk and the youngest segment of a usual stack take.
const USUAL_LINES: usize = 10;
const CACHE_LINE: usize = 64;

const WORDS: usize = 0;
const NEXT: usize = 1;
const MONITOR: usize = 2;
const LOCKS: usize = 3;

#[derive(Clone, Copy)]
struct Header {
    /// The words that the frames take on a stack.
    stack_words: u32,
    /// The most that this or any older segment takes.
    most_stack_words: u32,
    /// The entries that the lock stack had below the continuation's own.
    lock_depth: u32,
    locks: u32,
}

impl Header {
    const WORDS: usize = 2;
    /// In the first word: the thread is in `Object.wait`.
    const IS_WAITING: i64 = i64::MIN;

    #[inline]
    fn pack(self) -> [i64; Self::WORDS] {
        let join = |high: u32, low: u32| i64::from(high) << 32 | i64::from(low);
        [join(self.stack_words, self.most_stack_words), join(self.lock_depth, self.locks)]
    }

    #[inline]
    fn unpack(words: &[i64]) -> Header {
        let split = |word: i64| ((word >> 32) as u32, word as u32);
        let ((stack_words, most_stack_words), (lock_depth, locks)) =
            (split(words[0] & !Self::IS_WAITING), split(words[1]));
        Header { stack_words, most_stack_words, lock_depth, locks }
    }
}

/// Copies stacks into the heap. It keeps its buffers, so that switching allocates nothing else.
#[derive(Default)]
pub struct Freezer {
    /// The address of the record that leads to each frame, and then the pointer of the oldest.
    records: Vec<usize>,
    packer: Packer,
}

impl Freezer {
    /// Copies the frames and locks above `entry`. Returns the youngest segment, or `None` if there is an upcall among
    /// the frames. The stack stays as it is.
    #[inline(always)]
    pub(super) fn copy(
        &mut self,
        t: &mut Thread,
        entry: &Entry,
        blocker: Option<Blocker>,
    ) -> JavaResult<Option<Handle>> {
        let mut address = t.context.anchor.get();
        self.records.clear();
        self.records.push(address);
        while address != entry.frames_end() {
            // SAFETY: the walk began at the anchor, and ends at an upcall.
            let record = unsafe { t.record_at(address) };
            if record.pc == stubs().upcall_return {
                return Ok(None);
            }
            address = record.frame;
            self.records.push(address);
        }
        let (mut next, mut end) = (entry.frozen_rest.get(), self.records.len() - 1);
        let length = segment_length(entry, end);
        let segments = match end {
            // Most switches have one segment, and a division is slow.
            _ if end <= length => 1,
            _ if end < 2 * length => 1 + usize::from(length < SEGMENT_FRAMES),
            _ => end / length,
        };
        for segment in (1..segments).rev() {
            next = Some(self.copy_segment(t, entry, segment * length..end, next, None)?);
            end = segment * length;
        }
        self.copy_segment(t, entry, 0..end, next, blocker).map(Some)
    }

    fn copy_segment(
        &mut self,
        t: &mut Thread,
        entry: &Entry,
        range: std::ops::Range<usize>,
        next: Option<Handle>,
        blocker: Option<Blocker>,
    ) -> JavaResult<Handle> {
        let Freezer { records, packer } = self;
        let first_lock = if range.start == 0 { entry.base.lock_depth } else { t.lock_entries().len() };
        let locks = t.lock_entries().len().saturating_sub(first_lock);
        // SAFETY: `copy` has just walked these records, and the thread has not left the runtime.
        let sizes = unsafe { packer.survey(t, &records[range.start..=range.end]) };
        let stack_words = sizes.stack_words as u32;
        let most_stack_words =
            next.map_or(0, |next| Frozen::new(next.get(t)).header().most_stack_words).max(stack_words);
        let header =
            Header { stack_words, most_stack_words, lock_depth: entry.base.lock_depth as u32, locks: locks as u32 };

        // Both allocations may reach a safepoint, so the references are read only afterwards.
        let (long, object) = (Class::of_primitive(BasicType::Long), OBJECT.load(t)?);
        let words = t.new_object_array(long, Header::WORDS + locks + sizes.packed_words)?;
        let array = t.new_object_array(object, LOCKS + locks + sizes.references + packer.keepers.len())?;
        let t = &*t;
        let mut slots = array.get(t).slots().iter();
        let mut append = |element: Option<Obj<'_>>| {
            t.mutator.store(slots.next().expect("the array has room"), element.map(Obj::inner));
        };
        append(Some(words.get(t)));
        append(next.map(|next| next.get(t)));
        append(blocker.map(|(Blocker::Entering(it) | Blocker::Waiting(it))| it.get(t)));
        let words = words.get(t).elements::<i64>();
        // SAFETY: no other thread knows the array yet.
        let words = unsafe { std::slice::from_raw_parts_mut(words.as_ptr(), words.len()) };
        words[..Header::WORDS].copy_from_slice(&header.pack());
        if let Some(Blocker::Waiting(_)) = blocker {
            words[0] |= Header::IS_WAITING;
        }
        let (repeats, packed) = words[Header::WORDS..].split_at_mut(locks);
        if locks > 0 {
            repeats.iter_mut().zip(t.repeated_locks_from(first_lock)).for_each(|(word, it)| *word = it.into());
            t.locks_from(first_lock).for_each(|locked| append(Some(locked)));
        }
        // SAFETY: the frames are still on the stack.
        unsafe { packer.pack(packed, |slot| append(Obj::load(t, slot))) };
        for &keeper in &packer.keepers {
            append(Some(Obj::new(t, t.mutator.immovable(keeper))));
        }
        Ok(array)
    }
}

/// How many frames to put in each segment, when `frames` are on the stack. The oldest segment takes the remainder too,
/// unless that would keep a short one from being cut off.
fn segment_length(entry: &Entry, frames: usize) -> usize {
    if !entry.is_virtual_thread {
        // Only walks of a virtual thread go on into frames that have yet to thaw.
        frames
    } else if entry.thawed_segments.get() == 1 {
        // The oldest of the frames that thawed has not returned. Next time, the older half may not be needed at all.
        SEGMENT_FRAMES.min((frames / 2).max(entry.needed_frames.get() as usize))
    } else {
        SEGMENT_FRAMES
    }
}

/// A segment of a frozen stack.
#[derive(Clone, Copy)]
pub struct Frozen<'t> {
    thread: &'t Thread,
    slots: &'t [Slot],
    words: &'t [i64],
}

impl<'t> Frozen<'t> {
    #[inline(always)]
    pub(super) fn new(objects: Obj<'t>) -> Frozen<'t> {
        let (thread, slots) = (objects.thread(), objects.slots());
        let words = Obj::load(thread, &slots[WORDS]).expect("a frozen stack has its words");
        // SAFETY: by the module's invariant, nothing writes the array.
        Frozen { thread, slots, words: unsafe { words.elements().as_slice() } }
    }

    #[inline(always)]
    fn header(&self) -> Header {
        Header::unpack(self.words)
    }

    #[inline(always)]
    fn element(&self, index: usize) -> Option<Obj<'t>> {
        Obj::load(self.thread, &self.slots[index])
    }

    /// Asks for the arrays that were allocated right after `chunk`. Another processor has often written them, and to
    /// follow the references to them would wait for one cache line after the other.
    #[inline]
    pub(super) fn prefetch_after(chunk: Obj<'_>) {
        for line in 0..USUAL_LINES {
            rjvm_collector::prefetch(chunk.raw() as usize + line * CACHE_LINE);
        }
    }

    /// The stack of a continuation that is suspended.
    pub fn of(continuation: Obj<'t>) -> Option<Frozen<'t>> {
        continuation.get_ref(&super::TAIL)?.get_ref(&super::FRAMES).map(Frozen::new)
    }

    #[inline]
    pub(super) fn next(self) -> Option<Obj<'t>> {
        self.element(NEXT)
    }

    /// This segment and the older ones.
    pub fn segments(self) -> impl Iterator<Item = Frozen<'t>> {
        std::iter::successors(Some(self), |segment| segment.next().map(Frozen::new))
    }

    /// The activations in this segment and the older ones, the youngest first.
    pub fn locations(self) -> impl Iterator<Item = Location> {
        self.segments().flat_map(|segment| Vec::from_iter(segment.image().java_frames().map(Location::from)))
    }

    /// The bytes of stack that this and the older segments need to thaw, one after the other.
    #[inline]
    pub(super) fn stack_size(self) -> usize {
        self.header().most_stack_words as usize * size_of::<u64>()
    }

    /// The entries that the lock stack had below [`locks`](Self::locks), which the frames count from.
    #[inline]
    pub fn lock_depth(self) -> usize {
        self.header().lock_depth as usize
    }

    /// The continuation's entries of the lock stack, oldest first.
    #[inline]
    pub fn locks(self) -> impl ExactSizeIterator<Item = Obj<'t>> {
        (LOCKS..LOCKS + self.header().locks as usize)
            .map(move |index| self.element(index).expect("a lock is an object"))
    }

    /// Whether each of [`locks`](Self::locks) repeats an earlier one.
    pub(super) fn repeated_locks(self) -> impl Iterator<Item = bool> {
        self.words[Header::WORDS..][..self.header().locks as usize].iter().map(|&word| word != 0)
    }

    /// The monitor that the thread is stopped at, and whether it is in `Object.wait`.
    #[inline]
    pub fn stopped_at(self) -> Option<(Obj<'t>, bool)> {
        self.element(MONITOR).map(|monitor| (monitor, self.words[0] & Header::IS_WAITING != 0))
    }

    /// The frames. Their references are good until the next safepoint.
    pub fn image(self) -> Image {
        let mut image = Image::default();
        self.unpack_into(&mut image);
        image
    }

    /// Returns the bytes that the frames take.
    #[inline(always)]
    pub(super) fn unpack_into(self, image: &mut Image) -> usize {
        let slots = &self.slots[LOCKS + self.header().locks as usize..];
        let mut objects = slots.iter().map(|slot| Obj::load(self.thread, slot).map_or(0, Obj::raw));
        let packed = &self.words[Header::WORDS + self.header().locks as usize..];
        image.unpack(packed, self.header().stack_words as usize, || objects.next().expect("each reference was stored"));
        // Loading a keeper marks it, which a stack that was already scanned would not do again.
        objects.for_each(drop);
        self.header().stack_words as usize * size_of::<u64>()
    }
}
