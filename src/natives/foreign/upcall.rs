//! Calls from C to a method handle whose type is all primitives.

use std::cell::OnceCell;
use std::ffi::c_void;
use std::sync::Arc;

use rjvm_classfile::BasicType;
use rjvm_runtime::invoke::member_name::{self, Member};
use rjvm_runtime::{Arguments, Global, JavaResult, KnownField, Ref, Thread, Value};
use smallvec::SmallVec;

use super::{buffer_layout, locations, signature, thunks};
use crate::export::enter;
use crate::jni::exceptions::print_and_clear;
use crate::machine::{Callback, CallbackWords, Location};

const CALL_REGISTERS: &str = "jdk/internal/foreign/abi/UpcallLinker$CallRegs";

static ARGUMENTS: KnownField<Ref> = KnownField::new(CALL_REGISTERS, "argRegs");
static RESULTS: KnownField<Ref> = KnownField::new(CALL_REGISTERS, "retRegs");
static TYPE: KnownField<Ref> = KnownField::new("java/lang/invoke/MethodHandle", "type");
static FORM: KnownField<Ref> = KnownField::new("java/lang/invoke/MethodHandle", "form");
static FORM_ENTRY: KnownField<Ref> = KnownField::new("java/lang/invoke/LambdaForm", "vmentry");

/// Room for every result register of any target.
const RETURN_BUFFER_WORDS: usize = 16;

#[repr(C)]
struct Upcall {
    callback: Callback,
    target: Global,
    arguments: Vec<(BasicType, Location)>,
    results: Vec<Location>,
    /// The target takes a buffer as its first argument, and leaves the results there.
    has_return_buffer: bool,
}

pub(super) fn make(t: &mut Thread, args: Arguments) -> JavaResult<Value> {
    let [target, registers] = [0, 2].map(|slot| args.handle(slot).expect("an upcall has a target and registers"));
    let [arguments, results] = [&ARGUMENTS, &RESULTS].map(|field| registers.get(t).get_handle(field));
    let has_return_buffer = args.boolean(3);
    let (parameters, _) = signature(target.get(t).get_ref(&TYPE).expect("a method handle has a type"));
    let arguments = parameters.into_iter().skip(has_return_buffer.into()).zip(locations(t, arguments)?).collect();
    let results = locations(t, results)?;
    let upcall =
        Upcall { callback: receive, target: Global::new(target.get(t)), arguments, results, has_return_buffer };
    let upcall = Arc::into_raw(Arc::new(upcall));
    let thunk = thunks::allocate(upcall.cast()).unwrap_or_else(|| {
        // SAFETY: no thunk took the reference over.
        drop(unsafe { Arc::from_raw(upcall) });
        0
    });
    Ok(Value::Long(thunk as i64))
}

pub(super) fn free(_: &mut Thread, args: Arguments) -> JavaResult<Value> {
    // SAFETY: an arena passes what `make` returned, once. The thunk owned one reference.
    drop(unsafe { Arc::from_raw(thunks::free(args.long(0) as usize).cast::<Upcall>()) });
    Ok(true.into())
}

/// Detaches, when it ends, a C thread that an upcall attached.
struct Attachment;

impl Drop for Attachment {
    fn drop(&mut self) {
        crate::jni::invocation::detach_current_thread();
    }
}

fn attached_thread() -> &'static mut Thread {
    thread_local!(static ATTACHMENT: OnceCell<Attachment> = const { OnceCell::new() });
    // SAFETY: C called us, and it holds no borrow of its thread.
    unsafe { Thread::current() }.unwrap_or_else(|| {
        let thread = Thread::attach(None, None, true).expect("a C thread could not be attached for an upcall");
        // This fails only in a thread-local destructor that runs after ours.
        ATTACHMENT.try_with(|attachment| _ = attachment.get_or_init(|| Attachment)).ok();
        thread
    })
}

unsafe extern "C" fn receive(this: *const c_void, words: &mut CallbackWords) {
    // SAFETY: the thunk owns a reference. We take another, as the target may close the arena of its own stub.
    let upcall = unsafe {
        Arc::increment_strong_count(this.cast::<Upcall>());
        Arc::from_raw(this.cast::<Upcall>())
    };
    let run = |t: &mut Thread| {
        upcall.run(t, words).inspect_err(|_| {
            // C has no way to receive an exception. The class library catches all but a stack overflow at the very
            // entry.
            print_and_clear(t);
            eprintln!("Unrecoverable uncaught exception encountered. The VM will now exit");
            rjvm_runtime::vm().halt(1)
        })
    };
    // SAFETY: the thread is in native state, since C is running on it.
    unsafe { enter(attached_thread().jni_env(), run) }
}

impl Upcall {
    fn run(&self, t: &mut Thread, words: &mut CallbackWords) -> JavaResult<()> {
        let mut buffer = [0_u64; RETURN_BUFFER_WORDS];
        let mut values = SmallVec::<[Value; 10]>::new();
        values.push(self.target.get(t).handle().into());
        values.extend(self.has_return_buffer.then_some(Value::Long(buffer.as_mut_ptr() as i64)));
        // SAFETY: C calls with the signature that the stub was made for, which has only primitives.
        values
            .extend(self.arguments.iter().map(|&(kind, at)| unsafe { Value::from_bits(t, kind, words.argument(at)) }));
        let entry = self.target.get(t).get_ref(&FORM).and_then(|form| form.get_ref(&FORM_ENTRY));
        let Some(Member::Method(method)) = entry.and_then(member_name::target) else {
            unreachable!("a method handle's form is prepared when it is made")
        };
        let result = t.call(method, &values)?.to_bits(t);
        for (location, index) in buffer_layout(&self.results) {
            words.set_result(location, if self.has_return_buffer { buffer[index] } else { result });
        }
        Ok(())
    }
}
