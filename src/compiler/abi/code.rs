//! Generated code on its way to the code cache, and what the runtime needs to know of it there.

use std::ops::Range;

use super::RuntimeEntry;
use super::frame::Position;
use crate::masm::target;

/// A call or jump to an address outside the code.
#[derive(Clone, Copy)]
pub(crate) struct Relocation {
    pub offset: u32,
    pub target: usize,
}

/// Code that can be placed at any multiple of [`ALIGNMENT`](Self::ALIGNMENT) within 2 GiB of the stubs. Its entry is
/// its first byte.
pub struct MachineCode {
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
}

impl MachineCode {
    pub const ALIGNMENT: usize = 32;

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Writes the code into `memory`, which has its size and will be executed at `address`.
    pub fn copy_to(&self, memory: &mut [u8], address: usize) {
        memory.copy_from_slice(&self.bytes);
        for &Relocation { offset, target: destination } in &self.relocations {
            let bytes = memory[..offset as usize].last_chunk_mut().expect("a relocation follows its bytes");
            // A call that cannot reach its target has a veneer, and stays aimed at that.
            *bytes =
                target::aimed(*bytes, destination.wrapping_sub(address + offset as usize) as isize).unwrap_or(*bytes);
        }
    }
}

/// A method compiled by the baseline compiler.
pub struct BaselineCode {
    pub code: MachineCode,
    pub table: SideTable,
}

/// A call that can reach a safepoint.
#[derive(Clone, Copy)]
pub(crate) struct CallPoint {
    pub return_offset: u32,
    pub position: Position,
}

/// Maps between offsets in baseline code and positions in its bytecode.
#[derive(Default)]
pub struct SideTable {
    /// Sorted by offset.
    pub(crate) calls: Box<[CallPoint]>,
    /// Sorted by bci.
    pub(crate) entries: Box<[(u16, u32)]>,
}

impl SideTable {
    /// The position of a frame whose return address is at this offset.
    pub fn position(&self, return_offset: usize) -> Option<Position> {
        let found = self.calls.binary_search_by_key(&return_offset, |call| call.return_offset as usize);
        found.ok().map(|index| self.calls[index].position)
    }

    /// The offset at which to resume a complete frame at bci 0, a handler or a loop's header. An interpreter frame
    /// will do as it is.
    pub fn entry_at(&self, bci: u16) -> Option<usize> {
        let found = self.entries.binary_search_by_key(&bci, |&(bci, _)| bci);
        found.ok().map(|index| self.entries[index].1 as usize)
    }
}

/// The addresses of the code that all methods share.
#[derive(Clone, Default)]
pub struct Stubs {
    /// The entry of a method that has not been called yet. It calls `prepare_method`, then the new entry.
    pub prepare: usize,
    /// The entry of a method whose `successor` is set.
    pub forward: usize,
    /// The entry of a method whose `native` is set.
    pub native: usize,
    /// The `pc` of a native frame that has called its function.
    pub native_return: usize,
    /// The entry of `Continuation.enterSpecial`. It makes a native frame, which the continuation's frames lie on.
    pub continuation: usize,
    /// Where a continuation's oldest frame on the stack returns to.
    pub continuation_return: usize,
    /// Contains the `pc` of every native frame.
    pub native_frames: Range<usize>,
    /// An [`Upcall`](super::Upcall).
    pub upcall: usize,
    /// The `pc` of every upcall frame.
    pub upcall_return: usize,
    /// Stands in for the return address into a frame that is not healed. It keeps the result register.
    pub watermark_return: usize,
    /// The entry of a method whose `data` is set.
    pub interpreter_entry: usize,
    /// Executes the instruction at the frame's position. Deoptimization resumes its innermost frame here.
    pub interpreter_resume: usize,
    /// Completes the call at the frame's position, whose depth excludes the arguments, with the result register. It is
    /// the `pc` of the outer frames that deoptimization builds.
    pub interpreter_return: usize,
    /// Contains the `pc` of every interpreter frame.
    pub interpreter: Range<usize>,
    /// Ends a call of the runtime, with the stack pointer, the frame pointer and the anchor all at a `Record`: unwinds
    /// if an exception is pending, and otherwise returns through the record. It keeps the result register.
    pub leave_runtime: usize,
    /// Calls the Rust function in the method register as an ordinary entry, with up to three arguments.
    pub call_rust: usize,
    pub(crate) entries: [usize; RuntimeEntry::ALL.len()],
    pub(crate) helpers: [usize; Stub::COUNT],
}

/// Shared code that only other generated code calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    /// Takes a slot's address in the scratch register, and leaves the good reference there. Preserves all the others.
    LoadBarrier,
    /// Remembers the old slot whose address is in the scratch register. Preserves all the others.
    StoreBarrier,
    /// The `Raise` entry, for a null pointer.
    RaiseNullPointer,
    /// The `LinkSite` entry, but quick for the thread that is initializing a guarded site's class.
    Link,
    /// Completes a call whose arguments are loaded, given the resolved interface method in the method register.
    InvokeInterface,
    /// Likewise, given a linked site without a receiver: passes its appendix, if any.
    InvokeBoundSite,
    /// Likewise, given any linked site with a receiver that is not null.
    InvokeSite,
    /// Likewise, given a site of `invokespecial`, which mostly has nothing to check.
    InvokeSpecialSite,
}

impl Stub {
    const COUNT: usize = Self::InvokeSpecialSite as usize + 1;
}

impl Stubs {
    pub(crate) fn moved_by(mut self, distance: usize) -> Self {
        let Self {
            prepare,
            forward,
            native,
            native_return,
            continuation,
            continuation_return,
            native_frames,
            upcall,
            upcall_return,
            watermark_return,
            interpreter_entry,
            interpreter_resume,
            interpreter_return,
            interpreter: Range { start, end },
            call_rust,
            leave_runtime,
            entries,
            helpers,
        } = &mut self;
        let methods =
            [prepare, forward, native, native_return, continuation, continuation_return, upcall, upcall_return];
        let runtime = [watermark_return, call_rust, leave_runtime, &mut native_frames.start, &mut native_frames.end];
        let interpreter = [interpreter_entry, interpreter_resume, interpreter_return, start, end];
        for address in methods.into_iter().chain(runtime).chain(interpreter).chain(entries).chain(helpers) {
            *address += distance;
        }
        self
    }

    pub fn address(&self, stub: Stub) -> usize {
        self.helpers[stub as usize]
    }

    /// The stub that calls an entry. It takes the entry's arguments as a Java call would pass its first three slots.
    pub fn entry(&self, entry: RuntimeEntry) -> usize {
        self.entries[entry as usize]
    }
}
