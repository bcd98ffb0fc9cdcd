//! The flags that act. A row's comment is its entry in docs/flags.md; `UPDATE_DOCS=1 cargo test -p rjvm-options`
//! rewrites that page.

use std::ffi::OsString;

super::flags! {
    /// The largest heap, in bytes (`-Xmx`). Unless set, it follows from `MaxRAMPercentage`.
    "MaxHeapSize" => max_heap_size: usize = 0;
    /// The heap that is committed at start (`-Xms`). Unless set, it follows from `InitialRAMPercentage`.
    "InitialHeapSize" => initial_heap_size: usize = 0;
    /// The heap never shrinks below this (`-Xms`).
    "MinHeapSize" => min_heap_size: usize = 0;
    /// The collector aims to keep the heap below this, and passes it only to avoid a stall.
    "SoftMaxHeapSize" => soft_max_heap_size: usize = 0;
    /// The largest young generation (`-Xmn`). 0 leaves it to the collector.
    "MaxNewSize" => max_new_size: usize = 0;
    /// The smallest young generation (`-Xmn`) of Serial, Parallel, CMS and G1. 0 leaves it to the collector.
    "NewSize" => new_size: usize = 0;
    /// Their old generation's size over their young one's. G1 heeds it only if it is given.
    "NewRatio" => new_ratio: usize = 2;
    /// Their eden's size over that of one of the two survivor spaces.
    "SurvivorRatio" => survivor_ratio: usize = 8, valid 1..;
    /// The memory from which the heap is sized. Unless set, the machine's, or the container's limit.
    "MaxRAM" => max_ram: usize = 0;
    /// The largest heap, as a percentage of `MaxRAM`.
    "MaxRAMPercentage" => max_ram_percentage: f64 = 25.0, valid 0.0..=100.0;
    /// Replaces `MaxRAMPercentage` where it gives a heap under 128 MiB.
    "MinRAMPercentage" => min_ram_percentage: f64 = 50.0, valid 0.0..=100.0;
    /// The initial heap, as a percentage of `MaxRAM`. At 0 the heap starts small, and grows with need.
    "InitialRAMPercentage" => initial_ram_percentage: f64 = 0.0, valid 0.0..=100.0;
    /// Size the heap and the thread pools by the limits of the process's cgroup.
    "UseContainerSupport" => use_container_support: bool = true;
    /// The number of processors that the VM uses and reports. -1 asks the system.
    "ActiveProcessorCount" => requested_processor_count: i32 = -1;
    /// The limit on direct buffers, in bytes. 0 means the largest heap.
    "MaxDirectMemorySize" => max_direct_memory_size: usize = 0;
    /// The limit on class metadata, in bytes.
    "MaxMetaspaceSize" => max_metaspace_size: usize = usize::MAX;
    /// The stack of a Java thread, in KiB (`-Xss`).
    "ThreadStackSize" => thread_stack_kib: u32 = 1024, valid 0..=1048576;

    /// Collect with ZGC. Turning it off, with no other collector named, selects G1.
    "UseZGC" => use_z_gc: bool = true;
    /// Collect in pauses, on one thread. [collectors.md](collectors.md) compares this and the next four.
    "UseSerialGC" => use_serial_gc: bool = false;
    /// Collect in pauses, on `ParallelGCThreads`.
    "UseParallelGC" => use_parallel_gc: bool = false;
    /// Collect the young generation in pauses, and mark and sweep the old one concurrently.
    "UseConcMarkSweepGC" => use_conc_mark_sweep_gc: bool = false;
    /// Evacuate both generations in pauses of about `MaxGCPauseMillis`, and mark the old one concurrently.
    "UseG1GC" => use_g1_gc: bool = false;
    /// Collect concurrently, with one generation.
    "UseShenandoahGC" => use_shenandoah_gc: bool = false;
    /// Threads that work in a pause. Unless set, one for each processor up to 8, and five for every eight beyond.
    "ParallelGCThreads" => parallel_gc_threads: u32 = 0, valid 0..=1024;
    /// G1's goal for its young and mixed pauses.
    "MaxGCPauseMillis" => max_gc_pause_millis: u64 = 200, valid 1..;
    /// G1 starts to mark when the old generation takes this percentage of the largest heap, if not before.
    "InitiatingHeapOccupancyPercent" => initiating_heap_occupancy_percent: u32 = 45, valid 0..=100;
    /// Likewise CMS, as a percentage of the old generation's largest size. -1 means 92.
    "CMSInitiatingOccupancyFraction" => cms_initiating_occupancy_fraction: i32 = -1, valid -1..=100;
    /// Have G1 and CMS answer `System.gc()` with a concurrent cycle, not with a full pause.
    "ExplicitGCInvokesConcurrent" => explicit_gc_invokes_concurrent: bool = false;
    /// Threads that work beside the application. Unless set, one for every four processors, and all while a thread
    /// stalls.
    "ConcGCThreads" => conc_gc_threads: u32 = 0, valid 0..=1024;
    /// Start a collection at least this often, in seconds. 0 leaves it to the allocation rate.
    "ZCollectionInterval" => z_collection_interval: f64 = 0.0, valid 0.0..;
    /// Twice as much keeps twice the room for what is allocated while a cycle runs, so cycles start sooner.
    "ZAllocationSpikeTolerance" => z_allocation_spike_tolerance: f64 = 2.0, valid 0.0..=1000.0;
    /// Return unused heap memory to the system.
    "ZUncommit" => z_uncommit: bool = true;
    /// The seconds that memory stays unused before it is returned.
    "ZUncommitDelay" => z_uncommit_delay: u64 = 300;
    /// Commit and touch the initial heap before `main` runs.
    "AlwaysPreTouch" => always_pre_touch: bool = false;
    /// The most young collections that an object survives before it is promoted.
    "MaxTenuringThreshold" => max_tenuring_threshold: u32 = 15, valid 0..=16;
    /// The milliseconds that a soft reference outlives its last use, for each free MiB of heap.
    "SoftRefLRUPolicyMSPerMB" => soft_millis_per_free_mib: u32 = 1000;
    /// Make `System.gc()` do nothing.
    "DisableExplicitGC" => disable_explicit_gc: bool = false;
    /// Make the heap's stale views inaccessible, so that a missed barrier faults at once. Slow; meant for tests.
    "ZVerifyViews" => z_verify_views: bool = false;
    /// Walk and check the whole heap in every collection. Slow; meant for tests.
    "VerifyHeap" => verify_heap: bool = false;

    /// The highest tier: 0 is the interpreter, 1 to 3 the baseline compiler, 4 the optimizer.
    "TieredStopAtLevel" => tiered_stop_at_level: u32 = 4, valid 0..=4;
    /// The calls that a method is interpreted for, before the baseline compiler takes it.
    "Tier3InvocationThreshold" => baseline_call_threshold: i32 = 100, valid 0..;
    /// Likewise, the iterations of its loops.
    "Tier3BackEdgeThreshold" => baseline_loop_threshold: i32 = 1000, valid 0..;
    /// The calls that a method is profiled for, before the optimizer takes it.
    "Tier4InvocationThreshold" => optimizer_call_threshold: i32 = 2000, valid 0..;
    /// Likewise, the iterations of its loops.
    "Tier4BackEdgeThreshold" => optimizer_loop_threshold: i32 = 20000, valid 0..;
    /// Let a thread run on while the optimizer compiles its method.
    "BackgroundCompilation" => background_compilation: bool = true;
    /// Make optimized code deoptimize now and then, for no reason. Slow; meant for tests.
    "DeoptimizeALot" => deoptimize_a_lot: bool = false;
    /// Check the optimizer's graph after each pass, and its register allocation. Slow; meant for tests.
    "VerifyOptimizer" => verify_optimizer: bool = false;
    /// Print the optimizer's graph after each pass, for each method whose signature contains this text.
    "PrintOptimizerGraphs" => print_optimizer_graphs: OsString = OsString::new();
    /// The limit on generated code, in bytes.
    "ReservedCodeCacheSize" => reserved_code_cache_size: usize = 240 << 20, valid 2097152..=2147483648;
    /// Name generated code in `/tmp/perf-PID.map`, for Linux's `perf`.
    "WritePerfMap" => write_perf_map: bool = false;
    /// The same as `WritePerfMap`.
    "DumpPerfMapAtExit" => dump_perf_map_at_exit: bool = false;
    /// Print a line for each method that is compiled.
    "PrintCompilation" => print_compilation: bool = false;

    /// Verify the classes that are not the JDK's own.
    "BytecodeVerificationRemote" => verify_remote: bool = true;
    /// Verify the boot loader's classes, and all in the JDK's module image (`-Xverify:all`).
    "BytecodeVerificationLocal" => verify_local: bool = false;
    /// Link lambdas, string concatenation, record methods and pattern switches in the VM, which is quicker than the
    /// class library at it.
    "UseBuiltinBootstraps" => use_builtin_bootstraps: bool = true;
    /// The most frames in an exception's stack trace. 0 means all.
    "MaxJavaStackTraceDepth" => max_java_stack_trace_depth: u32 = 1024, valid 0..=1073741823;
    /// Record a stack trace in each exception.
    "StackTraceInThrowable" => stack_trace_in_throwable: bool = true;
    /// Say in a `NullPointerException` what was null.
    "ShowCodeDetailsInExceptionMessages" => show_code_details_in_exception_messages: bool = true;
    /// The largest `Integer` that boxing takes from a cache. 0 leaves it to the class library, which says 127.
    "AutoBoxCacheMax" => auto_box_cache_max: u32 = 0, valid 0..=2147483647;
    /// Leave SIGHUP, SIGINT, SIGTERM and SIGQUIT alone (`-Xrs`).
    "ReduceSignalUsage" => reduce_signal_usage: bool = false;

    /// Exit with status 3 when the heap is first exhausted.
    "ExitOnOutOfMemoryError" => exit_on_out_of_memory_error: bool = false;
    /// Abort with a crash report when the heap is first exhausted.
    "CrashOnOutOfMemoryError" => crash_on_out_of_memory_error: bool = false;
    /// A shell command to run when the heap is first exhausted. `%p` stands for the process id. May be repeated.
    "OnOutOfMemoryError" => on_out_of_memory_error: OsString = OsString::new();
    /// Write a heap dump when the heap is first exhausted.
    "HeapDumpOnOutOfMemoryError" => heap_dump_on_out_of_memory_error: bool = false;
    /// The file or directory for that dump. Unless set, `java_pid%p.hprof`.
    "HeapDumpPath" => heap_dump_path: OsString = OsString::new();
    /// Compress that dump with gzip at this level, and add `.gz` to its default name. 0 leaves it plain.
    "HeapDumpGzipLevel" => heap_dump_gzip_level: u32 = 0, valid 0..=9;
    /// A shell command to run after a crash report is written. May be repeated.
    "OnError" => on_error: OsString = OsString::new();
    /// Where a crash report goes. Unless set, `hs_err_pid%p.log`.
    "ErrorFile" => error_file: OsString = OsString::new();

    /// Publish the counters by which `jps`, `jcmd` and `jstat` find the VM, in `/tmp/hsperfdata_USER`.
    "UsePerfData" => use_perf_data: bool = true;
    /// The same as `-XX:-UsePerfData`.
    "PerfDisableSharedMem" => perf_disable_shared_mem: bool = false;
    /// Refuse `jcmd`, `jstack`, `jmap` and `jinfo`.
    "DisableAttachMechanism" => disable_attach_mechanism: bool = false;
    /// Let tools load agents. Passing the flag also silences the JDK's warning when one does.
    "EnableDynamicAgentLoading" => enable_dynamic_agent_loading: bool = true;
    /// Listen for those tools from the start, not from their first request.
    "StartAttachListener" => start_attach_listener: bool = false;

    /// The same as `-Xlog:gc`.
    "PrintGC" => print_gc: bool = false;
    /// The same as `-Xlog:gc*`.
    "PrintGCDetails" => print_gc_details: bool = false;
    /// Add the `java.util.concurrent` locks that threads hold to the dump of SIGQUIT.
    "PrintConcurrentLocks" => print_concurrent_locks: bool = false;
    /// Add a class histogram to that dump.
    "PrintClassHistogram" => print_class_histogram: bool = false;
    /// Print every flag's default, and exit.
    "PrintFlagsInitial" => print_flags_initial: bool = false;
    /// Print each `-XX` option at start.
    "PrintVMOptions" => print_vm_options: bool = false;
    /// Print every flag's value at start.
    "PrintFlagsFinal" => print_flags_final: bool = false;
    /// Print the flags that differ from their defaults at start.
    "PrintCommandLineFlags" => print_command_line_flags: bool = false;
    /// Pass over unknown options, where they would stop the VM.
    "IgnoreUnrecognizedVMOptions" => ignore_unrecognized_vm_options: bool = false;
}
