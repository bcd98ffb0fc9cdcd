//! What `java.lang` and its subpackages ask of the VM, but for [`reflect`](crate::reflect) and
//! [`stacks`](crate::stacks).
//!
//! Most of it arrives through libjava, as `JVM_*` exports. The natives that libjava lacks are builtins, and so are the
//! hot ones, which then skip JNI. A builtin and its export share their logic.

mod class_loading;
mod classes;
mod fixed_answers;
mod method_handles;
mod modules;
mod object;
pub(crate) mod perf;
mod references;
pub(crate) mod signals;
pub(crate) mod system;
mod threads;

use rjvm_runtime::Value;

use crate::builtin::{BuiltinTable, class_argument, do_nothing, required};
use crate::builtins;

pub const BUILTINS: BuiltinTable = builtins! {
    "java/lang/Object" {
        "<init>" => object::construct,
        "getClass" => |t, args| Ok(args.this().class(t).mirror(t).handle().into()),
        "hashCode" => |t, args| Ok(args.this().get(t).identity_hash().into()),
        "clone" => |t, args| t.clone_object(args.this()).map(Into::into),
        "notify" => |t, args| t.notify(args.this(), false).map(Into::into),
        "notifyAll" => |t, args| t.notify(args.this(), true).map(Into::into),
        "wait0" => |t, args| t.wait_or_unmount(args.this(), args.long(1)).map(Into::into),
    }
    "java/lang/System" {
        "arraycopy" => |t, args| {
            t.array_copy(args.handle(0), args.int(1), args.handle(2), args.int(3), args.int(4)).map(Into::into)
        },
        "identityHashCode" => |t, args| Ok(object::identity_hash(t, args.handle(0)).into()),
    }
    "java/lang/String" {
        "intern" => |t, args| t.intern(args.this()).map(Into::into),
    }
    "java/lang/Class" {
        "isInstance" => classes::is_instance,
        "isAssignableFrom" => classes::is_assignable_from,
        "getSuperclass" => classes::superclass,
        "isHidden" => |t, args| Ok(class_argument(t, args, 0)?.is_hidden().into()),
    }
    "java/lang/Thread" {
        "currentThread" => |t, _| Ok(t.java_thread().handle().into()),
        "currentCarrierThread" => |t, _| Ok(t.carrier().handle().into()),
        "setCurrentThread" => |t, args| {
            let thread = required(t, args, 1)?;
            t.set_java_thread(thread.get(t));
            Ok(().into())
        },
        "scopedValueCache" => |t, _| Ok(threads::scoped_value_cache(t).into()),
        "setScopedValueCache" => |t, args| {
            threads::set_scoped_value_cache(t, args.handle(0));
            Ok(Value::Void)
        },
        "ensureMaterializedForStackWalk" => do_nothing,
        "holdsLock" => |t, args| required(t, args, 0).map(|object| t.holds_lock(object.get(t)).into()),
        "yield0" => |t, _| {
            t.blocked(std::thread::yield_now);
            Ok(Value::Void)
        },
    }
    "java/lang/VirtualThread" {
        "notifyJvmtiStart" => do_nothing,
        "notifyJvmtiEnd" => do_nothing,
        "notifyJvmtiMount" => do_nothing,
        "notifyJvmtiUnmount" => do_nothing,
        "notifyJvmtiDisableSuspend" => do_nothing,
    }
    "java/lang/ref/Reference" {
        "refersTo0" => references::refers_to_builtin,
        "clear0" => references::clear_builtin,
    }
    "java/lang/ref/PhantomReference" {
        "refersTo0" => references::refers_to_builtin,
        "clear0" => references::clear_builtin,
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => |t, args| Ok(classes::access_flags(class_argument(t, args, 0)?).into()),
    }
    "java/lang/invoke/MethodHandleNatives" {
        "registerNatives" => do_nothing,
        "init" => method_handles::init,
        "expand" => method_handles::expand,
        "resolve" => method_handles::resolve,
        "objectFieldOffset" => |t, args| method_handles::field_offset(t, args, false),
        "staticFieldOffset" => |t, args| method_handles::field_offset(t, args, true),
        "staticFieldBase" => method_handles::static_field_base,
        "getMemberVMInfo" => method_handles::member_vm_info,
        "setCallSiteTargetNormal" => method_handles::set_call_site_target,
        "setCallSiteTargetVolatile" => method_handles::set_call_site_target,
        // The VM publishes no constants for the library to compare with its own.
        "getNamedCon" => |_, _| Ok(0.into()),
    }
    "java/lang/invoke/MethodHandle" {
        "invoke" => method_handles::refuse_reflective_call,
        "invokeExact" => method_handles::refuse_reflective_call,
    }
    "jdk/internal/jimage/NativeImageBuffer" {
        // The initializer only loads libjimage, for the other method.
        "<clinit>" => do_nothing,
        "getNativeMap" => class_loading::image_buffer,
    }
    "jdk/internal/perf/Perf" {
        "registerNatives" => do_nothing,
        "createLong" => perf::create_long,
        "createByteArray" => perf::create_byte_array,
        "attach0" => perf::attach,
        "detach" => perf::detach,
        "highResCounter" => perf::counter,
        "highResFrequency" => |_, _| Ok(system::NANOS_PER_SECOND.into()),
    }
};
