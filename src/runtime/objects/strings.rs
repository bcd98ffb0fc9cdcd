//! `java.lang.String` to and from Rust.
//!
//! Invariant: text that fits Latin-1 is stored as Latin-1, because `String.equals` compares coders.

use std::borrow::Cow;

use rjvm_classfile::mutf8;

use crate::{Handle, JavaResult, KnownField, Obj, Ref, Thread, well_known};

static VALUE: KnownField<Ref> = KnownField::new("java/lang/String", "value");
static CODER: KnownField<i8> = KnownField::new("java/lang/String", "coder");

/// Text as a string stores it.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Text<'a> {
    is_utf16: bool,
    bytes: Cow<'a, [u8]>,
}

impl<'a> Text<'a> {
    fn from_utf16(units: &[u16]) -> Text<'a> {
        match units.iter().map(|&unit| u8::try_from(unit)).collect() {
            Ok(latin1) => Text { is_utf16: false, bytes: Cow::Owned(latin1) },
            Err(_) => Text { is_utf16: true, bytes: units.iter().flat_map(|unit| unit.to_ne_bytes()).collect() },
        }
    }

    pub(super) fn from_modified_utf8(bytes: &'a [u8]) -> Text<'a> {
        match bytes.is_ascii() {
            true => Text { is_utf16: false, bytes: Cow::Borrowed(bytes) },
            false => Text::from_utf16(&mutf8::to_utf16(bytes)),
        }
    }

    fn to_utf16(&self) -> Vec<u16> {
        match self.is_utf16 {
            true => self.bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
            false => self.bytes.iter().map(|&byte| byte.into()).collect(),
        }
    }
}

/// The characters of a string, where they lie in the heap.
#[derive(Clone, Copy)]
pub enum Characters<'t> {
    Latin1(&'t [u8]),
    Utf16(&'t [u16]),
}

impl<'t> Obj<'t> {
    #[inline]
    pub fn characters(self) -> Characters<'t> {
        let bytes = self.string_bytes();
        if self.get(&CODER) == 0 {
            return Characters::Latin1(bytes);
        }
        // SAFETY: any two bytes make a `u16`. An array's elements are aligned, so none are left over.
        Characters::Utf16(unsafe { bytes.align_to() }.1)
    }

    #[inline]
    fn string_bytes(self) -> &'t [u8] {
        // SAFETY: a string's bytes don't change.
        self.get_ref(&VALUE).map_or(&[], |value| unsafe { value.elements().as_slice() })
    }

    pub(super) fn text(self) -> Text<'t> {
        Text { is_utf16: self.get(&CODER) != 0, bytes: Cow::Borrowed(self.string_bytes()) }
    }

    pub fn string_length(self) -> usize {
        let text = self.text();
        text.bytes.len() >> u8::from(text.is_utf16)
    }

    pub fn string_utf16(self) -> Vec<u16> {
        self.text().to_utf16()
    }

    pub fn string_modified_utf8(self) -> Vec<u8> {
        let text = self.text();
        match !text.is_utf16 && text.bytes.is_ascii() && !text.bytes.contains(&0) {
            true => text.bytes.into_owned(),
            false => mutf8::from_utf16(text.to_utf16()),
        }
    }

    /// For messages: a lone surrogate becomes U+FFFD.
    pub fn string_lossy(self) -> String {
        String::from_utf16_lossy(&self.string_utf16())
    }
}

impl Thread {
    pub(super) fn new_text(&mut self, text: &Text<'_>) -> JavaResult<Handle> {
        let class = well_known::STRING.load(self)?;
        let string = self.new_object(class)?;
        self.scoped(|t| {
            let value = t.new_array_of(&text.bytes)?;
            string.get(t).set_handle(&VALUE, Some(value));
            string.get(t).set(&CODER, text.is_utf16.into());
            Ok(string)
        })
    }

    pub fn new_string(&mut self, text: &str) -> JavaResult<Handle> {
        match text.is_ascii() {
            true => self.new_string_modified_utf8(text.as_bytes()),
            false => self.new_string_utf16(&text.encode_utf16().collect::<Vec<_>>()),
        }
    }

    pub fn new_string_utf16(&mut self, units: &[u16]) -> JavaResult<Handle> {
        self.new_text(&Text::from_utf16(units))
    }

    pub fn new_string_modified_utf8(&mut self, bytes: &[u8]) -> JavaResult<Handle> {
        self.new_text(&Text::from_modified_utf8(bytes))
    }
}
