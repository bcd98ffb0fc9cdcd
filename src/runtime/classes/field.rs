//! A field of a loaded class.

use std::fmt;

use rjvm_classfile::{AccessFlags, BasicType, FieldInfo, VmAnnotations, mutf8};

use crate::Class;

pub struct Field {
    pub(super) name: &'static [u8],
    pub(super) descriptor: &'static [u8],
    pub(super) class: u32,
    pub(super) offset: u32,
    pub(super) index: u32,
    pub(super) flags: AccessFlags,
    pub(super) annotations: VmAnnotations,
    pub(super) kind: BasicType,
}

impl PartialEq for Field {
    fn eq(&self, other: &Field) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Field {}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class(), mutf8::to_string(self.name))
    }
}

impl Field {
    /// The declaring class.
    #[inline]
    pub fn class(&self) -> &'static Class {
        // SAFETY: a field is freed with its class.
        unsafe { Class::at(self.class) }
    }

    pub fn name(&self) -> &[u8] {
        self.name
    }

    pub fn descriptor(&self) -> &[u8] {
        self.descriptor
    }

    #[inline]
    pub fn basic_type(&self) -> BasicType {
        self.kind
    }

    /// From the start of an instance or, for a static field, of the mirror.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// Where a static field is, for as long as its class is loaded.
    pub fn static_address(&self) -> usize {
        assert!(self.is_static());
        self.class().header.mirror + self.offset()
    }

    /// The position in the class file.
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// `None` for an injected field.
    pub fn info(&self) -> Option<&'static FieldInfo> {
        self.class().file()?.fields().get(self.index())
    }

    pub fn access_flags(&self) -> u16 {
        self.flags.bits()
    }

    pub fn flags(&self) -> AccessFlags {
        self.flags
    }

    pub fn annotations(&self) -> VmAnnotations {
        self.annotations
    }

    pub fn is_static(&self) -> bool {
        self.flags.is_static()
    }

    pub fn is_volatile(&self) -> bool {
        self.flags.is_volatile()
    }

    pub fn is_final(&self) -> bool {
        self.flags.is_final()
    }

    /// Whether reflection too refuses to write the field.
    pub fn is_trusted_final(&self) -> bool {
        self.is_final() && (self.is_static() || self.class().is_hidden() || self.class().is_record())
    }
}
