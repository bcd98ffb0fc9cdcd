//! Strings for native code. It always gets a copy, so not even a critical section pins one.

use std::ffi::CStr;
use std::ops::Range;
use std::slice;

use rjvm_classfile::mutf8;
use rjvm_runtime::{Characters, Exception, Handle, JavaResult, Obj, Thread};

use super::{allocate_copy, jni_functions, region};

/// Some of the characters of a string.
struct Text<'t>(Characters<'t>);

impl<'t> Text<'t> {
    fn of(string: Obj<'t>, range: Range<usize>) -> Text<'t> {
        Text(match string.characters() {
            Characters::Latin1(all) => Characters::Latin1(&all[range]),
            Characters::Utf16(all) => Characters::Utf16(&all[range]),
        })
    }

    fn whole(string: Obj<'t>) -> Text<'t> {
        Text(string.characters())
    }

    fn region(t: &'t mut Thread, string: Handle, start: i32, length: i32) -> JavaResult<Text<'t>> {
        match region(start, length, string.get(t).string_length()) {
            Some(range) => Ok(Text::of(string.get(t), range)),
            None => Err(t.throw_plain(Exception::StringIndexOutOfBoundsException)),
        }
    }

    fn units(&self) -> impl Iterator<Item = u16> {
        let (narrow, wide): (&[u8], &[u16]) = match self.0 {
            Characters::Latin1(narrow) => (narrow, &[]),
            Characters::Utf16(wide) => (&[], wide),
        };
        narrow.iter().map(|&byte| byte.into()).chain(wide.iter().copied())
    }

    fn utf_length(&self) -> usize {
        self.units().map(mutf8::encoded_length).sum()
    }

    /// # Safety
    /// `output` has room for the characters.
    unsafe fn write_utf16(&self, output: *mut u16) {
        // SAFETY: by this function's contract.
        self.units().enumerate().for_each(|(index, unit)| unsafe { output.add(index).write(unit) });
    }

    /// # Safety
    /// `output` is null, or has room for the encoded characters and a NUL.
    unsafe fn write_utf(&self, output: *mut u8) {
        let encoded;
        let bytes = match self.0 {
            Characters::Latin1(ascii) if ascii.is_ascii() && !ascii.contains(&0) => ascii,
            _ => {
                encoded = mutf8::from_utf16(self.units());
                &encoded
            }
        };
        if !output.is_null() {
            // SAFETY: by this function's contract.
            unsafe {
                output.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                output.add(bytes.len()).write(0);
            }
        }
    }
}

jni_functions!(
    pub(super) fn new(t: &mut Thread, units: *const u16, length: i32) -> JavaResult<Handle> {
        t.new_string_utf16(match usize::try_from(length) {
            // SAFETY: native code passes that many readable characters.
            Ok(length @ 1..) => unsafe { slice::from_raw_parts(units, length) },
            _ => &[],
        })
    }

    pub(super) fn new_utf(t: &mut Thread, text: Option<&CStr>) -> JavaResult<Option<Handle>> {
        text.map(|text| t.new_string_modified_utf8(text.to_bytes())).transpose()
    }

    pub(super) fn get_length(t: &mut Thread, string: Handle) -> JavaResult<i32> {
        Ok(string.get(t).string_length() as i32)
    }

    pub(super) fn get_utf_length(t: &mut Thread, string: Handle) -> JavaResult<i32> {
        Ok(Text::whole(string.get(t)).utf_length().min(i32::MAX as usize - 1) as i32)
    }

    pub(super) fn get_utf_length_as_long(t: &mut Thread, string: Handle) -> JavaResult<i64> {
        Ok(Text::whole(string.get(t)).utf_length() as i64)
    }

    pub(super) fn get_chars(t: &mut Thread, string: Handle, is_copy: *mut bool) -> JavaResult<*mut u16> {
        let length = string.get(t).string_length();
        // SAFETY: native code passes a valid `is_copy`, and the copy has room for the characters and a NUL.
        unsafe {
            let copy = allocate_copy::<u16>(t, length + 1, is_copy)?;
            Text::whole(string.get(t)).write_utf16(copy);
            copy.add(length).write(0);
            Ok(copy)
        }
    }

    pub(super) fn get_utf_chars(t: &mut Thread, string: Handle, is_copy: *mut bool) -> JavaResult<*mut u8> {
        let length = Text::whole(string.get(t)).utf_length();
        // SAFETY: native code passes a valid `is_copy`, and the copy has room for the bytes and a NUL.
        unsafe {
            let copy = allocate_copy(t, length + 1, is_copy)?;
            Text::whole(string.get(t)).write_utf(copy);
            Ok(copy)
        }
    }

    pub(super) fn get_region(
        t: &mut Thread,
        string: Handle,
        start: i32,
        length: i32,
        output: *mut u16,
    ) -> JavaResult<()> {
        // SAFETY: native code passes a buffer that is large enough.
        Text::region(t, string, start, length).map(|text| unsafe { text.write_utf16(output) })
    }

    pub(super) fn get_utf_region(
        t: &mut Thread,
        string: Handle,
        start: i32,
        length: i32,
        output: *mut u8,
    ) -> JavaResult<()> {
        // SAFETY: native code passes a buffer that is large enough.
        Text::region(t, string, start, length).map(|text| unsafe { text.write_utf(output) })
    }
);
