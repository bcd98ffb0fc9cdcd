//! Continuations: runs of frames that leave the stack for the heap, and come back on any thread.
//!
//! ```text
//! Continuation.run | enterSpecial | Rust: `enter` | upcall | the continuation's frames | Rust: the yield
//! ```
//!
//! Protocol: to suspend, (1) [freeze](Thread::freeze) copies the frames above the upcall, which may fail and changes
//! nothing, and (2) [suspend](Thread::suspend) hangs the copy on the continuation and returns from the upcall. To
//! resume, (3) `enter` makes a new upcall, to a native method whose frame is then replaced by the copy's youngest
//! segment, and does the same for the next segment each time that the upcall returns.
//! Monitors go with the frames, since to own one is only to have it on the lock stack.
//!
//! Invariant: only Java frames are copied. An upcall among them means Rust or C frames, which pin the continuation.

mod frozen;
mod image;

use std::cell::{Cell, RefCell};
use std::ptr;
use std::sync::OnceLock;

use rjvm_classfile::{AccessFlags, BasicType};

pub use self::frozen::Frozen;
use self::frozen::{FEWEST_FRAMES, Freezer, SEGMENT_FRAMES};
pub use self::image::Image;
use super::stack::backtrace::Backtrace;
use super::stack::frames::{Frame, FrameKind};
use super::{Arguments, stubs, upcall};
use crate::threads::{Outcome, Stop};
use crate::{
    Blocker, Exception, Handle, JavaResult, KnownClass, KnownField, KnownMethod, Method, Obj, Ref, Thread, Value, throw,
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

/// Covers the Rust frames between the check for room and the frames that thaw.
const THAW_MARGIN: usize = 8 << 10;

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
    /// Its frames lie below this.
    pub address: usize,
    /// Its locks are the entries from this one on.
    pub lock_depth: usize,
}

/// A continuation that is running. It lives in the Rust frame of [`Thread::enter_continuation`].
struct Entry {
    parent: *const Entry,
    continuation: Handle,
    is_virtual_thread: bool,
    base: Base,
    /// The critical sections that it is in.
    pins: Cell<u32>,
    /// The youngest segment that has yet to thaw.
    frozen_rest: Cell<Option<Handle>>,
    thawed_segments: Cell<u32>,
    /// No segment is cut shorter. It grows whenever the first to thaw proves too short.
    needed_frames: Cell<u32>,
    /// What the next segment's youngest frame continues with: the result of its call, or an exception.
    delivery: Cell<Option<Result<Value, Handle>>>,
    /// What the oldest frame on the stack returns.
    result_type: Cell<BasicType>,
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
    /// The frame that `enter` called the continuation from.
    upcall: Frame,
}

impl Thread {
    /// The running continuations, the innermost first.
    fn entries(&self) -> impl Iterator<Item = &Entry> {
        // SAFETY: an entry is unlinked before its frame is left.
        let at = |entry: *const Entry| unsafe { entry.as_ref() };
        std::iter::successors(at(self.stack.continuations.innermost.get()), move |entry| at(entry.parent))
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
        let entries = || self.entries().take_while(|entry| entry.base.address <= limit);
        let is_foreign = |frame: Frame| {
            matches!(frame.kind, FrameKind::Upcall) && !entries().any(|entry| entry.base.address == frame.next_record())
        };
        let has_foreign_frames = || self.frames().take_while(|frame| frame.pointer < limit).any(is_foreign);
        entries()
            .find_map(|entry| self.explicit_pin(entry))
            .or_else(|| has_foreign_frames().then_some(Pin::NativeFrame))
    }

    fn explicit_pin(&self, entry: &Entry) -> Option<Pin> {
        (entry.pins.get() > 0).then_some(Pin::CriticalSection).or((self.native_locks() > 0).then_some(Pin::Monitor))
    }

