//! The memory that holds generated code.
//!
//! The cache is a file in memory, mapped once, to read and execute. Code goes in by writing to the file, so no address
//! of it is ever writable. It is one reservation, which keeps all code within a near call of the stubs.
//!
//! Lookup by pc takes no lock: a table has a pointer to the [`Blob`] for each granule.
//! Invariant: whoever owns an [`Installed`] drops it only once no frame returns into it and no thread can enter it.

mod free_ranges;
mod instruction_cache;
pub(super) mod perf_map;

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::os::unix::fs::FileExt;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use memmap2::{Mmap, MmapOptions, MmapRaw};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::mman::{MRemapFlags, mremap};
use parking_lot::{Mutex, RwLock};
use rjvm_compiler::abi::{MachineCode, SideTable};

use self::free_ranges::FreeRanges;
use super::optimized::Optimized;

/// The unit of allocation. Raising it shrinks the table and wastes more after each method.
const GRANULE: usize = 128;

/// Compiled methods leave one part in so many of the cache to stubs. A method can be interpreted instead, but the stubs
/// of method handles have no substitute.
const STUB_SHARE: usize = 16;

/// What a piece of code is, with what it takes to read its frames.
pub enum CodeKind {
    /// Code that has no frame of its own, or one that [`Stubs`](rjvm_compiler::abi::Stubs) describes.
    Stub,
    Baseline(SideTable),
    Optimized(Box<Optimized>),
}

/// One piece of code in the cache.
pub struct Blob {
    pub addresses: Range<usize>,
    pub kind: CodeKind,
}

pub struct CodeCache {
    writer: RwLock<Writer>,
    memory: Mmap,
    /// An `AtomicPtr<Blob>` for each granule.
    table: MmapRaw,
    /// In granules.
    free: Mutex<FreeRanges>,
    used: AtomicUsize,
    removals: AtomicUsize,
}

/// The file through which code is written.
struct Writer {
    file: File,
    /// Where the cache starts in it.
    origin: usize,
}

impl Writer {
    fn write(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, (self.origin + offset) as u64)
    }
}

fn shared(size: usize) -> io::Result<(Mmap, Writer)> {
    let file = File::from(memfd_create(c"rjvm-code", MFdFlags::MFD_CLOEXEC)?);
    // SAFETY: the mapping is only executed, never read as Rust data, and only where the file has been written.
    Ok((unsafe { MmapOptions::new().len(size).map_exec(&file) }?, Writer { file, origin: 0 }))
}

/// Such memory is written as a debugger does it, through the file of the process's own memory.
fn anonymous(size: usize) -> io::Result<(Mmap, Writer)> {
    let memory = MmapOptions::new().len(size).no_reserve_swap().map_anon()?.make_exec()?;
    let writer = Writer { file: File::options().write(true).open("/proc/self/mem")?, origin: memory.as_ptr().addr() };
    Ok((memory, writer))
}

