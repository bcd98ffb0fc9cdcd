//! The constant pool: first each constant alone, then the indices between constants, then their names.

use super::{Checked, Checker};
use crate::reader::Reader;
use crate::{Constant, FormatError, ReferenceKind, Tag, mutf8};

/// Checks a constant as the pool is read. `contents` stands after the tag.
pub(crate) fn check_constant(tag: Tag, mut contents: Reader, major: u16, class: &str) -> Checked {
    let number = tag as u8;
    let fault = match tag {
        Tag::Utf8 if !mutf8::is_valid(contents.counted(1)?, major <= 47) => {
            "Illegal UTF8 string in constant pool".into()
        }
        Tag::Module | Tag::Package if major < 53 => format!("Unknown constant tag {number}"),
        Tag::MethodHandle | Tag::MethodType | Tag::InvokeDynamic | Tag::Dynamic
            if major < if tag == Tag::Dynamic { 55 } else { 51 } =>
        {
            format!("Class file version does not support constant tag {number}")
        }
        _ => return Ok(()),
    };
    Err(FormatError::malformed(format!("{fault} in class file {class}")))
}

impl<'a> Checker<'a> {
    pub(super) fn tags(&self) -> impl Iterator<Item = (u16, Tag)> + use<'a> {
        let file = self.file;
        (1..file.pool_size()).filter_map(|index| Some((index, file.tag(index)?)))
    }

    pub(super) fn check_pool(&self) -> Checked {
        self.tags().try_for_each(|(index, _)| self.check_indices(index))?;
        self.tags().try_for_each(|(index, _)| self.check_names(index))
    }

    fn check_indices(&self, index: u16) -> Checked {
        let Some((tag, mut contents)) = self.file.entry(index) else { return Ok(()) };
        let targets: &[Tag] = match tag {
            Tag::Class | Tag::String | Tag::MethodType => &[Tag::Utf8],
            Tag::FieldRef | Tag::MethodRef | Tag::InterfaceMethodRef => &[Tag::Class, Tag::NameAndType],
            Tag::NameAndType => &[Tag::Utf8, Tag::Utf8],
            Tag::Dynamic | Tag::InvokeDynamic => contents.u16().map(|_| &[Tag::NameAndType])?,
            Tag::MethodHandle => return self.check_handle_target(index, contents.u8()?, contents.u16()?),
            _ => &[],
        };
        for &expected in targets {
            let target = contents.u16()?;
            require!(self, self.has_tag(target, expected), "Invalid constant pool index {target}");
        }
        Ok(())
    }

    fn check_handle_target(&self, index: u16, kind: u8, target: u16) -> Checked {
        use ReferenceKind::*;
        require!(self, (1..self.file.pool_size()).contains(&target), "Invalid constant pool index {target}");
        let is = |tag| self.has_tag(target, tag);
        let (is_legal, expected) = match ReferenceKind::from_u8(kind) {
            Some(GetField | GetStatic | PutField | PutStatic) => (is(Tag::FieldRef), "a field"),
            Some(InvokeVirtual | NewInvokeSpecial) => (is(Tag::MethodRef), "a method"),
            Some(InvokeStatic | InvokeSpecial) => {
                (is(Tag::MethodRef) || self.major >= 52 && is(Tag::InterfaceMethodRef), "a method")
            }
            Some(InvokeInterface) => (is(Tag::InterfaceMethodRef), "an interface method"),
            None => return Err(self.malformed(format_args!("Bad method handle kind at constant pool index {index}"))),
        };
        self.require(is_legal, |class| {
            format!("Invalid constant pool index {target} in class file {class} (not {expected})")
        })
    }

    /// The index of the name of a member or a call site.
    fn name_index(&self, index: u16) -> u16 {
        let name_and_type = self.file.index_pair(index).and_then(|(_, _, second)| self.file.index_pair(second));
        name_and_type.map_or(0, |(_, name, _)| name)
    }

    fn check_names(&self, index: u16) -> Checked {
        let is_method = |descriptor: &[u8]| descriptor.starts_with(b"(");
        let is_field = |descriptor: &[u8]| !descriptor.is_empty() && !is_method(descriptor);
        match self.file.constant(index) {
            Some(Constant::Class(name)) => self.check_class_name(name),
            Some(Constant::MethodType(descriptor)) => self.check_method_descriptor(b"", descriptor),
            Some(Constant::NameAndType { name, descriptor }) => {
                self.check_not_empty(index)?;
                if is_method(descriptor) {
                    self.check_method_name(name)?;
                    self.check_method_descriptor(name, descriptor)
                } else {
                    self.check_field_name(name)?;
                    self.check_field_descriptor(name, descriptor)
                }
            }
            Some(Constant::Field(field)) => {
                self.require_descriptor(is_field(field.descriptor), "Field", field.name, field.descriptor)
            }
            Some(Constant::Dynamic(value)) => {
                self.require_descriptor(is_field(value.descriptor), "CONSTANT_Dynamic", value.name, value.descriptor)
            }
            Some(Constant::Method(method)) => self.check_callee(index, method.name, method.descriptor),
            Some(Constant::InvokeDynamic(site)) => self.check_callee(index, site.name, site.descriptor),
            Some(Constant::MethodHandle { kind, member_index }) => self.check_handle_name(kind, member_index),
            _ => Ok(()),
        }
    }

    fn check_not_empty(&self, name_and_type: u16) -> Checked {
        let parts =
            self.file.index_pair(name_and_type).into_iter().flat_map(|(_, name, descriptor)| [descriptor, name]);
        for part in parts {
            let message = |class: &str| format!("Illegal zero length constant pool entry at {part} in class {class}");
            self.require(self.file.utf8(part) != Some(b""), message)?;
        }
        Ok(())
    }

    fn check_callee(&self, index: u16, name: &[u8], descriptor: &[u8]) -> Checked {
        self.require_descriptor(descriptor.starts_with(b"("), "Method", name, descriptor)?;
        if !name.starts_with(b"<") {
            return Ok(());
        }
        require!(self, name == b"<init>", "Bad method name at constant pool index {}", self.name_index(index));
        self.require_descriptor(descriptor.ends_with(b"V"), "Method", name, descriptor)
    }

    fn check_handle_name(&self, kind: ReferenceKind, member_index: u16) -> Checked {
        use ReferenceKind::*;
        let name_index = self.name_index(member_index);
        let is_constructor = self.file.utf8(name_index) == Some(b"<init>");
        match kind {
            NewInvokeSpecial => {
                require!(self, is_constructor, "Bad constructor name at constant pool index {name_index}")
            }
            InvokeVirtual | InvokeStatic | InvokeSpecial => {
                require!(self, !is_constructor, "Bad method name at constant pool index {name_index}");
            }
            _ => {}
        }
        Ok(())
    }
}
