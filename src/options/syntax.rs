//! The shape of an option. A table of them yields a parser, the help and the manual.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::Error;

/// How an option takes its value. The first field is the value's name in the help.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Takes {
    Nothing,
    /// `-Xmx1g`.
    Suffix(&'static str),
    /// `-ea` or `-ea:name`.
    Qualifier(&'static str),
    /// `--add-opens value` or `--add-opens=value`. The second field says what is missing when there is none.
    Word(&'static str, &'static str),
}

/// One option of a parser whose state is `P`.
pub(crate) struct Row<P> {
    /// Its spellings, separated by spaces, the canonical one first.
    pub names: &'static str,
    pub takes: Takes,
    /// Empty for an option that is accepted but not advertised.
    pub help: &'static str,
    pub apply: fn(&mut P, &[u8]) -> Result<(), Error>,
}

/// An argument that names a row.
pub(crate) struct Match<'a, P: 'static> {
    pub row: &'static Row<P>,
    /// `None` if the value is the next argument.
    pub value: Option<&'a [u8]>,
}

impl<P> Row<P> {
    /// The first row of `table` that `argument` names.
    pub fn find<'a>(table: &'static [Row<P>], argument: &'a [u8]) -> Option<Match<'a, P>> {
        let mut spellings = table.iter().flat_map(|row| row.names.split(' ').map(move |name| (row, name)));
        spellings.find_map(|(row, name)| {
            let value = match (row.takes, argument.strip_prefix(name.as_bytes())?) {
                (Takes::Word(..), []) => None,
                (Takes::Word(..), [b'=', value @ ..]) if name.starts_with("--") => Some(value),
                (Takes::Qualifier(_), [b':', value @ ..]) | (Takes::Suffix(_), value) | (_, value @ []) => Some(value),
                _ => return None,
            };
            Some(Match { row, value })
        })
    }

    pub fn canonical_name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    /// The option as the help shows it.
    pub fn synopsis(&self) -> String {
        let names = self.names.replace(' ', ", ");
        match self.takes {
            Takes::Nothing => names,
            Takes::Suffix(value) => format!("{names}{value}"),
            Takes::Qualifier(value) => format!("{names}[:{value}]"),
            Takes::Word(value, _) => format!("{names} {value}"),
        }
    }
}

/// Builds a table of rows: `"names", takes, "help" => |parser, value| statement;`. A statement may use `?`.
macro_rules! options {
    ($($names:literal, $takes:expr, $help:literal => |$parser:pat_param, $value:pat_param| $action:expr;)*) => {
        &[$($crate::syntax::Row {
            names: $names,
            takes: $takes,
            help: $help,
            apply: |$parser, $value| {
                let () = $action;
                Ok(())
            },
        }),*]
    };
}
pub(crate) use options;

pub(crate) fn os_string(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// An argument, for a message.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

pub(crate) fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    bytes.iter().position(|&byte| byte == separator).map(|at| (&bytes[..at], &bytes[at + 1..]))
}