    /// Step 1, for the innermost continuation. `blocker` is the monitor that it would be suspended at.
    #[inline(always)]
    pub fn freeze(&mut self, blocker: Option<Blocker>) -> JavaResult<Result<Freeze, Pin>> {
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
        Ok(frames?.map(|(frames, upcall)| Freeze { chunk, frames, upcall }).ok_or(Pin::NativeFrame))
    }

    /// Step 2. It takes effect when the thread leaves the runtime, which it does next, with no safepoint.
    /// Without a `stop`, the thread is in the builtin that yields.
    #[inline(always)]
    pub fn suspend(&self, Freeze { chunk, frames, upcall }: Freeze, stop: Option<Stop>) {
        let entry = self.entries().next().expect("a continuation is running");
        let (chunk, is_yielding) = (chunk.get(self), stop.is_none());
        chunk.set_handle(&FRAMES, Some(frames));
        let needed = entry.needed_frames.get().saturating_add((entry.thawed_segments.get() > 1).into());
        chunk.set(&BOTTOM, needed.min(SEGMENT_FRAMES as u32) as i32);
        chunk.set(&STOP, stop.map_or(0, |stop| Box::into_raw(Box::new(stop)) as i64));
        entry.continuation.get(self).set_ref(&TAIL, Some(chunk));
        entry.frozen_rest.set(None);
        entry.result_type.set(BasicType::Void);
        self.forget_locks_from(entry.base.lock_depth);
        self.stack.watermark.expose(upcall.record, &self.mutator);
        if is_yielding { upcall.leave_upcall_from_builtin(self) } else { upcall.leave_upcall(self) }
    }

    /// `Continuation.enterSpecial`: starts or resumes `continuation`, and returns when it ends or is suspended.
    #[inline]
    pub fn enter_continuation(
        &mut self,
        continuation: Handle,
        is_resumed: bool,
        is_virtual_thread: bool,
    ) -> JavaResult<()> {
        let base = Base { address: self.context.anchor.get(), lock_depth: self.lock_entries().len() };
        let parent = self.stack.continuations.innermost.get();
        let entry = Entry {
            parent,
            continuation,
            is_virtual_thread,
            base,
            pins: Cell::new(0),
            frozen_rest: Cell::new(None),
            thawed_segments: Cell::new(0),
            needed_frames: Cell::new(FEWEST_FRAMES),
            delivery: Cell::new(None),
            result_type: Cell::new(BasicType::Void),
        };
        self.stack.continuations.innermost.set(&entry);
        let result = match is_resumed {
            true => self.resume(&entry),
            false => ENTER.call(self, &[continuation.into(), false.into()]).map(drop),
        };
        self.stack.continuations.innermost.set(parent);
        result
    }

