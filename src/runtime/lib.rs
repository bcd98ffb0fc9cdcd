//! Classes, objects, threads, monitors and the execution of Java code.
