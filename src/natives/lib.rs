//! What the JDK calls: JVM_*, JNI, Unsafe, method handles and foreign calls.
