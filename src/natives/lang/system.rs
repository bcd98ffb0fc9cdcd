//! `System` and `Runtime`: clocks, memory figures, properties and exit.

use std::ffi::{CString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use nix::sys::time::TimeSpec;
use nix::time::ClockId;
use rjvm_classfile::descriptor;
use rjvm_runtime::well_known::STRING;
use rjvm_runtime::{Handle, JavaResult, KnownMethod, Thread, Thrown, vm};

use crate::export::{Env, Unused};
use crate::jni::locals::in_native_frame;
use crate::jni::references::JniReference;
use crate::to_java::{self, known_class};
use crate::{exports, exports_without_env, library};

pub const NANOS_PER_SECOND: i64 = 1_000_000_000;

static SET_PROPERTY: KnownMethod =
    KnownMethod::new("java/util/Properties", "setProperty", "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;");

known_class!(directives = "java/lang/AssertionStatusDirectives" {
    CLASSES: Ref = "classes",
    CLASS_ENABLED: Ref = "classEnabled",
    PACKAGES: Ref = "packages",
    PACKAGE_ENABLED: Ref = "packageEnabled",
    DEFAULT: bool = "deflt",
});

fn now(clock: ClockId) -> TimeSpec {
    clock.now().expect("Linux has both clocks")
}

// These need no thread, and read none of the arguments that C passes.

#[unsafe(no_mangle)]
pub extern "C" fn JVM_CurrentTimeMillis() -> i64 {
    let time = now(ClockId::CLOCK_REALTIME);
    time.tv_sec() * 1000 + time.tv_nsec() / 1_000_000
}

#[unsafe(no_mangle)]
pub extern "C" fn JVM_NanoTime() -> i64 {
    let time = now(ClockId::CLOCK_MONOTONIC);
    time.tv_sec() * NANOS_PER_SECOND + time.tv_nsec()
}

/// The nanoseconds since `offset_seconds`, or -1 if that is too far away.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetNanoTimeAdjustment(_env: Env, _class: *const c_void, offset_seconds: i64) -> i64 {
    let time = now(ClockId::CLOCK_REALTIME);
    let seconds = time.tv_sec().checked_sub(offset_seconds).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * NANOS_PER_SECOND + time.tv_nsec())
}

macro_rules! queries {
    ($($name:ident: $type:ty = $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> $type {
            $value
        }
    )*};
}

queries! {
    JVM_TotalMemory: i64 = vm().heap.statistics().committed as i64;
    JVM_MaxMemory: i64 = vm().heap.statistics().max as i64;
    JVM_FreeMemory: i64 = {
        let heap = vm().heap.statistics();
        heap.committed.saturating_sub(heap.used) as i64
    };
    JVM_MaxObjectInspectionAge: i64 = {
        let heap = vm().heap.statistics();
        heap.old.last_cycle_end.max(heap.full.last_cycle_end).unwrap_or(vm().started).elapsed().as_millis() as i64
    };
    JVM_ActiveProcessorCount: i32 = vm().options.flags.active_processor_count as i32;
    JVM_IsPreviewEnabled: bool = vm().options.enable_preview;
    JVM_IsFinalizationEnabled: bool = vm().options.flags.finalization;
    JVM_IsUseContainerSupport: bool = vm().options.flags.use_container_support;
    JVM_IsContainerized: bool = rjvm_options::is_containerized();
}

/// Decodes bytes from the command line or the environment, as libjava decodes file names.
fn platform_string(t: &mut Thread, bytes: &[u8]) -> JavaResult<Handle> {
    type NewString = unsafe extern "C" fn(Env, *const c_char) -> JniReference;
    let function = library::jdk_function(t, "java", c"JNU_NewStringPlatform")?;
    let text = CString::new(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).expect("cut at the first NUL");
    let env = t.jni_env();
    // SAFETY: that is the function's declaration in libjava. It runs in native state, and returns a local reference.
    let string = unsafe {
        let new_string = std::mem::transmute::<*mut c_void, NewString>(function);
        in_native_frame(t, |t| t.blocked(|| new_string(env, text.as_ptr()))).resolve(t)
    };
    string.ok_or(Thrown)
}

fn platform_strings(t: &mut Thread, texts: &[&[u8]]) -> JavaResult<Handle> {
    to_java::array(t, &STRING, texts, |t, text| platform_string(t, text))
}

fn vm_arguments() -> Vec<&'static [u8]> {
    vm().options.vm_arguments.iter().map(|argument| argument.as_bytes()).collect()
}

/// The dotted names of `directives`, and their statuses.
fn directive_arrays(
    t: &mut Thread,
    directives: &[rjvm_options::AssertionDirective],
) -> JavaResult<[Option<Handle>; 2]> {
    let (names, statuses): (Vec<_>, Vec<_>) =
        directives.iter().map(|directive| (descriptor::with_dots(&directive.name), directive.enabled)).unzip();
    Ok([Some(to_java::strings(t, &names)?), Some(t.new_array_of(&statuses)?)])
}

exports_without_env!(
    fn JVM_GC(t: &mut Thread) -> JavaResult<()> {
        vm().collect(t);
        Ok(())
    }
);

#[unsafe(no_mangle)]
extern "C" fn JVM_Halt(status: i32) -> ! {
    vm().halt(status)
}

exports!(
    fn JVM_ArrayCopy(
        t: &mut Thread,
        _class: Unused,
        source: Option<Handle>,
        source_start: i32,
        target: Option<Handle>,
        target_start: i32,
        length: i32,
    ) -> JavaResult<()> {
        t.array_copy(source, source_start, target, target_start, length)
    }

    fn JVM_GetProperties(t: &mut Thread) -> JavaResult<Handle> {
        let texts: Vec<&[u8]> = vm().options.properties.iter().flat_map(|(key, value)| [&key[..], value]).collect();
        platform_strings(t, &texts)
    }

    fn JVM_GetVmArguments(t: &mut Thread) -> JavaResult<Handle> {
        platform_strings(t, &vm_arguments())
    }

    fn JVM_InitAgentProperties(t: &mut Thread, properties: Handle) -> JavaResult<Handle> {
        let command = vm().options.property("sun.java.command").unwrap_or_default();
        let arguments = vm_arguments().join(&b' ');
        for (key, value) in [("sun.java.command", command), ("sun.jvm.flags", b""), ("sun.jvm.args", &arguments)] {
            let (key, value) = (t.new_string(key)?, platform_string(t, value)?);
            SET_PROPERTY.call(t, &[properties.into(), key.into(), value.into()])?;
        }
        Ok(properties)
    }

    fn JVM_GetTemporaryDirectory(t: &mut Thread) -> JavaResult<Handle> {
        t.new_string(super::perf::TOOLS_DIRECTORY)
    }

    fn JVM_AssertionStatusDirectives(t: &mut Thread, _class: Unused) -> JavaResult<Handle> {
        use directives::*;
        let assertions = &vm().options.assertions;
        let [classes, class_enabled] = directive_arrays(t, &assertions.classes)?;
        let [packages, package_enabled] = directive_arrays(t, &assertions.packages)?;
        let fields = [
            (&CLASSES, classes),
            (&CLASS_ENABLED, class_enabled),
            (&PACKAGES, packages),
            (&PACKAGE_ENABLED, package_enabled),
        ];
        let result = to_java::object(t, &CLASS, &fields)?;
        result.get(t).set(&DEFAULT, assertions.user_default);
        Ok(result)
    }
);
