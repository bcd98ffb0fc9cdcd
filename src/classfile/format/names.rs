//! Names and descriptors (JVMS 4.2 and 4.3). Before version 49, names are Java identifiers.

use super::{Checked, Checker, text};
use crate::descriptor::MAX_DIMENSIONS;
use crate::{BasicType, descriptor};

/// Every character beyond ASCII counts as a letter, which is more lenient than `Character.isJavaIdentifierPart`.
fn is_identifier(name: &[u8], may_have_slashes: bool) -> bool {
    let is_part = |&byte: &u8| {
        matches!(byte, b'_' | b'$' | 0x80..) || byte.is_ascii_alphanumeric() || may_have_slashes && byte == b'/'
    };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(is_part)
        && !name.windows(2).any(|pair| pair == b"//")
}

fn is_unqualified(name: &[u8]) -> bool {
    !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
}

/// Unqualified names between slashes. Most of a class file is these, so the scan has no branch.
fn is_qualified(name: &[u8]) -> bool {
    let is_fault =
        |before: u8, byte: u8| (byte == b'.') | (byte == b';') | (byte == b'[') | (before == b'/') & (byte == b'/');
    let [first, rest @ ..] = name else { return false };
    let has_fault =
        name.iter().zip(rest).fold(is_fault(b'/', *first), |any, (&before, &byte)| any | is_fault(before, byte));
    !has_fault && !name.ends_with(b"/")
}

impl Checker<'_> {
    fn is_class_name(&self, name: &[u8]) -> bool {
        if self.major < 49 { is_identifier(name, true) } else { is_qualified(name) }
    }

    fn is_member_name(&self, name: &[u8]) -> bool {
        if self.major < 49 { is_identifier(name, false) } else { is_unqualified(name) }
    }

    pub(super) fn check_class_name(&self, name: &[u8]) -> Checked {
        let is_legal = if name.starts_with(b"[") { self.is_field_type(name)? } else { self.is_class_name(name) };
        require!(self, is_legal, "Illegal class name \"{}\"", text(name));
        Ok(())
    }

    pub(super) fn check_field_name(&self, name: &[u8]) -> Checked {
        self.require(self.is_member_name(name), |class| {
            format!("Illegal field name \"{}\" in class {class}", text(name))
        })
    }

    pub(super) fn check_method_name(&self, name: &[u8]) -> Checked {
        let is_legal = matches!(name, b"<init>" | b"<clinit>")
            || self.is_member_name(name) && !name.iter().any(|byte| matches!(byte, b'<' | b'>'));
        self.require(is_legal, |class| format!("Illegal method name \"{}\" in class {class}", text(name)))
    }

    /// What follows the field descriptor that `bytes` start with, if they start with one.
    fn after_field_type<'b>(&self, bytes: &'b [u8]) -> Checked<Option<&'b [u8]>> {
        let dimensions = descriptor::dimensions(bytes);
        require!(self, dimensions <= MAX_DIMENSIONS, "Array type descriptor has more than 255 dimensions");
        Ok(match &bytes[dimensions..] {
            [b'L', rest @ ..] => {
                let Some(end) = memchr::memchr(b';', rest) else { return Ok(None) };
                let is_legal = self.is_class_name(&rest[..end]);
                require!(
                    self,
                    is_legal || self.major < 49,
                    "Class name is empty or contains illegal character in descriptor"
                );
                is_legal.then(|| &rest[end + 1..])
            }
            [letter, rest @ ..] => BasicType::from_letter(*letter).and_then(BasicType::kind).map(|_| rest),
            [] => None,
        })
    }

    fn is_field_type(&self, bytes: &[u8]) -> Checked<bool> {
        Ok(self.after_field_type(bytes)?.is_some_and(<[u8]>::is_empty))
    }

    pub(super) fn require_descriptor(&self, is_legal: bool, user: &str, name: &[u8], descriptor: &[u8]) -> Checked {
        self.require(is_legal, |class| {
            format!("{user} \"{}\" in class {class} has illegal signature \"{}\"", text(name), text(descriptor))
        })
    }

    pub(super) fn check_field_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Checked {
        self.require_descriptor(self.is_field_type(descriptor)?, "Field", name, descriptor)
    }

    pub(super) fn check_method_descriptor(&self, name: &[u8], descriptor: &[u8]) -> Checked {
        let mut rest = descriptor.strip_prefix(b"(").unwrap_or_default();
        while let Some(after) = self.after_field_type(rest)? {
            rest = after;
        }
        let is_legal = match rest {
            [b')', result @ ..] => result == b"V" || self.is_field_type(result)?,
            _ => false,
        };
        self.require_descriptor(is_legal, "Method", name, descriptor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_qualified_name_is_unqualified_names_between_slashes() {
        for length in 0..=5 {
            for number in 0..5usize.pow(length) {
                let name = Vec::from_iter((0..length).map(|place| b"a/.;["[number / 5usize.pow(place) % 5]));
                assert_eq!(is_qualified(&name), name.split(|&byte| byte == b'/').all(is_unqualified), "{name:?}");
            }
        }
    }
}
