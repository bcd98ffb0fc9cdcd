//! What the VM reads and writes of a `java.lang.Thread`.

use crate::{KnownField, Obj, Ref, ThreadStatus};

const THREAD: &str = "java/lang/Thread";
static ID: KnownField<i64> = KnownField::new(THREAD, "tid");
static NAME: KnownField<Ref> = KnownField::new(THREAD, "name");
static PARK_BLOCKER: KnownField<Ref> = KnownField::new(THREAD, "parkBlocker");
static HOLDER: KnownField<Ref> = KnownField::new(THREAD, "holder");

/// Holds the fields that only a platform thread has.
const FIELD_HOLDER: &str = "java/lang/Thread$FieldHolder";
static DAEMON: KnownField<bool> = KnownField::new(FIELD_HOLDER, "daemon");
static PRIORITY: KnownField<i32> = KnownField::new(FIELD_HOLDER, "priority");
static STACK_SIZE: KnownField<i64> = KnownField::new(FIELD_HOLDER, "stackSize");
static STATUS: KnownField<i32> = KnownField::new(FIELD_HOLDER, "threadStatus");

/// An instance of `java.lang.Thread`.
#[derive(Clone, Copy)]
pub struct ThreadObject<'t>(pub Obj<'t>);

impl<'t> ThreadObject<'t> {
    pub fn id(self) -> i64 {
        self.0.get(&ID)
    }

    /// `None` until the constructor has set it.
    pub fn name_object(self) -> Option<Obj<'t>> {
        self.0.get_ref(&NAME)
    }

    pub fn name(self) -> String {
        self.name_object().map(Obj::string_lossy).unwrap_or_default()
    }

    /// What the thread has named as its reason to park.
    pub fn park_blocker(self) -> Option<Obj<'t>> {
        self.0.get_ref(&PARK_BLOCKER)
    }

    /// The number of a platform thread's [`ThreadStatus`].
    pub fn status_code(self) -> i32 {
        self.0.get_ref(&HOLDER).map_or(ThreadStatus::New as i32, |holder| holder.get(&STATUS))
    }

    /// Does nothing to a thread whose constructor has not run yet.
    pub(super) fn set_status(self, status: ThreadStatus) {
        if let Some(holder) = self.0.get_ref(&HOLDER) {
            holder.set(&STATUS, status as i32);
        }
    }

    fn holder(self) -> Obj<'t> {
        self.0.get_ref(&HOLDER).expect("a platform thread has a holder")
    }

    pub fn is_daemon(self) -> bool {
        self.holder().get(&DAEMON)
    }

    pub(super) fn set_daemon(self, is_daemon: bool) {
        self.holder().set(&DAEMON, is_daemon);
    }

    pub fn priority(self) -> i32 {
        self.holder().get(&PRIORITY)
    }

    pub(super) fn set_priority(self, priority: i32) {
        self.holder().set(&PRIORITY, priority);
    }

    /// The size that the constructor was asked for, if any.
    pub(super) fn stack_size(self) -> Option<usize> {
        usize::try_from(self.holder().get(&STACK_SIZE)).ok().filter(|&size| size > 0)
    }
}