impl CodeCache {
    /// Reserves `size` bytes for good. Memory is taken as code arrives.
    ///
    /// `perf` looks up only anonymous memory in its map of names, so `for_perf` takes that.
    pub fn reserve(size: usize, for_perf: bool) -> io::Result<&'static CodeCache> {
        instruction_cache::register()?;
        let granules = size / GRANULE;
        let (memory, writer) = if for_perf { anonymous(granules * GRANULE) } else { shared(granules * GRANULE) }?;
        let table = MmapOptions::new().len(granules * size_of::<usize>()).no_reserve_swap().map_anon()?.into();
        let mut free = FreeRanges::default();
        free.give(0..granules);
        Ok(Box::leak(Box::new(CodeCache {
            writer: RwLock::new(writer),
            memory,
            table,
            free: Mutex::new(free),
            used: AtomicUsize::new(0),
            removals: AtomicUsize::new(0),
        })))
    }

    /// Turns the cache into what `for_perf` gives, under the threads that are running its code.
    pub fn make_anonymous(&self) -> io::Result<()> {
        let (mut writer, size) = (self.writer.write(), self.capacity());
        if writer.origin == self.base() {
            return Ok(());
        }
        let mut code = vec![0; writer.file.metadata()?.len() as usize];
        writer.file.read_exact_at(&mut code, 0)?;
        let (copy, new_writer) = anonymous(size)?;
        new_writer.write(0, &code)?;
        // SAFETY: the copy is mapped and readable.
        unsafe { instruction_cache::synchronize(new_writer.origin..new_writer.origin + code.len()) };
        let [from, to] = [&copy, &self.memory].map(|memory| NonNull::from(&memory[..]).cast());
        // SAFETY: the copy replaces the same bytes in one step, and the lock keeps them the same.
        unsafe { mremap(from, size, size, MRemapFlags::MREMAP_MAYMOVE | MRemapFlags::MREMAP_FIXED, Some(to)) }?;
        std::mem::forget(copy);
        *writer = Writer { origin: self.base(), ..new_writer };
        Ok(())
    }

    /// The bytes that the cache can hold.
    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    /// The bytes that code takes now.
    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    /// Whether `code` fits without the share that is left to stubs.
    pub(super) fn has_room_for(&self, code: &MachineCode) -> bool {
        self.used() + code.size() <= self.capacity() - self.capacity() / STUB_SHARE
    }

    /// Makes `code` executable, or returns `None` if there is no room.
    pub fn install(&'static self, code: &MachineCode, kind: CodeKind) -> Option<Installed> {
        if !matches!(kind, CodeKind::Stub) && !self.has_room_for(code) {
            return None;
        }
        let granules = self.free.lock().take(granules_for(code.size()))?;
        self.used.fetch_add(granules.len() * GRANULE, Ordering::Relaxed);
        let offset = granules.start * GRANULE;
        let start = self.base() + offset;
        let blob = NonNull::from(Box::leak(Box::new(Blob { addresses: start..start + code.size(), kind })));
        self.table()[granules].iter().for_each(|entry| entry.store(blob.as_ptr(), Ordering::Release));
        let installed = Installed { cache: self, blob };
        let mut bytes = vec![0; code.size()];
        code.copy_to(&mut bytes, start);
        self.writer.read().write(offset, &bytes).ok()?;
        // SAFETY: the file now covers that part of the mapping.
        unsafe { instruction_cache::synchronize(installed.addresses.clone()) };
        Some(installed)
    }

    /// Writes `byte` at some offsets in installed code. Every thread sees the change after its next safepoint.
    pub fn patch(&self, code: Range<usize>, offsets: impl Iterator<Item = usize>, byte: u8) {
        for offset in offsets {
            self.writer
                .read()
                .write(code.start - self.base() + offset, &[byte])
                .expect("the page is in memory already");
        }
        // SAFETY: the code is installed.
        unsafe { instruction_cache::synchronize(code) };
    }

    /// The code that `pc` is in, or is the last return address of.
    ///
    /// # Safety
    /// If `pc` is in the cache, its code stays installed for `'a`, as that of a frame does.
    #[inline]
    pub unsafe fn find<'a>(&self, pc: usize) -> Option<&'a Blob> {
        let entry = self.table().get(pc.wrapping_sub(self.base()) / GRANULE)?;
        // SAFETY: an entry is null or points at the blob of installed code, which the caller keeps so.
        unsafe { entry.load(Ordering::Acquire).as_ref() }
    }

    /// How often code has been freed. While this stays the same, so does the code at each address in use.
    #[inline]
    pub(crate) fn removals(&self) -> usize {
        self.removals.load(Ordering::Relaxed)
    }

    pub(super) fn base(&self) -> usize {
        self.memory.as_ptr() as usize
    }

    fn table(&self) -> &[AtomicPtr<Blob>] {
        // SAFETY: the mapping is aligned, starts as null pointers, and is used in no other way.
        unsafe { std::slice::from_raw_parts(self.table.as_mut_ptr().cast(), self.table.len() / size_of::<usize>()) }
    }
}

