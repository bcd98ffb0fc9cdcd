//! Management and diagnostics of a running VM.
