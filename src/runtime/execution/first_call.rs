//! What a method gets at its first call: the data that its bytecode runs from, or the Rust function that stands for it.
//!
//! Preparation runs between a caller and its callee, with the arguments in no frame. So it never reaches a safepoint,
//! and a method that can't be prepared gets a function that throws.

use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rjvm_classfile::flow::{self, FrameKinds, InlineError};
use rjvm_classfile::{ClassFile, Code, Instruction, Kind, MethodInfo};
use rjvm_compiler::Intrinsic;
use rjvm_compiler::abi::{MethodData, NativeFunction};
use rustc_hash::FxHashMap;

use super::baseline_view::View;
use super::builtin_call::call_builtin;
use super::code_cache::{CodeKind, Installed};
use super::continuations;
use super::optimized::History;
use super::{Arguments, stubs};
use crate::{Builtin, JavaResult, Method, RememberedError, Thread, Value, throw, vm};

/// The part of a [`Method`] that is made at its first call. Dropping it frees the method's code.
#[derive(Default)]
pub struct MethodState(OnceLock<Implementation>);

enum Implementation {
    Bytecode(Box<Prepared>),
    Builtin(Builtin),
    /// The address of a stub that is the whole method.
    Stub(usize),
}

/// A method that runs from its bytecode.
pub struct Prepared {
    pub data: MethodData,
    /// Free of subroutines. Every bci in a frame refers to it.
    pub code: Code<'static>,
    /// Set once the baseline compiler has had its turn: to `None` if it refused, or the code cache was full. The second
    /// is used once methods may change, and inlines none.
    pub(super) baselines: [OnceLock<Option<Installed>>; 2],
    /// By bci: the error that the class library failed to link a site with. The lock also orders rival links.
    pub(super) failed_sites: Mutex<FxHashMap<u16, Arc<RememberedError>>>,
    pub(super) history: History,
    maps: OnceLock<Box<ReferenceMaps>>,
    file: &'static ClassFile,
    info: MethodInfo,
}

/// Made when a frame of the method is first scanned.
struct ReferenceMaps {
    kinds: FrameKinds,
    /// By bci: a bit for each slot that holds a reference, and [`KNOWN`]. Zero until asked for, or if it doesn't fit.
    small: Box<[AtomicU64]>,
}

const KNOWN: u64 = 1 << 63;

impl Prepared {
    fn new(method: &'static Method) -> Result<Prepared, InlineError> {
        let (file, info) = method.source().file().zip(method.info()).expect("a class file declares the method");
        let mut code = info.code(file).expect("the method is neither native nor abstract");
        if flow::has_subroutines(file, &code) {
            code = flow::inline_subroutines(file, &code)?;
        }
        let data = MethodData::new(file, info, &code);
        Ok(Prepared {
            data,
            code,
            baselines: Default::default(),
            failed_sites: Mutex::default(),
            history: History::default(),
            maps: OnceLock::new(),
            file,
            info: *info,
        })
    }

    pub(super) fn baseline(&self) -> &OnceLock<Option<Installed>> {
        &self.baselines[usize::from(vm().execution.tiering.methods_may_change())]
    }

    /// Whether baseline code has ever filled the method's profile.
    pub(super) fn is_profiled(&self) -> bool {
        self.baselines.iter().any(|baseline| matches!(baseline.get(), Some(Some(_))))
    }

    /// The address at which baseline code takes over a frame at `bci`, if the method has been compiled.
    pub fn baseline_entry(&self, bci: u16) -> Option<usize> {
        let blob = self.baseline().get()?.as_ref()?;
        let CodeKind::Baseline(table) = &blob.kind else { unreachable!("the baseline compiler made this code") };
        Some(blob.addresses.start + table.entry_at(bci)?)
    }

    /// The entry of the baseline code, if the method has been compiled.
    pub fn baseline_start(&self) -> Option<usize> {
        Some(self.baseline().get()?.as_ref()?.addresses.start)
    }

    /// What each local holds before the instruction at `bci`, which a frame has reached.
    pub fn local_kinds(&self, bci: u16) -> Vec<Option<Kind>> {
        let frame = self.kinds().before(self.file, &self.code, bci.into()).expect("the frame has reached it");
        (0..self.data.max_locals.into()).map(|slot| frame.local(slot)).collect()
    }

    /// Whether the method locks anything other than the object that it is synchronized on.
    pub fn has_monitor_enter(&self) -> bool {
        self.code.instructions().any(|(_, instruction)| matches!(instruction, Instruction::MonitorEnter))
    }

    /// What each slot holds before each instruction.
    pub fn kinds(&self) -> &FrameKinds {
        &self.maps().kinds
    }

