//! The text of each decorator.

use std::ffi::CStr;
use std::time::{Duration, SystemTime};

use nix::time::{ClockId, clock_gettime};

use crate::{Decorator, Level, Tag, uptime};

impl Decorator {
    pub(crate) fn text(self, tags: &[Tag], level: Level) -> String {
        match self {
            Decorator::Time => iso_8601(Zone::Local),
            Decorator::Utctime => iso_8601(Zone::Utc),
            Decorator::Uptime => format!("{:.3}s", uptime().as_secs_f64()),
            Decorator::Timemillis => format!("{}ms", since_epoch().as_millis()),
            Decorator::Uptimemillis => format!("{}ms", uptime().as_millis()),
            Decorator::Timenanos => {
                format!("{}ns", clock_gettime(ClockId::CLOCK_MONOTONIC).map_or(0, |now| Duration::from(now).as_nanos()))
            }
            Decorator::Uptimenanos => format!("{}ns", uptime().as_nanos()),
            Decorator::Hostname => host_name(),
            Decorator::Pid => std::process::id().to_string(),
            Decorator::Tid => nix::unistd::gettid().to_string(),
            Decorator::Level => level.name(),
            Decorator::Tags => tags.iter().map(|tag| tag.name()).collect::<Vec<_>>().join(","),
        }
    }
}

pub(crate) fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into()
}

#[derive(Clone, Copy)]
enum Zone {
    Local,
    Utc,
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn iso_8601(zone: Zone) -> String {
    let now = since_epoch();
    format!("{}.{:03}{}", strftime(now, zone, c"%FT%T"), now.subsec_millis(), strftime(now, zone, c"%z"))
}

/// The local time now, in a `strftime` format.
pub fn local_time(format: &CStr) -> String {
    strftime(since_epoch(), Zone::Local, format)
}

fn strftime(time: Duration, zone: Zone, format: &CStr) -> String {
    let split = match zone {
        Zone::Local => libc::localtime_r,
        Zone::Utc => libc::gmtime_r,
    };
    let mut text = [0u8; 64];
    // SAFETY: a `tm` of zeros is valid, and both calls write only within the buffers that they are given.
    let length = unsafe {
        let mut fields = std::mem::zeroed();
        split(&(time.as_secs() as libc::time_t), &mut fields);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &fields)
    };
    String::from_utf8_lossy(&text[..length]).into()
}
