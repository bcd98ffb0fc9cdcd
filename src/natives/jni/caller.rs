//! The builtin that calls the C function of any native method, by a plan made at the method's first call.

use rjvm_classfile::{BasicType, descriptor};
use rjvm_runtime::{Arguments, JavaResult, Method, Thread, Thrown, Value};

use super::calls::value_from_native;
use super::references::JniReference;
use super::{binding, locals};
use crate::machine::{ArgumentPlacer, CallWords, Location};

/// Takes the argument in a slot to its place in the C call.
struct Move {
    slot: usize,
    to: Location,
}

struct Plan {
    env: Location,
    /// Where a static method's class goes.
    class: Option<Location>,
    primitives: Vec<Move>,
    references: Vec<Move>,
    stack_words: usize,
    result_type: BasicType,
    result: Location,
}

impl Plan {
    fn new(method: &Method) -> Plan {
        let mut placer = ArgumentPlacer::default();
        let mut plan = Plan {
            env: placer.place(BasicType::Reference),
            class: method.is_static().then(|| placer.place(BasicType::Reference)),
            primitives: Vec::new(),
            references: Vec::new(),
            stack_words: 0,
            result_type: method.return_type(),
            result: Location::of_result(method.return_type()),
        };
        let receiver = (!method.is_static()).then_some(BasicType::Reference);
        let mut slot = 0;
        for kind in receiver.into_iter().chain(descriptor::parameter_types(method.descriptor())) {
            let to = placer.place(kind);
            plan.stack_words = plan.stack_words.max(to.stack_words());
            if kind.is_reference() { &mut plan.references } else { &mut plan.primitives }.push(Move { slot, to });
            slot += kind.slots();
        }
        plan
    }

    fn of(method: &Method) -> &Plan {
        let state = method.native_state.get_or_init(|| Box::new(Plan::new(method)));
        state.downcast_ref().expect("a JNI method's state is its plan")
    }
}

pub(crate) fn call_native_method(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let method = arguments.method();
    let function = binding::function_of(t, method)?;
    let plan = Plan::of(method);
    let mut words = CallWords::new(plan.stack_words);
    words[plan.env] = t.jni_env() as u64;
    if let Some(class) = plan.class {
        words[class] = JniReference::local(Some(method.class().mirror(t).handle())).to_bits();
    }
    for step in &plan.primitives {
        words[step.to] = arguments.raw(step.slot);
    }
    for step in &plan.references {
        words[step.to] = JniReference::local(arguments.handle(step.slot)).to_bits();
    }
    // SAFETY: the library's author vouches that the function has the method's signature.
    locals::in_native_frame(Some(method), || t.blocked(|| unsafe { words.call(function) }));
    if t.pending().is_some() {
        return Err(Thrown);
    }
    // SAFETY: a native method that has not thrown returns a valid value.
    Ok(unsafe { value_from_native(t, plan.result_type, words[plan.result]) })
}
