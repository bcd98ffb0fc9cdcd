//! Fields and methods. Each is a few indices, so its accessors take the class file that declares it.

use std::ops::Deref;

use crate::{AccessFlags, Attributes, ClassFile, Code, MethodParameter, Table, VmAnnotations, descriptor};

/// What fields and methods have in common.
#[derive(Clone, Copy, Debug)]
pub struct MemberInfo {
    pub flags: AccessFlags,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub(crate) attributes_offset: u32,
}

impl MemberInfo {
    #[inline]
    pub fn name<'a>(&self, file: &'a ClassFile) -> &'a [u8] {
        file.utf8(self.name_index).unwrap_or_default()
    }

    #[inline]
    pub fn descriptor<'a>(&self, file: &'a ClassFile) -> &'a [u8] {
        file.utf8(self.descriptor_index).unwrap_or_default()
    }

    /// The way to the generic signature and the annotations.
    pub fn attributes<'a>(&self, file: &'a ClassFile) -> Attributes<'a> {
        Attributes::new(file, file.reader_at(self.attributes_offset))
    }

    pub fn vm_annotations(&self, file: &ClassFile) -> VmAnnotations {
        self.attributes(file).vm_annotations()
    }

    fn keeping(self, meaningful_flags: u16) -> Self {
        MemberInfo { flags: self.flags & AccessFlags::from_bits_retain(meaningful_flags), ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FieldInfo(MemberInfo);

#[derive(Clone, Copy, Debug)]
pub struct MethodInfo(MemberInfo);

macro_rules! is_member {
    ($($member:ty),*) => {$(
        impl Deref for $member {
            type Target = MemberInfo;

            #[inline]
            fn deref(&self) -> &MemberInfo {
                &self.0
            }
        }
    )*};
}

is_member!(FieldInfo, MethodInfo);

impl FieldInfo {
    pub(crate) fn new(member: MemberInfo) -> Self {
        FieldInfo(member.keeping(AccessFlags::OF_FIELD))
    }

    /// The pool index of a static field's initial value.
    pub fn constant_value(&self, file: &ClassFile) -> Option<u16> {
        self.flags.is_static().then(|| self.attributes(file).index(b"ConstantValue"))?
    }
}

impl MethodInfo {
    pub(crate) fn new(member: MemberInfo, file: &ClassFile) -> Self {
        let mut member = member.keeping(AccessFlags::OF_METHOD);
        if member.flags != AccessFlags::STATIC && member.name(file) == b"<clinit>" {
            member.flags = AccessFlags::STATIC;
        }
        MethodInfo(member)
    }

    /// `None` for a native or abstract method.
    pub fn code<'a>(&self, file: &'a ClassFile) -> Option<Code<'a>> {
        Code::read(file, self.attributes(file).find(b"Code")?).ok()
    }

    /// The local variable slots that the arguments fill, the receiver included.
    pub fn argument_slots(&self, file: &ClassFile) -> usize {
        descriptor::parameter_slots(self.descriptor(file)) + usize::from(!self.flags.is_static())
    }

    /// The pool indices of the classes in the `throws` clause.
    pub fn exceptions<'a>(&self, file: &'a ClassFile) -> Table<'a, u16> {
        self.attributes(file).table(b"Exceptions").unwrap_or_default()
    }

    pub fn parameters<'a>(&self, file: &'a ClassFile) -> Option<Table<'a, MethodParameter>> {
        let body = self.attributes(file).find(b"MethodParameters")?;
        Some(Table::new(body.get(1..)?))
    }
}
