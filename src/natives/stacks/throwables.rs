//! What a throwable's backtrace is turned into on demand.

use rjvm_runtime::execution::stack::backtrace::{self, Location};
use rjvm_runtime::{Handle, JavaResult, Thread, throw, vm};

use super::elements;
use crate::exports;

fn null_pointer_message(Location { method, bci }: Location) -> Option<String> {
    rjvm_classfile::null_pointer_message(method.source().file()?, method.info()?, &method.prepared()?.code, bci.into())
}

exports!(
    fn JVM_FillInStackTrace(t: &mut Thread, throwable: Handle) -> JavaResult<()> {
        t.fill_in_stack_trace(throwable)
    }

    fn JVM_GetExtendedNPEMessage(t: &mut Thread, throwable: Handle) -> JavaResult<Option<Handle>> {
        let origin = backtrace::origin(throwable.get(t));
        let wanted = origin.filter(|_| vm().options.flags.show_code_details_in_exception_messages);
        wanted.and_then(null_pointer_message).map(|message| t.new_string(&message)).transpose()
    }

    fn JVM_InitStackTraceElementArray(t: &mut Thread, array: Handle, trace: Handle, _depth: i32) -> JavaResult<()> {
        let locations = backtrace::locations(trace.get(t));
        if locations.len() != array.get(t).length() {
            throw!(t, IndexOutOfBoundsException);
        }
        locations.into_iter().enumerate().try_for_each(|(index, location)| {
            t.scoped(|t| {
                let Some(element) = array.get(t).element(index) else { throw!(t, NullPointerException) };
                let element = element.handle();
                elements::fill(t, element, location)
            })
        })
    }
);
