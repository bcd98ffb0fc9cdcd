//! Field and method descriptors. These functions expect well-formed ones, and never panic on others.

use crate::mutf8;

pub const MAX_DIMENSIONS: usize = 255;

/// The type of a value in a local or on the operand stack, in the order that typed opcodes follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Reference];

    #[inline]
    pub const fn slots(self) -> usize {
        if matches!(self, Kind::Long | Kind::Double) { 2 } else { 1 }
    }

    pub const fn is_integer(self) -> bool {
        matches!(self, Kind::Int | Kind::Long)
    }

    pub const fn is_floating(self) -> bool {
        matches!(self, Kind::Float | Kind::Double)
    }

    pub const fn basic_type(self) -> BasicType {
        match self {
            Kind::Int => BasicType::Int,
            Kind::Long => BasicType::Long,
            Kind::Float => BasicType::Float,
            Kind::Double => BasicType::Double,
            Kind::Reference => BasicType::Reference,
        }
    }
}

macro_rules! basic_types {
    ($($variant:ident = $code:literal, $letter:literal, $name:literal, $size:literal, $kind:expr;)*) => {
        /// The type of a field, an array element or a result. A primitive's number is its operand of `newarray`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum BasicType { $($variant = $code),* }

        impl BasicType {
            /// The type whose descriptor starts with `letter`.
            #[inline]
            pub const fn from_letter(letter: u8) -> Option<Self> {
                match letter { $($letter => Some(Self::$variant),)* b'[' => Some(Self::Reference), _ => None }
            }

            /// The first letter of the descriptor.
            pub const fn letter(self) -> u8 {
                match self { $(Self::$variant => $letter),* }
            }

            /// The keyword in Java source.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// Bytes in a field or an array element.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => $size),* }
            }

            /// What the value is on the operand stack; `None` for `void`.
            #[inline]
            pub const fn kind(self) -> Option<Kind> {
                match self { $(Self::$variant => $kind),* }
            }
        }
    };
}

basic_types! {
    Boolean = 4, b'Z', "boolean", 1, Some(Kind::Int);
    Char = 5, b'C', "char", 2, Some(Kind::Int);
    Float = 6, b'F', "float", 4, Some(Kind::Float);
    Double = 7, b'D', "double", 8, Some(Kind::Double);
    Byte = 8, b'B', "byte", 1, Some(Kind::Int);
    Short = 9, b'S', "short", 2, Some(Kind::Int);
    Int = 10, b'I', "int", 4, Some(Kind::Int);
    Long = 11, b'J', "long", 8, Some(Kind::Long);
    Reference = 12, b'L', "object", 8, Some(Kind::Reference);
    Void = 14, b'V', "void", 0, None;
}

impl BasicType {
    /// In the order of their numbers.
    pub const PRIMITIVES: [BasicType; 8] =
        [Self::Boolean, Self::Char, Self::Float, Self::Double, Self::Byte, Self::Short, Self::Int, Self::Long];

    /// The type of a field descriptor, or of `V`.
    #[inline]
    pub fn of(descriptor: &[u8]) -> Self {
        descriptor.first().and_then(|&letter| Self::from_letter(letter)).unwrap_or(Self::Void)
    }

    /// The primitive that an operand of `newarray` stands for.
    pub fn from_array_code(code: u8) -> Option<Self> {
        Self::PRIMITIVES.get(usize::from(code.wrapping_sub(Self::Boolean as u8))).copied()
    }

    #[inline]
    pub fn slots(self) -> usize {
        self.kind().map_or(0, Kind::slots)
    }

    /// Whether `to` is this type, or a widening of it (JLS 5.1.2).
    pub fn widens_to(self, to: BasicType) -> bool {
        use BasicType::*;
        let rank = |of_type| [Byte, Short, Int, Long, Float, Double].iter().position(|&it| it == of_type);
        self == to || rank(if self == Char { Short } else { self }).zip(rank(to)).is_some_and(|(from, to)| from < to)
    }

