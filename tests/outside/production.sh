# The suites in which the VM is deployed, watched and instrumented. `run` says what a suite is.

# Runs a function in a container whose only network is loopback. So servers keep their usual ports, tools see no other
# VM, no agent reaches another host, and no process outlives the suite.
contained() {
    local state
    state="$(declare -f; declare -p flags classes lib sources vm_name target)"
    KEEP=$(printf '%s\n' "$target" "$sources" "$RJVM_JAVA_HOME") SETUP='ip link set lo up' \
        timeout -s KILL "${TIME_LIMIT:-3600}" sh "$sources/../container.sh" --net bash -c "$state; $1; exit"
}

# Runs one of the JDK's tools, or its `java`, on the JDK's own VM.
jdk() { JAVA_TOOL_OPTIONS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' "$RJVM_JAVA_HOME/bin/$1" "${@:2}"; }

# Repeats a command until it succeeds, or the server has ended.
await() {
    until "$@"; do kill -0 "$server" && sleep 0.5 || return; done
}

# Whether SIGTERM ends the server, with the status that a supervisor expects.
terminates() {
    local status=0
    kill -TERM "$server"
    wait "$server" || status=$?
    ((status == 128 + 15))
}

start_shop() {
    "$JAVA_HOME/bin/java" "${flags[@]}" -Xmx256m -cp "$classes" "$@" Shop >shop.log 2>&1 &
    server=$!
    await grep -q '^open$' shop.log
}

# Whether a command prints something that matches a pattern.
prints() { "${@:2}" | tee /dev/stderr | grep -E -- "$1" >/dev/null; }

suite_tomcat() { contained tomcat; }
tomcat() {
    tar xzf "$lib"/tomcat-*.tar.gz --strip-components=1 --one-top-level=tomcat
    sed -i 's/<Connector port="8080"/& address="127.0.0.1"/' tomcat/conf/server.xml
    echo '<%= System.getProperty("java.vm.name") %>' >tomcat/webapps/ROOT/vm.jsp
    get() { curl --silent --fail --noproxy '*' "${@:2}" "http://127.0.0.1:8080/$1"; }
    answers() { [[ $(get "$1?n=[1-500]" --parallel --parallel-max 16 | grep -c "$2") = 500 ]]; }

    tomcat/bin/catalina.sh run >console 2>&1 &
    server=$!
    await grep -q 'Server startup in' console
    check "a page that it compiles" prints "^$vm_name " get vm.jsp
    check "500 requests from 16 clients" answers examples/servlets/servlet/HelloWorldExample '<h1>Hello World!'
    check "SIGTERM" terminates
    check "an orderly stop" grep -q 'Destroying ProtocolHandler' console

    export CATALINA_PID=$PWD/pid
    tomcat/bin/catalina.sh start && server=$(<pid)
    await grep -q 'Server startup in' tomcat/logs/catalina.out
    check "catalina.sh start" prints "^$vm_name " get vm.jsp
    check "catalina.sh stop" prints '^Tomcat stopped' tomcat/bin/catalina.sh stop 60
    check "no error in the logs" test -z "$(grep -h SEVERE console tomcat/logs/*)"
}

suite_kafka() { contained kafka; }
kafka() {
    cp "$sources/kafka/broker.properties" .
    jdk java -cp "$lib/*" kafka.tools.StorageTool format -t AAAAAAAAAAAAAAAAAAAAAg -c broker.properties
    # What kafka-server-start.sh passes.
    nohup "$JAVA_HOME/bin/java" -Xmx1G -Xms1G -server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 \
        -XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 \
        -Djava.awt.headless=true '-Xlog:gc*:file=gc.log:time,tags:filecount=10,filesize=100M' \
        -Dcom.sun.management.jmxremote=true -Dcom.sun.management.jmxremote.authenticate=false \
        -Dcom.sun.management.jmxremote.ssl=false -Dkafka.logs.dir=logs -cp "$lib/*" kafka.Kafka broker.properties &
    server=$!
    await bash -c ': </dev/tcp/127.0.0.1/9092' 2>/dev/null
    kill -HUP "$server"
    check "records from producer to consumer, after SIGHUP under nohup" java RoundTrip 127.0.0.1:9092
    check "SIGTERM" terminates
    check "an orderly stop" test -f data/.kafka_cleanshutdown
    check "the collector's log" grep -q '\[gc,init *\]' gc.log
}

suite_jmx() { contained jmx; }
jmx() {
    (umask 077 && echo 'controlRole secret' >passwords)
    # Without segments, the JDK's VM has one pool of code too.
    start_shop -XX:-SegmentedCodeCache -Djava.rmi.server.hostname=127.0.0.1 \
        -Dcom.sun.management.jmxremote.{host=127.0.0.1,port=9010,ssl=false,password.file=passwords}
    jdk java -cp "$classes" Console 127.0.0.1:9010 controlRole secret >>outcomes
    check "SIGTERM" terminates
}

suite_micrometer() { java -XX:-SegmentedCodeCache Meters >>outcomes; }

suite_gctoolkit() {
    java -Xmx64m '-Xlog:gc*,safepoint:file=plain.log' '-Xlog:gc*:file=kafka.log:time,tags' \
        '-Xlog:gc*,gc+age=trace,safepoint:file=elasticsearch.log:utctime,pid,tags' Churn
    contained 'jdk java -cp "$classes:$lib/*" Analysis {plain,kafka,elasticsearch}.log >>outcomes'
}

suite_visualvm() { contained visualvm; }
visualvm() {
    start_shop -Dshop.name=corner
    jdk jcmd "$server" GC.heap_dump "$PWD/heap.hprof"
    check "SIGTERM" terminates
    jdk java -cp "$classes:$lib/*" HeapWalk heap.hprof >>outcomes
}

suite_opentelemetry() { contained opentelemetry; }
opentelemetry() {
    # By default the agent exports to a collector's port, and may ask a cloud's metadata service where it runs.
    local settings=(-Dotel.{traces,metrics}.exporter=console -Dotel.logs.exporter=none
        -Dotel.metric.export.interval=1000 -Dotel.resource.providers.{aws,gcp,azure}.enabled=false)
    check "a trace across threads and HTTP" \
        java "-javaagent:$(echo "$lib"/*javaagent*.jar)" "${settings[@]}" Traced 2>spans
    local kind metric
    for kind in CLIENT SERVER; do check "a $kind span" grep -q " $kind \[tracer:" spans; done
    for metric in jvm.{memory.used,memory.used_after_last_gc,gc.duration,thread.count,class.count,cpu.time}; do
        check "$metric" grep -q "name=$metric," spans
    done
    check "no complaint from the agent" test -z "$(grep -E ' (WARN|ERROR) ' spans)"
}

suite_arthas() { contained arthas; }
arthas() {
    jdk jar xf "$lib"/arthas-*.zip
    # Arthas has no setting against looking up its latest version. With this file, no name but the machine's resolves.
    echo "127.0.0.1 localhost $HOSTNAME" >hosts
    start_shop -Djdk.net.hosts.file=hosts "-Duser.home=$PWD"
    jdk java -Djdk.net.hosts.file=hosts "-Duser.home=$PWD" -jar arthas-core.jar -pid "$server" -target-ip 127.0.0.1 \
        -telnet-port 3658 -http-port -1 -core "$PWD/arthas-core.jar" -agent "$PWD/arthas-agent.jar"
    ask() { jdk java -jar arthas-client.jar 127.0.0.1 3658 --width 200 --execution-timeout 600000 -c "$1"; }
    ask 'dashboard -n 1; thread -b; thread -n -1; watch Shop price {params[0],returnObj} params[0]==3 -n 1;
        trace Shop sell -n 1; reset; stop' | sed 's/\x1b\[[0-9;]*m//g' >answers
    check "dashboard: threads" grep -qE '^[0-9]+ +arthas-.* RUNNABLE ' answers
    check "dashboard: memory" grep -qE '^zgc_young_generation +[0-9]+M.* gc\.zgc_' answers
    check "thread -b" grep -q 'but blocks 1 other threads' answers
    check "thread -n" grep -q 'at .*Shop.trade(Shop.java:' answers
    check "watch, of an inlined method" grep -q '@Integer\[307\]' answers
    check "trace" grep -qE 'ms *\] Shop:price\(\)' answers
    check "SIGTERM" terminates
}

suite_perf() {
    type -P perf || { as_root apt-get update -q && as_root apt-get install -y -q linux-perf; }
    start_shop -Dshop.busy=true
    jdk jcmd "$server" Compiler.perfmap
    perf record --no-buildid --no-bpf-event -e cpu-clock -g -p "$server" -o perf.data -- sleep 2
    check "a Java method's name" prints 'Shop\.(sell|trade|price)' \
        perf report -i perf.data --stdio --no-children -g none
    rm -f "/tmp/perf-$server.map"
    check "SIGTERM" terminates
}
