//! The Notification Thread, which tells listeners of each cycle, and of pools that cross their thresholds.
//!
//! It starts with the first listener or threshold. The collector never waits for it: if listeners fall far behind,
//! they miss cycles.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use rjvm_logging::log;
use rjvm_runtime::{JavaResult, KnownField, KnownMethod, Ref, Thread, Value, spawn_daemon};

use super::managers::{MANAGERS, Manager};
use super::memory::{COLLECTOR, POOL, new_gc_info, new_pool_usage, pool_bean};
use crate::memory_pools::{Cycle, PerPool, Pool, Usage};

const BACKLOG: usize = 256;
/// How often usage is compared with its thresholds while no cycle ends.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

const SENSOR: &str = "sun/management/Sensor";
static USAGE_SENSOR: KnownField<Ref> = KnownField::new(POOL, "usageSensor");
static COLLECTION_SENSOR: KnownField<Ref> = KnownField::new(POOL, "gcSensor");
static IS_ON: KnownField<bool> = KnownField::new(SENSOR, "on");
static TRIGGER: KnownMethod = KnownMethod::new(SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V");
static CLEAR: KnownMethod = KnownMethod::new(SENSOR, "clear", "()V");
static HAS_LISTENERS: KnownMethod =
    KnownMethod::new("sun/management/NotificationEmitterSupport", "hasListeners", "()Z");
static GET_BUILDER: KnownMethod =
    KnownMethod::new(COLLECTOR, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
static SEND: KnownMethod = KnownMethod::new(
    COLLECTOR,
    "createGCNotification",
    "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V",
);

static CYCLES: OnceLock<SyncSender<Cycle>> = OnceLock::new();
/// By [`Threshold`]. Zero is none.
static LIMITS: [PerPool<AtomicUsize>; 2] = [const { [const { AtomicUsize::new(0) }; _] }; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Threshold {
    /// Reported once each time that usage rises past it.
    Usage,
    /// Reported for every cycle that leaves the pool above it.
    Collection,
}

impl Threshold {
    pub fn set(self, t: &mut Thread, pool: Pool, bytes: usize) -> JavaResult<()> {
        LIMITS[self as usize][pool as usize].store(bytes, Ordering::Relaxed);
        start(t)
    }

    fn check(self, t: &mut Thread, pool: Pool, usage: Usage) -> JavaResult<()> {
        let field = if self == Threshold::Usage { &USAGE_SENSOR } else { &COLLECTION_SENSOR };
        let sensor = pool_bean(t, pool)?.get(t).get_handle(field).expect("a pool has both sensors");
        let is_above = (1..=usage.used).contains(&LIMITS[self as usize][pool as usize].load(Ordering::Relaxed));
        let was_above = sensor.get(t).get(&IS_ON);
        if is_above && (!was_above || self == Threshold::Collection) {
            let usage = new_pool_usage(t, pool, usage)?;
            TRIGGER.call(t, &[sensor.into(), Value::Int(1), usage.into()])?;
        } else if was_above && !is_above {
            CLEAR.call(t, &[sensor.into()])?;
        }
        Ok(())
    }
}

pub fn notify(cycle: Cycle) {
    if let Some(cycles) = CYCLES.get() {
        _ = cycles.try_send(cycle);
    }
}

pub fn start(t: &mut Thread) -> JavaResult<()> {
    let mut receiver = None;
    CYCLES.get_or_init(|| {
        let (sender, cycles) = sync_channel(BACKLOG);
        receiver = Some(cycles);
        sender
    });
    receiver.map_or(Ok(()), |cycles| spawn_daemon(t, "Notification Thread", move |t| serve(t, &cycles)))
}

fn serve(t: &mut Thread, cycles: &Receiver<Cycle>) {
    loop {
        let cycle = t.blocked(|| cycles.recv_timeout(CHECK_INTERVAL).ok());
        t.scoped(|t| {
            if report(t, cycle.as_ref()).is_err() {
                let failure = crate::take_failure(t);
                log!(Warning, [Gc], "A listener for memory notifications threw {failure}");
            }
        });
    }
}

fn report(t: &mut Thread, cycle: Option<&Cycle>) -> JavaResult<()> {
    for pool in Pool::all() {
        Threshold::Usage.check(t, pool, pool.usage())?;
        if let Some(cycle) = cycle.filter(|cycle| pool.is_collected_by(cycle.activity)) {
            Threshold::Collection.check(t, pool, cycle.after[pool as usize])?;
        }
    }
    cycle.map_or(Ok(()), |cycle| MANAGERS.iter().try_for_each(|manager| send(t, manager, cycle)))
}

fn send(t: &mut Thread, manager: &Manager, cycle: &Cycle) -> JavaResult<()> {
    if !manager.activities.contains(&cycle.activity) {
        return Ok(());
    }
    let bean = manager.bean(t)?.into();
    if !HAS_LISTENERS.call(t, &[bean])?.boolean() {
        return Ok(());
    }
    let mut arguments = vec![bean, Value::Long((*crate::START_TIME + cycle.end.as_millis() as u64) as i64)];
    for text in [manager.name, manager.action, cycle.totals[cycle.activity as usize].last_cause] {
        arguments.push(t.new_string(text)?.into());
    }
    let builder = GET_BUILDER.call(t, &[bean])?.object().expect("a collector has a builder");
    arguments.push(new_gc_info(t, builder, cycle, manager)?.into());
    SEND.call(t, &arguments).map(drop)
}