    #[inline]
    pub fn is_reference(self) -> bool {
        self == Self::Reference
    }
}

/// The descriptors of a method's parameters.
#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Iterator for Parameters<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let element = dimensions(self.0);
        let last = match self.0.get(element)? {
            b')' => return None,
            b'L' => memchr::memchr(b';', self.0)?,
            _ => element,
        };
        self.0.split_off(..=last)
    }
}

impl<'a> Parameters<'a> {
    /// Skips the remaining parameters, and gives the result's descriptor.
    pub fn return_type(mut self) -> &'a [u8] {
        // A class name may contain a parenthesis, so searching for one would be wrong.
        self.by_ref().for_each(drop);
        self.0.get(1..).unwrap_or_default()
    }
}

#[inline]
pub fn parameters(method_descriptor: &[u8]) -> Parameters<'_> {
    Parameters(method_descriptor.get(1..).unwrap_or_default())
}

pub fn parameter_types(method_descriptor: &[u8]) -> impl Iterator<Item = BasicType> + Clone {
    parameters(method_descriptor).map(BasicType::of)
}

/// The slots that the parameters fill, without a receiver.
pub fn parameter_slots(method_descriptor: &[u8]) -> usize {
    parameter_types(method_descriptor).map(BasicType::slots).sum()
}

/// The result's descriptor.
pub fn return_type(method_descriptor: &[u8]) -> &[u8] {
    parameters(method_descriptor).return_type()
}

pub fn return_basic_type(method_descriptor: &[u8]) -> BasicType {
    BasicType::of(return_type(method_descriptor))
}

/// How many `[` a descriptor or class name starts with.
#[inline]
pub fn dimensions(descriptor: &[u8]) -> usize {
    descriptor.iter().take_while(|&&byte| byte == b'[').count()
}

/// The name of a reference type's class: `LC;` gives `C`, an array gives itself, and a primitive `None`.
pub fn class_name(descriptor: &[u8]) -> Option<&[u8]> {
    match descriptor {
        [b'L', name @ .., b';'] => Some(name),
        [b'[', ..] => Some(descriptor),
        _ => None,
    }
}

/// The name of the class of arrays of the class `name`.
pub fn array_of(name: &[u8]) -> Vec<u8> {
    if name.starts_with(b"[") { [b"[", name].concat() } else { [b"[L", name, b";"].concat() }
}

/// A class name's package, such as `java/lang`; empty for the unnamed package.
pub fn package_of(name: &[u8]) -> &[u8] {
    &name[..memchr::memrchr(b'/', name).unwrap_or(0)]
}

/// An internal name as a binary one, still in modified UTF-8.
pub fn with_dots(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect()
}

/// A binary name as an internal one.
pub fn with_slashes(name: &[u8]) -> Vec<u8> {
    name.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect()
}

/// A class name as `Class.getName` gives it: `java.lang.String`, `[I`.
pub fn external_name(name: &[u8]) -> String {
    mutf8::to_string(name).replace('/', ".")
}

/// A descriptor as Java source has it: `int`, `java.lang.String[]`.
pub fn external_type(descriptor: &[u8]) -> String {
    let dimensions = dimensions(descriptor);
    let element = &descriptor[dimensions..];
    class_name(element).map_or_else(|| BasicType::of(element).name().into(), external_name) + &"[]".repeat(dimensions)
}

/// A method's parameters as Java source has them: `int, java.lang.String`.
pub fn external_parameters(method_descriptor: &[u8]) -> String {
    parameters(method_descriptor).map(external_type).collect::<Vec<_>>().join(", ")
}

/// A method as linkage errors show it: `void java.lang.Object.wait(long, int)`.
pub fn external_method(class: &[u8], name: &[u8], descriptor: &[u8]) -> String {
    let (result, parameters) = (external_type(return_type(descriptor)), external_parameters(descriptor));
    format!("{result} {}.{}({parameters})", external_name(class), mutf8::to_string(name))
}
