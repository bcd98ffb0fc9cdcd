//! A continuation's stack in the heap, where the collector sees only two ordinary arrays.
//!
//! ```text
//! Object[]:  the long[] | the monitor that stops the thread, or null | locked objects | the frames' references | keepers
//! long[]:    header | for each locked object, whether it repeats an earlier one | the packed frames
//! ```
//!
//! Invariant: neither array changes once it is filled, so any thread may read them. References go in and come out
//! through the barriers.

use rjvm_collector::Slot;

use super::image::{self, Image};
use super::{Entry, Scratch};
use crate::execution::frames::FrameKind;
use crate::known::OBJECT;
use crate::{Blocker, Handle, JavaResult, Obj, Thread};

const WORDS: usize = 0;
const MONITOR: usize = 1;
const LOCKS: usize = 2;

#[derive(Clone, Copy)]
struct Header {
    /// The words that the frames take on a stack.
    stack_words: usize,
    /// Whether the thread is in `Object.wait`.
    is_waiting: bool,
    /// The entries that the lock stack had below the continuation's own.
    lock_depth: usize,
    locks: usize,
}

impl Header {
    const WORDS: usize = 2;

    fn pack(self) -> [i64; Self::WORDS] {
        [self.stack_words << 1 | usize::from(self.is_waiting), self.lock_depth << 32 | self.locks]
            .map(|word| word as i64)
    }

    fn unpack(words: &[i64]) -> Header {
        let [size, locks] = [words[0], words[1]].map(|word| word as usize);
        Header {
            stack_words: size >> 1,
            is_waiting: size & 1 != 0,
            lock_depth: locks >> 32,
            locks: locks as u32 as usize,
        }
    }
}

/// Copies the frames and locks above `entry`, which is not pinned, into the heap. The stack stays as it is.
pub(super) fn copy_stack(
    t: &mut Thread,
    entry: &Entry,
    blocker: Option<Blocker>,
    scratch: &mut Scratch,
) -> JavaResult<Handle> {
    let Scratch { packed, references, keepers, .. } = scratch;
    packed.clear();
    references.clear();
    keepers.clear();
    packed.resize(Header::WORDS, 0);
    packed.extend(t.repeated_locks_from(entry.base.lock_depth).map(i64::from));
    let (locks, mut stack_words) = (packed.len() - Header::WORDS, 0);
    for frame in t.frames().take_while(|frame| !matches!(frame.kind, FrameKind::Upcall)) {
        image::pack(&frame, packed, references);
        stack_words += (frame.pointer - frame.record) / size_of::<u64>();
        keepers.extend(frame.keeper().filter(|keeper| keepers.last() != Some(keeper)));
    }
    let is_waiting = matches!(blocker, Some(Blocker::Waiting(_)));
    let header = Header { stack_words, is_waiting, lock_depth: entry.base.lock_depth, locks };
    packed[..Header::WORDS].copy_from_slice(&header.pack());

    // Both allocations may reach a safepoint, so the references are read only afterwards.
    let (words, object) = (t.new_array_of(packed)?, OBJECT.load(t)?);
    let array = t.new_object_array(object, LOCKS + locks + references.len() + keepers.len())?;
    let t = &*t;
    let monitor = blocker.map(|(Blocker::Entering(monitor) | Blocker::Waiting(monitor))| monitor.get(t));
    // SAFETY: the addresses are those of reference slots in frames that are still on the stack.
    let in_frames = references.iter().map(|&address| Obj::load(t, unsafe { Slot::at(address) }));
    let keepers = keepers.iter().map(|&keeper| Some(Obj::new(t, t.mutator.immovable(keeper))));
    let locked = t.locks_from(header.lock_depth).map(Some);
    let elements = [Some(words.get(t)), monitor].into_iter().chain(locked).chain(in_frames).chain(keepers);
    let filled = array.get(t);
    elements.enumerate().for_each(|(index, element)| filled.set_element(index, element));
    Ok(array)
}

/// A view of what [`copy_stack`] made.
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

    /// The bytes that the frames take on a stack.
    pub(super) fn stack_size(self) -> usize {
        self.header.stack_words * size_of::<u64>()
    }

    /// The entries that the lock stack had below [`locks`](Self::locks), which the frames count from.
    pub fn lock_depth(self) -> usize {
        self.header.lock_depth
    }

    /// The continuation's entries of the lock stack, oldest first.
    pub fn locks(self) -> impl ExactSizeIterator<Item = Obj<'t>> {
        (LOCKS..LOCKS + self.header.locks).map(move |index| self.objects.element(index).expect("a lock is an object"))
    }

    /// Whether each of [`locks`](Self::locks) repeats an earlier one.
    pub(super) fn repeated_locks(self) -> impl Iterator<Item = bool> {
        self.words[Header::WORDS..][..self.header.locks].iter().map(|&word| word != 0)
    }

    /// The monitor that the thread is stopped at, and whether it is in `Object.wait`.
    pub fn stopped_at(self) -> Option<(Obj<'t>, bool)> {
        self.objects.element(MONITOR).map(|monitor| (monitor, self.header.is_waiting))
    }

    /// The frames. Their references are good until the next safepoint.
    pub fn image(self) -> Image {
        let mut image = Image::default();
        self.unpack_into(&mut image);
        image
    }

    pub(super) fn unpack_into(self, image: &mut Image) {
        let first = LOCKS + self.header.locks;
        let mut objects = (first..self.objects.length()).map(|index| self.objects.element(index).map_or(0, Obj::raw));
        let packed = &self.words[Header::WORDS + self.header.locks..];
        image.unpack(packed, self.header.stack_words, || objects.next().expect("each reference was stored"));
        // Loading a keeper marks it, which a stack that was already scanned would not do again.
        objects.for_each(drop);
    }
}
