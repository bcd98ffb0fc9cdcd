//! The JVMTI function table, in the order of `jvmti.h`. A function that rjvm lacks says so when it is called.

use super::{functions, refuse};

#[repr(transparent)]
pub struct Table([*const (); 156]);

// SAFETY: code is immutable.
unsafe impl Sync for Table {}

macro_rules! table {
    (@slot $name:ident $function:ident) => { functions::$function as *const () };
    (@slot $name:ident) => {{
        // In the C calling convention a callee may ignore its arguments.
        extern "C" fn missing() -> functions::Error {
            refuse(concat!("function ", stringify!($name)))
        }
        missing as *const ()
    }};
    ($($name:ident $(= $function:ident)?)*) => { Table([$(table!(@slot $name $($function)?)),*]) };
}

pub static TABLE: Table = table! {
    reserved1 SetEventNotificationMode = set_event_notification_mode GetAllModules GetAllThreads SuspendThread
    ResumeThread StopThread InterruptThread GetThreadInfo GetOwnedMonitorInfo GetCurrentContendedMonitor RunAgentThread
    GetTopThreadGroups GetThreadGroupInfo GetThreadGroupChildren GetFrameCount GetThreadState GetCurrentThread
    GetFrameLocation NotifyFramePop GetLocalObject GetLocalInt GetLocalLong GetLocalFloat GetLocalDouble SetLocalObject
    SetLocalInt SetLocalLong SetLocalFloat SetLocalDouble CreateRawMonitor DestroyRawMonitor RawMonitorEnter
    RawMonitorExit RawMonitorWait RawMonitorNotify RawMonitorNotifyAll SetBreakpoint ClearBreakpoint
    GetNamedModule = get_named_module SetFieldAccessWatch ClearFieldAccessWatch SetFieldModificationWatch
    ClearFieldModificationWatch IsModifiableClass = is_modifiable_class Allocate = allocate Deallocate = deallocate
    GetClassSignature GetClassStatus GetSourceFileName GetClassModifiers GetClassMethods GetClassFields
    GetImplementedInterfaces IsInterface IsArrayClass GetClassLoader GetObjectHashCode GetObjectMonitorUsage
    GetFieldName GetFieldDeclaringClass GetFieldModifiers IsFieldSynthetic GetMethodName GetMethodDeclaringClass
    GetMethodModifiers ClearAllFramePops GetMaxLocals GetArgumentsSize GetLineNumberTable GetMethodLocation
    GetLocalVariableTable SetNativeMethodPrefix SetNativeMethodPrefixes = set_native_method_prefixes GetBytecodes
    IsMethodNative IsMethodSynthetic GetLoadedClasses = get_loaded_classes
    GetClassLoaderClasses = get_class_loader_classes PopFrame ForceEarlyReturnObject ForceEarlyReturnInt
    ForceEarlyReturnLong ForceEarlyReturnFloat ForceEarlyReturnDouble ForceEarlyReturnVoid
    RedefineClasses = redefine_classes GetVersionNumber GetCapabilities = get_capabilities GetSourceDebugExtension
    IsMethodObsolete SuspendThreadList ResumeThreadList AddModuleReads AddModuleExports AddModuleOpens AddModuleUses
    AddModuleProvides IsModifiableModule GetAllStackTraces GetThreadListStackTraces
    GetThreadLocalStorage = get_thread_local_storage SetThreadLocalStorage = set_thread_local_storage GetStackTrace
    reserved105 GetTag SetTag ForceGarbageCollection IterateOverObjectsReachableFromObject IterateOverReachableObjects
    IterateOverHeap IterateOverInstancesOfClass reserved113 GetObjectsWithTags FollowReferences IterateThroughHeap
    reserved117 SuspendAllVirtualThreads ResumeAllVirtualThreads SetJNIFunctionTable GetJNIFunctionTable
    SetEventCallbacks = set_event_callbacks GenerateEvents GetExtensionFunctions GetExtensionEvents
    SetExtensionEventCallback DisposeEnvironment = dispose_environment GetErrorName GetJLocationFormat
    GetSystemProperties GetSystemProperty SetSystemProperty GetPhase = get_phase GetCurrentThreadCpuTimerInfo
    GetCurrentThreadCpuTime GetThreadCpuTimerInfo GetThreadCpuTime GetTimerInfo GetTime
    GetPotentialCapabilities = get_potential_capabilities reserved141 AddCapabilities = add_capabilities
    RelinquishCapabilities GetAvailableProcessors GetClassVersionNumbers GetConstantPool
    GetEnvironmentLocalStorage = get_environment_local_storage
    SetEnvironmentLocalStorage = set_environment_local_storage
    AddToBootstrapClassLoaderSearch = add_to_bootstrap_class_loader_search SetVerboseFlag
    AddToSystemClassLoaderSearch = add_to_system_class_loader_search RetransformClasses = retransform_classes
    GetOwnedMonitorStackDepthInfo GetObjectSize = get_object_size GetLocalInstance SetHeapSamplingInterval
};
