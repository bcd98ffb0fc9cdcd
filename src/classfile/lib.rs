//! Class files: parser, format checks, verifier and bytecode data flow.
