//! Tests of the crate through its public interface, on classes made by [`builder`].

mod builder;
mod exercise;
mod flow;
mod format;
mod mutation;
mod null_messages;
mod parsing;
mod subroutines;
mod verifier;
