//! The format checks of JVMS 4.8, for class files that are not trusted.
//!
//! One pass reads the file from front to back and stops at the first fault, with the message that HotSpot gives.
//! Invariant: in a file that passes, every index that an accessor of [`ClassFile`] follows holds the right kind of
//! constant, and every name and descriptor is well formed.
//! Deliberately absent: bytecode and stack maps, which are the verifier's, and annotations, which are reflection's.

/// Returns a `ClassFormatError` unless the condition holds. The message gets the class's name appended.
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($checker.malformed(format_args!($($message)+)));
        }
    };
}

mod attributes;
mod class_attributes;
mod code;
mod members;
mod names;
mod pool;

use std::borrow::Cow;
use std::fmt::Arguments;

use rustc_hash::FxHashSet;

pub(crate) use pool::check_constant;

use crate::class::{check_name, name_for_errors};
use crate::mutf8::to_string as text;
use crate::reader::Reader;
use crate::{AccessFlags, ClassFile, FormatError, FormatErrorKind, Tag};

type Checked<T = ()> = Result<T, FormatError>;

const OBJECT: &[u8] = b"java/lang/Object";

struct Checker<'a> {
    /// Only its version and constant pool are filled in yet.
    file: &'a ClassFile,
    reader: Reader<'a>,
    major: u16,
    class: Cow<'a, str>,
    flags: AccessFlags,
}

/// `body` stands just after the constant pool.
pub(crate) fn check<'a>(file: &'a ClassFile, body: Reader<'a>, expected_name: Option<&'a [u8]>) -> Checked {
    let (major, class) = (file.version().major, name_for_errors(expected_name));
    Checker { file, reader: body, major, class, flags: AccessFlags::empty() }.check_class(expected_name)
}

impl<'a> Checker<'a> {
    #[cold]
    fn malformed(&self, fault: Arguments) -> FormatError {
        FormatError::malformed(format!("{fault} in class file {}", self.class))
    }

    /// For the messages that place the class's name otherwise.
    fn require(&self, condition: bool, message: impl FnOnce(&str) -> String) -> Checked {
        if condition { Ok(()) } else { Err(FormatError::malformed(message(&self.class))) }
    }

    fn has_tag(&self, index: u16, tag: Tag) -> bool {
        self.file.tag(index) == Some(tag)
    }

    /// Reads an index, and gives the text that `lookup` finds there. `fault` surrounds the index in the message.
    fn read_text(
        &mut self,
        lookup: fn(&ClassFile, u16) -> Option<&[u8]>,
        fault: impl FnOnce(u16) -> String,
    ) -> Checked<&'a [u8]> {
        let index = self.reader.u16()?;
        lookup(self.file, index).ok_or_else(|| self.malformed(format_args!("{}", fault(index))))
    }

    fn check_class(&mut self, expected_name: Option<&[u8]>) -> Checked {
        let module_tag = self.tags().map(|(_, tag)| tag).find(|tag| matches!(tag, Tag::Module | Tag::Package));
        if module_tag.is_none() {
            self.check_pool()?;
        }
        let bits = self.reader.u16()?;
        self.flags = self.check_class_flags(bits, AccessFlags::OF_CLASS)?;
        require!(self, module_tag.is_none(), "Unknown constant tag {}", module_tag.map_or(0, |tag| tag as u8));

        let name =
            self.read_text(ClassFile::class_name, |at| format!("Invalid this class index {at} in constant pool"))?;
        require!(self, !name.starts_with(b"["), "Bad class name");
        check_name(expected_name, name)?;
        self.class = text(name);
        let super_index = self.reader.u16()?;
        let super_name = self.file.class_name(super_index);
        let is_root = super_index == 0 && name == OBJECT;
        require!(self, super_name.is_some() || is_root, "Invalid superclass index {super_index}");
        require!(self, !super_name.is_some_and(|name| name.starts_with(b"[")), "Bad superclass name");
        let interface_count = self.check_interfaces()?;
        self.check_fields()?;
        self.check_methods()?;
        self.check_class_attributes()?;

        self.require(self.reader.rest().is_empty(), |class| format!("Extra bytes at the end of class file {class}"))?;
        require!(self, name != OBJECT || interface_count == 0, "java.lang.Object cannot implement an interface");
        let extends_object = super_name.is_none_or(|name| name == OBJECT);
        require!(
            self,
            extends_object || !self.flags.is_interface(),
            "Interfaces must have java.lang.Object as superclass"
        );
        Ok(())
    }

    /// Checks the flags of this class, or of a row of `InnerClasses`.
    fn check_class_flags(&self, bits: u16, meaningful: u16) -> Checked<AccessFlags> {
        if self.major >= 53 && bits & AccessFlags::MODULE.bits() != 0 {
            let message = format!("{} is not a class because access_flag ACC_MODULE is set", self.class);
            return Err(FormatError { kind: FormatErrorKind::NoClassDefFound, message });
        }
        let flags = AccessFlags::of_class(bits & meaningful, self.major);
        let excluded =
            if flags.is_interface() { AccessFlags::SUPER | AccessFlags::ENUM } else { AccessFlags::ANNOTATION };
        let is_legal = if flags.is_abstract() { !flags.is_final() } else { !flags.is_interface() }
            && (self.major < 49 || !flags.intersects(excluded));
        self.require(is_legal, |class| format!("Illegal class modifiers in class {class}: 0x{flags:X}"))?;
        Ok(flags)
    }

    fn check_interfaces(&mut self) -> Checked<usize> {
        let mut names = Vec::new();
        for _ in 0..self.reader.u16()? {
            let fault = |index| format!("Interface name has bad constant pool index {index}");
            let name = self.read_text(ClassFile::class_name, fault)?;
            require!(self, !name.starts_with(b"["), "Bad interface name");
            names.push(name);
        }
        match first_duplicate(&names) {
            Some(name) => Err(self.malformed(format_args!("Duplicate interface name \"{}\"", text(name)))),
            None => Ok(names.len()),
        }
    }
}

fn first_duplicate<T: Eq + std::hash::Hash>(items: &[T]) -> Option<&T> {
    let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), Default::default());
    items.iter().find(|&item| !seen.insert(item))
}
