//! `StackWalker`. The whole walk happens in an upcall from `JVM_CallStackWalk`, so its frames stay where they are, and
//! Java asks for them in batches by the address of a [`Walk`].

use rjvm_classfile::VmAnnotations;
use rjvm_runtime::execution::continuations::Frozen;
use rjvm_runtime::execution::stack::backtrace::Location;
use rjvm_runtime::execution::stack::snapshot::{Selection, Snapshot};
use rjvm_runtime::{Class, Handle, JavaResult, KnownField, KnownMethod, Method, Ref, Thread, Value, throw};

use super::elements;
use crate::export::Unused;
use crate::exports;
use crate::to_java::{self, known_class};

const WALKER: &str = "java/lang/StackStreamFactory$AbstractStackWalker";
static DO_STACK_WALK: KnownMethod = KnownMethod::new(WALKER, "doStackWalk", "(JIIII)Ljava/lang/Object;");

known_class!(resolved = "java/lang/invoke/ResolvedMethodName" { HOLDER: Ref = "vmholder", TARGET: i64 = "vmtarget" });

static SUBJECT: KnownField<Ref> = KnownField::new("java/lang/ClassFrameInfo", "classOrMemberName");
static FLAGS: KnownField<i32> = KnownField::new("java/lang/ClassFrameInfo", "flags");
static BCI: KnownField<i32> = KnownField::new("java/lang/StackFrameInfo", "bci");
static NAME: KnownField<Ref> = KnownField::new("java/lang/StackFrameInfo", "name");
static TYPE: KnownField<Ref> = KnownField::new("java/lang/StackFrameInfo", "type");

/// The bits of a walk's mode.
const CLASSES_ONLY: i32 = 0x2;
const SHOW_HIDDEN: i32 = 0x20;
const LIVE_FRAMES: i32 = 0x100;

/// The bits of a frame's flags, beside the method's modifiers.
const CALLER_SENSITIVE: i32 = 0x10_0000;
const HIDDEN: i32 = 0x40_0000;
const RETAIN_CLASS: i32 = 0x800_0000;

/// The frames that Java has not been given yet.
struct Walk(Box<dyn Iterator<Item = Location>>);

impl Walk {
    fn of_current_thread(t: &Thread, scope: Option<Handle>) -> Walk {
        let base = scope.and_then(|scope| t.scope_base(scope.get(t)));
        // SAFETY: the walk ends before the native frame that it starts at, and reads only frames and their trap.
        let t: &'static Thread = unsafe { &*std::ptr::from_ref(t) };
        let on_stack = t.java_frames_below(base.map_or(usize::MAX, |base| base.address)).map(Location::from);
        // These are read in one go, since their segments may move between two batches.
        let is_whole_thread = base.is_some() && base == t.virtual_thread_base();
        let frozen =
            move || Vec::from_iter(t.frozen_rest().filter(|_| is_whole_thread).into_iter().flat_map(Frozen::locations));
        let frames = on_stack.chain(std::iter::once_with(frozen).flatten());
        Walk(Box::new(frames.skip_while(|location| is_walker(location.method.class()))))
    }

    fn of_continuation(t: &Thread, continuation: Handle) -> Walk {
        let all = Selection { max_depth: usize::MAX, with_hidden: true };
        let snapshot = Snapshot::of_suspended(continuation.get(t), all).unwrap_or_default();
        Walk(Box::new((0..snapshot.frames.len()).map(move |index| snapshot.location(index))))
    }

    /// # Safety
    /// `anchor` is what `doStackWalk` was given, and that call has not returned.
    unsafe fn at<'w>(anchor: i64) -> &'w mut Walk {
        // SAFETY: the caller's.
        unsafe { &mut *(anchor as *mut Walk) }
    }

    /// Fills the elements of `frames` from `start` up to `end`, and tells how many it had frames for.
    fn fill(&mut self, t: &mut Thread, mode: i32, frames: Handle, start: i32, end: i32) -> JavaResult<i32> {
        let shown = self.0.by_ref().filter(|location| mode & SHOW_HIDDEN != 0 || !location.method.is_hidden());
        let mut count = 0;
        for (index, location) in (start..end).zip(shown) {
            t.scoped(|t| {
                let Some(info) = frames.get(t).element(index as usize) else { throw!(t, NullPointerException) };
                let info = info.handle();
                describe(t, info, location, mode)
            })?;
            count += 1;
        }
        Ok(count)
    }
}

