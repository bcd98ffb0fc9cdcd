//! Fields that the VM adds to classes of the JDK. Neither bytecode nor reflection can see them.

const OBJECT: &str = "Ljava/lang/Object;";

/// The name and descriptor of each field that the boot class `name` gains.
pub fn injected_fields(name: &[u8]) -> &'static [(&'static str, &'static str)] {
    match name {
        // The class; the mirror itself, for code to load through a barrier; the newest array of constants.
        b"java/lang/Class" => &[("vmclass", "J"), ("vmself", OBJECT), ("vmconstants", OBJECT)],
        // The loader; a list of what lives as long as it does.
        b"java/lang/ClassLoader" => &[("vmloader", "J"), ("vmkept", OBJECT)],
        b"java/lang/Module" => &[("vmmodule", "J")],
        b"java/lang/invoke/MemberName" => &[("vmtarget", "J"), ("vmindex", "J")],
        b"java/lang/invoke/ResolvedMethodName" => &[("vmtarget", "J")],
        // A suspended continuation's stack; what it is stopped at a monitor for.
        b"jdk/internal/vm/StackChunk" => &[("vmframes", OBJECT), ("vmstop", "J")],
        _ => &[],
    }
}
