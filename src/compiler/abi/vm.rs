//! What the compiler asks of the VM.

use super::{MethodHeader, Site};

/// A field of a JDK class that intrinsics use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownField {
    /// Injected: the address of the class.
    ClassVmClass,
    /// Injected: the `*const MethodHeader`. `linkToVirtual` and `linkToInterface` dispatch on its `vtable_index`.
    MemberNameVmTarget,
    MethodHandleForm,
    LambdaFormVmEntry,
    ReferenceReferent,
}

impl KnownField {
    /// The names of the class and of the field.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::ClassVmClass => ("java/lang/Class", "vmclass"),
            Self::MemberNameVmTarget => ("java/lang/invoke/MemberName", "vmtarget"),
            Self::MethodHandleForm => ("java/lang/invoke/MethodHandle", "form"),
            Self::LambdaFormVmEntry => ("java/lang/invoke/LambdaForm", "vmentry"),
            Self::ReferenceReferent => ("java/lang/ref/Reference", "referent"),
        }
    }
}

/// The VM, as the baseline compiler and the intrinsics see it. No method may reach a safepoint.
pub trait VmView {
    /// The offset of a field, or `None` if its class is not loaded.
    fn field_offset(&self, field: KnownField) -> Option<u32>;

    /// Links a site of `method`, if that takes no loading, no initialization and no Java code.
    fn try_link(&self, method: &MethodHeader, site: &Site);

    /// Whether an agent may redefine methods, so that none may be inlined.
    fn methods_may_change(&self) -> bool {
        false
    }

    /// Whether `class` stays loaded for as long as `method` does, so that its code may embed the class's address.
    fn outlives(&self, class: u32, method: &MethodHeader) -> bool;

    /// The method that a virtual or interface call of `resolved` selects on `receiver_class`, unless the call fails.
    fn select(&self, receiver_class: u32, resolved: &MethodHeader) -> Option<&MethodHeader>;
}
