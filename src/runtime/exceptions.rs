//! Throwing Java exceptions from Rust. An exception is pending in its thread, and a [`JavaResult`] says that it is.

use std::fmt::{self, Display, Write};
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::{Class, Global, Handle, KnownClass, KnownField, KnownMethod, Ref, Thread, Value, vm};

pub(crate) static MESSAGE: KnownField<Ref> = KnownField::new("java/lang/Throwable", "detailMessage");
pub(crate) static CAUSE: KnownField<Ref> = KnownField::new("java/lang/Throwable", "cause");
static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

/// Says that an exception is pending in the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thrown;

pub type JavaResult<T> = Result<T, Thrown>;

/// Throws from the enclosing function: `throw!(t, InternalError, "bad {index}")`.
#[macro_export]
macro_rules! throw {
    ($t:expr, $exception:ident $(,)?) => {
        return Err($t.throw_plain($crate::Exception::$exception))
    };
    ($t:expr, $exception:ident, $($format:tt)+) => {{
        let message = $crate::format_message(format_args!($($format)+));
        return Err($t.throw_formatted($crate::Exception::$exception, message));
    }};
}

/// Like `format!`, with room for most messages from the start.
#[doc(hidden)]
pub fn format_message(parts: fmt::Arguments<'_>) -> String {
    let mut message = String::with_capacity(256);
    _ = message.write_fmt(parts);
    message
}

macro_rules! exceptions {
    ($($package:literal { $($name:ident)* })*) => {
        /// The throwables that the VM itself raises or looks for.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Exception {
            $($($name,)*)*
        }

        static CLASSES: [KnownClass; [$($(Exception::$name,)*)*].len()] =
            [$($(KnownClass::new(concat!($package, "/", stringify!($name))),)*)*];
    };
}

exceptions! {
    "java/lang" {
        AbstractMethodError ArithmeticException ArrayIndexOutOfBoundsException ArrayStoreException BootstrapMethodError
        ClassCastException ClassCircularityError ClassFormatError ClassNotFoundException CloneNotSupportedException
        Error ExceptionInInitializerError IllegalAccessError IllegalAccessException IllegalArgumentException
        IllegalMonitorStateException IllegalStateException IllegalThreadStateException IncompatibleClassChangeError
        IndexOutOfBoundsException InstantiationError InstantiationException InternalError InterruptedException
        LinkageError NegativeArraySizeException NoClassDefFoundError NoSuchFieldError NoSuchMethodError
        NullPointerException OutOfMemoryError RuntimeException SecurityException StackOverflowError
        StringIndexOutOfBoundsException UnsatisfiedLinkError UnsupportedOperationException VerifyError
        VirtualMachineError
    }
    "java/io" { IOException }
}

impl Exception {
    pub fn class(self, t: &mut Thread) -> JavaResult<&'static Class> {
        CLASSES[self as usize].load(t)
    }
}

/// What there is no more of.
#[derive(Clone, Copy, Debug)]
pub enum Exhausted {
    Heap,
    ArraySize,
    Metadata,
    Threads,
}

/// By [`Exhausted`]: errors without a stack trace, for when there is no room to make one.
static SPARE_ERRORS: [OnceLock<Global>; 4] = [const { OnceLock::new() }; 4];
/// Spare errors that have room for a stack trace. Each is thrown once.
static TRACEABLE_ERRORS: Mutex<Vec<Global>> = Mutex::new(Vec::new());
const TRACEABLE_ERROR_COUNT: usize = 4;

impl Exhausted {
    pub fn message(self) -> &'static str {
        match self {
            Exhausted::Heap => "Java heap space",
            Exhausted::ArraySize => "Requested array size exceeds VM limit",
            Exhausted::Metadata => "Metaspace",
            Exhausted::Threads => {
                "unable to create native thread: possibly out of memory or process/resource limits reached"
            }
        }
    }

    /// No constructor runs, so the spare errors take no cause and no suppressed exceptions.
    pub(crate) fn make_spare_errors(t: &mut Thread) -> JavaResult<()> {
        let class = CLASSES[Exception::OutOfMemoryError as usize].initialized(t)?;
        for cause in [Exhausted::Heap, Exhausted::ArraySize, Exhausted::Metadata, Exhausted::Threads] {
            let (error, message) = (t.new_object(class)?, t.new_string(cause.message())?);
            error.get(t).set_handle(&MESSAGE, Some(message));
            SPARE_ERRORS[cause as usize].get_or_init(|| Global::new(error.get(t)));
        }
        for _ in 0..TRACEABLE_ERROR_COUNT {
            let error = t.new_object(class)?;
            t.reserve_trace(error)?;
            TRACEABLE_ERRORS.lock().push(Global::new(error.get(t)));
        }
        Ok(())
    }
}

impl Thread {
    pub fn throw_object(&self, throwable: Handle) -> Thrown {
        self.context.pending_exception.set(throwable.get(self).raw());
        Thrown
    }

