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
use super::image::{self, Image};
use crate::execution::backtrace::Location;
use crate::execution::frames::Frame;
use crate::known::OBJECT;
use crate::{Blocker, Handle, JavaResult, Obj, Thread};

/// The frames of a segment; the oldest one of a freeze may have nearly twice as many. Raising it saves memory and
/// returns into frozen frames, and makes each switch of a deep stack copy more.
const SEGMENT_FRAMES: usize = 16;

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

    fn pack(self) -> [i64; Self::WORDS] {
        let halves = [(self.stack_words, self.most_stack_words), (self.lock_depth, self.locks)];
        halves.map(|(high, low)| i64::from(high) << 32 | i64::from(low))
    }

    fn unpack(words: &[i64]) -> Header {
        let halves = [words[0] & !Self::IS_WAITING, words[1]].map(|word| ((word >> 32) as u32, word as u32));
        let [(stack_words, most_stack_words), (lock_depth, locks)] = halves;
        Header { stack_words, most_stack_words, lock_depth, locks }
    }
}

/// Copies stacks into the heap. It keeps its buffers, so that switching allocates nothing else.
#[derive(Default)]
pub struct Freezer {
    frames: Vec<Frame>,
    packed: Vec<i64>,
    /// The addresses of the frames' references.
    references: Vec<usize>,
    keepers: Vec<Immovable>,
}

impl Freezer {
    /// Copies the frames and locks above `entry`, which is not pinned. Returns the youngest segment, and the upcall frame
    /// that the copy ends at. The stack stays as it is.
    pub(super) fn copy(
        &mut self,
        t: &mut Thread,
        entry: &Entry,
        blocker: Option<Blocker>,
    ) -> JavaResult<(Handle, Frame)> {
        self.frames.clear();
        // A yield has nothing left to do but return, so its own frame is not kept.
        let frames = t.frames().skip(usize::from(blocker.is_none()));
        self.frames.extend(frames.take_while(|frame| frame.pointer < entry.base.address));
        let upcall = self.frames.pop().expect("`enter` made an upcall");
        // Only walks of a virtual thread go on into frames that have yet to thaw.
        let segments = if entry.is_virtual_thread { self.frames.len() / SEGMENT_FRAMES } else { 1 };
        let (mut next, mut end) = (entry.frozen_rest.get(), self.frames.len());
        for start in (1..segments).rev().map(|segment| segment * SEGMENT_FRAMES) {
            next = Some(self.copy_segment(t, entry, start..end, next, None)?);
            end = start;
        }
        self.copy_segment(t, entry, 0..end, next, blocker).map(|youngest| (youngest, upcall))
    }

    fn copy_segment(
        &mut self,
        t: &mut Thread,
        entry: &Entry,
        range: std::ops::Range<usize>,
        next: Option<Handle>,
        blocker: Option<Blocker>,
    ) -> JavaResult<Handle> {
        let Freezer { frames, packed, references, keepers } = self;
        let first_lock = if range.start == 0 { entry.base.lock_depth } else { t.lock_entries().len() };
        packed.clear();
        references.clear();
        keepers.clear();
        packed.resize(Header::WORDS, 0);
        packed.extend(t.repeated_locks_from(first_lock).map(i64::from));
        let (locks, mut stack_words) = (packed.len() - Header::WORDS, 0);
        for frame in &frames[range] {
            image::pack(frame, packed, references);
            stack_words += ((frame.pointer - frame.record) / size_of::<u64>()) as u32;
            keepers.extend(frame.keeper().filter(|keeper| keepers.last() != Some(keeper)));
        }
        let most_stack_words = next.map_or(0, |next| Frozen::new(next.get(t)).header.most_stack_words).max(stack_words);
        let header =
            Header { stack_words, most_stack_words, lock_depth: entry.base.lock_depth as u32, locks: locks as u32 };
        packed[..Header::WORDS].copy_from_slice(&header.pack());
        if let Some(Blocker::Waiting(_)) = blocker {
            packed[0] |= Header::IS_WAITING;
        }

        // Both allocations may reach a safepoint, so the references are read only afterwards.
        let (words, object) = (t.new_array_of(packed)?, OBJECT.load(t)?);
        let array = t.new_object_array(object, LOCKS + locks + references.len() + keepers.len())?;
        let t = &*t;
        let monitor = blocker.map(|(Blocker::Entering(monitor) | Blocker::Waiting(monitor))| monitor);
        let fixed = [Some(words), next, monitor].map(|handle| handle.map(|handle| handle.get(t)));
        // SAFETY: the addresses are those of reference slots in frames that are still on the stack.
        let in_frames = references.iter().map(|&address| Obj::load(t, unsafe { Slot::at(address) }));
        let keepers = keepers.iter().map(|&keeper| Some(Obj::new(t, t.mutator.immovable(keeper))));
        let elements = fixed.into_iter().chain(t.locks_from(first_lock).map(Some)).chain(in_frames).chain(keepers);
        let filled = array.get(t);
        elements.enumerate().for_each(|(index, element)| filled.set_element(index, element));
        Ok(array)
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

    pub(super) fn unpack_into(self, image: &mut Image) {
        let first = LOCKS + self.header.locks as usize;
        let mut objects = (first..self.objects.length()).map(|index| self.objects.element(index).map_or(0, Obj::raw));
        let packed = &self.words[Header::WORDS + self.header.locks as usize..];
        image.unpack(packed, self.header.stack_words as usize, || objects.next().expect("each reference was stored"));
        // Loading a keeper marks it, which a stack that was already scanned would not do again.
        objects.for_each(drop);
    }
}
