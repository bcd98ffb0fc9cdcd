//! The system properties that the VM supplies. The class library adds those of the platform and the user.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use crate::error::warn;
use crate::{Jdk, Mode, Options, Task, VM_NAME};

const SYSTEM_LIBRARY_PATH: &[u8] = b"/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib";

/// What follows `jdk.module.` in the properties that only module options may set.
const MODULE_OPTIONS: &[&str] = &[
    "addexports",
    "addmods",
    "addopens",
    "addreads",
    "enable.native.access",
    "illegal.native.access",
    "limitmods",
    "patch",
    "path",
    "upgrade.path",
];

#[derive(Default)]
pub(crate) struct Properties {
    values: BTreeMap<Vec<u8>, Vec<u8>>,
    /// How many values each numbered property has.
    counts: BTreeMap<&'static str, usize>,
    wants_management_agent: bool,
}

impl Properties {
    pub fn set(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.values.insert(name.as_ref().into(), value.as_ref().into());
    }

    /// Sets `name.0`, then `name.1`, and so on.
    pub fn add(&mut self, name: &'static str, value: &[u8]) {
        let count = self.counts.entry(name).or_default();
        self.values.insert(format!("{name}.{count}").into(), value.into());
        *count += 1;
    }

    /// Applies a `-D`.
    pub fn define(&mut self, name: &[u8], value: &[u8]) {
        let is_module_option = |rest: &[u8]| {
            MODULE_OPTIONS.iter().any(|option| matches!(rest.strip_prefix(option.as_bytes()), Some([] | [b'.', ..])))
        };
        if name.strip_prefix(b"jdk.module.").is_some_and(is_module_option) {
            return warn(format_args!("Ignoring -D{}, which is reserved for internal use", name.escape_ascii()));
        }
        self.wants_management_agent |= name.starts_with(b"com.sun.management");
        self.set(name, value);
    }

    fn set_default(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.values.entry(name.into()).or_insert_with(|| value.as_ref().into());
    }

    /// Adds the VM's own properties. `home` is the JDK-shaped folder whose `bin/java` is rjvm.
    pub fn complete(mut self, options: &Options, jdk: &Jdk, home: &Path) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.describe_vm(options, jdk);
        self.set_default("java.home", home.as_os_str().as_encoded_bytes());
        self.set_default("java.class.path", "");
        let inherited = env::var_os("LD_LIBRARY_PATH").map(|path| [path.as_encoded_bytes(), b":"].concat());
        self.set_default("java.library.path", [&inherited.unwrap_or_default(), SYSTEM_LIBRARY_PATH].concat());
        let mut boot_libraries = vec![jdk.path.join("lib").into_os_string().into_encoded_bytes()];
        boot_libraries.extend(self.values.remove(b"sun.boot.library.path".as_slice()));
        self.set("sun.boot.library.path", boot_libraries.join(&b':'));

        if let Task::Main(program) = &options.launch.task {
            let words = std::iter::once(program.name()).chain(options.launch.arguments.iter().map(AsRef::as_ref));
            self.set("sun.java.command", words.collect::<Vec<_>>().join(" ".as_ref()).as_encoded_bytes());
        }
        if !options.boot_class_path_append.is_empty() {
            let paths: Vec<_> = options.boot_class_path_append.iter().map(|path| path.as_os_str()).collect();
            self.set("jdk.boot.class.path.append", paths.join(":".as_ref()).as_encoded_bytes());
        }
        if options.flags.max_direct_memory_size != 0 {
            self.set("sun.nio.MaxDirectMemorySize", options.flags.max_direct_memory_size.to_string());
        }
        if options.flags.auto_box_cache_max != 0 {
            self.set("java.lang.Integer.IntegerCache.high", options.flags.auto_box_cache_max.to_string());
        }
        if self.wants_management_agent {
            self.add("jdk.module.addmods", b"jdk.management.agent");
        }
        self.values.into_iter().collect()
    }

    fn describe_vm(&mut self, options: &Options, jdk: &Jdk) {
        self.set("java.vm.specification.name", "Java Virtual Machine Specification");
        self.set("java.vm.specification.vendor", "Oracle Corporation");
        self.set("java.vm.specification.version", Jdk::FEATURE);
        self.set("java.vm.name", VM_NAME);
        self.set("java.vm.vendor", "The rjvm project");
        self.set("java.vm.version", format!("{}-rjvm-{}", jdk.version, env!("CARGO_PKG_VERSION")));
        self.set("jdk.debug", "release");
        self.set_default("sun.java.launcher", "SUN_STANDARD");
        let mode = match options.flags.mode {
            Mode::Mixed => "mixed mode",
            Mode::Interpreted => "interpreted mode",
            Mode::Compiled => "compiled mode",
        };
        self.set("java.vm.info", mode);
        if options.flags.mode != Mode::Interpreted {
            self.set("sun.management.compiler", "rjvm 64-Bit Tiered Compilers");
        }
    }
}
