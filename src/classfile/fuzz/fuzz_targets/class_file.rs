//! Fuzzes the parser, the verifier and the data flow. Put some small class files in `fuzz/corpus/class_file`, then
//! in src/classfile: `cargo fuzz run --sanitizer none --debug-assertions class_file -- -max_len=4096`.

#![no_main]

#[path = "../../tests/suite/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::exercise(bytes);
});