/// Counts one byte more, since a call at the very end returns to it.
fn granules_for(size: usize) -> usize {
    (size + 1).div_ceil(GRANULE)
}

/// Owns a piece of code. Dropping it frees the memory for other code.
pub struct Installed {
    cache: &'static CodeCache,
    blob: NonNull<Blob>,
}

// SAFETY: this is a `Box<Blob>` that the table also points at, and a blob is immutable.
unsafe impl Send for Installed {}
// SAFETY: as above.
unsafe impl Sync for Installed {}

impl Installed {
    /// Gives up the right to free the code, and returns its start.
    pub fn keep_forever(self) -> usize {
        std::mem::ManuallyDrop::new(self).addresses.start
    }
}

impl Deref for Installed {
    type Target = Blob;

    fn deref(&self) -> &Blob {
        // SAFETY: `self` owns the blob.
        unsafe { self.blob.as_ref() }
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        let first = (self.addresses.start - self.cache.base()) / GRANULE;
        let granules = first..first + granules_for(self.addresses.len());
        self.cache.table()[granules.clone()].iter().for_each(|entry| entry.store(ptr::null_mut(), Ordering::Release));
        self.cache.used.fetch_sub(granules.len() * GRANULE, Ordering::Relaxed);
        self.cache.removals.fetch_add(1, Ordering::Relaxed);
        self.cache.free.lock().give(granules);
        // SAFETY: `install` leaked this box, and the table no longer points at it.
        drop(unsafe { Box::from_raw(self.blob.as_ptr()) });
    }
}

#[cfg(test)]
mod tests {
    use rjvm_compiler::abi::Stubs;
    use rjvm_compiler::masm::{MacroAssembler, RESULT};

    use super::*;

    fn returning(value: i32) -> MachineCode {
        let mut masm = MacroAssembler::new(&Stubs::default());
        masm.mov(RESULT, value);
        masm.ret();
        masm.finish()
    }

    fn run(code: &Installed) -> i32 {
        // SAFETY: the code only sets the result register, which is C's too, and returns.
        unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(code.addresses.start)() }
    }

    #[test]
    fn freed_code_is_forgotten_and_its_memory_runs_new_code() {
        let cache = CodeCache::reserve(4096, true).unwrap();
        // SAFETY: no blob outlives the call.
        let start_of = |pc| unsafe { cache.find(pc) }.map(|blob| blob.addresses.start);
        let [first, second] = [1, 2].map(|value| cache.install(&returning(value), CodeKind::Stub).unwrap());
        let start = first.addresses.start;
        assert_eq!((run(&first), run(&second)), (1, 2));
        assert_eq!((start_of(first.addresses.end), start_of(start - 1)), (Some(start), None));
        drop(first);
        assert_eq!(start_of(start), None);
        let third = cache.install(&returning(3), CodeKind::Stub).unwrap();
        assert_eq!((third.addresses.start, run(&third)), (start, 3));
    }

    #[test]
    fn code_outlives_a_change_to_anonymous_memory() {
        let cache = CodeCache::reserve(4096, false).unwrap();
        let before = cache.install(&returning(1), CodeKind::Stub).unwrap();
        cache.make_anonymous().unwrap();
        let after = cache.install(&returning(2), CodeKind::Stub).unwrap();
        assert_eq!((run(&before), run(&after)), (1, 2));
    }

    #[test]
    fn methods_leave_room_for_stubs() {
        let cache = CodeCache::reserve(32 * GRANULE, false).unwrap();
        let fill = |kind: fn() -> CodeKind| Vec::from_iter(std::iter::from_fn(|| cache.install(&returning(0), kind())));
        let methods = fill(|| CodeKind::Baseline(SideTable::default()));
        let stubs = fill(|| CodeKind::Stub);
        assert_eq!((methods.len(), stubs.len(), cache.used()), (30, 2, cache.capacity()));
    }
}
