//! How platform threads start, attach and end.

use rjvm_options::Stream;

use super::registry::Link;
use super::{ThreadObject, spawn_native};
use crate::{Exhausted, Handle, JavaResult, KnownMethod, Obj, Thread, ThreadStatus, Value, throw, vm, well_known};

const THREAD: &str = "java/lang/Thread";
const GROUP: &str = "java/lang/ThreadGroup";
static NEW_NAMED: KnownMethod = KnownMethod::new(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
static NEW_UNNAMED: KnownMethod = KnownMethod::new(THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
static RUN: KnownMethod = KnownMethod::new(THREAD, "run", "()V");
static EXIT: KnownMethod = KnownMethod::new(THREAD, "exit", "()V");
static DISPATCH_UNCAUGHT: KnownMethod =
    KnownMethod::new(THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
static NEW_SYSTEM_GROUP: KnownMethod = KnownMethod::new(GROUP, "<init>", "()V");
static NEW_GROUP: KnownMethod = KnownMethod::new(GROUP, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");

const SERVICE_PRIORITY: i32 = 9;

/// Starts a daemon thread of the system group that runs Rust code.
pub fn spawn_daemon(t: &mut Thread, name: &str, body: impl FnOnce(&mut Thread) + Send + 'static) -> JavaResult<()> {
    t.scoped(|t| {
        let arguments = [vm().groups().system.handle().into(), t.new_string(name)?.into()];
        let object = NEW_NAMED.construct(t, &arguments)?;
        ThreadObject(object.get(t)).set_daemon(true);
        ThreadObject(object.get(t)).set_priority(SERVICE_PRIORITY);
        t.start(object, body)
    })
}

impl Thread {
    /// `Thread.start0`.
    pub fn start_thread(&mut self, object: Handle) -> JavaResult<()> {
        if Link::of(object.get(self)).is_some() {
            throw!(self, IllegalThreadStateException);
        }
        self.start(object, |t| _ = RUN.call(t, &[t.carrier().handle().into()]))
    }

    fn start(&mut self, handle: Handle, body: impl FnOnce(&mut Thread) + Send + 'static) -> JavaResult<()> {
        let (object, threads) = (ThreadObject(handle.get(self)), &vm().threads);
        let (name, stack_size) = (object.name(), object.stack_size().unwrap_or(vm().options.flags.thread_stack_size));
        let link = threads.new_link();
        threads.add(link, object);
        object.set_status(ThreadStatus::Runnable);
        let run = move || {
            let t = Thread::enter(link);
            t.adopt(threads.object_of(t, link));
            t.scoped(body);
            // SAFETY: the closure ends here.
            unsafe { t.end() };
        };
        if self.blocked(|| spawn_native(&name, stack_size, run)).is_err() {
            threads.remove(link, handle.get(self));
            threads.retire(link);
            ThreadObject(handle.get(self)).set_status(ThreadStatus::New);
            return Err(self.throw_exhausted(Exhausted::Threads));
        }
        Ok(())
    }

    fn adopt(&self, object: Obj<'_>) {
        self.context.carrier_thread.set(object.raw());
        self.set_java_thread(object);
    }

    /// The calling thread, running, with no Java object: the optimizer's, or the VM's first until
    /// [`become_main`](Self::become_main).
    pub(crate) fn enter_without_object() -> &'static mut Thread {
        Thread::enter(vm().threads.new_link())
    }

    /// Makes the system and main groups, which it returns, and this thread's object.
    pub(crate) fn become_main(&mut self) -> JavaResult<[Handle; 2]> {
        let system = NEW_SYSTEM_GROUP.construct(self, &[])?;
        let name = self.new_string("main")?;
        let main = NEW_GROUP.construct(self, &[system.into(), name.into()])?;
        self.make_object(Some("main"), main, false).map(|()| [system, main])
    }

    /// The constructor calls `currentThread`, so the object must be current before it runs.
    fn make_object(&mut self, name: Option<&str>, group: Handle, is_daemon: bool) -> JavaResult<()> {
        let class = well_known::THREAD.initialized(self)?;
        let object = self.new_object(class)?;
        self.adopt(object.get(self));
        let (constructor, second) = match name {
            Some(name) => (&NEW_NAMED, self.new_string(name)?.into()),
            None => (&NEW_UNNAMED, Value::NULL),
        };
        let constructor = constructor.resolve(self)?;
        self.call(constructor, &[object.into(), group.into(), second])?;
        ThreadObject(object.get(self)).set_daemon(is_daemon);
        vm().threads.add(self.link, ThreadObject(object.get(self)));
        ThreadObject(object.get(self)).set_status(ThreadStatus::Runnable);
        Ok(())
    }

    /// Attaches the calling thread, and leaves it blocked. `None` if its object can't be made.
    pub fn attach(name: Option<&str>, group: Option<Handle>, is_daemon: bool) -> Option<&'static mut Thread> {
        let link = vm().threads.new_link();
        let t = Thread::enter(link);
        let group = group.unwrap_or(vm().groups().main.handle());
        if t.scoped(|t| t.make_object(name, group, is_daemon)).is_err() {
            // SAFETY: nothing else has the thread.
            unsafe { t.leave() };
            vm().threads.retire(link);
            return None;
        }
        t.mutator.enter_blocked();
        Some(t)
    }

    /// Ends a thread that was attached, and is blocked.
    pub fn detach(&'static mut self) {
        self.mutator.leave_blocked();
        // SAFETY: the caller has given up the thread.
        unsafe { self.end() };
    }

    /// Reports the pending exception, wakes those who join, and frees the thread.
    ///
    /// # Safety
    /// The thread is not used again.
    pub(crate) unsafe fn end(&mut self) {
        let (object, link) = (self.carrier().handle(), self.link);
        if let Some(uncaught) = self.take_pending()
            && DISPATCH_UNCAUGHT.call(self, &[object.into(), uncaught.into()]).is_err()
            && let Some(second) = self.take_pending()
        {
            let (class, name) = (second.class(self), self.name());
            let line = format!("\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
            self.blocked(|| Stream::Stderr.print(line));
        }
        let _ = EXIT.call(self, &[object.into()]).map_err(|_| self.take_pending());
        self.release_all_locks();
        let _ = self.synchronized(object, |t| {
            ThreadObject(object.get(t)).set_status(ThreadStatus::Terminated);
            vm().threads.remove(link, object.get(t));
            t.notify(object, true)
        });
        // SAFETY: the caller's.
        unsafe { self.leave() };
        vm().threads.retire(link);
    }
}
