//! The C calling convention and the special instructions of the target, behind names that every target shares.

#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::*;
