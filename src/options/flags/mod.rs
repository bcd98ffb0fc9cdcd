//! The `-XX` flags. One row of the table yields a field of [`Flags`], its parser, its check and its line in the manual.

mod ergonomics;
pub(crate) mod hotspot;
mod setting;
mod table;
mod value;

pub use setting::Setting;
pub use table::Flags;
pub(crate) use value::FlagType;
pub use value::Value;

/// Which tiers run Java code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Methods start in the interpreter and are compiled once hot.
    #[default]
    Mixed,
    /// `-Xint`: nothing is compiled.
    Interpreted,
    /// `-Xcomp`: every method is compiled before it first runs.
    Compiled,
}

/// Who gave a flag its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Default,
    CommandLine,
    Environment,
    Ergonomic,
    Management,
}

/// Why a value was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadValue {
    Malformed,
    OutOfRange,
}

/// One row of the table.
pub struct Flag {
    pub name: &'static str,
    /// HotSpot's name for the flag's type.
    pub type_name: &'static str,
    pub help: &'static str,
    /// The allowed values, as the table spells them, if they are limited.
    pub range: Option<&'static str>,
    pub get: fn(&Flags) -> Value,
    /// Parses, checks and stores a value.
    pub set: fn(&mut Flags, &[u8]) -> Result<(), BadValue>,
}

macro_rules! flags {
    ($(
        $(#[doc = $help:literal])+
        $name:literal => $field:ident: $type:ty = $default:expr $(, valid $range:expr)?;
    )*) => {
        /// The value of every flag. Once the command line is parsed, sizes and counts are final, never "automatic".
        #[derive(Clone, Debug)]
        pub struct Flags {
            $($(#[doc = $help])+ pub $field: $type,)*
            pub mode: $crate::flags::Mode,
            /// The processors that the VM may use, within the limits of its container.
            pub active_processor_count: usize,
            /// The stack of a Java thread that asks for no size, in bytes.
            pub thread_stack_size: usize,
            /// Whether finalizers run: `--finalization`.
            pub finalization: bool,
            /// Who set each flag that is not at its default.
            pub(super) origins: std::collections::BTreeMap<&'static str, $crate::flags::Origin>,
        }

        impl Default for Flags {
            fn default() -> Self {
                Flags {
                    $($field: $default,)*
                    mode: Default::default(),
                    active_processor_count: 1,
                    thread_stack_size: 1 << 20,
                    finalization: true,
                    origins: Default::default(),
                }
            }
        }

        impl Flags {
            pub const TABLE: &[$crate::flags::Flag] = &[$($crate::flags::Flag {
                name: $name,
                type_name: <$type as $crate::flags::FlagType>::NAME,
                help: concat!($($help),+),
                range: $crate::flags::flags!(@range $($range)?),
                get: |flags| $crate::flags::FlagType::to_value(&flags.$field),
                set: |flags, text| {
                    let value: $type =
                        $crate::flags::FlagType::parse(text).ok_or($crate::flags::BadValue::Malformed)?;
                    $(if !($range).contains(&value) {
                        return Err($crate::flags::BadValue::OutOfRange);
                    })?
                    flags.$field = value;
                    Ok(())
                },
            }),*];
        }
    };
    (@range) => { None };
    (@range $range:expr) => { Some(stringify!($range)) };
}
use flags;
