//! The beans of the memory pools, their managers and the collectors.

use std::sync::OnceLock;

use rjvm_classfile::BasicType;
use rjvm_collector::Generation::{self, Old, Young};
use rjvm_natives::builtin::{BuiltinTable, do_nothing};
use rjvm_natives::{builtins, make, required};
use rjvm_runtime::{
    Arguments, Global, Handle, JavaResult, KnownClass, KnownField, KnownMethod, Ref, Thread, Value, known, vm,
};

use super::counters::{long, millis};
use super::notifications::{self, Threshold};
use crate::memory::{Cycle, PerPool, Pool, Usage, last_cycle, totals};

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
    "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V",
);
static POOL_NAME: KnownField<Ref> = KnownField::new(POOL, "name");
static MANAGER_NAME: KnownField<Ref> = KnownField::new(MANAGER, "name");

/// What a collector's bean counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Counts {
    Cycles,
    Pauses,
}

pub struct Manager {
    pub name: &'static str,
    pools: &'static [Pool],
    pub collects: Option<(Generation, Counts)>,
    bean: OnceLock<Global>,
}

const fn manager(name: &'static str, pools: &'static [Pool], collects: Option<(Generation, Counts)>) -> Manager {
    Manager { name, pools, collects, bean: OnceLock::new() }
}

const HEAP: &[Pool] = &[Pool::Young, Pool::Old];
pub static MANAGERS: [Manager; 6] = [
    manager("CodeCacheManager", &[Pool::Code], None),
    manager("Metaspace Manager", &[Pool::Metaspace, Pool::ClassSpace], None),
    manager("ZGC Minor Cycles", HEAP, Some((Young, Counts::Cycles))),
    manager("ZGC Minor Pauses", HEAP, Some((Young, Counts::Pauses))),
    manager("ZGC Major Cycles", HEAP, Some((Old, Counts::Cycles))),
    manager("ZGC Major Pauses", HEAP, Some((Old, Counts::Pauses))),
];
static POOL_BEANS: PerPool<OnceLock<Global>> = [const { OnceLock::new() }; _];

pub const BUILTINS: BuiltinTable = builtins! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |t, _| pool_beans(t, &Pool::ALL),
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
        "getMemoryPools0" => |t, arguments| pool_beans(t, manager_of(t, arguments.this()).pools),
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |t, arguments| match collector_of(t, arguments.this()) {
            (generation, Counts::Cycles) => long(totals(generation).cycles),
            (generation, Counts::Pauses) => long(totals(generation).pauses),
        },
        "getCollectionTime" => |t, arguments| match collector_of(t, arguments.this()) {
            (generation, Counts::Cycles) => millis(totals(generation).cycle_time),
            (generation, Counts::Pauses) => millis(totals(generation).pause_time),
        },
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => |t, _| notifications::start(t).map(Into::into),
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_, _| Ok(Value::Int(1)),
        "fillGcAttributeInfo" => describe_thread_count,
        "getLastGcInfo0" => |t, arguments| {
            let bean = required(t, arguments, 1)?;
            let (generation, counts) = collector_of(t, bean);
            Ok(last_cycle(generation).map(|cycle| new_gc_info(t, arguments.this(), &cycle, counts)).transpose()?.into())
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
        let is_heap = pool.generation().is_some();
        // A negative threshold says that there can be none.
        let [usage, collection] =
            [pool != Pool::Young, is_heap].map(|is_allowed| Value::Long(if is_allowed { 0 } else { -1 }));
        let name = t.new_string(pool.name())?;
        NEW_POOL.construct(t, &[name.into(), is_heap.into(), usage, collection])
    })
}

impl Manager {
    pub fn bean(&self, t: &mut Thread) -> JavaResult<Handle> {
        one_bean(t, &self.bean, |t| {
            let constructor = match self.collects {
                None => &NEW_MANAGER,
                // The module jdk.management is optional.
                Some(_) if EXTENDED_COLLECTOR.load(t).map_err(|_| t.take_pending()).is_ok() => &NEW_COLLECTOR,
                Some(_) => &NEW_PLAIN_COLLECTOR,
            };
            let name = t.new_string(self.name)?;
            constructor.construct(t, &[name.into()])
        })
    }
}

fn pool_beans(t: &mut Thread, pools: &[Pool]) -> JavaResult<Value> {
    make::array(t, &POOL_INTERFACE, pools, |t, &pool| pool_bean(t, pool)).map(Into::into)
}

fn manager_beans(t: &mut Thread, is_wanted: impl Fn(&&Manager) -> bool) -> JavaResult<Value> {
    let managers: Vec<_> = MANAGERS.iter().filter(is_wanted).collect();
    make::array(t, &MANAGER_INTERFACE, &managers, |t, manager| manager.bean(t)).map(Into::into)
}

fn this_pool(t: &Thread, arguments: Arguments) -> Pool {
    let name = crate::text_in(arguments.this().get(t), &POOL_NAME);
    Pool::ALL.into_iter().find(|pool| pool.name() == name).expect("the VM made the bean")
}

fn manager_of(t: &Thread, bean: Handle) -> &'static Manager {
    let name = crate::text_in(bean.get(t), &MANAGER_NAME);
    MANAGERS.iter().find(|manager| manager.name == name).expect("the VM made the bean")
}

fn collector_of(t: &Thread, bean: Handle) -> (Generation, Counts) {
    manager_of(t, bean).collects.expect("the bean is a collector's")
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
pub fn new_gc_info(t: &mut Thread, builder: Handle, cycle: &Cycle, counts: Counts) -> JavaResult<Handle> {
    let (id, duration) = match counts {
        Counts::Cycles => (cycle.totals.cycles, cycle.duration),
        Counts::Pauses => (cycle.totals.pauses, cycle.paused),
    };
    let end = cycle.end.as_millis() as i64;
    let mut arguments = vec![builder.into()];
    arguments.extend([id as i64, end - duration.as_millis() as i64, end].map(Value::Long));
    for usages in [cycle.before, cycle.after] {
        let usage = |t: &mut Thread, &pool: &Pool| new_pool_usage(t, pool, usages[pool as usize]);
        arguments.push(make::array(t, &USAGE_CLASS, &Pool::ALL, usage)?.into());
    }
    let heap = vm().heap.config();
    let threads = [Value::Int(heap.workers.unwrap_or(heap.cpus.div_ceil(4)) as i32)];
    let attributes = make::array(t, &known::OBJECT, &threads, |t, &count| t.box_value(BasicType::Int, count))?;
    arguments.push(attributes.into());
    NEW_GC_INFO.construct(t, &arguments)
}