    /// Throws what `make` gives, in place of any pending exception, or else whatever keeps that from being made.
    fn throw_made(&mut self, make: impl FnOnce(&mut Thread) -> JavaResult<Handle>) -> Thrown {
        self.scoped(|t| {
            t.take_pending();
            make(t).map_or(Thrown, |throwable| t.throw_object(throwable))
        })
    }

    pub fn throw_new(&mut self, class: &'static Class, message: Option<Handle>) -> Thrown {
        self.throw_made(|t| t.new_throwable(class, message))
    }

    pub fn throw_plain(&mut self, exception: Exception) -> Thrown {
        self.throw_made(|t| t.new_exception(exception, None))
    }

    pub fn throw(&mut self, exception: Exception, message: impl Display) -> Thrown {
        self.throw_formatted(exception, format_message(format_args!("{message}")))
    }

    /// For [`throw!`], whose arguments may borrow the thread.
    #[doc(hidden)]
    pub fn throw_formatted(&mut self, exception: Exception, message: String) -> Thrown {
        self.throw_made(|t| t.new_exception(exception, Some(&message)))
    }

    /// Throws an instance of the boot class `name`.
    pub fn throw_named(&mut self, name: &str, message: Option<&str>) -> Thrown {
        self.throw_made(|t| vm().boot_loader.load(t, name.as_bytes()).and_then(|class| t.new_described(class, message)))
    }

    pub fn throw_caused(&mut self, exception: Exception, message: Option<&str>, cause: Handle) -> Thrown {
        self.throw_made(|t| {
            t.new_exception(exception, message).inspect(|error| error.get(t).set_handle(&CAUSE, Some(cause)))
        })
    }

    #[cold]
    pub fn throw_exhausted(&mut self, cause: Exhausted) -> Thrown {
        let Some(spare) = SPARE_ERRORS[cause as usize].get() else {
            crate::fail_to_start(format_args!("java.lang.OutOfMemoryError: {}", cause.message()))
        };
        // The optimizer's thread runs no Java code.
        if self.try_java_thread().is_none() || std::mem::replace(&mut self.is_exhausted, true) {
            return self.throw_object(spare.handle());
        }
        (vm().natives.out_of_memory)(self, cause);
        self.forget_scoped_values();
        self.throw_made(|t| {
            let fresh = t.new_exception(Exception::OutOfMemoryError, Some(cause.message()));
            t.is_exhausted = false;
            fresh.or_else(|_| Ok(t.traced_like(spare).unwrap_or(spare.handle())))
        })
    }

    /// An error with the message of `spare` and the current stack, while there are any left.
    fn traced_like(&self, spare: &Global) -> Option<Handle> {
        let error = TRACEABLE_ERRORS.lock().pop()?;
        let error = error.get(self);
        error.set_ref(&MESSAGE, spare.get(self).get_ref(&MESSAGE));
        self.fill_in_reserved_trace(error);
        Some(error.handle())
    }

    fn new_exception(&mut self, exception: Exception, message: Option<&str>) -> JavaResult<Handle> {
        exception.class(self).and_then(|class| self.new_described(class, message))
    }

    fn new_described(&mut self, class: &'static Class, message: Option<&str>) -> JavaResult<Handle> {
        if self.try_java_thread().is_none() && !vm().has_modules() {
            crate::fail_to_start(format_args!("{class}: {}", message.unwrap_or_default()));
        }
        let message = message.map(|message| self.new_string(message)).transpose()?;
        self.new_throwable(class, message)
    }

    /// Uses the constructor that takes a string or, without a message, the one that takes nothing.
    pub fn new_throwable(&mut self, class: &'static Class, message: Option<Handle>) -> JavaResult<Handle> {
        let descriptor: &[u8] = if message.is_some() { b"(Ljava/lang/String;)V" } else { b"()V" };
        let constructor = crate::resolve_method(self, None, class, b"<init>", descriptor, false)?;
        self.construct(constructor, message.map(Value::from).as_slice())
    }

    /// Whether the pending exception is an instance of `exception`.
    pub fn pending_is(&self, exception: Exception) -> bool {
        self.pending().zip(CLASSES[exception as usize].get()).is_some_and(|(it, class)| it.is_instance_of(class))
    }

    /// The class and message of a throwable, read without running Java code.
    pub fn describe_throwable(&self, throwable: Handle) -> String {
        let message = throwable.get(self).get_ref(&MESSAGE).map(|message| format!(": {}", message.string_lossy()));
        format!("{}{}", throwable.class(self), message.unwrap_or_default())
    }

    pub fn print_stack_trace(&mut self, throwable: Handle) -> JavaResult<()> {
        PRINT_STACK_TRACE.call(self, &[throwable.into()]).map(drop)
    }

    /// The cause of a throwable, read without running Java code.
    pub fn cause_of(&self, throwable: Handle) -> Option<Handle> {
        throwable.get(self).get_ref(&CAUSE).filter(|&cause| cause != throwable.get(self)).map(|cause| cause.handle())
    }
}
