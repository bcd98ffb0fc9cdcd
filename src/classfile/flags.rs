//! Access flags of classes, fields and methods.

bitflags::bitflags! {
    /// Some bits have one name on a class, another on a field and a third on a method.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    #[repr(transparent)]
    pub struct AccessFlags: u16 {
        const PUBLIC = 0x0001;
        const PRIVATE = 0x0002;
        const PROTECTED = 0x0004;
        const STATIC = 0x0008;
        const FINAL = 0x0010;
        const SUPER = 0x0020;
        const SYNCHRONIZED = 0x0020;
        const VOLATILE = 0x0040;
        const BRIDGE = 0x0040;
        const TRANSIENT = 0x0080;
        const VARARGS = 0x0080;
        const NATIVE = 0x0100;
        const INTERFACE = 0x0200;
        const ABSTRACT = 0x0400;
        const STRICT = 0x0800;
        const SYNTHETIC = 0x1000;
        const ANNOTATION = 0x2000;
        const ENUM = 0x4000;
        const MODULE = 0x8000;
    }
}

macro_rules! predicates {
    ($($name:ident => $flag:ident),* $(,)?) => {
        $(#[inline] pub const fn $name(self) -> bool { self.contains(Self::$flag) })*
    };
}

impl AccessFlags {
    /// The bits that have a meaning on each kind of declaration. The parser drops the others.
    pub(crate) const OF_CLASS: u16 = 0x7631;
    pub(crate) const OF_INNER_CLASS: u16 = 0x763F;
    pub(crate) const OF_FIELD: u16 = 0x50DF;
    pub(crate) const OF_METHOD: u16 = 0x1DFF;

    predicates! {
        is_public => PUBLIC, is_private => PRIVATE, is_protected => PROTECTED, is_static => STATIC,
        is_final => FINAL, is_synchronized => SYNCHRONIZED, is_volatile => VOLATILE, is_varargs => VARARGS,
        is_native => NATIVE, is_interface => INTERFACE, is_abstract => ABSTRACT, is_synthetic => SYNTHETIC,
    }

    /// The flags of a class. Compilers before Java 6 could leave `ABSTRACT` off an interface.
    pub(crate) fn of_class(bits: u16, major: u16) -> Self {
        let flags = Self::from_bits_retain(bits);
        if flags.is_interface() && major < 50 { flags | Self::ABSTRACT } else { flags }
    }
}
