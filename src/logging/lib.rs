//! Unified logging: -Xlog selections, decorators and outputs.
