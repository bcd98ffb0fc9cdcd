# Sourced from the project's root: builds rjvm and the benchmarks' drivers, and defines `drive CLASS ARGUMENTS...`.
source tests/jdk.sh
cargo build --release
rjvm=$(realpath "$target/release/rjvm")
"$rjvm" -m jdk.compiler/com.sun.tools.javac.Main -d "$target/stress" stress/*.java stress/scenarios/*.java

drive() {
    exec "$rjvm" -Xmx256m -Dstress.vm="$rjvm" -Dstress.peer="$RJVM_JAVA_HOME/bin/java" -cp "$target/stress" "$@"
}
