//! Stack traces in their compact form: what a throwable keeps until someone asks for its elements.
//!
//! A backtrace is a `long[]` with one [`Location`] a frame. If any of those classes can unload, it is an `Object[]`
//! instead, of that array and then their mirrors.

use rjvm_classfile::BasicType;
use rjvm_compiler::abi::MethodHeader;
use smallvec::SmallVec;

use super::JavaFrame;
use crate::well_known::OBJECT;
use crate::{Class, Handle, JavaResult, KnownField, Method, Obj, Ref, Thread, vm};

static BACKTRACE: KnownField<Ref> = KnownField::new("java/lang/Throwable", "backtrace");
static STACK_TRACE: KnownField<Ref> = KnownField::new("java/lang/Throwable", "stackTrace");
static DEPTH: KnownField<i32> = KnownField::new("java/lang/Throwable", "depth");

/// A place in a method. Whoever holds one keeps the method's class loaded.
#[derive(Clone, Copy)]
pub struct Location {
    pub method: &'static Method,
    pub bci: u16,
}

/// ```text
/// 63    48 47                 1   0
/// | bci   | method's address   | HIDDEN_ABOVE |
/// ```
const BCI_SHIFT: u32 = 48;
/// In the first location: the exception came from a hidden frame above it.
const HIDDEN_ABOVE: i64 = 1;

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

impl From<JavaFrame> for Location {
    fn from(JavaFrame { method, bci, .. }: JavaFrame) -> Location {
        Location { method, bci }
    }
}

impl Location {
    /// As `StackTraceElement` has it.
    pub fn line(self) -> i32 {
        let line = match self.method.prepared() {
            Some(prepared) => prepared.code.line_at(self.bci.into()),
            None if self.method.is_native() => return NATIVE_LINE,
            None => self.method.code().and_then(|code| code.line_at(self.bci.into())),
        };
        line.map_or(UNKNOWN_LINE, i32::from)
    }

    fn pack(self) -> i64 {
        i64::from(self.bci) << BCI_SHIFT | &raw const self.method.header as i64
    }

    fn unpack(word: i64) -> Location {
        let address = word & ((1 << BCI_SHIFT) - 1) & !HIDDEN_ABOVE;
        // SAFETY: only `pack` makes the words of a backtrace, which keeps their classes loaded.
        let method = unsafe { Method::from_header(address as *const MethodHeader) };
        Location { method, bci: (word >> BCI_SHIFT) as u16 }
    }
}

/// The most frames that a stack trace shows.
pub fn depth_limit() -> usize {
    match vm().options.flags.max_java_stack_trace_depth {
        0 => usize::MAX,
        limit => limit as usize,
    }
}

/// The frames in the `backtrace` field of a throwable.
pub fn locations(backtrace: Obj<'_>) -> Vec<Location> {
    words(backtrace).elements::<i64>().to_vec().into_iter().map(Location::unpack).collect()
}

/// The instruction that made `throwable`, unless it is in a hidden method.
pub fn origin(throwable: Obj<'_>) -> Option<Location> {
    let words = words(throwable.get_ref(&BACKTRACE)?);
    let first = (words.length() > 0).then(|| words.elements::<i64>().get(0))?;
    (first & HIDDEN_ABOVE == 0).then(|| Location::unpack(first))
}

fn words(backtrace: Obj<'_>) -> Obj<'_> {
    let is_bare = backtrace.class().component().is_some_and(|element| element.basic_type() == BasicType::Long);
    if is_bare { backtrace } else { backtrace.element(0).expect("the locations come first") }
}

impl Thread {
    /// Records the current stack in `throwable`, less the frames that are constructing it.
    pub fn fill_in_stack_trace(&mut self, throwable: Handle) -> JavaResult<()> {
        let class = throwable.class(self);
        let mut is_filling = true;
        let is_own = |frame: &Location| {
            is_filling &= frame.method.name() == b"fillInStackTrace";
            (is_filling || frame.method.name() == b"<init>") && class.is_subtype_of(frame.method.class())
        };
        let mut backtrace = Backtrace::default();
        backtrace.record(self.locations().skip_while(is_own));
        backtrace.store(self, throwable)
    }
}

/// A backtrace on its way to the heap. Its frames keep their classes loaded until it is stored.
#[derive(Default)]
pub(crate) struct Backtrace {
    words: SmallVec<[i64; 64]>,
    unloadable: Vec<&'static Class>,
}

impl Backtrace {
    /// Leaves out the hidden frames.
    pub(crate) fn record(&mut self, mut frames: impl Iterator<Item = Location>) {
        let Backtrace { words, unloadable } = self;
        let (mut flags, limit) = (0, depth_limit());
        frames.any(|frame| {
            if frame.method.is_hidden() {
                flags |= if words.is_empty() { HIDDEN_ABOVE } else { 0 };
                return false;
            }
            words.push(frame.pack() | std::mem::take(&mut flags));
            let class = frame.method.class();
            if !class.is_permanent() && unloadable.last() != Some(&class) {
                unloadable.push(class);
            }
            words.len() == limit
        });
    }

    pub(crate) fn store(&self, t: &mut Thread, throwable: Handle) -> JavaResult<()> {
        let Backtrace { words, unloadable } = self;
        let mut backtrace = t.new_array_of(words)?;
        if !unloadable.is_empty() {
            let object = OBJECT.load(t)?;
            let holder = t.new_object_array(object, 1 + unloadable.len())?;
            let mirrors = unloadable.iter().map(|class| class.mirror(t));
            for (index, element) in std::iter::once(backtrace.get(t)).chain(mirrors).enumerate() {
                holder.get(t).set_element(index, Some(element));
            }
            backtrace = holder;
        }
        let throwable = throwable.get(t);
        throwable.set_ref(&BACKTRACE, Some(backtrace.get(t)));
        throwable.set_ref(&STACK_TRACE, None);
        throwable.set(&DEPTH, words.len() as i32);
        Ok(())
    }
}
