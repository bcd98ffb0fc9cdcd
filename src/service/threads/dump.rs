//! The thread dump of SIGQUIT and `jstack`, in the format that HotSpot's analyzers read.

use std::fmt::{self, Write};

use rjvm_runtime::{Global, Handle, Thread, ThreadObject, ThreadStatus, well_known};

use super::snapshot::{Awaited, Waiting};
use super::{Detail, Snapshot, find_deadlocks};

/// For each status, how a thread's first and second lines put it.
const STATES: &[(ThreadStatus, &str, &str)] = &[
    (ThreadStatus::Runnable, "runnable", "RUNNABLE"),
    (ThreadStatus::Sleeping, "waiting on condition", "TIMED_WAITING (sleeping)"),
    (ThreadStatus::Waiting, "in Object.wait()", "WAITING (on object monitor)"),
    (ThreadStatus::TimedWaiting, "in Object.wait()", "TIMED_WAITING (on object monitor)"),
    (ThreadStatus::Parked, "waiting on condition", "WAITING (parking)"),
    (ThreadStatus::TimedParked, "waiting on condition", "TIMED_WAITING (parking)"),
    (ThreadStatus::Blocked, "waiting for monitor entry", "BLOCKED (on object monitor)"),
];

pub fn dump(t: &mut Thread, synchronizers: bool) -> String {
    let detail = Detail { depth: rjvm_runtime::execution::stack::backtrace::depth_limit(), synchronizers };
    let (snapshots, deadlocks) = (Snapshot::of_all(t, detail), find_deadlocks(t, false));
    let mut dump = Dump { t, text: String::new() };
    _ = dump.write(&snapshots, &deadlocks, synchronizers);
    dump.text
}

struct Dump<'t> {
    t: &'t mut Thread,
    text: String,
}

impl Dump<'_> {
    fn write(&mut self, snapshots: &[Snapshot], deadlocks: &[Vec<Snapshot>], synchronizers: bool) -> fmt::Result {
        let [name, version, mode] = ["java.vm.name", "java.vm.version", "java.vm.info"].map(crate::property);
        writeln!(self.text, "{}\nFull thread dump {name} ({version} {mode}):\n", rjvm_logging::local_time(c"%F %T"))?;
        for snapshot in snapshots {
            self.heading(snapshot)?;
            self.stack(snapshot)?;
            if synchronizers {
                let locks: Vec<_> = snapshot.synchronizers.iter().map(|lock| self.lock(lock)).collect();
                let locks = if locks.is_empty() { "None".into() } else { locks.join("\n\t- ") };
                writeln!(self.text, "\n   Locked ownable synchronizers:\n\t- {locks}")?;
            }
            writeln!(self.text)?;
            self.t.poll();
        }
        deadlocks.iter().try_for_each(|cycle| self.deadlock(cycle))?;
        match deadlocks.len() {
            0 => Ok(()),
            1 => writeln!(self.text, "Found 1 deadlock.\n"),
            count => writeln!(self.text, "Found {count} deadlocks.\n"),
        }
    }

    /// A line break in a name must not pass for a line of the dump.
    fn name(&self, thread: Handle) -> String {
        format!("\"{}\"", ThreadObject(thread.get(self.t)).name().replace(char::is_control, " "))
    }

    /// Objects move, so the identity hash stands where HotSpot prints an address.
    fn lock(&self, object: &Global) -> String {
        let object = object.get(self.t);
        let mirrored = well_known::CLASS.is(object.class()).then(|| format!(" for {}", object.as_class()));
        format!("<{:#018x}> (a {}{})", object.identity_hash(), object.class(), mirrored.unwrap_or_default())
    }

    fn heading(&mut self, snapshot: &Snapshot) -> fmt::Result {
        let (name, thread) = (self.name(snapshot.thread), ThreadObject(snapshot.thread.get(self.t)));
        let (id, os_id, priority) = (thread.id(), snapshot.os_id, thread.priority());
        let daemon = if thread.is_daemon() { " daemon" } else { "" };
        let cpu = snapshot.cpu_time.as_secs_f64() * 1e3;
        let (_, activity, state) = STATES.iter().find(|row| row.0 as i32 == snapshot.status).unwrap_or(&STATES[0]);
        write!(self.text, "{name} #{id} [{os_id}]{daemon} prio={priority} os_prio=0 cpu={cpu:.2}ms tid={id:#018x} ")?;
        writeln!(self.text, "nid={os_id} {activity}\n   java.lang.Thread.State: {state}")
    }

    fn stack(&mut self, snapshot: &Snapshot) -> fmt::Result {
        let mut monitors = snapshot.stack.locks.iter().peekable();
        for (index, &frame) in snapshot.stack.frames.iter().enumerate() {
            writeln!(self.text, "\tat {frame}")?;
            if let Some(Awaited { object, how, .. }) = snapshot.awaited.as_ref().filter(|_| index == 0) {
                let verb = match how {
                    Waiting::ToLock => "waiting to lock",
                    Waiting::ForNotification => "waiting on",
                    Waiting::Parked => "parking to wait for ",
                };
                let lock = self.lock(object);
                writeln!(self.text, "\t- {verb} {lock}")?;
            }
            while let Some(monitor) = monitors.next_if(|monitor| monitor.frame == Some(index)) {
                let lock = self.lock(&monitor.object);
                writeln!(self.text, "\t- locked {lock}")?;
            }
        }
        Ok(())
    }

    fn deadlock(&mut self, cycle: &[Snapshot]) -> fmt::Result {
        writeln!(self.text, "Found one Java-level deadlock:\n{:=<29}", "")?;
        for (snapshot, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let Awaited { object, how, .. } = snapshot.awaited.as_ref().expect("a deadlocked thread waits");
            let verb =
                if *how == Waiting::Parked { "waiting for ownable synchronizer" } else { "waiting to lock monitor" };
            let (name, lock, owner) = (self.name(snapshot.thread), self.lock(object), self.name(next.thread));
            writeln!(self.text, "{name}:\n  {verb} {lock},\n  which is held by {owner}\n")?;
        }
        writeln!(self.text, "Java stack information for the threads listed above:\n{:=<51}", "")?;
        for snapshot in cycle {
            let name = self.name(snapshot.thread);
            writeln!(self.text, "{name}:")?;
            self.stack(snapshot)?;
        }
        writeln!(self.text)
    }
}
