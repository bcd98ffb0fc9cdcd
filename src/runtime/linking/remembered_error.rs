//! A failure of resolution, kept so that later attempts fail the same way (JVMS 5.4.3).

use crate::exceptions::{CAUSE, MESSAGE};
use crate::{Class, Handle, JavaResult, Thread, Thrown};

/// Holds no exception object, whose stack trace would keep unrelated classes loaded.
pub struct RememberedError {
    error: Summary,
    cause: Option<Summary>,
}

struct Summary {
    class: &'static Class,
    message: Option<Vec<u16>>,
}

impl Summary {
    fn of(t: &mut Thread, owner: &Class, throwable: Handle) -> JavaResult<Summary> {
        let class = throwable.class(t);
        if !class.is_permanent() {
            owner.keep(t, class.mirror(t).handle())?;
        }
        Ok(Summary { class, message: throwable.get(t).get_ref(&MESSAGE).map(|message| message.string_utf16()) })
    }

    fn revive(&self, t: &mut Thread) -> JavaResult<Handle> {
        let message = self.message.as_ref().map(|message| t.new_string_utf16(message)).transpose()?;
        t.new_throwable(self.class, message)
    }
}

impl RememberedError {
    /// Valid for as long as `owner` is loaded.
    pub fn capture(t: &mut Thread, owner: &Class, error: Handle) -> JavaResult<RememberedError> {
        let cause = t.cause_of(error).map(|cause| Summary::of(t, owner, cause)).transpose()?;
        Ok(RememberedError { error: Summary::of(t, owner, error)?, cause })
    }

    pub fn without_cause(self) -> RememberedError {
        RememberedError { cause: None, ..self }
    }

    pub fn throw(&self, t: &mut Thread) -> Thrown {
        // A cause whose class has no fitting constructor is left out.
        let cause = self.cause.as_ref().and_then(|cause| cause.revive(t).map_err(|_| t.take_pending()).ok());
        self.error.revive(t).map_or(Thrown, |error| {
            if cause.is_some() {
                error.get(t).set_handle(&CAUSE, cause);
            }
            t.throw_object(error)
        })
    }
}
