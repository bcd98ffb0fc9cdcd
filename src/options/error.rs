//! Refusals and warnings, worded as `java` words them.

use std::fmt::Display;
use std::io::Write;

use crate::{Stream, VM_NAME};

/// Why the VM does not start. The exit status is always 1.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Error: {0}")]
    Launcher(String),
    #[error("{0}\n{NO_VM}")]
    VmOption(String),
    /// An option that `-XX:+IgnoreUnrecognizedVMOptions` passes over.
    #[error("{0}\n{NO_VM}")]
    Unrecognized(String),
    #[error("Error occurred during initialization of VM\n{0}")]
    Initialization(String),
}

const NO_VM: &str =
    "Error: Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit.";

impl Error {
    /// Where `java` prints this kind of message.
    pub fn stream(&self) -> Stream {
        if matches!(self, Error::Initialization(_)) { Stream::Stdout } else { Stream::Stderr }
    }
}

impl Stream {
    /// Prints a line. A closed or full stream is no reason to stop.
    pub fn print(self, line: impl Display) {
        let line = format!("{line}\n");
        _ = match self {
            Stream::Stdout => std::io::stdout().write_all(line.as_bytes()),
            Stream::Stderr => std::io::stderr().write_all(line.as_bytes()),
        };
    }
}

pub(crate) fn warn(message: impl Display) {
    Stream::Stderr.print(format_args!("{VM_NAME} warning: {message}"));
}
