//! Why a class file was refused.

use crate::reader::Truncated;

/// The Java error that a [`FormatError`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatErrorKind {
    ClassFormat,
    UnsupportedClassVersion,
    NoClassDefFound,
}

impl FormatErrorKind {
    /// The error's class, by its internal name.
    pub fn java_class(self) -> &'static str {
        match self {
            Self::ClassFormat => "java/lang/ClassFormatError",
            Self::UnsupportedClassVersion => "java/lang/UnsupportedClassVersionError",
            Self::NoClassDefFound => "java/lang/NoClassDefFoundError",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FormatError {
    pub kind: FormatErrorKind,
    pub message: String,
}

impl FormatError {
    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        FormatError { kind: FormatErrorKind::ClassFormat, message: message.into() }
    }
}

impl From<Truncated> for FormatError {
    #[cold]
    fn from(_: Truncated) -> Self {
        FormatError::malformed("Truncated class file")
    }
}
