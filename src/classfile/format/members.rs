//! Fields and methods: their flags, names and attributes.

use super::attributes::Holder;
use super::{Checked, Checker, first_duplicate, text};
use crate::{AccessFlags as Flags, BasicType, ClassFile, Kind, Tag, descriptor};

const MAX_ARGUMENT_SLOTS: usize = 255;

/// A member's name and descriptor.
type Identity<'a> = (&'a [u8], &'a [u8]);

fn has_one_visibility(flags: Flags) -> bool {
    (flags & (Flags::PUBLIC | Flags::PRIVATE | Flags::PROTECTED)).bits().count_ones() <= 1
}

impl<'a> Checker<'a> {
    pub(super) fn check_fields(&mut self) -> Checked {
        self.check_members("field", Self::check_field)
    }

    pub(super) fn check_methods(&mut self) -> Checked {
        self.check_members("method", Self::check_method)
    }

    fn check_members(&mut self, word: &str, check: fn(&mut Self) -> Checked<Identity<'a>>) -> Checked {
        let members = (0..self.reader.u16()?).map(|_| check(self)).collect::<Checked<Vec<_>>>()?;
        let Some((name, descriptor)) = first_duplicate(&members) else { return Ok(()) };
        Err(self.malformed(format_args!(
            "Duplicate {word} name \"{}\" with signature \"{}\"",
            text(name),
            descriptor::external_name(descriptor)
        )))
    }

    /// `flags` from version `first` on, and nothing before.
    fn since(&self, first: u16, flags: Flags) -> Flags {
        if self.major >= first { flags } else { Flags::empty() }
    }

