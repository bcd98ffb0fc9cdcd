//! The text of the diagnostic commands that only describe the VM.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Write;

use rjvm_collector::Collector;
use rjvm_runtime::{JavaResult, KnownField, KnownMethod, Loader, Ref, Thread, vm};

use crate::memory_pools::{Pool, Usage, collector};
use crate::{flags, property};

const FINALIZER_ROW: &str = "java/lang/ref/FinalizerHistogram$Entry";
static FINALIZER_ROWS: KnownMethod = KnownMethod::new(
    "java/lang/ref/FinalizerHistogram",
    "getFinalizerHistogram",
    "()[Ljava/lang/ref/FinalizerHistogram$Entry;",
);
static ROW_COUNT: KnownField<i32> = KnownField::new(FINALIZER_ROW, "instanceCount");
static ROW_CLASS: KnownField<Ref> = KnownField::new(FINALIZER_ROW, "className");

pub fn heap_summary() -> String {
    let Usage { used, committed, max } = Usage::of_heap();
    let [used, committed, max] = [used, committed, max.unwrap_or_default()].map(|size| size >> 20);
    let name = match collector() {
        Collector::Z => "ZHeap".into(),
        Collector::G1 => "garbage-first heap".into(),
        other => format!("{} heap", other.name()),
    };
    let pools = Pool::all().into_iter().rev().filter(|pool| pool.is_heap());
    let pools: Vec<_> = pools.map(|pool| format!("{} {}M", pool.name(), pool.usage().used >> 20)).collect();
    let (pools, metadata) = (pools.join(", "), Pool::Metaspace.usage().used >> 10);
    format!(
        " {name:15} used {used}M, capacity {committed}M, max capacity {max}M\n  {pools}\n \
         Metaspace       used {metadata}K\n"
    )
}

pub fn command_line() -> String {
    let options = vm().options.vm_arguments.join(" ".as_ref());
    let [command, class_path] = ["sun.java.command", "java.class.path"].map(property);
    format!(
        "VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {class_path}\n",
        options.display()
    )
}

pub fn version() -> String {
    format!("{} version {}\nJDK {}\n", property("java.vm.name"), property("java.vm.version"), vm().options.java_version)
}

pub fn code_cache() -> String {
    let (pool, compilations) = (Pool::Code, vm().execution.compilations.count());
    let [size, used, peak] = [vm().execution.code.capacity(), pool.usage().used, pool.peak().used].map(|it| it >> 10);
    format!(
        "CodeCache: size={size}Kb used={used}Kb max_used={peak}Kb free={}Kb\n compilations={compilations}\n",
        size - used
    )
}

pub fn mappings() -> String {
    std::fs::read_to_string("/proc/self/maps").unwrap_or_default()
}

/// What a report of a problem should come with.
pub fn overview() -> String {
    let (flags, collector) = (flags::current().changed(), vm().heap.phases());
    let heap = format!("Heap:\n{}Collector: {collector}\n", heap_summary());
    [version(), command_line(), format!("Flags: {flags}\n"), heap, code_cache(), format!("Mappings:\n{}", mappings())]
        .join("\n")
}

pub fn finalizer_queue(t: &mut Thread) -> JavaResult<String> {
    let rows = FINALIZER_ROWS.call(t, &[])?.object().expect("the library returns an array").get(t);
    if rows.length() == 0 {
        return Ok("No instances waiting for finalization found\n".into());
    }
    let mut text = format!("Unreachable instances waiting for finalization\n#instances  class name\n{:-<23}\n", "");
    for row in rows.object_elements().flatten() {
        _ = writeln!(text, "{:10}  {}", row.get(&ROW_COUNT), crate::text_in(row, &ROW_CLASS));
    }
    Ok(text)
}

/// Each loader's classes, and the bytes of their class files. A loader is named by its identity hash.
pub fn class_loaders(t: &Thread) -> String {
    let mut by_loader: HashMap<*const Loader, (&Loader, usize, usize)> = HashMap::new();
    for (class, file) in vm().classes.all(t).into_iter().filter_map(|class| Some((class, class.file()?))) {
        let (_, classes, bytes) = by_loader.entry(class.loader()).or_insert((class.loader(), 0, 0));
        (*classes, *bytes) = (*classes + 1, *bytes + file.bytes().len());
    }
    let mut rows: Vec<_> = by_loader.into_values().collect();
    rows.sort_by_key(|&(_, _, bytes)| Reverse(bytes));
    let mut text = format!("{:18} {:>8} {:>10}  Type\n", "ClassLoader", "Classes", "Bytes");
    for &(loader, classes, bytes) in &rows {
        let object = loader.object(t).map(|object| object.get(t));
        let kind = object.map_or("<boot class loader>".into(), |object| object.class().to_string());
        _ = writeln!(text, "{:#018x} {classes:8} {bytes:10}  {kind}", object.map_or(0, |it| it.identity_hash()));
    }
    let (classes, bytes) = rows.iter().fold((0, 0), |sum, row| (sum.0 + row.1, sum.1 + row.2));
    text + &format!("Total = {:<10} {classes:8} {bytes:10}\n", rows.len())
}
