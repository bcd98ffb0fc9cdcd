//! The file `/tmp/hsperfdata_USER/PID`, by which `jps` and `jcmd` find the VM and `jstat` reads its counters.
//!
//! Readers map the file. The VM rewrites it in place after each collection or attach, and from then on each second in
//! which a counter has changed. A thread of its own does that, so a slow disk holds up nothing.
//! The set of counters never changes, so each stays at its offset.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use nix::unistd::{User, geteuid};
use rjvm_collector::{Collector, Statistics, Totals};
use rjvm_natives::TOOLS_DIRECTORY;
use rjvm_runtime::vm;

use super::perf_format::{Counter, encode};
use crate::memory_pools::{Pool, Usage, collector, last_cycle};

/// Lowering it wakes an idle VM more often.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);
/// The room for a text that changes.
const CAUSE_WIDTH: usize = 80;

static FILE: OnceLock<(PathBuf, File)> = OnceLock::new();
static UPDATER: LazyLock<SyncSender<()>> = LazyLock::new(|| {
    let (sender, requests) = sync_channel(1);
    _ = std::thread::Builder::new().name("Perf Data".into()).spawn(move || {
        remove_abandoned_files();
        let mut written = Vec::new();
        loop {
            _ = requests.recv_timeout(REFRESH_INTERVAL);
            let contents = encode(&counters());
            if contents != written && write(&contents).is_ok() {
                written = contents;
            }
        }
    });
    sender
});

