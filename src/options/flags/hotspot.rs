//! HotSpot's flags that rjvm accepts without acting on them, so that start scripts carry over.

use super::Value;

/// A flag that describes the VM. It can be read, and setting it changes nothing.
pub struct Fact {
    pub name: &'static str,
    pub type_name: &'static str,
    pub value: Value,
}

const fn truth(name: &'static str, value: bool) -> Fact {
    Fact { name, type_name: "bool", value: Value::Bool(value) }
}

const fn number(name: &'static str, value: i128) -> Fact {
    Fact { name, type_name: "uint", value: Value::Integer(value) }
}

/// Libraries and start scripts read these. The G1 rows are HotSpot's defaults: Elasticsearch does not start without them.
pub static FACTS: [Fact; 12] = [
    truth("UseZGC", true),
    truth("UseG1GC", false),
    truth("UseParallelGC", false),
    truth("UseSerialGC", false),
    truth("UseShenandoahGC", false),
    truth("UseCompressedOops", false),
    truth("UseCompressedClassPointers", true),
    truth("UseCompactObjectHeaders", true),
    number("ObjectAlignmentInBytes", 8),
    number("G1HeapRegionSize", 0),
    number("G1ReservePercent", 10),
    number("InitiatingHeapOccupancyPercent", 45),
];

/// Flags that ask for something visible that rjvm lacks, so that turning one on earns a warning.
pub(crate) const UNSUPPORTED: &[(&str, &str)] = &[
    ("UseG1GC UseParallelGC UseSerialGC UseShenandoahGC UseEpsilonGC", "rjvm has one collector, and uses it"),
    ("StartFlightRecording FlightRecorder FlightRecorderOptions", "rjvm has no flight recorder"),
    ("ArchiveClassesAtExit DumpLoadedClassList AOTCacheOutput", "rjvm writes no class archive"),
    ("EnableJVMCI UseJVMCICompiler", "rjvm has no JVMCI"),
    ("CheckJNICalls", "rjvm has no checked JNI"),
    ("PrintNMTStatistics", "rjvm does not track native memory"),
    ("HeapDumpBeforeFullGC HeapDumpAfterFullGC HeapDumpGzipLevel", "rjvm writes no such heap dump"),
];

/// Every flag of HotSpot 25 that is not in rjvm's table, and whether it is a boolean.
pub(crate) fn without_effect() -> impl Iterator<Item = (&'static str, bool)> {
    let words = include_str!("hotspot.txt").split_ascii_whitespace();
    let flags = words.map(|word| word.strip_suffix('=').map_or((word, true), |name| (name, false)));
    flags.filter(|(name, _)| super::Flags::row(name).is_none())
}
