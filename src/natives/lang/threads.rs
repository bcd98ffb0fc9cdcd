//! The natives of `Thread`.

use rjvm_runtime::well_known::THREAD;
use rjvm_runtime::{Handle, JavaResult, Obj, Thread, set_native_name, vm};

use crate::export::Unused;
use crate::exports;
use crate::to_java;

pub fn scoped_value_cache(t: &Thread) -> Option<Handle> {
    t.scoped_value_cache().map(Obj::handle)
}

pub fn set_scoped_value_cache(t: &Thread, cache: Option<Handle>) {
    t.set_scoped_value_cache(cache.map(|cache| cache.get(t)));
}

exports!(
    fn JVM_StartThread(t: &mut Thread, thread: Handle) -> JavaResult<()> {
        t.start_thread(thread)
    }

    fn JVM_Interrupt(t: &mut Thread, thread: Handle) -> JavaResult<()> {
        t.interrupt(thread.get(t));
        Ok(())
    }

    /// The library calls this for the current thread only.
    fn JVM_SetNativeThreadName(t: &mut Thread, _thread: Unused, name: Handle) -> JavaResult<()> {
        set_native_name(&name.get(t).string_lossy());
        Ok(())
    }

    fn JVM_CurrentThread(t: &mut Thread, _class: Unused) -> JavaResult<Handle> {
        Ok(t.java_thread().handle())
    }

    fn JVM_CurrentCarrierThread(t: &mut Thread, _class: Unused) -> JavaResult<Handle> {
        Ok(t.carrier().handle())
    }

    fn JVM_SetCurrentThread(t: &mut Thread, _carrier: Unused, thread: Handle) -> JavaResult<()> {
        t.set_java_thread(thread.get(t));
        Ok(())
    }

    fn JVM_ScopedValueCache(t: &mut Thread, _class: Unused) -> JavaResult<Option<Handle>> {
        Ok(scoped_value_cache(t))
    }

    fn JVM_SetScopedValueCache(t: &mut Thread, _class: Unused, cache: Option<Handle>) -> JavaResult<()> {
        set_scoped_value_cache(t, cache);
        Ok(())
    }

    fn JVM_SleepNanos(t: &mut Thread, _class: Unused, nanos: i64) -> JavaResult<()> {
        t.sleep(nanos)
    }

    fn JVM_GetAllThreads(t: &mut Thread, _class: Unused) -> JavaResult<Handle> {
        let threads = t.platform_threads();
        to_java::array(t, &THREAD, &threads, |_, &thread| Ok(thread))
    }
);

#[unsafe(no_mangle)]
extern "C" fn JVM_Yield() {
    std::thread::yield_now();
}

/// The address of the counter from which the library takes thread ids.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetNextThreadIdOffset() -> i64 {
    vm().threads.next_id_address() as i64
}
