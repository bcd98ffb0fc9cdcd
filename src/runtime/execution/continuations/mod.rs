//! Continuations: runs of frames that leave the stack for the heap, and come back on any thread.
//!
//! ```text
//! Continuation.run | enterSpecial, with the `Entry` | the continuation's frames | Rust: the yield
//! ```
//!
//! Protocol: to suspend, (1) [freeze](Thread::freeze) copies the frames above `enterSpecial`, which may fail and
//! changes nothing, and (2) [suspend](Thread::suspend) hangs the copy on the continuation and jumps to
//! `Continuation.run`. To resume, (3) `enterSpecial` thaws the copy's youngest segment and jumps into it, and (4) does
//! the same for the next segment each time that the frames above it return or throw.
//! Monitors go with the frames, since to own one is only to have it on the lock stack.
//!
//! Invariant: only Java frames are copied. An upcall among them means Rust or C frames, which pin the continuation.
//! Deliberately absent: Rust frames under a continuation. After a switch, the processor mispredicts each older return.

mod frozen;
mod image;
mod packer;

use std::cell::{Cell, RefCell};

use rjvm_compiler::abi::RuntimeEntry;
use rjvm_compiler::abi::frame::{self as layout, Record};

pub use self::frozen::Frozen;
use self::frozen::{FEWEST_FRAMES, Freezer, SEGMENT_FRAMES};
pub use self::image::Image;
use super::stack::backtrace::Backtrace;
use super::stack::frames::{Frame, FrameKind};
use super::stubs;
use crate::threads::{Outcome, Stop};
use crate::{
    Blocker, Exception, Handle, HandleMark, JavaResult, KnownClass, KnownField, KnownMethod, Method, Obj, Ref, Thread,
    throw,
};

const CONTINUATION: &str = "jdk/internal/vm/Continuation";
static ENTER: KnownMethod = KnownMethod::new(CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");
static SCOPE: KnownField<Ref> = KnownField::new(CONTINUATION, "scope");
static TAIL: KnownField<Ref> = KnownField::new(CONTINUATION, "tail");

const CHUNK: &str = "jdk/internal/vm/StackChunk";
static STACK_CHUNK: KnownClass = KnownClass::new(CHUNK);
/// The [`Frozen`] stack, while the continuation is suspended.
static FRAMES: KnownField<Ref> = KnownField::new(CHUNK, "vmframes");
/// A boxed [`Stop`], while the continuation is suspended at a monitor.
static STOP: KnownField<i64> = KnownField::new(CHUNK, "vmstop");
/// The library takes a chunk to be empty while this equals `sp`, which stays zero. While the continuation is suspended,
/// it holds [`Entry::needed_frames`].
static BOTTOM: KnownField<i32> = KnownField::new(CHUNK, "bottom");

/// Why a continuation can't be suspended, by the library's numbers.
#[derive(Clone, Copy)]
pub enum Pin {
    CriticalSection = 2,
    NativeFrame = 3,
    /// Native code has entered a monitor, and may expect to leave it on the same thread.
    Monitor = 4,
}

/// Where a continuation starts in its carrier's stacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Base {
    /// The frame pointer of its `enterSpecial`. Its own frames lie below this.
    pub address: usize,
    /// Its locks are the entries from this one on.
    pub lock_depth: usize,
}

/// A continuation that is running. It lives in the frame of `enterSpecial`.
struct Entry {
    parent: *const Entry,
    continuation: Handle,
    is_virtual_thread: bool,
    base: Base,
    /// The handles from here on last until it ends or is suspended.
    handles: HandleMark,
    /// The critical sections that it is in.
    pins: Cell<u32>,
    /// The youngest segment that has yet to thaw.
    frozen_rest: Cell<Option<Handle>>,
    thawed_segments: Cell<u32>,
    /// No segment is cut shorter. It grows whenever the first to thaw proves too short.
    needed_frames: Cell<u32>,
}

const _: () = assert!(size_of::<Entry>() <= layout::CONTINUATION_ENTRY_SIZE);

impl Entry {
    /// The pointer of the oldest frame above `enterSpecial`, and so the address of the record that leads there.
    fn frames_end(&self) -> usize {
        std::ptr::from_ref(self).addr() - size_of::<Record>()
    }
}

/// The continuations that a thread is running.
#[derive(Default)]
pub struct Mounted {
    innermost: Cell<*const Entry>,
    freezer: Cell<Option<Box<Freezer>>>,
    /// The frames that are thawing, until the stub has copied them to the stack.
    image: RefCell<Image>,
}