/// Creates the file. A VM that cannot is only invisible to the tools.
pub fn publish() -> io::Result<()> {
    let user = User::from_uid(geteuid())?.ok_or(io::ErrorKind::NotFound)?;
    let folder = Path::new(TOOLS_DIRECTORY).join(format!("hsperfdata_{}", user.name));
    DirBuilder::new().recursive(true).mode(0o755).create(&folder)?;
    let owner = fs::symlink_metadata(&folder)?;
    if !owner.is_dir() || owner.uid() != user.uid.as_raw() || owner.mode() & 0o022 != 0 {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let path = folder.join(std::process::id().to_string());
    let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(&path)?;
    // The lock tells other VMs that the file is in use. It fails if a VM in another container has our process id.
    file.try_lock()?;
    let (path, _) = FILE.get_or_init(|| (path, file));
    vm().on_exit(move || _ = fs::remove_file(path));
    write(&encode(&counters()))
}

/// Has the counters rewritten soon.
pub fn update() {
    if FILE.get().is_some() {
        _ = UPDATER.try_send(());
    }
}

fn write(contents: &[u8]) -> io::Result<()> {
    FILE.get().map_or(Ok(()), |(_, file)| file.write_all_at(contents, 0))
}

/// Removes the files of VMs that were killed.
fn remove_abandoned_files() {
    let folder = FILE.get().and_then(|(path, _)| fs::read_dir(path.parent()?).ok());
    for entry in folder.into_iter().flatten().flatten() {
        let is_running = Path::new("/proc").join(entry.file_name()).exists();
        if !is_running && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn counters() -> Vec<(String, Counter)> {
    let options = &vm().options;
    let property = |name| Counter::Text(options.property(name).unwrap_or_default().into());
    let heap = vm().heap.statistics();
    let mut counters: Vec<(String, _)> = vec![
        ("sun.rt.javaCommand".into(), property("sun.java.command")),
        ("java.rt.vmArgs".into(), Counter::Text(options.vm_arguments.join(" ".as_ref()).into_encoded_bytes())),
        ("java.rt.vmFlags".into(), Counter::Text(Vec::new())),
        // The first digit says whether tools can attach.
        (
            "sun.rt.jvmCapabilities".into(),
            Counter::Text(format!("{:0<64}", u8::from(super::attach::is_allowed())).into()),
        ),
        ("sun.rt.createVmBeginTime".into(), Counter::Count(*crate::START_TIME)),
        ("sun.os.hrt.frequency".into(), Counter::Count(1_000_000_000)),
    ];
    for name in ["java.home", "java.class.path", "java.vm.name", "java.vm.version", "java.vm.vendor", "java.vm.info"] {
        counters.push((format!("java.property.{name}"), property(name)));
    }
    counters.push(("java.property.java.version".into(), Counter::Text(options.java_version.clone().into())));
    counters.extend(activity().map(|(name, counter)| (name.into(), counter)));
    counters.extend(sizes().into_iter().map(|(name, size)| (name, Counter::Bytes(size))));
    let last_cause = last_cycle(|_| true).map_or("No GC", |cycle| cycle.totals[cycle.activity as usize].last_cause);
    for (name, cause) in [("sun.gc.lastCause", last_cause), ("sun.gc.cause", "No GC")] {
        counters.push((name.into(), Counter::Text(format!("{cause:\0<CAUSE_WIDTH$}").into())));
    }
    for (index, totals) in counted(&heap).iter().enumerate().filter(|(_, totals)| !totals.is_empty()) {
        let (pauses, time) = (totals.iter().map(|it| it.pauses), totals.iter().map(|it| it.pause_time.as_nanos()));
        counters.push((format!("sun.gc.collector.{index}.invocations"), Counter::Count(pauses.sum())));
        counters.push((format!("sun.gc.collector.{index}.time"), Counter::Nanoseconds(time.sum())));
    }
    counters
}

/// Readers add up the generations' capacities and the spaces' use, which they find by patterns.
fn sizes() -> Vec<(String, usize)> {
    let [eden, survivors, old, metaspace, class_space] =
        [Pool::Young, Pool::Survivor, Pool::Old, Pool::Metaspace, Pool::ClassSpace].map(Pool::usage);
    let young = Usage { committed: eden.committed + survivors.committed, ..eden };
    let areas = [
        ("generation.0", young),
        ("generation.0.space.0", eden),
        ("generation.0.space.1", Usage::default()),
        ("generation.0.space.2", survivors),
        ("generation.1", old),
        ("generation.1.space.0", old),
        ("metaspace", metaspace),
        ("compressedclassspace", class_space),
    ];
    let figures = |(area, Usage { used, committed, max })| {
        let least = if area == "generation.0" { vm().options.flags.min_heap_size } else { 0 };
        [("used", used), ("capacity", committed), ("minCapacity", least), ("maxCapacity", max.unwrap_or(committed))]
            .map(|(name, size)| (format!("sun.gc.{area}.{name}"), size))
    };
    areas.into_iter().flat_map(figures).collect()
}

/// Whose pauses `jstat` shows as YGC, FGC and CGC. As on HotSpot, a collector may lack a column.
fn counted(&Statistics { young, old, full, .. }: &Statistics) -> [Vec<Totals>; 3] {
    match collector() {
        Collector::Z => [vec![young], vec![], vec![old]],
        Collector::Serial | Collector::Parallel => [vec![young], vec![full], vec![]],
        Collector::ConcMarkSweep | Collector::G1 => [vec![young], vec![full], vec![old]],
        Collector::Shenandoah => [vec![young], vec![old, full], vec![]],
    }
}

/// Classes, threads and compilations. Readers add the shared classes to the others, so those must exist.
fn activity() -> impl Iterator<Item = (&'static str, Counter)> {
    let (classes, threads, compilations) = (vm().classes.counts(), vm().threads.counts(), &vm().execution.compilations);
    let counts = [
        ("java.cls.loadedClasses", classes.loaded),
        ("java.cls.unloadedClasses", classes.unloaded),
        ("java.cls.sharedLoadedClasses", 0),
        ("java.cls.sharedUnloadedClasses", 0),
        ("java.threads.started", threads.started),
        ("java.threads.live", threads.live as u64),
        ("java.threads.livePeak", threads.peak as u64),
        ("java.threads.daemon", threads.daemons as u64),
        ("sun.ci.totalCompiles", compilations.count()),
    ];
    counts.into_iter().map(|(name, count)| (name, Counter::Count(count))).chain([
        ("sun.cls.loadedBytes", Counter::Bytes(classes.metadata)),
        ("sun.cls.sharedLoadedBytes", Counter::Bytes(0)),
        ("java.ci.totalTime", Counter::Nanoseconds(compilations.time().as_nanos())),
    ])
}
