//! The attributes of a class.

use super::attributes::Holder;
use super::{Checked, Checker, first_duplicate};
use crate::reader::Reader;
use crate::{AccessFlags, ClassFile, Table, Tag};

type CheckList<'a> = fn(&mut Checker<'a>, usize) -> Checked;

impl<'a> Checker<'a> {
    pub(super) fn check_class_attributes(&mut self) -> Checked {
        let (mut has_bootstrap_methods, mut nest_attribute) = (false, None);
        // The lists are checked once the attributes are known to be delimited properly.
        let mut lists: Vec<(CheckList<'a>, Reader<'a>, usize)> = Vec::new();
        self.check_attributes(Holder::Class, |checker, name, length| {
            if matches!(name, b"NestHost" | b"NestMembers") && nest_attribute.replace(name).is_some() {
                let pair = if name == b"NestHost" { "NestMembers and NestHost" } else { "NestHost and NestMembers" };
                return Err(checker.malformed(format_args!("Conflicting {pair} attributes")));
            }
            has_bootstrap_methods |= name == b"BootstrapMethods";
            let check_list: CheckList<'a> = match name {
                b"SourceFile" => return checker.check_source_file(length),
                b"EnclosingMethod" => return checker.check_enclosing_method(length),
                b"BootstrapMethods" => return checker.check_bootstrap_methods(length),
                b"NestHost" => return checker.check_nest_host(length),
                b"InnerClasses" => Self::check_inner_classes,
                b"NestMembers" => |checker, length| checker.check_classes(length, "NestMembers", "Nest member"),
                b"Record" => Self::check_record,
                b"PermittedSubclasses" => {
                    let message = |class: &str| format!("PermittedSubclasses attribute in final class file {class}");
                    checker.require(!checker.flags.is_final(), message)?;
                    |checker, length| checker.check_classes(length, "PermittedSubclasses", "Permitted subclass")
                }
                _ => return Ok(()),
            };
            lists.push((check_list, checker.reader, length));
            Ok(())
        })?;
        let end = self.reader;
        for (check_list, body, length) in lists {
            self.reader = body;
            check_list(self, length)?;
        }
        self.reader = end;
        let needs_bootstrap_methods = self.bootstrap_indices().next().is_some();
        require!(self, has_bootstrap_methods || !needs_bootstrap_methods, "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn check_source_file(&mut self, length: usize) -> Checked {
        require!(self, length == 2, "Wrong SourceFile attribute length");
        let fault = |index| format!("Invalid SourceFile attribute at constant pool index {index}");
        self.read_text(ClassFile::utf8, fault).map(drop)
    }

    fn check_nest_host(&mut self, length: usize) -> Checked {
        require!(self, length == 2, "Wrong NestHost attribute length");
        let fault = |index| format!("Nest-host class_info_index {index} has bad constant type");
        self.read_text(ClassFile::class_name, fault).map(drop)
    }

    fn check_classes(&mut self, length: usize, attribute: &str, role: &str) -> Checked {
        let size = self.check_class_list(|index| format!("{role} class_info_index {index} has bad constant type"))?;
        require!(self, size == length, "Wrong {attribute} attribute length");
        Ok(())
    }

    fn check_enclosing_method(&mut self, length: usize) -> Checked {
        require!(self, length == 4, "Wrong EnclosingMethod attribute length {length}");
        let (class, method) = (self.reader.u16()?, self.reader.u16()?);
        require!(self, class != 0, "Invalid class index in EnclosingMethod attribute");
        require!(
            self,
            self.has_tag(class, Tag::Class),
            "Invalid or out-of-bounds class index in EnclosingMethod attribute"
        );
        let is_method = method == 0 || self.has_tag(method, Tag::NameAndType);
        require!(self, is_method, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_indices(&self) -> impl Iterator<Item = u16> {
        self.tags().filter_map(|(index, _)| self.file.dynamic_ref(index)).map(|dynamic| dynamic.bootstrap_index)
    }

    fn check_bootstrap_methods(&mut self, length: usize) -> Checked {
        require!(self, length >= 2, "Invalid BootstrapMethods attribute length {length}");
        let mut body = Reader::new(self.reader.take(length)?);
        let count = body.u16()?;
        require!(self, self.bootstrap_indices().all(|index| index < count), "Short length on BootstrapMethods");
        let overrun = |_| {
            self.malformed(format_args!(
                "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value"
            ))
        };
        for _ in 0..count {
            let method = body.u16().map_err(overrun)?;
            require!(
                self,
                self.has_tag(method, Tag::MethodHandle),
                "bootstrap_method_index {method} has bad constant type"
            );
            for argument in Table::<u16>::new(body.counted(2).map_err(overrun)?) {
                let is_loadable = self.file.tag(argument).is_some_and(Tag::is_loadable);
                require!(self, is_loadable, "argument_index {argument} has bad constant type");
            }
        }
        require!(self, body.rest().is_empty(), "Bad length on BootstrapMethods");
        Ok(())
    }

    fn check_inner_classes(&mut self, length: usize) -> Checked {
        let mut body = Reader::new(self.reader.counted(8)?);
        let mut rows = Vec::new();
        while !body.rest().is_empty() {
            let (inner, outer, name) = (body.u16()?, body.u16()?, body.u16()?);
            require!(self, self.has_tag(inner, Tag::Class), "inner_class_info_index {inner} has bad constant type");
            let outer_name = self.file.class_name(outer);
            require!(self, outer == 0 || outer_name.is_some(), "outer_class_info_index {outer} has bad constant type");
            require!(self, !outer_name.is_some_and(|name| name.starts_with(b"[")), "Outer class is an array class");
            require!(self, name == 0 || self.has_tag(name, Tag::Utf8), "inner_name_index {name} has bad constant type");
            require!(self, inner != outer, "Class is both outer and inner class");
            rows.push((inner, outer, name, self.check_class_flags(body.u16()?, AccessFlags::OF_INNER_CLASS)?));
        }
        if self.major >= 49 {
            require!(self, first_duplicate(&rows).is_none(), "Duplicate entry in InnerClasses attribute");
            require!(self, length == 2 + 8 * rows.len(), "Wrong InnerClasses attribute length");
        }
        Ok(())
    }

    fn check_record(&mut self, length: usize) -> Checked {
        let bytes_before = self.reader.rest().len();
        let fault = |role| move |index| format!("Invalid constant pool index {index} for {role} in Record attribute");
        for _ in 0..self.reader.u16()? {
            let name = self.read_text(ClassFile::utf8, fault("name"))?;
            self.check_field_name(name)?;
            let descriptor = self.read_text(ClassFile::utf8, fault("descriptor"))?;
            self.check_field_descriptor(name, descriptor)?;
            self.check_attributes(Holder::RecordComponent, |_, _, _| Ok(()))?;
        }
        require!(self, bytes_before - self.reader.rest().len() == length, "Record attribute has wrong length");
        Ok(())
    }
}