    /// Step 3. A thread that is stopped at a monitor first has to get it, or else stays suspended.
    fn resume(&mut self, entry: &Entry) -> JavaResult<()> {
        let chunk = entry.continuation.get(self).get_handle(&TAIL).expect("the continuation has started");
        let Some(frames) = chunk.get(self).get_handle(&FRAMES) else {
            throw!(self, IllegalStateException, "Continuation terminated")
        };
        let frozen = Frozen::new(frames.get(self));
        let (size, locks) = (frozen.stack_size(), frozen.locks().len());
        let monitor = frozen.stopped_at().map(|(monitor, _)| monitor.handle());
        self.check_stack_reaches((ptr::from_ref(entry) as usize).saturating_sub(size + THAW_MARGIN))?;
        self.reserve_locks(locks + 1);

        let stop = chunk.get(self).get(&STOP) as *mut Stop;
        // SAFETY: `suspend` boxed it along with the monitor, and only the thread that runs the continuation uses it.
        let outcome = monitor.map(|monitor| self.retry_monitor(unsafe { &mut *stop }, monitor.get(self)));
        match outcome {
            Some(Outcome::StillStopped) => return Ok(()),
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
        let exception = (outcome == Some(Outcome::Interrupted)).then(|| self.interruption(entry, frames)).flatten();
        chunk.get(self).set_ref(&FRAMES, None);
        entry.needed_frames.set(chunk.get(self).get(&BOTTOM) as u32);
        chunk.get(self).set(&BOTTOM, 0);
        self.run_segments(entry, frames, exception.map_or(Ok(Value::Int(0)), Err))
    }

    /// Thaws and runs `segment` and each older one in turn, until none is left or the continuation is suspended again.
    fn run_segments(&mut self, entry: &Entry, segment: Handle, mut delivery: Result<Value, Handle>) -> JavaResult<()> {
        let (thaw, mark) = (thaw_method(entry.continuation.class(self)), self.handle_mark());
        entry.frozen_rest.set(Some(segment));
        while entry.frozen_rest.get().is_some() {
            assert!(entry.delivery.replace(Some(delivery)).is_none(), "a segment failed to thaw");
            // SAFETY: the method takes no argument.
            let result = unsafe { upcall(self, thaw, &[]) };
            self.release_handles(mark);
            delivery = match result {
                // SAFETY: the segment's oldest frame has just returned a value of that type.
                Ok(bits) => Ok(unsafe { Value::from_bits(self, entry.result_type.get(), bits) }),
                Err(_) => Err(self.take_pending().expect("an exception is pending")),
            };
        }
        delivery.map(drop).map_err(|exception| self.throw_object(exception))
    }

    /// The exception that an interrupted wait ends with, as if it were made in the frozen frames.
    fn interruption(&mut self, entry: &Entry, frames: Handle) -> Option<Handle> {
        // The constructor runs where the continuation's frames belong, and must not be taken for them.
        entry.pins.set(1);
        _ = self.throw_plain(Exception::InterruptedException);
        entry.pins.set(0);
        let exception = self.take_pending()?;
        let mut backtrace = Backtrace::default();
        backtrace.record(Frozen::new(frames.get(self)).locations());
        backtrace.store(self, exception).map_or_else(|_| self.take_pending(), |()| Some(exception))
    }
}

fn thaw_method(continuation_class: &'static crate::Class) -> &'static Method {
    static THAW: OnceLock<&Method> = OnceLock::new();
    THAW.get_or_init(|| {
        let holder =
            continuation_class.ancestry().find(|class| class.is_boot(CONTINUATION)).expect("it is a continuation");
        let flags = AccessFlags::STATIC | AccessFlags::NATIVE;
        let method = Method::synthetic(holder, b"thaw", b"()J", flags.bits());
        method.bind(thaw);
        method
    })
}

/// Puts the next segment's frames in place of its own, and continues in the youngest of them.
fn thaw(t: &mut Thread, _: Arguments) -> JavaResult<Value> {
    let entry = t.entries().next().expect("a continuation is resuming");
    let (segment, delivery) = entry.frozen_rest.get().zip(entry.delivery.take()).expect("a segment is due");
    let (frozen, mut image) = (Frozen::new(segment.get(t)), t.stack.continuations.image.borrow_mut());
    frozen.unpack_into(&mut image);
    entry.frozen_rest.set(frozen.next().map(|next| segment.replace(next)).map(|()| segment));
    let shift = entry.base.lock_depth as isize - frozen.lock_depth() as isize;
    if shift != 0 {
        image.frames().for_each(|frame| frame.shift_locks(shift));
    }
    entry.thawed_segments.set(entry.thawed_segments.get().saturating_add(1));
    entry.result_type.set(image.oldest().method().return_type());

    let (end, context) = (t.top_frame_pointer(), &t.context);
    let words = image.relocate(end);
    let record = end - size_of_val(words);
    context.resume.image.set(words.as_ptr());
    context.resume.image_size.set(size_of_val(words));
    context.anchor.set(record);
    t.transfer(stubs().leave_runtime, record, record);
    context.resume.result.set(delivery.map_or(0, |result| result.to_bits(t)));
    context.pending_exception.set(Value::from(delivery.err()).to_bits(t));
    Ok(Value::Void)
}
