//! The `java` command line and the table of flags.
//!
//! Arguments are bytes, as the kernel passes them: the class library decodes them, by the locale.

#![forbid(unsafe_code)]

mod assertions;
pub mod flags;

use std::ffi::OsString;
use std::path::PathBuf;

pub use assertions::{AssertionDirective, Assertions};
pub use flags::{Flags, Mode};

/// Everything that the command line and the environment say about one run of the VM.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The JDK whose classes and native libraries the VM runs: it has `lib/modules` and `lib/libjava.so`.
    pub java_home: PathBuf,
    pub flags: Flags,
    /// The system properties that the VM hands to the class library, each name once: the VM's own (`java.home`,
    /// `java.vm.*`, `java.class.path`, the library paths), every `-D`, and those that other options imply.
    pub properties: Vec<(Vec<u8>, Vec<u8>)>,
    /// What `RuntimeMXBean.getInputArguments` reports.
    pub vm_arguments: Vec<OsString>,
    pub assertions: Assertions,
    /// Directories and jars that the boot loader searches after the JDK's modules.
    pub boot_class_path_append: Vec<PathBuf>,
    /// For each patched module, the directories and jars that are searched before it.
    pub patch_modules: Vec<(Vec<u8>, Vec<PathBuf>)>,
    pub enable_preview: bool,
    /// The `-Xlog` arguments, and those that older logging flags stand for, in order.
    pub log: Vec<OsString>,
    pub launch: Launch,
}

impl Options {
    /// The value of a system property.
    pub fn property(&self, name: &str) -> Option<&[u8]> {
        self.properties.iter().find(|(key, _)| key == name.as_bytes()).map(|(_, value)| value.as_slice())
    }
}

/// What to do once the VM has booted.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: Option<Program>,
    /// The arguments of `main`.
    pub arguments: Vec<OsString>,
}

/// Where `main` is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    Class(OsString),
    Jar(OsString),
    /// `module` or `module/class`.
    Module(OsString),
    /// A source file, which is the first of the arguments.
    Source,
}
