//! `jdk.internal.perf.Perf`: the library's own counters, and a view of another VM's.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::atomic::AtomicI64;

use memmap2::Mmap;
use parking_lot::Mutex;
use rjvm_runtime::{Arguments, JavaResult, Thread, Value, throw, vm};

use crate::builtin::required;
use crate::direct_buffer;

/// Where tools look for a VM's attach socket and counters, whatever `java.io.tmpdir` says.
pub const TOOLS_DIRECTORY: &str = "/tmp";

/// The counter files that are attached, by address.
static ATTACHED: Mutex<BTreeMap<i64, Mmap>> = Mutex::new(BTreeMap::new());

/// Counters last as long as the process.
pub fn create_long(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let counter = Box::leak(Box::new(AtomicI64::new(arguments.long(4))));
    direct_buffer::wrap(t, counter.as_ptr() as i64, size_of::<i64>() as i64).map(Into::into)
}

pub fn create_byte_array(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let mut bytes = required(t, arguments, 4)?.get(t).elements::<i8>().to_vec();
    let Ok(length) = usize::try_from(arguments.int(5)) else { throw!(t, IllegalArgumentException) };
    bytes.resize(length, 0);
    direct_buffer::wrap(t, bytes.leak().as_mut_ptr() as i64, length as i64).map(Into::into)
}

/// Maps the counter file of a process, or of this one for 0. It is in the directory of whichever user runs it.
pub fn attach(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let process = Some(arguments.int(1) as u32).filter(|&id| id != 0).unwrap_or(std::process::id());
    let map = t.blocked(|| {
        let users = std::fs::read_dir(TOOLS_DIRECTORY).ok()?.flatten();
        let mut users = users.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"hsperfdata_"));
        let file = users.find_map(|user| File::open(user.path().join(process.to_string())).ok())?;
        // SAFETY: Rust never reads the mapping, which the other process goes on writing.
        unsafe { Mmap::map(&file) }.ok()
    });
    let Some(map) = map else { throw!(t, IllegalArgumentException, "Process not found") };
    let (address, length) = (map.as_ptr() as i64, map.len());
    ATTACHED.lock().insert(address, map);
    direct_buffer::wrap(t, address, length as i64).map(Into::into)
}

pub fn detach(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    let address = direct_buffer::address(required(t, arguments, 1)?.get(t));
    ATTACHED.lock().remove(&address);
    Ok(Value::Void)
}

pub fn counter(_: &mut Thread, _: Arguments) -> JavaResult<Value> {
    Ok((vm().started.elapsed().as_nanos() as i64).into())
}
