//! What the flags mean to the collector. For most sizes and counts, zero leaves the choice to it.

use std::time::Duration;

use rjvm_collector::{Collector, Config};
use rjvm_options::{Flags, Options};

pub fn of(options: &Options) -> Config {
    let flags = &options.flags;
    let (collector, initiating_occupancy) = match flags {
        Flags { use_serial_gc: true, .. } => (Collector::Serial, None),
        Flags { use_parallel_gc: true, .. } => (Collector::Parallel, None),
        Flags { use_conc_mark_sweep_gc: true, .. } => {
            (Collector::ConcMarkSweep, flags.cms_initiating_occupancy_fraction.try_into().ok())
        }
        Flags { use_g1_gc: true, .. } => (Collector::G1, flags.initiating_heap_occupancy_percent.try_into().ok()),
        Flags { use_shenandoah_gc: true, .. } => (Collector::Shenandoah, None),
        _ => (Collector::Z, None),
    };
    Config {
        collector,
        min_size: flags.min_heap_size,
        initial_size: flags.initial_heap_size,
        soft_max_size: Some(flags.soft_max_heap_size).filter(|&size| size != 0 && size < flags.max_heap_size),
        max_young_size: Some(flags.max_new_size).filter(|&size| size != 0 && collector != Collector::Shenandoah),
        min_young_size: Some(flags.new_size).filter(|&size| size != 0),
        new_ratio: flags.is_set("NewRatio").then_some(flags.new_ratio),
        survivor_ratio: flags.survivor_ratio,
        pause_goal: Duration::from_millis(flags.max_gc_pause_millis),
        initiating_occupancy,
        concurrent_system_gc: flags.explicit_gc_invokes_concurrent,
        cpus: flags.active_processor_count,
        cpu_quota: options.cpu_quota,
        workers: Some(flags.conc_gc_threads as usize).filter(|&count| count != 0),
        pause_workers: Some(flags.parallel_gc_threads as usize).filter(|&count| count != 0),
        caution: flags.z_allocation_spike_tolerance / Flags::default().z_allocation_spike_tolerance,
        collection_interval: Duration::try_from_secs_f64(flags.z_collection_interval).ok().filter(|it| !it.is_zero()),
        max_tenuring_threshold: flags.max_tenuring_threshold as u8,
        pre_touch: flags.always_pre_touch,
        uncommit_delay: flags.z_uncommit.then_some(Duration::from_secs(flags.z_uncommit_delay)),
        verify_views: flags.z_verify_views,
        verify_heap: flags.verify_heap,
        ..Config::new(flags.max_heap_size)
    }
}
