//! The beans of the memory pools, their managers and the collectors.

use std::sync::OnceLock;
use std::time::Duration;

use rjvm_classfile::BasicType;
use rjvm_natives::builtin::{BuiltinTable, do_nothing};
use rjvm_natives::{builtins, required, to_java};
use rjvm_runtime::{
    Arguments, Global, Handle, JavaResult, KnownClass, KnownField, KnownMethod, Ref, Thread, Value, vm, well_known,
};

use super::counters::{long, millis};
use super::managers::{Counts, MANAGERS, Manager};
use super::notifications::{self, Threshold};
use crate::memory_pools::{Cycle, PerPool, Pool, Usage, last_cycle};

pub const POOL: &str = "sun/management/MemoryPoolImpl";
pub const COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
const MANAGER: &str = "sun/management/MemoryManagerImpl";
const USAGE: &str = "java/lang/management/MemoryUsage";

static POOL_INTERFACE: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER_INTERFACE: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static USAGE_CLASS: KnownClass = KnownClass::new(USAGE);
static EXTENDED_COLLECTOR: KnownClass = KnownClass::new(COLLECTOR);
static NEW_POOL: KnownMethod = KnownMethod::new(POOL, "<init>", "(Ljava/lang/String;ZJJ)V");
static NEW_MANAGER: KnownMethod = KnownMethod::new(MANAGER, "<init>", "(Ljava/lang/String;)V");
static NEW_COLLECTOR: KnownMethod = KnownMethod::new(COLLECTOR, "<init>", "(Ljava/lang/String;)V");
static NEW_PLAIN_COLLECTOR: KnownMethod =
    KnownMethod::new("sun/management/GarbageCollectorImpl", "<init>", "(Ljava/lang/String;)V");
static NEW_USAGE: KnownMethod = KnownMethod::new(USAGE, "<init>", "(JJJJ)V");
static NEW_GC_INFO: KnownMethod = KnownMethod::new(
    "com/sun/management/GcInfo",
    "<init>",
    "(Lcom/sun/management/internal/GcInfoBuilder;JJJ\
     [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V",
);
static POOL_NAME: KnownField<Ref> = KnownField::new(POOL, "name");
static MANAGER_NAME: KnownField<Ref> = KnownField::new(MANAGER, "name");

static POOL_BEANS: PerPool<OnceLock<Global>> = [const { OnceLock::new() }; _];

pub const BUILTINS: BuiltinTable = builtins! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |t, _| pool_beans(t, &Pool::all()),
        "getMemoryManagers0" => |t, _| manager_beans(t, |_| true),
        "getMemoryUsage0" => |t, arguments| match arguments.boolean(1) {
            true => new_usage(t, vm().options.flags.initial_heap_size, Usage::of_heap()).map(Into::into),
            false => new_usage(t, 0, Usage::outside_heap()).map(Into::into),
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0" => |t, arguments| pool_figure(t, arguments, |pool| Some(pool.usage())),
        "getPeakUsage0" => |t, arguments| pool_figure(t, arguments, |pool| Some(pool.peak())),
        "getCollectionUsage0" => |t, arguments| pool_figure(t, arguments, Pool::usage_after_collection),
        "resetPeakUsage0" => |t, arguments| {
            this_pool(t, arguments).reset_peak();
            Ok(Value::Void)
        },
        "getMemoryManagers0" => |t, arguments| {
            let pool = this_pool(t, arguments);
            manager_beans(t, |manager| manager.pools.contains(&pool))
        },
        "setUsageThreshold0" => |t, arguments| set_threshold(t, arguments, Threshold::Usage),
        "setCollectionThreshold0" => |t, arguments| set_threshold(t, arguments, Threshold::Collection),
        // The sensors are read from the bean's fields.
        "setPoolUsageSensor" => do_nothing,
        "setPoolCollectionSensor" => do_nothing,
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |t, arguments| pool_beans(t, &manager_of(t, arguments.this()).pools),
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |t, arguments| long(collected(t, arguments).0),
        "getCollectionTime" => |t, arguments| millis(collected(t, arguments).1),
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => |t, _| notifications::start(t).map(Into::into),
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_, _| Ok(Value::Int(1)),
        "fillGcAttributeInfo" => describe_thread_count,
        "getLastGcInfo0" => |t, arguments| {
            let bean = required(t, arguments, 1)?;
            let manager = manager_of(t, bean);
            let last = last_cycle(|activity| manager.activities.contains(&activity));
            Ok(last.map(|cycle| new_gc_info(t, arguments.this(), &cycle, manager)).transpose()?.into())
        },
    }
};

/// Threads may race to make a bean, and all get the first that is published.
fn one_bean(
    t: &mut Thread,
    bean: &OnceLock<Global>,
    make: impl FnOnce(&mut Thread) -> JavaResult<Handle>,
) -> JavaResult<Handle> {
    if let Some(bean) = bean.get() {
        return Ok(bean.handle());
    }
    let made = make(t)?;
    Ok(bean.get_or_init(|| Global::new(made.get(t))).handle())
}

