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

use rjvm_collector::{Immovable, Slot};

use super::Entry;
use super::image::{Image, Packer};
use crate::execution::stack::backtrace::Location;
use crate::execution::stack::frames::{Frame, FrameKind};
use crate::well_known::OBJECT;
use crate::{Blocker, Handle, JavaResult, Obj, Thread};

/// The frames of a segment; the oldest one of a freeze may have nearly twice as many. Raising it saves memory and
/// returns into frozen frames, and makes each switch of a deep stack copy more.
pub(super) const SEGMENT_FRAMES: usize = 16;

/// A thread that parks needs at least the frame that yields and its caller.
pub(super) const FEWEST_FRAMES: u32 = 2;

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
    frames: Vec<Frame>,
    packer: Packer,
    keepers: Vec<Immovable>,
}

impl Freezer {
    /// Copies the frames and locks above `entry`. Returns the youngest segment and the upcall frame that the copy ends
    /// at, or `None` if another upcall comes first. The stack stays as it is.
    #[inline(always)]
    pub(super) fn copy(
        &mut self,
        t: &mut Thread,
        entry: &Entry,
        blocker: Option<Blocker>,
    ) -> JavaResult<Option<(Handle, Frame)>> {
        self.frames.clear();
        // A yield has nothing left to do but return, so its own frame is not kept.
        let mut frames = t.frames();
        if blocker.is_none() {
            frames.next();
        }
        let upcall = loop {
            match frames.next().expect("`enter` made an upcall") {
                upcall @ Frame { kind: FrameKind::Upcall, .. } => break upcall,
                frame => self.frames.push(frame),
            }
        };
        if upcall.next_record() != entry.base.address {
            return Ok(None);
        }
        let (mut next, mut end) = (entry.frozen_rest.get(), self.frames.len());
        let length = segment_length(entry, end);
        // Most switches have one segment, and a division is slow.
        let segments = if end < 2 * length { 1 } else { end / length };
        for segment in (1..segments).rev() {
            next = Some(self.copy_segment(t, entry, segment * length..end, next, None)?);
            end = segment * length;
        }
        self.copy_segment(t, entry, 0..end, next, blocker).map(|youngest| Some((youngest, upcall)))
    }

    fn copy_segment(
        &mut self,
        t: &mut Thread,
        entry: &Entry,
        range: std::ops::Range<usize>,
        next: Option<Handle>,
        blocker: Option<Blocker>,
    ) -> JavaResult<Handle> {
        let Freezer { frames, packer, keepers } = self;
        let first_lock = if range.start == 0 { entry.base.lock_depth } else { t.lock_entries().len() };
        let locks = t.lock_entries().len().saturating_sub(first_lock);
        packer.words.clear();
        packer.references.clear();
        keepers.clear();
        packer.words.extend_from_slice(&[0; Header::WORDS]);
        t.repeated_locks_from(first_lock).for_each(|is_repeated| packer.words.push(is_repeated.into()));
        let mut stack_words = 0;
        for frame in &frames[range] {
            stack_words += packer.pack(frame) as u32;
            if let Some(keeper) = frame.keeper().filter(|keeper| keepers.last() != Some(keeper)) {
                keepers.push(keeper);
            }
        }
        let most_stack_words = next.map_or(0, |next| Frozen::new(next.get(t)).header.most_stack_words).max(stack_words);
        let header =
            Header { stack_words, most_stack_words, lock_depth: entry.base.lock_depth as u32, locks: locks as u32 };
        packer.words[..Header::WORDS].copy_from_slice(&header.pack());
        if let Some(Blocker::Waiting(_)) = blocker {
            packer.words[0] |= Header::IS_WAITING;
        }

        // Both allocations may reach a safepoint, so the references are read only afterwards.
        let (words, object) = (t.new_array_of(&packer.words)?, OBJECT.load(t)?);
        let array = t.new_object_array(object, LOCKS + locks + packer.references.len() + keepers.len())?;
        let (t, mut index) = (&*t, LOCKS);
        let slots = array.get(t).slots();
        let set = |index: usize, element: Option<Obj<'_>>| t.mutator.store(&slots[index], element.map(Obj::inner));
        set(WORDS, Some(words.get(t)));
        set(NEXT, next.map(|next| next.get(t)));
        set(MONITOR, blocker.map(|(Blocker::Entering(it) | Blocker::Waiting(it))| it.get(t)));
        let mut append = |element| {
            set(index, element);
            index += 1;
        };
        t.locks_from(first_lock).for_each(|locked| append(Some(locked)));
        // SAFETY: the addresses are those of reference slots in frames that are still on the stack.
        packer.references.iter().for_each(|&address| append(Obj::load(t, unsafe { Slot::at(address) })));
        keepers.iter().for_each(|&keeper| append(Some(Obj::new(t, t.mutator.immovable(keeper)))));
        Ok(array)
    }
}