fn is_walker(class: &Class) -> bool {
    class.is_boot("java/lang/StackWalker") || class.ancestry().take(2).any(|class| class.is_boot(WALKER))
}

fn describe(t: &mut Thread, info: Handle, Location { method, bci }: Location, mode: i32) -> JavaResult<()> {
    let mut subject = method.class().mirror(t).handle();
    if mode & CLASSES_ONLY == 0 {
        subject = to_java::object(t, &resolved::CLASS, &[(&resolved::HOLDER, Some(subject))])?;
        subject.get(t).set(&resolved::TARGET, std::ptr::from_ref(method) as i64);
        info.get(t).set(&BCI, bci.into());
    }
    let flag = |bit, condition| if condition { bit } else { 0 };
    let flags = i32::from(method.access_flags())
        | flag(CALLER_SENSITIVE, method.annotations().contains(VmAnnotations::CALLER_SENSITIVE))
        | flag(HIDDEN, method.is_hidden());
    let info = info.get(t);
    info.set_handle(&SUBJECT, Some(subject));
    info.set(&FLAGS, info.get(&FLAGS) & RETAIN_CLASS | flags);
    Ok(())
}

/// The place that a `StackFrameInfo` describes.
fn location_of(t: &Thread, info: Handle) -> Location {
    let info = info.get(t);
    let address = info.get_ref(&SUBJECT).expect("a walk has filled the frame").get(&resolved::TARGET);
    // SAFETY: `describe` wrote the address, beside the mirror that keeps the method loaded.
    Location { method: unsafe { &*(address as *const Method) }, bci: info.get(&BCI) as u16 }
}

exports!(
    fn JVM_CallStackWalk(
        t: &mut Thread,
        walker: Handle,
        mode: i32,
        skip: i32,
        scope: Option<Handle>,
        continuation: Option<Handle>,
        end: i32,
        start: i32,
        frames: Handle,
    ) -> JavaResult<Option<Handle>> {
        if mode & LIVE_FRAMES != 0 {
            throw!(t, UnsupportedOperationException, "rjvm does not show the locals of a LiveStackFrame");
        }
        let mut walk =
            continuation.map_or_else(|| Walk::of_current_thread(t, scope), |it| Walk::of_continuation(t, it));
        walk.0.by_ref().take(skip.max(0) as usize).for_each(drop);
        let count = walk.fill(t, mode, frames, start, end)?;
        let anchor = &raw mut walk as i64;
        let arguments = [walker.into(), anchor.into(), skip.into(), count.into(), start.into(), (start + count).into()];
        DO_STACK_WALK.call(t, &arguments).map(Value::object)
    }

    fn JVM_MoreStackWalk(
        t: &mut Thread,
        _walker: Unused,
        mode: i32,
        anchor: i64,
        _last_count: i32,
        end: i32,
        start: i32,
        frames: Handle,
    ) -> JavaResult<i32> {
        // SAFETY: the library checks that the walk is open, and that it is this thread's.
        unsafe { Walk::at(anchor) }.fill(t, mode, frames, start, end)
    }

    fn JVM_SetStackWalkContinuation(
        t: &mut Thread,
        _walker: Unused,
        anchor: i64,
        _frames: Unused,
        continuation: Handle,
    ) -> JavaResult<()> {
        // SAFETY: as above.
        *unsafe { Walk::at(anchor) } = Walk::of_continuation(t, continuation);
        Ok(())
    }

    fn JVM_InitStackTraceElement(t: &mut Thread, element: Handle, info: Handle) -> JavaResult<()> {
        elements::fill(t, element, location_of(t, info))
    }

    fn JVM_ExpandStackFrameInfo(t: &mut Thread, info: Handle) -> JavaResult<()> {
        let method = location_of(t, info).method;
        for (field, text) in [(&NAME, method.name()), (&TYPE, method.descriptor())] {
            if info.get(t).get_ref(field).is_none() {
                let text = t.intern_modified_utf8(text)?;
                info.get(t).set_handle(field, Some(text));
            }
        }
        Ok(())
    }
);