    /// Visits the slots below `end` that hold a reference before the instruction at `bci`. Locals count first.
    #[inline]
    pub fn for_each_reference(&self, bci: u16, end: usize, mut visit: impl FnMut(usize)) {
        let maps = self.maps();
        let small = &maps.small[usize::from(bci)];
        let mut bits = small.load(Relaxed);
        if bits == 0 {
            let map = maps.kinds.reference_map(self.file, &self.code, bci.into()).expect("the frame has reached it");
            if map.slots().any(|slot| slot >= KNOWN.ilog2() as usize) {
                return map.slots().take_while(|&slot| slot < end).for_each(visit);
            }
            bits = map.slots().fold(KNOWN, |bits, slot| bits | 1 << slot);
            small.store(bits, Relaxed);
        }
        while bits != KNOWN && (bits.trailing_zeros() as usize) < end {
            visit(bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }

    #[inline]
    fn maps(&self) -> &ReferenceMaps {
        self.maps.get_or_init(|| {
            let small = self.code.bytecode().iter().map(|_| AtomicU64::new(0)).collect();
            Box::new(ReferenceMaps { kinds: FrameKinds::new(self.file, &self.info, &self.code), small })
        })
    }
}

impl Method {
    /// `None` if the method has not been prepared, or does not run from bytecode.
    #[inline]
    pub fn prepared(&self) -> Option<&Prepared> {
        match self.execution.0.get()? {
            Implementation::Bytecode(prepared) => Some(prepared),
            Implementation::Builtin(_) | Implementation::Stub(_) => None,
        }
    }

    /// `None` if the method has not been prepared, or runs from bytecode.
    #[inline]
    pub fn builtin(&self) -> Option<Builtin> {
        match self.execution.0.get()? {
            Implementation::Bytecode(_) | Implementation::Stub(_) => None,
            Implementation::Builtin(builtin) => Some(*builtin),
        }
    }

    /// Gives the method its real entry, if it has none yet. Reaches no safepoint.
    pub fn prepare(&'static self) {
        let mut is_first = false;
        let implementation = self.execution.0.get_or_init(|| {
            is_first = true;
            implement(self)
        });
        if is_first {
            publish(self, implementation);
        }
        // Another thread is between the two steps above, and the caller is about to jump through the entry.
        while self.header.entry.load(Relaxed) == stubs().prepare {
            std::thread::yield_now();
        }
    }
}

fn implement(method: &'static Method) -> Implementation {
    if let Some(entry) = continuations::stub_of(method) {
        return Implementation::Stub(entry);
    }
    let natives = &vm().natives;
    let builtin = method.class().loader().is_boot().then(|| (natives.builtin)(method)).flatten();
    Implementation::Builtin(match builtin {
        Some(builtin) => builtin,
        None if method.is_native() => natives.jni_caller,
        None if method.is_abstract() => throw_abstract,
        None => match Prepared::new(method) {
            Ok(prepared) => return Implementation::Bytecode(Box::new(prepared)),
            Err(_) => throw_unprepared,
        },
    })
}

fn publish(method: &'static Method, implementation: &Implementation) {
    let header = &method.header;
    let intrinsic = install_intrinsic(method);
    match implementation {
        Implementation::Builtin(_) => {
            header.native.store(call_builtin as NativeFunction as usize, Release);
            header.set_code(stubs().native);
        }
        Implementation::Stub(entry) => header.set_code(*entry),
        Implementation::Bytecode(prepared) => {
            header.data.store(ptr::from_ref(&prepared.data).cast_mut(), Release);
            vm().execution.tiering.admit(method, prepared);
        }
    }
    if let Some(entry) = intrinsic {
        header.entry.store(entry, Release);
    }
}

/// Whether the VM has code of its own for a method, whatever its class file says.
pub(super) fn is_built_in(method: &Method) -> bool {
    let has_intrinsic = || Intrinsic::find(method.class().name(), method.name(), method.descriptor()).is_some();
    method.class().loader().is_boot() && ((vm().natives.builtin)(method).is_some() || has_intrinsic())
}

/// Generates the method's intrinsic or the call of its leaf, if it has either, and returns its entry.
fn install_intrinsic(method: &'static Method) -> Option<usize> {
    if !method.class().loader().is_boot() {
        return None;
    }
    let intrinsic = Intrinsic::find(method.class().name(), method.name(), method.descriptor());
    let code = match intrinsic {
        Some(intrinsic) => intrinsic.entry(&method.header, stubs(), &View)?,
        None => method.builtin().and_then(|_| (vm().natives.leaf)(method))?.entry(&method.header, stubs())?,
    };
    let installed = vm().execution.code.install(&code, CodeKind::Stub)?;
    vm().execution.name_code(&installed, &format_args!("intrinsic {method}"));
    method.header.intrinsic.store(intrinsic.map_or(0, Intrinsic::number), Release);
    Some(installed.keep_forever())
}

/// Dispatch has led to a method without a body. Selecting again explains why.
fn throw_abstract(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let method = arguments.method();
    arguments.this().class(t).select(t, method)?;
    throw!(t, AbstractMethodError, "Missing implementation of resolved method 'abstract {method}'")
}

fn throw_unprepared(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let method = arguments.method();
    let error = Prepared::new(method).err().expect("preparation fails in the same way each time");
    throw!(t, VerifyError, "Cannot run {method}: {error}")
}