/// How many frames to put in each segment, when `frames` are on the stack. The oldest segment takes the remainder too.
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
    objects: Obj<'t>,
    words: &'t [i64],
    header: Header,
}

impl<'t> Frozen<'t> {
    #[inline(always)]
    pub(super) fn new(objects: Obj<'t>) -> Frozen<'t> {
        // SAFETY: by the module's invariant, nothing writes the array.
        let words = unsafe { objects.element(WORDS).expect("a frozen stack has its words").elements().as_slice() };
        Frozen { objects, words, header: Header::unpack(words) }
    }

    /// The stack of a continuation that is suspended.
    pub fn of(continuation: Obj<'t>) -> Option<Frozen<'t>> {
        continuation.get_ref(&super::TAIL)?.get_ref(&super::FRAMES).map(Frozen::new)
    }

    pub(super) fn next(self) -> Option<Obj<'t>> {
        self.objects.element(NEXT)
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
    pub(super) fn stack_size(self) -> usize {
        self.header.most_stack_words as usize * size_of::<u64>()
    }

    /// The entries that the lock stack had below [`locks`](Self::locks), which the frames count from.
    pub fn lock_depth(self) -> usize {
        self.header.lock_depth as usize
    }

    /// The continuation's entries of the lock stack, oldest first.
    pub fn locks(self) -> impl ExactSizeIterator<Item = Obj<'t>> {
        (LOCKS..LOCKS + self.header.locks as usize)
            .map(move |index| self.objects.element(index).expect("a lock is an object"))
    }

    /// Whether each of [`locks`](Self::locks) repeats an earlier one.
    pub(super) fn repeated_locks(self) -> impl Iterator<Item = bool> {
        self.words[Header::WORDS..][..self.header.locks as usize].iter().map(|&word| word != 0)
    }

    /// The monitor that the thread is stopped at, and whether it is in `Object.wait`.
    pub fn stopped_at(self) -> Option<(Obj<'t>, bool)> {
        self.objects.element(MONITOR).map(|monitor| (monitor, self.words[0] & Header::IS_WAITING != 0))
    }

    /// The frames. Their references are good until the next safepoint.
    pub fn image(self) -> Image {
        let mut image = Image::default();
        self.unpack_into(&mut image);
        image
    }

    #[inline(always)]
    pub(super) fn unpack_into(self, image: &mut Image) {
        let slots = &self.objects.slots()[LOCKS + self.header.locks as usize..];
        let mut objects = slots.iter().map(|slot| Obj::load(self.objects.thread(), slot).map_or(0, Obj::raw));
        let packed = &self.words[Header::WORDS + self.header.locks as usize..];
        image.unpack(packed, self.header.stack_words as usize, || objects.next().expect("each reference was stored"));
        // Loading a keeper marks it, which a stack that was already scanned would not do again.
        objects.for_each(drop);
    }
}
