//! Makes the executable stand in for `libjvm.so`.
//!
//! The JDK's native libraries name `libjvm.so` as a dependency. glibc finds it among the loaded objects by SONAME, so
//! they bind to this executable's exports, and HotSpot's library is never mapped.

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    let exports = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join("jvm.map");
    fs::write(&exports, "SUNWprivate_1.1 { global: JVM_*; JNI_*; jio_*; local: *; };\n").expect("OUT_DIR is writable");
    println!("cargo::rustc-link-arg-bins=-Wl,-soname,libjvm.so,--export-dynamic");
    println!("cargo::rustc-link-arg-bins=-Wl,--version-script={}", exports.display());
    println!("cargo::rerun-if-changed=build.rs");
}
