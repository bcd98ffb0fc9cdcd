//! The lock-free protocols. They depend only on [`crate::sync`], so that the model checker runs this very code.

pub mod forward;
pub mod heal;
pub mod work;
