//! The runtime's half of running generated code.
//!
//! Code is made by the compilers and kept in the [`code_cache`]. A method gets what it runs from at its [`first_call`],
//! and [`tiering`] decides when it is compiled, and when [`optimized`]. Generated code calls back through the
//! [`runtime_entries`], for [`site_linking`] and [`implicit_exceptions`] above all. Whatever reads or rewrites its
//! frames goes through [`stack`].

mod baseline_view;
mod builtin_call;
pub mod code_cache;
mod compile_log;
pub mod continuations;
mod first_call;
mod implicit_exceptions;
pub mod optimized;
mod profiled_methods;
pub mod redefined_methods;
mod runtime_entries;
pub(crate) mod site_linking;
pub mod stack;
mod tiering;
mod upcall;

use std::fmt::Display;
use std::io;
use std::sync::OnceLock;

use rjvm_compiler::SharedCode;
use rjvm_compiler::abi::{MachineCode, Stubs};
use rjvm_options::Options;

pub use builtin_call::Arguments;
use code_cache::perf_map::PerfMap;
use code_cache::{Blob, CodeCache, CodeKind};
use compile_log::CompileLog;
pub use first_call::MethodState;
use profiled_methods::ProfiledMethods;
use tiering::Tiering;
pub use upcall::upcall;

use crate::vm;

/// The generated code of the whole VM.
pub struct Execution {
    pub code: &'static CodeCache,
    pub stubs: Stubs,
    pub tiering: Tiering,
    pub compilations: CompileLog,
    pub(crate) profiled: ProfiledMethods,
    pub optimizer: optimized::Optimizer,
    perf_map: OnceLock<PerfMap>,
}

impl Execution {
    /// Reserves the code cache, and generates the stubs and the interpreter.
    pub fn new(options: &Options) -> io::Result<Execution> {
        let flags = &options.flags;
        let code = CodeCache::reserve(flags.reserved_code_cache_size, flags.write_perf_map)?;
        let shared = SharedCode::generate(&runtime_entries::ENTRIES);
        let installed = code.install(&shared.code, CodeKind::Stub).ok_or(io::ErrorKind::OutOfMemory)?;
        let start = installed.keep_forever();
        let perf_map = flags.write_perf_map.then(PerfMap::create).transpose()?;
        let perf_map = perf_map.inspect(|map| map.add_shared(&shared, start)).map(OnceLock::from).unwrap_or_default();
        Ok(Execution {
            code,
            stubs: shared.stubs_at(start),
            tiering: Tiering::new(flags),
            compilations: CompileLog::default(),
            profiled: ProfiledMethods::default(),
            optimizer: Default::default(),
            perf_map,
        })
    }

    /// The entry of a method that has not been called yet.
    pub fn prepare_stub(&self) -> usize {
        self.stubs.prepare
    }

    /// Installs for good a stub that only saves time, and gives its entry. `None` if methods find no room either.
    pub fn install_optional_stub(&self, code: &MachineCode, name: &dyn Display) -> Option<usize> {
        let installed = self.code.has_room_for(code).then(|| self.code.install(code, CodeKind::Stub))??;
        self.name_code(&installed, name);
        Some(installed.keep_forever())
    }

    /// Tells profilers what a piece of code is.
    pub fn name_code(&self, code: &Blob, name: &dyn Display) {
        if let Some(map) = self.perf_map.get() {
            map.add(code.addresses.clone(), name);
        }
    }
}

/// The addresses of the code that all methods share.
#[inline]
pub fn stubs() -> &'static Stubs {
    &vm().execution.stubs
}
