//! Foreign functions: the VM's half of `java.lang.foreign.Linker`.
//!
//! The class library classifies C types, and names a register or a stack word, a `VMStorage`, for each primitive of a
//! call. The VM only moves the primitives.

mod downcall;
mod thunks;
mod upcall;

use rjvm_classfile::BasicType;
use rjvm_runtime::{Class, Handle, JavaResult, KnownField, Obj, Thread, invoke, throw};

use crate::builtin::{BuiltinTable, do_nothing};
use crate::builtins;
use crate::machine::{Location, PLACEHOLDER_STORAGE};

static STORAGE_TYPE: KnownField<i8> = KnownField::new("jdk/internal/foreign/abi/VMStorage", "type");
static STORAGE_INDEX: KnownField<i32> = KnownField::new("jdk/internal/foreign/abi/VMStorage", "indexOrOffset");

pub(crate) const BUILTINS: BuiltinTable = builtins! {
    "java/lang/invoke/MethodHandle" {
        "linkToNative" => downcall::call,
    }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives" => do_nothing,
        "makeDowncallStub" => downcall::make,
        "freeDowncallStub0" => downcall::free,
    }
    "jdk/internal/foreign/abi/UpcallLinker" {
        "registerNatives" => do_nothing,
        "makeUpcallStub" => upcall::make,
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => do_nothing,
        "freeUpcallStub0" => upcall::free,
    }
};

#[unsafe(no_mangle)]
extern "C" fn JVM_IsForeignLinkerSupported() -> bool {
    true
}

/// What a `VMStorage` means.
#[derive(Clone, Copy)]
enum Storage {
    Machine(Location),
    /// The address of the function to call.
    Target,
    /// The address of the memory for a result that takes several registers.
    ReturnBuffer,
    /// The address of the memory for `errno`.
    CapturedState,
}

impl Storage {
    fn decode(storage: Obj) -> Option<Storage> {
        match (storage.get(&STORAGE_TYPE), storage.get(&STORAGE_INDEX)) {
            (PLACEHOLDER_STORAGE, index) => {
                [Storage::Target, Storage::ReturnBuffer, Storage::CapturedState].get(index as usize).copied()
            }
            (kind, index) => Location::of_storage(kind, index).map(Storage::Machine),
        }
    }
}

/// Decodes a `VMStorage[]`, leaving out its nulls.
fn storages(t: &mut Thread, array: Option<Handle>) -> JavaResult<Vec<Storage>> {
    let elements = array.into_iter().flat_map(|array| array.get(t).object_elements()).flatten();
    let decoded: Option<Vec<_>> = elements.map(Storage::decode).collect();
    match decoded {
        Some(storages) => Ok(storages),
        None => throw!(t, UnsupportedOperationException, "The C calling convention has no such register"),
    }
}

/// Like [`storages`], and leaves out the placeholders too.
fn locations(t: &mut Thread, array: Option<Handle>) -> JavaResult<Vec<Location>> {
    let machine = |storage| if let Storage::Machine(location) = storage { Some(location) } else { None };
    Ok(storages(t, array)?.into_iter().filter_map(machine).collect())
}

/// The parameter types and the result type of a `MethodType`.
fn signature(method_type: Obj) -> (Vec<BasicType>, BasicType) {
    let (parameters, result) = invoke::method_type_classes(method_type);
    (parameters.map(Class::basic_type).collect(), result.basic_type())
}
