//! The types that a flag can have, and how their values are written.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;

/// A flag's value, whatever its type.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    /// Wide enough for both signed and unsigned flags.
    Integer(i128),
    Double(f64),
    Text(OsString),
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Bool(value) => value.fmt(out),
            Value::Integer(value) => value.fmt(out),
            Value::Double(value) => out.pad(&format!("{value:.6}")),
            Value::Text(value) => out.pad(&value.to_string_lossy()),
        }
    }
}

pub(crate) trait FlagType: Sized {
    const NAME: &str;
    fn parse(text: &[u8]) -> Option<Self>;
    fn to_value(&self) -> Value;
}

/// A decimal or `0x` integer, with an optional `k`, `m`, `g` or `t`.
fn parse_integer(text: &[u8]) -> Option<i128> {
    let text = str::from_utf8(text).ok()?.to_ascii_lowercase();
    let (sign, text) = text.strip_prefix('-').map_or((1, text.as_str()), |rest| (-1, rest));
    let (radix, text) = text.strip_prefix("0x").map_or((10, text), |rest| (16, rest));
    let unit = "kmgt".chars().zip(1..).find_map(|(suffix, power)| Some((text.strip_suffix(suffix)?, 10 * power)));
    let (digits, shift) = unit.unwrap_or((text, 0));
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(sign * (i128::from(magnitude) << shift))
}

macro_rules! integer_types {
    ($($type:ty => $name:literal),*) => {$(
        impl FlagType for $type {
            const NAME: &str = $name;
            fn parse(text: &[u8]) -> Option<Self> {
                parse_integer(text)?.try_into().ok()
            }
            fn to_value(&self) -> Value {
                Value::Integer(*self as i128)
            }
        }
    )*};
}
integer_types!(i32 => "int", u32 => "uint", i64 => "intx", u64 => "uintx", usize => "size_t");

impl FlagType for bool {
    const NAME: &str = "bool";
    fn parse(text: &[u8]) -> Option<Self> {
        str::from_utf8(text).ok()?.parse().ok()
    }
    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }
}

impl FlagType for f64 {
    const NAME: &str = "double";
    fn parse(text: &[u8]) -> Option<Self> {
        str::from_utf8(text).ok()?.parse().ok().filter(|value: &f64| value.is_finite())
    }
    fn to_value(&self) -> Value {
        Value::Double(*self)
    }
}

/// Empty when the flag is not set.
impl FlagType for OsString {
    const NAME: &str = "ccstr";
    fn parse(text: &[u8]) -> Option<Self> {
        Some(OsStr::from_bytes(text).to_owned())
    }
    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_take_units_and_hexadecimal() {
        assert_eq!(usize::parse(b"4932323K"), Some(4932323 << 10));
        assert_eq!(usize::parse(b"0x10m"), Some(16 << 20));
        assert_eq!(i32::parse(b"-1"), Some(-1));
        for bad in ["", "m", "-1", "+1", "1.5g", "1gb", "1 ", "99999999999t"] {
            assert_eq!(usize::parse(bad.as_bytes()), None, "{bad}");
        }
    }
}
