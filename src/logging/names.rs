//! The words of `-Xlog`: tags, levels and decorators. They are HotSpot's, so that its log settings carry over.

/// Declares an enum whose variants are spelled in lower case on the command line and in the log.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident: $($variant:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];
            const NAMES: &[&str] = &[$(stringify!($variant)),*];

            pub fn name(self) -> String {
                Self::NAMES[self as usize].to_ascii_lowercase()
            }

            pub fn parse(word: &str) -> Option<Self> {
                Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(word)).map(|at| Self::ALL[at])
            }
        }
    };
}

words! {
    /// How much a line matters. A selection takes the lines of its level and above; no line has the level `Off`.
    Level: Trace Debug Info Warning Error Off
}

words! {
    /// A bracketed field before each line. They are printed in this order, however they were asked for.
    Decorator: Time Utctime Uptime Timemillis Uptimemillis Timenanos Uptimenanos Hostname Pid Tid Level Tags
}

impl Decorator {
    pub(crate) fn abbreviation(self) -> &'static str {
        ["t", "utc", "u", "tm", "um", "tn", "un", "hn", "p", "ti", "l", "tg"][self as usize]
    }
}

words! {
    /// What a line is about. Tags that rjvm never writes are accepted too.
    Tag:
    Add Age Alloc Annotation Aot Arguments Array Attach Barrier Blocks Bot Breakpoint Bytecode Cause Cds Census
    Class Classhisto Cleanup Codecache Compaction Compilation Condy Constantpool Constraints Container
    Continuations Coops Cpu Cset Data Datacreation Dcmd Decoder Defaultmethods Deoptimization Dependencies Director
    Dump Dynamic Ergo Event Exceptions Exit Fastlock Finalizer Fingerprint Free Freelist Gc Handshake Hashtables
    Heap Heapdump Humongous Ihop Iklass Indy Init Inlinecache Inlining Install Interpreter Itables Jfr Jit Jmethod
    Jni Jvmci Jvmti Lambda Library Link Liveness Load Loader Logging Malloc Map Mark Marking Membername Memops
    Metadata Metaspace Methodcomparator Methodhandles Methodtrace Mirror Mmu Module Monitorinflation
    Monitormismatch Monitortable Native Nestmates Nmethod Nmt Normalize Numa Objecttagging Obsolete Oldobject Oom
    Oopmap Oops Oopstorage Os Owner Page Pagesize Parser Patch Path Perf Periodic Phases Plab Placeholders Preempt
    Preorder Preview Promotion Ptrqueue Purge Record Redefine Ref Refine Region Reloc Remset Resolve Safepoint
    Sampling Scavenge Sealed Setting Smr Stackbarrier Stackmap Stacktrace Stackwalk Start Startup Startuptime State
    Stats Streaming Stringdedup Stringtable Stubs Subclass Survivor Suspend Sweep Symboltable System Table Task
    Thread Throttle Timer Tlab Tracking Training Trimnative Unload Unmap Unshareable Update Valuebasedclasses
    Verification Verify Vmmutex Vmoperation Vmthread Vtables Vtablestubs
}
