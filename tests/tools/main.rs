//! The JDK's own tools against a running rjvm, and what rjvm does when it fails.

#[path = "../common/mod.rs"]
mod common;
mod hprof;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use common::{JDK, RJVM, command, run};
use hprof::HeapDump;
use tempfile::TempDir;

const EXPORT: &str = "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED";

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/Target.java");
    run(command(JDK.join("bin/javac")).args(["-Xlint:all", "-Werror", EXPORT, source, "-d"]).arg(&classes)).success();
    classes
});

fn target(folder: &TempDir, flags: &[&str], task: &str) -> Command {
    let mut rjvm = command(RJVM);
    rjvm.current_dir(folder).args(["-Xmx64m", EXPORT, "-cp"]).arg(&*CLASSES).args(flags).args(["Target", task]);
    rjvm
}

/// A running `Target`. It ends when its input is closed.
struct Service {
    process: Child,
    output: BufReader<ChildStdout>,
    folder: TempDir,
}

impl Service {
    fn start() -> Service {
        let folder = tempfile::tempdir().unwrap();
        let mut rjvm = target(&folder, &["-Dmarker=set"], "serve");
        let mut process = rjvm.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut service = Service { output: BufReader::new(process.stdout.take().unwrap()), process, folder };
        service.read_through("ready");
        service
    }

    fn read_through(&mut self, last: &str) -> String {
        let mut text = String::new();
        while !text.contains(last) {
            assert_ne!(self.output.read_line(&mut text).unwrap(), 0, "no {last} in\n{text}");
        }
        text
    }

    /// Runs a tool, with `PID` standing for the service.
    fn tool(&self, line: &str) -> String {
        let line = line.replace("PID", &self.process.id().to_string());
        let (tool, arguments) = line.split_once(' ').unwrap();
        run(command(JDK.join("bin").join(tool)).current_dir(&self.folder).args(arguments.split(' '))).success()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "no {part:?} in\n{text}"));
}

#[test]
fn jps_and_jstat_read_the_counters_until_the_vm_exits() {
    let service = Service::start();
    let pid = service.process.id();
    assert_has(&service.tool("jps -mv"), &[&format!("{pid} Target serve -Xmx64m")]);
    assert_has(&service.tool("jstat -gcutil PID"), &["YGC"]);
    assert_has(&service.tool("jcmd PID VM.version"), &["rjvm"]);
    drop(service);
    let folders = fs::read_dir("/tmp")
        .unwrap()
        .flatten()
        .filter(|it| it.file_name().as_encoded_bytes().starts_with(b"hsperfdata_"));
    let mut files = folders.map(|it| it.path().join(pid.to_string())).chain([format!("/tmp/.java_pid{pid}").into()]);
    assert_eq!(files.find(|file| file.exists()), None);
}

#[test]
fn jstack_and_sigquit_show_locks_and_the_deadlock() {
    let mut service = Service::start();
    let parts = [
        "java.lang.Thread.State: BLOCKED (on object monitor) at Target.lambda$deadlock$",
        "- waiting to lock <",
        "- locked <",
        "- parking to wait for <",
        "at Target.serve(Target.java:",
        "which is held by \"first\"",
        "Found 1 deadlock.",
    ];
    let dump = service.tool("jstack -l PID");
    assert_has(&dump, &parts);
    assert_has(&dump, &["Locked ownable synchronizers: - <"]);
    run(command("sh").arg("-c").arg(format!("kill -QUIT {}", service.process.id()))).success();
    assert_has(&service.read_through("Metaspace"), &parts);
}

#[test]
fn jcmd_and_jinfo_read_and_change_settings() {
    let service = Service::start();
    let cases = [
        ("jcmd PID help", "GC.heap_dump"),
        ("jcmd PID VM.log what=gc output=gc.log", ""),
        ("jcmd PID GC.run", ""),
        ("jcmd PID GC.heap_info", "max capacity 64M"),
        ("jinfo -sysprops PID", "marker=set"),
        ("jinfo -flag +HeapDumpOnOutOfMemoryError PID", ""),
        ("jcmd PID VM.flags", "-XX:+HeapDumpOnOutOfMemoryError"),
        ("jinfo -flag MaxHeapSize PID", "-XX:MaxHeapSize=67108864"),
    ];
    cases.into_iter().for_each(|(line, part)| assert_has(&service.tool(line), &[part]));
    assert_has(&fs::read_to_string(service.folder.path().join("gc.log")).unwrap(), &["Diagnostic Command"]);
    assert_eq!(fs::metadata(format!("/tmp/.java_pid{}", service.process.id())).unwrap().mode() & 0o777, 0o600);
}

#[test]
fn jmap_counts_and_dumps_the_heap() {
    let service = Service::start();
    let histogram = service.tool("jmap -histo:live PID");
    assert_has(histogram.lines().find(|line| line.ends_with(" Target$Item")).unwrap(), &[": 1234 "]);

    service.tool("jmap -dump:live,file=heap.hprof PID");
    let path = service.folder.path().join("heap.hprof");
    assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
    let dump = HeapDump::read(&path);
    let numbers = dump.instances("Target$Item").map(|fields| i32::from_be_bytes(fields[..4].try_into().unwrap()));
    assert_eq!(numbers.sum::<i32>(), (0..1234).sum());
    assert!(dump.array_lengths.contains(&300_000));
}

#[test]
fn running_out_of_memory_dumps_runs_a_command_and_exits() {
    let folder = tempfile::tempdir().unwrap();
    let flags = [
        "-XX:+HeapDumpOnOutOfMemoryError",
        "-XX:HeapDumpPath=full.hprof",
        "-XX:OnOutOfMemoryError=mv full.hprof moved.hprof",
        "-XX:+ExitOnOutOfMemoryError",
    ];
    let outcome = run(&mut target(&folder, &flags, "exhaust"));
    assert_has(&outcome.stdout, &["Terminating due to java.lang.OutOfMemoryError: Java heap space"]);
    assert_eq!(outcome.status, 3);
    let dump = HeapDump::read(&folder.path().join("moved.hprof"));
    assert!(dump.array_lengths.iter().filter(|&&length| length == 100_000).count() > 300);
}

#[test]
fn a_crash_is_reported_with_java_frames() {
    const SIGABRT: i32 = 6;
    for tier in ["-Xint", "-Xmixed"] {
        let folder = tempfile::tempdir().unwrap();
        let outcome = run(&mut target(&folder, &[tier, "-XX:ErrorFile=crash.log", "-XX:-UsePerfData"], "crash"));
        assert_eq!(outcome.status, -SIGABRT);
        let report = fs::read_to_string(folder.path().join("crash.log")).unwrap();
        assert_has(&report, &["SIGSEGV", "touching 0x10", "at Target.main(Target.java:", "Collector: Young"]);
    }
}