    fn check_field(&mut self) -> Checked<Identity<'a>> {
        let flags = Flags::from_bits_retain(self.reader.u16()? & Flags::OF_FIELD);
        let is_legal = if self.flags.is_interface() {
            flags.contains(Flags::PUBLIC | Flags::STATIC | Flags::FINAL)
                && !flags.intersects(Flags::VOLATILE | Flags::TRANSIENT | self.since(49, Flags::ENUM))
        } else {
            !flags.contains(Flags::FINAL | Flags::VOLATILE)
        } && has_one_visibility(flags);
        self.require(is_legal, |class| format!("Illegal field modifiers in class {class}: 0x{flags:X}"))?;
        let name = self.read_text(ClassFile::utf8, |at| format!("Invalid constant pool index {at} for field name"))?;
        self.check_field_name(name)?;
        let fault = |index| format!("Invalid constant pool index {index} for field signature");
        let descriptor = self.read_text(ClassFile::utf8, fault)?;
        self.check_field_descriptor(name, descriptor)?;
        let mut has_value = false;
        self.check_attributes(Holder::Field, |checker, attribute, length| {
            if attribute != b"ConstantValue" || !flags.is_static() {
                return Ok(());
            }
            require!(checker, !std::mem::replace(&mut has_value, true), "Duplicate ConstantValue attribute");
            require!(checker, length == 2, "Invalid ConstantValue field attribute length {length}");
            checker.check_constant_value(descriptor)
        })?;
        Ok((name, descriptor))
    }

    fn check_constant_value(&mut self, descriptor: &[u8]) -> Checked {
        let index = self.reader.u16()?;
        let is_in_pool = (1..self.file.pool_size()).contains(&index);
        require!(self, is_in_pool, "Bad initial value index {index} in ConstantValue attribute");
        require!(self, !descriptor.starts_with(b"["), "Unable to set initial value {index}");
        let tag = match BasicType::of(descriptor).kind() {
            Some(Kind::Int) => Tag::Integer,
            Some(Kind::Long) => Tag::Long,
            Some(Kind::Float) => Tag::Float,
            Some(Kind::Double) => Tag::Double,
            _ => {
                let is_string = self.has_tag(index, Tag::String) && descriptor == b"Ljava/lang/String;";
                require!(self, is_string, "Bad string initial value");
                Tag::String
            }
        };
        require!(self, self.has_tag(index, tag), "Inconsistent constant value type");
        Ok(())
    }

    fn are_method_flags_legal(&self, flags: Flags, name: &[u8]) -> bool {
        let strict = Flags::STRICT - self.since(61, Flags::STRICT);
        let not_with_abstract = Flags::FINAL | Flags::NATIVE | Flags::STATIC;
        let not_with_abstract = not_with_abstract | self.since(49, Flags::SYNCHRONIZED | Flags::PRIVATE | strict);
        if flags.is_abstract() && flags.intersects(not_with_abstract) {
            return false;
        }
        let implementation = Flags::FINAL | Flags::SYNCHRONIZED | Flags::NATIVE;
        if !self.flags.is_interface() {
            let not_on_constructor = implementation | Flags::STATIC | Flags::ABSTRACT | self.since(49, Flags::BRIDGE);
            has_one_visibility(flags)
                && !flags.contains(Flags::ABSTRACT | Flags::PRIVATE)
                && (name != b"<init>" || !flags.intersects(not_on_constructor))
        } else if self.major >= 52 {
            flags.is_public() != flags.is_private() && !flags.intersects(implementation | Flags::PROTECTED)
        } else {
            flags.contains(Flags::PUBLIC | Flags::ABSTRACT) && !flags.intersects(self.since(49, Flags::PROTECTED))
        }
    }

    fn check_method(&mut self) -> Checked<Identity<'a>> {
        let mut flags = Flags::from_bits_retain(self.reader.u16()?);
        let name = self.read_text(ClassFile::utf8, |at| format!("Illegal constant pool index {at} for method name"))?;
        self.check_method_name(name)?;
        let fault = |index| format!("Illegal constant pool index {index} for method signature");
        let descriptor = self.read_text(ClassFile::utf8, fault)?;
        if name == b"<clinit>" {
            require!(self, flags.is_static() || self.major < 51, "Method <clinit> is not static");
            flags = Flags::STATIC;
        } else {
            let message =
                |class: &str| format!("Method {} in class {class} has illegal modifiers: 0x{flags:X}", text(name));
            self.require(self.are_method_flags_legal(flags, name), message)?;
        }
        let message = |class: &str| format!("Interface cannot have a method named <init>, class file {class}");
        self.require(name != b"<init>" || !self.flags.is_interface(), message)?;
        let suits_name = match name {
            b"<clinit>" if self.major >= 51 => descriptor == b"()V",
            _ => !name.starts_with(b"<") || descriptor.ends_with(b"V"),
        };
        self.require_descriptor(suits_name, "Method", name, descriptor)?;
        self.check_method_descriptor(name, descriptor)?;
        let argument_slots = descriptor::parameter_slots(descriptor) + usize::from(!flags.is_static());
        require!(self, argument_slots <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature");
        self.check_method_attributes(flags, argument_slots)?;
        Ok((name, descriptor))
    }

    fn check_method_attributes(&mut self, flags: Flags, argument_slots: usize) -> Checked {
        let needs_code = !flags.intersects(Flags::NATIVE | Flags::ABSTRACT);
        let mut variables = None;
        self.check_attributes(Holder::Method, |checker, attribute, length| {
            match attribute {
                b"Code" => {
                    require!(checker, needs_code, "Code attribute in native or abstract methods");
                    variables = Some(checker.check_code(length, argument_slots)?);
                }
                b"Exceptions" => {
                    let size =
                        checker.check_class_list(|at| format!("Exception name has bad type at constant pool {at}"))?;
                    require!(checker, size == length, "Exceptions attribute has wrong length");
                }
                b"MethodParameters" => {
                    let size = 1 + 4 * usize::from(checker.reader.u8()?);
                    let message =
                        |_: &str| format!("Invalid MethodParameters method attribute length {length} in class file");
                    checker.require(size == length, message)?;
                }
                _ => {}
            }
            Ok(())
        })?;
        require!(
            self,
            variables.is_some() == needs_code,
            "Absent Code attribute in method that is not native or abstract"
        );
        variables.map_or(Ok(()), |variables| self.check_variables_agree(&variables))
    }
}
