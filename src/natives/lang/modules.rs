//! The module graph, which the class library builds and the VM enforces.

use rjvm_classfile::{descriptor, mutf8};
use rjvm_runtime::modules::{self, To};
use rjvm_runtime::{Handle, JavaResult, Thread, throw};

use crate::export::Utf8String;
use crate::exports;
use crate::to_java;

fn add_exports(t: &mut Thread, from: Handle, package: &[u8], to: To) -> JavaResult<()> {
    modules::add_exports(t, from, &descriptor::with_slashes(package), to);
    Ok(())
}

exports!(
    fn JVM_DefineModule(
        t: &mut Thread,
        module: Handle,
        is_open: bool,
        version: Option<Utf8String>,
        location: Option<Utf8String>,
        packages: Option<Handle>,
    ) -> JavaResult<()> {
        let names = packages.into_iter().flat_map(|packages| packages.get(t).object_elements());
        let names = names.map(|name| Some(descriptor::with_slashes(&name?.string_modified_utf8())));
        let Some(packages) = names.collect() else { throw!(t, IllegalArgumentException, "Bad package name") };
        let text = |text: Option<Utf8String>| text.map(|text| mutf8::to_string(&text).into_owned());
        modules::define(t, module, is_open, text(version), text(location), packages)
    }

    fn JVM_SetBootLoaderUnnamedModule(t: &mut Thread, module: Handle) -> JavaResult<()> {
        modules::set_boot_unnamed(t, module)
    }

    fn JVM_AddReadsModule(t: &mut Thread, from: Handle, to: Option<Handle>) -> JavaResult<()> {
        modules::add_reads(t, from, to);
        Ok(())
    }

    fn JVM_AddModuleExports(t: &mut Thread, from: Handle, package: Utf8String, to: Handle) -> JavaResult<()> {
        add_exports(t, from, &package, To::Module(to))
    }

    fn JVM_AddModuleExportsToAll(t: &mut Thread, from: Handle, package: Utf8String) -> JavaResult<()> {
        add_exports(t, from, &package, To::All)
    }

    fn JVM_AddModuleExportsToAllUnnamed(t: &mut Thread, from: Handle, package: Utf8String) -> JavaResult<()> {
        add_exports(t, from, &package, To::AllUnnamed)
    }

    fn JVM_GetSystemPackage(t: &mut Thread, package: Utf8String) -> JavaResult<Option<Handle>> {
        to_java::string(t, modules::boot_package_source(&package).as_deref())
    }

    fn JVM_GetSystemPackages(t: &mut Thread) -> JavaResult<Handle> {
        to_java::strings(t, &modules::boot_packages())
    }
);
