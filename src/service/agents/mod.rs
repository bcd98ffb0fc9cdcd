//! Agents: libraries that use JVMTI, above all the JDK's `libinstrument`, which runs Java agents.
//!
//! Each `GetEnv` makes an [`environment`], whose [`table`] has the [`functions`] that `libinstrument` calls, and which
//! may ask for two [`events`]. Anything else is refused by name, and stops a VM that is still starting.
//! Deliberately absent: JVMTI's early phases. `Agent_OnLoad` runs once the class library is up.

mod environment;
mod events;
mod functions;
mod table;

use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rjvm_natives::{Library, in_native_frame, java_vm, set_tool_environment};
use rjvm_options::{Agent, Stream};
use rjvm_runtime::{Exception, JavaResult, Thread, fail_to_start, throw, vm};

use self::environment::Environment;

/// Set while the agents of the command line are in `Agent_OnLoad`.
static IS_LOADING: AtomicBool = AtomicBool::new(false);
static HAS_REFUSED: AtomicBool = AtomicBool::new(false);

/// `Agent_OnLoad` and `Agent_OnAttach`.
type Entry = unsafe extern "C" fn(vm: *mut c_void, options: *mut c_char, reserved: *mut c_void) -> i32;

/// Starts the agents of the command line. A program may count on them, so it does not run if one fails.
pub fn start(t: &mut Thread) -> JavaResult<()> {
    set_tool_environment(Environment::create);
    if vm().options.agents.is_empty() {
        return Ok(());
    }
    IS_LOADING.store(true, Relaxed);
    for agent in &vm().options.agents {
        let name = String::from_utf8_lossy(&agent.library);
        match enter(t, agent, c"Agent_OnLoad") {
            Ok(0) if !HAS_REFUSED.load(Relaxed) => {}
            Ok(_) => fail_to_start(format_args!("agent library failed Agent_OnLoad: {name}")),
            Err(reason) => fail_to_start(reason),
        }
    }
    IS_LOADING.store(false, Relaxed);
    events::vm_started(t);
    if HAS_REFUSED.load(Relaxed) {
        fail_to_start("an agent needs a part of JVMTI that rjvm does not support");
    }
    Ok(())
}

/// Loads an agent for a tool, and returns the line in which tools expect its status.
pub fn attach(t: &mut Thread, agent: &Agent) -> JavaResult<String> {
    if !vm().options.flags.enable_dynamic_agent_loading {
        throw!(
            t,
            UnsupportedOperationException,
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM."
        );
    }
    if agent.library == b"instrument" {
        crate::load_module(t, "java.instrument")?;
    }
    let status =
        enter(t, agent, c"Agent_OnAttach").map_err(|reason| t.throw(Exception::UnsatisfiedLinkError, reason))?;
    Ok(format!("return code: {status}\n"))
}

/// Opens an agent's library, and calls its entry.
fn enter(t: &mut Thread, agent: &Agent, entry: &CStr) -> Result<i32, String> {
    let name = String::from_utf8_lossy(&agent.library);
    let library = t.blocked(|| open(agent)).map_err(|why| format!("Could not find agent library {name}: {why}"))?;
    let function = t.blocked(|| library.symbol(entry));
    let function =
        function.ok_or_else(|| format!("Could not find {} in the agent library {name}", entry.to_string_lossy()))?;
    // An agent may keep its options.
    let options = agent.options.as_ref().map(|options| [options, &b"\0"[..]].concat().leak().as_mut_ptr().cast());
    // SAFETY: JVMTI gives the entry this type, and these arguments.
    Ok(call_agent(t, || unsafe {
        std::mem::transmute::<*mut c_void, Entry>(function.as_ptr())(
            java_vm(),
            options.unwrap_or_default(),
            std::ptr::null_mut(),
        )
    }))
}

/// A name is looked for in the JDK, and then by the dynamic linker.
fn open(agent: &Agent) -> Result<Library, String> {
    let open = |path: &[u8]| Library::open(&CString::new(path).map_err(|error| error.to_string())?);
    if agent.is_path {
        return open(&agent.library);
    }
    let file = [b"lib", &agent.library[..], b".so"].concat();
    open(&[vm().options.java_home.as_os_str().as_bytes(), b"/lib/", &file].concat()).or_else(|_| open(&file))
}

/// Runs an agent's code in native state. An exception that it leaves pending is dropped.
fn call_agent<R>(t: &mut Thread, native_code: impl FnOnce() -> R) -> R {
    t.scoped(|t| {
        let result = in_native_frame(t, |t| t.blocked(native_code));
        t.take_pending();
        result
    })
}

/// Says what an agent asked for in vain, since it may not check.
fn refuse(what: impl Display) -> functions::Error {
    Stream::Stderr.print(format_args!("rjvm does not support the JVMTI {what}"));
    HAS_REFUSED.store(true, Relaxed);
    functions::Error::NOT_AVAILABLE
}

#[unsafe(no_mangle)]
extern "C" fn JVM_PrintWarningAtDynamicAgentLoad() -> bool {
    !vm().options.vm_arguments.iter().any(|argument| argument == "-XX:+EnableDynamicAgentLoading")
}
