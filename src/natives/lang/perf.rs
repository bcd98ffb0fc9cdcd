//! `jdk.internal.perf.Perf`: the library's own counters, and a view of another VM's.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::atomic::AtomicI64;

use memmap2::Mmap;
use parking_lot::Mutex;
use rjvm_runtime::{Arguments, JavaResult, KnownField, Thread, Value, throw, vm};

use super::required;
use crate::to_java;

pub const TEMPORARY_DIRECTORY: &str = "/tmp";

static BUFFER_ADDRESS: KnownField<i64> = KnownField::new("java/nio/Buffer", "address");
/// The counter files that are attached, by address.
static ATTACHED: Mutex<BTreeMap<i64, Mmap>> = Mutex::new(BTreeMap::new());

/// Counters last as long as the process.
pub fn create_long(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let counter = Box::leak(Box::new(AtomicI64::new(arguments.long(4))));
    to_java::direct_buffer(t, counter.as_ptr() as i64, size_of::<i64>())
}

pub fn create_byte_array(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let mut bytes = required(t, arguments, 4)?.get(t).elements::<i8>().to_vec();
    let Ok(length) = usize::try_from(arguments.int(5)) else { throw!(t, IllegalArgumentException) };
    bytes.resize(length, 0);
    to_java::direct_buffer(t, bytes.leak().as_mut_ptr() as i64, length)
}

/// Maps the counter file of a process, or of this one for 0. It is in the directory of whichever user runs it.
pub fn attach(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let process = Some(arguments.int(1) as u32).filter(|&id| id != 0).unwrap_or(std::process::id());
    let map = t.blocked(|| {
        let users = std::fs::read_dir(TEMPORARY_DIRECTORY).ok()?.flatten();
        let mut users = users.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"hsperfdata_"));
        let file = users.find_map(|user| File::open(user.path().join(process.to_string())).ok())?;
        // SAFETY: Rust never reads the mapping, which the other process goes on writing.
        unsafe { Mmap::map(&file) }.ok()
    });
    let Some(map) = map else { throw!(t, IllegalArgumentException, "Process not found") };
    let (address, length) = (map.as_ptr() as i64, map.len());
    ATTACHED.lock().insert(address, map);
    to_java::direct_buffer(t, address, length)
}

pub fn detach(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    ATTACHED.lock().remove(&required(t, arguments, 1)?.get(t).get(&BUFFER_ADDRESS));
    Ok(Value::Void)
}

pub fn counter(_: &mut Thread, _: Arguments) -> JavaResult<Value> {
    Ok((vm().started.elapsed().as_nanos() as i64).into())
}