/// A copy of the innermost continuation's stack, which is still running.
pub struct Freeze {
    chunk: Handle,
    frames: Handle,
}

/// The entry of `method`, if it switches continuations. A yield calls the runtime directly, so it has no frame.
pub(super) fn stub_of(method: &Method) -> Option<usize> {
    let entry = match method.name() {
        b"enterSpecial" => stubs().continuation,
        b"doYield" => stubs().entry(RuntimeEntry::YieldContinuation),
        _ => return None,
    };
    method.class().is_boot(CONTINUATION).then_some(entry)
}

impl Thread {
    /// The running continuations, the innermost first.
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        // SAFETY: an entry is unlinked before its frame is left.
        let at = |entry: *const Entry| unsafe { entry.as_ref() };
        std::iter::successors(at(self.stack.continuations.innermost.get()), move |entry| at(entry.parent))
    }

    #[inline]
    fn innermost(&self) -> &Entry {
        self.entries().next().expect("a continuation is running")
    }

    fn entry_with(&self, scope: Obj<'_>) -> Option<&Entry> {
        self.entries().find(|entry| entry.continuation.get(self).get_ref(&SCOPE) == Some(scope))
    }

    /// Where the virtual thread that this one carries starts.
    #[inline]
    pub fn virtual_thread_base(&self) -> Option<Base> {
        self.entries().find(|entry| entry.is_virtual_thread).map(|entry| entry.base)
    }

    /// The frames of the virtual thread that this one carries, as far as they have yet to thaw.
    #[inline]
    pub fn frozen_rest(&self) -> Option<Frozen<'_>> {
        let entry = self.entries().find(|entry| entry.is_virtual_thread)?;
        entry.frozen_rest.get().map(|segment| Frozen::new(segment.get(self)))
    }

    /// Where the innermost continuation of `scope` starts.
    pub fn scope_base(&self, scope: Obj<'_>) -> Option<Base> {
        self.entry_with(scope).map(|entry| entry.base)
    }

    /// Whether the innermost continuation is a virtual thread's.
    #[inline]
    pub(crate) fn runs_virtual_thread(&self) -> bool {
        self.entries().next().is_some_and(|entry| entry.is_virtual_thread)
    }

    /// `Continuation.pin` for 1, and `unpin` for -1. Outside a continuation, they do nothing.
    pub fn count_pins(&mut self, change: i32) -> JavaResult<()> {
        let Some(pins) = self.entries().next().map(|entry| &entry.pins) else { return Ok(()) };
        match pins.get().checked_add_signed(change) {
            Some(count) => pins.set(count),
            None if change < 0 => throw!(self, IllegalStateException, "Not pinned"),
            None => throw!(self, IllegalStateException, "Pin overflow"),
        }
        Ok(())
    }

    /// What would keep the thread from yielding to `scope`.
    pub fn pin_within(&self, scope: Obj<'_>) -> Option<Pin> {
        let limit = self.entry_with(scope)?.base.address;
        let is_foreign = |frame: Frame| matches!(frame.kind, FrameKind::Upcall);
        let has_foreign_frames = || self.frames().take_while(|frame| frame.pointer < limit).any(is_foreign);
        self.entries()
            .take_while(|entry| entry.base.address <= limit)
            .find_map(|entry| self.explicit_pin(entry))
            .or_else(|| has_foreign_frames().then_some(Pin::NativeFrame))
    }

    fn explicit_pin(&self, entry: &Entry) -> Option<Pin> {
        (entry.pins.get() > 0).then_some(Pin::CriticalSection).or((self.native_locks() > 0).then_some(Pin::Monitor))
    }

    /// `Continuation.doYield`: both steps, unless the continuation is pinned.
    #[inline]
    pub(super) fn yield_continuation(&mut self) -> JavaResult<Option<Pin>> {
        Ok(self.freeze(None)?.map(|freeze| self.suspend(freeze, None)).err())
    }

    /// Step 1, for the innermost continuation. `blocker` is the monitor that it would be suspended at.
    #[inline(always)]
    pub(crate) fn freeze(&mut self, blocker: Option<Blocker>) -> JavaResult<Result<Freeze, Pin>> {
        // SAFETY: the entry outlives this call, which the continuation makes.
        let entry = unsafe { self.stack.continuations.innermost.get().as_ref() }.expect("a continuation is running");
        if let Some(pin) = self.explicit_pin(entry) {
            return Ok(Err(pin));
        }
        let chunk = match entry.continuation.get(self).get_handle(&TAIL) {
            Some(chunk) => chunk,
            None => STACK_CHUNK.load(self).and_then(|class| self.new_object(class))?,
        };
        let mut freezer = self.stack.continuations.freezer.take().unwrap_or_default();
        let frames = freezer.copy(self, entry, blocker);
        self.stack.continuations.freezer.set(Some(freezer));
        Ok(frames?.map(|frames| Freeze { chunk, frames }).ok_or(Pin::NativeFrame))
    }

    /// Step 2. It takes effect when the thread leaves the runtime, which it does next, with no safepoint.
    #[inline(always)]
    pub(crate) fn suspend(&self, Freeze { chunk, frames }: Freeze, stop: Option<Stop>) {
        let (entry, chunk) = (self.innermost(), chunk.get(self));
        chunk.set_handle(&FRAMES, Some(frames));
        let needed = entry.needed_frames.get().saturating_add((entry.thawed_segments.get() > 1).into());
        chunk.set(&BOTTOM, needed.min(SEGMENT_FRAMES as u32) as i32);
        chunk.set(&STOP, stop.map_or(0, |stop| Box::into_raw(Box::new(stop)) as i64));
        entry.continuation.get(self).set_ref(&TAIL, Some(chunk));
        self.forget_locks_from(entry.base.lock_depth);
        self.unlink(entry);
        self.stack.watermark.expose(entry.base.address, &self.mutator);
        // SAFETY: the base is the pointer of a frame.
        self.return_through(unsafe { self.record_at(entry.base.address) }, entry.base.address);
    }

    /// Has the thread jump, when it leaves the runtime, to where the record at `address` would return.
    #[inline]
    fn return_through(&self, record: Record, address: usize) {
        self.transfer(record.pc, record.frame, address + size_of::<Record>());
    }

    #[inline]
    fn unlink(&self, entry: &Entry) {
        self.stack.continuations.innermost.set(entry.parent);
        self.release_handles(entry.handles);
    }

    /// Resumes a continuation, or gives the method that starts it. Its entry stays linked until it is suspended or
    /// [left](Self::leave_segment), also if this throws.
    ///
    /// # Safety
    /// The top frame is that of `enterSpecial`, and has just begun.
    #[inline]
    pub(super) unsafe fn enter_continuation(
        &mut self,
        is_resumed: bool,
        is_virtual_thread: bool,
    ) -> JavaResult<Option<&'static Method>> {
        let address = self.top_frame_pointer();
        let in_frame = |offset| address.wrapping_add_signed(offset);
        // SAFETY: the frame's first argument is a root for as long as the frame lasts.
        let continuation = unsafe { Handle::from_raw(in_frame(layout::native_arguments(0)) as _) };
        let entry = Entry {
            parent: self.stack.continuations.innermost.get(),
            continuation: continuation.expect("a frame is not at zero"),
            is_virtual_thread,
            base: Base { address, lock_depth: self.lock_entries().len() },
            handles: self.handle_mark(),
            pins: Cell::new(0),
            frozen_rest: Cell::new(None),
            thawed_segments: Cell::new(0),
            needed_frames: Cell::new(FEWEST_FRAMES),
        };
        let place = in_frame(layout::CONTINUATION_ENTRY) as *mut Entry;
        // SAFETY: the frame keeps that room for the entry, and outlasts this call.
        let entry = unsafe {
            place.write(entry);
            &*place
        };
        self.stack.continuations.innermost.set(entry);
        if is_resumed { self.resume(entry).map(|()| None) } else { ENTER.resolve(self).map(Some) }
    }

    /// Whether `frame` is the `enterSpecial` of the innermost continuation.
    pub(super) fn is_under_continuation(&self, frame: &Frame) -> bool {
        self.entries().next().is_some_and(|entry| entry.base.address == frame.pointer)
    }

    /// Step 4: the innermost continuation has no frame left on the stack. The next segment goes on with `result`, or
    /// with the pending exception. False if there is none, and the continuation has been left.
    #[inline]
    pub(super) fn leave_segment(&self, result: u64) -> bool {
        let entry = self.innermost();
        let Some(segment) = entry.frozen_rest.get() else {
            self.unlink(entry);
            return false;
        };
        self.thaw(entry, segment, result);
        true
    }

    /// Step 3. A thread that is stopped at a monitor first has to get it, or else stays suspended.
    fn resume(&mut self, entry: &Entry) -> JavaResult<()> {
        let chunk = entry.continuation.get(self).get_handle(&TAIL).expect("the continuation has started");
        Frozen::prefetch_after(chunk.get(self));
        let Some(frames) = chunk.get(self).get_handle(&FRAMES) else {
            throw!(self, IllegalStateException, "Continuation terminated")
        };
        let frozen = Frozen::new(frames.get(self));
        let (size, has_monitors) = (frozen.stack_size(), frozen.locks().len() > 0 || frozen.stopped_at().is_some());
        self.check_stack_reaches(entry.frames_end().saturating_sub(size))?;
        if has_monitors && !self.take_over_monitors(chunk, frames) {
            return Ok(());
        }
        let chunk = chunk.get(self);
        chunk.set_ref(&FRAMES, None);
        entry.needed_frames.set(chunk.get(&BOTTOM) as u32);
        chunk.set(&BOTTOM, 0);
        self.thaw(entry, frames, 0);
        Ok(())
    }

    /// Puts the locks of frozen frames on the lock stack. False, and does not, if they are stopped at a monitor that
    /// they can't get yet.
    #[inline(never)]
    fn take_over_monitors(&mut self, chunk: Handle, frames: Handle) -> bool {
        let frozen = Frozen::new(frames.get(self));
        let (locks, monitor) = (frozen.locks().len(), frozen.stopped_at().map(|(monitor, _)| monitor.handle()));
        self.reserve_locks(locks + 1);
        let stop = chunk.get(self).get(&STOP) as *mut Stop;
        // SAFETY: `suspend` boxed it along with the monitor, and only the thread that runs the continuation uses it.
        let outcome = monitor.map(|monitor| self.retry_monitor(unsafe { &mut *stop }, monitor.get(self)));
        match outcome {
            Some(Outcome::StillStopped) => return false,
            // SAFETY: as above, and the field is not read again before `suspend` sets it.
            Some(_) => drop(unsafe { Box::from_raw(stop) }),
            None => {}
        }
        let frozen = Frozen::new(frames.get(self));
        frozen
            .locks()
            .zip(frozen.repeated_locks())
            .for_each(|(object, is_repeated)| self.push_lock(object, is_repeated));
        if let (Some(Outcome::Entered), Some(monitor)) = (outcome, monitor) {
            self.push_lock(monitor.get(self), false);
        }
        if outcome == Some(Outcome::Interrupted) {
            self.throw_interruption(frames);
        }
        true
    }

    /// Throws the exception that an interrupted wait ends with, as if it were made in the frozen frames.
    #[cold]
    fn throw_interruption(&mut self, frames: Handle) {
        _ = self.throw_plain(Exception::InterruptedException);
        let exception = self.take_pending().expect("it was just thrown");
        let mut backtrace = Backtrace::default();
        backtrace.record(Frozen::new(frames.get(self)).locations());
        _ = backtrace.store(self, exception).map(|()| self.throw_object(exception));
    }

    /// Has the stub put a segment's frames on `enterSpecial`, the top frame, when the thread leaves the runtime.
    /// The youngest goes on with `result`, or with the pending exception. The handle moves on to the next segment.
    fn thaw(&self, entry: &Entry, segment: Handle, result: u64) {
        let (frozen, mut image) = (Frozen::new(segment.get(self)), self.stack.continuations.image.borrow_mut());
        let (end, context) = (entry.frames_end(), &self.context);
        let start = end - frozen.unpack_into(&mut image);
        entry.frozen_rest.set(frozen.next().map(|next| segment.replace(next)).map(|()| segment));
        entry.thawed_segments.set(entry.thawed_segments.get().saturating_add(1));
        let shift = entry.base.lock_depth as isize - frozen.lock_depth() as isize;
        if shift != 0 {
            image.frames().for_each(|frame| frame.shift_locks(shift));
        }

        debug_assert_eq!(context.anchor.get(), end);
        // SAFETY: that is the anchor's record, which the thread will not return through as it leaves the runtime.
        unsafe { (*(end as *mut Record)).pc = stubs().continuation_return };
        let mut words = image.chain_at(start);
        if context.pending_exception.get() == 0 {
            let [frame, pc, rest @ ..] = words else { unreachable!("an image starts with a record") };
            self.return_through(Record { frame: *frame as usize, pc: *pc as usize }, start);
            words = rest;
        } else {
            context.anchor.set(start);
            self.transfer(stubs().leave_runtime, start, start);
        }
        context.resume.image.set(words.as_ptr());
        context.resume.image_size.set(size_of_val(words));
        context.resume.result.set(result);
    }
}
