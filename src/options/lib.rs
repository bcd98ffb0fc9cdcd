//! The java command line and the table of flags.