pub fn pool_bean(t: &mut Thread, pool: Pool) -> JavaResult<Handle> {
    one_bean(t, &POOL_BEANS[pool as usize], |t| {
        let is_heap = pool.is_heap();
        // A negative threshold says that there can be none.
        let [usage, collection] =
            [!is_heap || pool == Pool::Old, is_heap].map(|is_allowed| Value::Long(if is_allowed { 0 } else { -1 }));
        let name = t.new_string(pool.name())?;
        NEW_POOL.construct(t, &[name.into(), is_heap.into(), usage, collection])
    })
}

impl Manager {
    pub fn bean(&self, t: &mut Thread) -> JavaResult<Handle> {
        one_bean(t, &self.bean, |t| {
            let constructor = match self.activities {
                [] => &NEW_MANAGER,
                // The module jdk.management is optional.
                _ if EXTENDED_COLLECTOR.load(t).map_err(|_| t.take_pending()).is_ok() => &NEW_COLLECTOR,
                _ => &NEW_PLAIN_COLLECTOR,
            };
            let name = t.new_string(self.name)?;
            constructor.construct(t, &[name.into()])
        })
    }
}

fn pool_beans(t: &mut Thread, pools: &[Pool]) -> JavaResult<Value> {
    to_java::array(t, &POOL_INTERFACE, pools, |t, &pool| pool_bean(t, pool)).map(Into::into)
}

fn manager_beans(t: &mut Thread, is_wanted: impl Fn(&&Manager) -> bool) -> JavaResult<Value> {
    let managers: Vec<_> = MANAGERS.iter().filter(is_wanted).collect();
    to_java::array(t, &MANAGER_INTERFACE, &managers, |t, manager| manager.bean(t)).map(Into::into)
}

fn this_pool(t: &Thread, arguments: Arguments) -> Pool {
    let name = crate::text_in(arguments.this().get(t), &POOL_NAME);
    Pool::all().into_iter().find(|pool| pool.name() == name).expect("the VM made the bean")
}

fn manager_of(t: &Thread, bean: Handle) -> &'static Manager {
    let name = crate::text_in(bean.get(t), &MANAGER_NAME);
    MANAGERS.iter().find(|manager| manager.name == name).expect("the VM made the bean")
}

fn collected(t: &Thread, arguments: Arguments) -> (u64, Duration) {
    manager_of(t, arguments.this()).sum(vm().heap.statistics().totals())
}

fn new_usage(t: &mut Thread, initial: usize, Usage { used, committed, max }: Usage) -> JavaResult<Handle> {
    let sizes = [initial as i64, used as i64, committed as i64, max.map_or(-1, |max| max as i64)];
    NEW_USAGE.construct(t, &sizes.map(Value::Long))
}

pub fn new_pool_usage(t: &mut Thread, pool: Pool, usage: Usage) -> JavaResult<Handle> {
    new_usage(t, if pool == Pool::Young { vm().options.flags.initial_heap_size } else { 0 }, usage)
}

fn pool_figure(t: &mut Thread, arguments: Arguments, figure: fn(Pool) -> Option<Usage>) -> JavaResult<Value> {
    let pool = this_pool(t, arguments);
    Ok(figure(pool).map(|usage| new_pool_usage(t, pool, usage)).transpose()?.into())
}

fn set_threshold(t: &mut Thread, arguments: Arguments, threshold: Threshold) -> JavaResult<Value> {
    let pool = this_pool(t, arguments);
    threshold.set(t, pool, arguments.long(3) as usize).map(Into::into)
}

/// Fills in the name, type and description of the one extra attribute that a `GcInfo` has.
fn describe_thread_count(t: &mut Thread, arguments: Arguments) -> JavaResult<Value> {
    for (slot, text) in [(3, "GcThreadCount"), (5, "Number of GC threads")] {
        let (array, text) = (required(t, arguments, slot)?, t.new_string(text)?);
        array.get(t).set_element(0, Some(text.get(t)));
    }
    required(t, arguments, 4)?.get(t).elements::<u16>().set(0, b'I'.into());
    Ok(Value::Void)
}

/// A bean that counts pauses describes those of a cycle as one.
pub fn new_gc_info(t: &mut Thread, builder: Handle, cycle: &Cycle, manager: &Manager) -> JavaResult<Handle> {
    let (id, _) = manager.sum(cycle.totals);
    let duration = if manager.counts == Counts::Cycles { cycle.duration } else { cycle.paused };
    let end = cycle.end.as_millis() as i64;
    let mut arguments = vec![builder.into()];
    arguments.extend([id as i64, end - duration.as_millis() as i64, end].map(Value::Long));
    for usages in [cycle.before, cycle.after] {
        let usage = |t: &mut Thread, &pool: &Pool| new_pool_usage(t, pool, usages[pool as usize]);
        arguments.push(to_java::array(t, &USAGE_CLASS, &Pool::all(), usage)?.into());
    }
    let heap = vm().heap.config();
    let concurrent = heap.workers.unwrap_or(heap.cpus.div_ceil(4));
    let threads = [Value::Int(if heap.collector.has_eden() { heap.workers_in_pause() } else { concurrent } as i32)];
    let attributes = to_java::array(t, &well_known::OBJECT, &threads, |t, &count| t.box_value(BasicType::Int, count))?;
    arguments.push(attributes.into());
    NEW_GC_INFO.construct(t, &arguments)
}
