//! Verification types. A `long` or a `double` fills two slots: its own type, then that of its second half.

use std::fmt;

use crate::mutf8::to_string as text;
use crate::{BasicType, Bci, ClassFile, Kind, descriptor};

/// A class or an array type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Named<'a> {
    pub dimensions: u16,
    /// What is left once all dimensions are taken off.
    pub element: BasicType,
    /// The element's class; empty for a primitive.
    pub class: &'a [u8],
    /// Marks the class being verified if it is hidden. Its name in a descriptor denotes another class.
    pub is_hidden: bool,
}

impl<'a> Named<'a> {
    pub const OBJECT: Named<'static> = Named::class(b"java/lang/Object");
    pub const THROWABLE: Named<'static> = Named::class(b"java/lang/Throwable");

    pub const fn class(name: &'a [u8]) -> Self {
        Named { dimensions: 0, element: BasicType::Reference, class: name, is_hidden: false }
    }

    /// The type that a class constant names, in the file of the class `this`.
    pub fn of_constant(file: &'a ClassFile, this: Self, index: u16) -> Option<Self> {
        Some(match file.class_name(index)? {
            _ if index == file.this_index() => this,
            name @ [b'[', ..] => Self::of_descriptor(name),
            name => Self::class(name),
        })
    }

    fn of_descriptor(descriptor: &'a [u8]) -> Self {
        let (brackets, element) = descriptor.split_at(descriptor::dimensions(descriptor));
        let class = descriptor::class_name(element).unwrap_or_default();
        Named { dimensions: brackets.len() as u16, element: BasicType::of(element), class, is_hidden: false }
    }

    pub fn is_array(self) -> bool {
        self.dimensions > 0
    }

    /// The type of an array's components, as the array instructions see it.
    pub fn component_type(self) -> Option<BasicType> {
        self.is_array().then_some(if self.dimensions == 1 { self.element } else { BasicType::Reference })
    }

    /// The components of an array of references.
    pub fn component(self) -> Option<Self> {
        self.component_type()?.is_reference().then(|| Named { dimensions: self.dimensions - 1, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type<'a> {
    Top,
    Int,
    Float,
    Long,
    Double,
    LongHalf,
    DoubleHalf,
    Null,
    UninitializedThis,
    /// Made by the `new` at this bci.
    Uninitialized(Bci),
    Named(Named<'a>),
}

impl<'a> Type<'a> {
    pub const OBJECT: Type<'static> = Type::Named(Named::OBJECT);

    /// `None` for `void`.
    pub fn of_descriptor(descriptor: &'a [u8]) -> Option<Self> {
        Some(match BasicType::of(descriptor).kind()? {
            Kind::Reference => Type::Named(Named::of_descriptor(descriptor)),
            kind => Type::of_kind(kind),
        })
    }

    /// A reference is an `Object`.
    pub fn of_kind(kind: Kind) -> Self {
        match kind {
            Kind::Int => Type::Int,
            Kind::Long => Type::Long,
            Kind::Float => Type::Float,
            Kind::Double => Type::Double,
            Kind::Reference => Type::OBJECT,
        }
    }

    pub fn second_half(self) -> Option<Self> {
        match self {
            Type::Long => Some(Type::LongHalf),
            Type::Double => Some(Type::DoubleHalf),
            _ => None,
        }
    }

    pub fn slots(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.second_half())
    }

    pub fn is_second_half(self) -> bool {
        matches!(self, Type::LongHalf | Type::DoubleHalf)
    }

    /// Initialized or not.
    pub fn is_reference(self) -> bool {
        matches!(self, Type::Null | Type::UninitializedThis | Type::Uninitialized(_) | Type::Named(_))
    }

    /// Whether this is a whole value in one slot.
    pub fn is_narrow(self) -> bool {
        self.is_reference() || matches!(self, Type::Int | Type::Float)
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match *self {
            Type::Top => "top",
            Type::Int => "integer",
            Type::Float => "float",
            Type::Long => "long",
            Type::Double => "double",
            Type::LongHalf => "long_2nd",
            Type::DoubleHalf => "double_2nd",
            Type::Null => "null",
            Type::UninitializedThis => "uninitializedThis",
            Type::Uninitialized(bci) => return write!(out, "uninitialized {bci}"),
            Type::Named(Named { dimensions, element, class, .. }) => {
                let (brackets, class) = ("[".repeat(dimensions.into()), text(class));
                return match element {
                    _ if dimensions == 0 => write!(out, "'{class}'"),
                    BasicType::Reference => write!(out, "'{brackets}L{class};'"),
                    _ => write!(out, "'{brackets}{}'", char::from(element.letter())),
                };
            }
        })
    }
}
