# The suites in which libraries and programs do their ordinary work. `run` says what a suite is.

junit() {
    local opens=(--add-opens=java.base/java.{lang,lang.reflect,util,time,time.chrono}=ALL-UNNAMED)
    java -Xmx2g "${opens[@]}" org.junit.platform.console.ConsoleLauncher execute --details=summary "$@"
}

junit_jar() {
    junit --scan-classpath "$(echo "$lib"/*-tests.jar)" "$@"
}

suite_guava() { junit --select-class CollectionSuites; }
# These parse every time zone's name in every locale, which takes longer than the rest of Commons Lang.
zone_sweeps='.*FastDateParser(_TimeZoneStrategy)?Test'
suite_commons-lang() { junit_jar --exclude-classname="$zone_sweeps"; }
suite_commons-lang-zones() { junit_jar --include-classname="$zone_sweeps"; }
suite_commons-lang-quick() { junit_jar --include-package=org.apache.commons.lang3.{reflect,exception,function}; }

suite_commons-collections() {
    # The tests read serialized collections from their source tree.
    mkdir -p src/test/resources && (cd src/test/resources && "$RJVM_JAVA_HOME/bin/jar" xf "$lib"/*-tests.jar)
    junit_jar
}

suite_kotlin() {
    local stdlib=("$lib"/kotlin-stdlib-2*.jar)
    java org.jetbrains.kotlin.cli.jvm.K2JVMCompiler -no-stdlib -no-reflect -cp "$stdlib" -d out \
        "$sources/kotlin/Sample.kt"
    # Both VMs must make the same class files.
    sha256sum out/*.class | sed 's/^/passed /' >>outcomes
    check "the compiled program" java -cp "out:$stdlib" SampleKt
}

suite_maven() {
    tar xzf "$lib"/apache-maven-*.tar.gz --strip-components=1 --one-top-level=maven
    cp -r "$sources/maven" project
    MAVEN_OPTS="${flags[*]}" timeout "${TIME_LIMIT:-3600}" maven/bin/mvn -B -f project -Dexpected.vm="$vm_name" package
    check "the forked test" grep -q 'Tests run: 1, Failures: 0, Errors: 0' project/target/surefire-reports/*.txt
    check "the jar" java -cp project/target/sample-1.jar sample.Machine
}

suite_spring() { check "requests under load" java sample.Accounts; }

suite_jmh() {
    java org.openjdk.jmh.Main -f 1 -wi 1 -w 200ms -i 2 -r 200ms -foe true \
        -jvmArgsAppend -Dexpected.vm="$vm_name" -rf csv
    awk -F'[",]+' 'NR > 1 && $6 > 0 { print "passed " $2 }' jmh-result.csv >>outcomes
}

suite_jcstress() {
    java org.openjdk.jcstress.Main -v -m quick -iters 2 -time 300 -sc false -af NONE -hs 64 \
        -jvmArgs "-XX:+UseZGC -XX:ZCollectionInterval=0.005" | tee report
    sed -nE 's/^\.+ \[OK\] (.*)/passed \1/p; s/^\.+ \[(FAILED|ERROR|VM ERROR|TIMEOUT)\] (.*)/failed \2/p' \
        report >>outcomes
}

suite_agents() {
    local mockito=("$lib"/mockito-core-*.jar) jacoco=("$lib"/org.jacoco.agent-*.jar)
    check "mocks, attached by a child process" java Mocks
    check "mocks, as a Java agent" java "-javaagent:$mockito" Mocks
    check "mocks under coverage" java "-javaagent:$jacoco=output=file,destfile=jacoco.exec,includes=Mocks*" Mocks
    java org.jacoco.cli.internal.Main execinfo jacoco.exec | sed -n 's/^\(.* Mocks.*\)/passed \1/p' >>outcomes
}
