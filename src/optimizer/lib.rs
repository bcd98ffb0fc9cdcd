//! The optimizing compiler.
