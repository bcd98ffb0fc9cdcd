//! What the system refused a starting VM, with the limit that is the likely cause, and the cure.

use std::{fmt, fs, io};

use nix::errno::Errno;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use rjvm_collector::HeapError;

pub struct Refusal {
    message: String,
    errno: Option<Errno>,
}

impl Refusal {
    /// For `map_err`. `task` completes "Failed to".
    pub fn to(task: &str) -> impl FnOnce(io::Error) -> Refusal {
        move |error| Refusal {
            message: format!("Failed to {task}: {error}"),
            errno: error.raw_os_error().map(Errno::from_raw),
        }
    }

    /// A failure that explains itself.
    pub fn plain(error: impl fmt::Display) -> Refusal {
        Refusal { message: error.to_string(), errno: None }
    }

    fn cure(&self) -> Option<String> {
        Some(match self.errno? {
            Errno::ENOMEM => cure_for_memory(),
            Errno::EPERM | Errno::EACCES | Errno::ENOSYS => {
                "rjvm keeps its heap and its code in files from memfd_create. Allow that call, and executable mappings \
                 of its files, in the seccomp, SELinux or AppArmor profile."
                    .into()
            }
            Errno::EMFILE => "Raise the limit on open files (ulimit -n).".into(),
            Errno::EAGAIN => "Raise the limit on threads (ulimit -u, pids.max) or on address space (ulimit -v).".into(),
            _ => return None,
        })
    }
}

fn cure_for_memory() -> String {
    let limit = |resource| getrlimit(resource).ok().map(|(soft, _)| soft).filter(|&soft| soft != RLIM_INFINITY);
    let cause = match (limit(Resource::RLIMIT_AS), limit(Resource::RLIMIT_DATA)) {
        (Some(bytes), _) => {
            format!("Address space is limited to {} MiB. Raise that (ulimit -v), or lower", bytes >> 20)
        }
        (_, Some(bytes)) => format!("Data is limited to {} MiB. Raise that (ulimit -d), or lower", bytes >> 20),
        _ if fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2")) => {
            "The kernel does not overcommit. Set vm.overcommit_memory to 0, or lower".into()
        }
        _ => "The address space has no room for this heap. Lower".into(),
    };
    format!("{cause} -Xmx. rjvm reserves 2 GiB and 8 times the largest heap, rounded up to a power of two.")
}

impl From<HeapError> for Refusal {
    fn from(error: HeapError) -> Refusal {
        match error {
            HeapError::System(error) => Refusal::to("create the Java heap")(error),
            HeapError::AddressSpace => Refusal { errno: Some(Errno::ENOMEM), ..Refusal::plain(error) },
            HeapError::TooSmall | HeapError::FileSizeLimit(_) => Refusal::plain(error),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.message)?;
        self.cure().map_or(Ok(()), |cure| write!(out, "\n{cure}"))
    }
}
