//! The socket `/tmp/.java_pidPID`, through which `jcmd`, `jstack`, `jmap` and `jinfo` reach the VM.
//!
//! Protocol: a tool creates a trigger file and sends SIGQUIT, and only then does the VM listen. A connection carries
//! one request, five NUL-terminated strings: the version `1`, an operation and three arguments. The reply is a status,
//! a line break and text. Invariant: only the VM's own user, and root, are served.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::geteuid;
use rjvm_logging::log;
use rjvm_natives::TOOLS_DIRECTORY;
use rjvm_options::Agent;
use rjvm_runtime::{JavaResult, KnownMethod, Thread, spawn_daemon, throw, vm};

use super::commands;

const LONGEST_REQUEST: u64 = 16 << 10;
/// A tool that goes silent for this long makes way for the next.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));
/// How long the listener waits after `accept` has failed.
const RETRY_DELAY: Duration = Duration::from_millis(200);

static AGENT_PROPERTIES: KnownMethod =
    KnownMethod::new(commands::SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");

pub fn is_allowed() -> bool {
    !vm().options.flags.disable_attach_mechanism
}

fn is_trusted(user: u32) -> bool {
    user == 0 || user == geteuid().as_raw()
}

/// Whether a SIGQUIT is a tool's request to listen. A tool asks again if something has removed the socket.
pub fn is_requested() -> bool {
    let trigger = format!(".attach_pid{}", process::id());
    let is_there =
        |folder: &&str| fs::symlink_metadata(Path::new(folder).join(&trigger)).is_ok_and(|file| is_trusted(file.uid()));
    is_allowed() && [".", TOOLS_DIRECTORY].iter().any(is_there)
}

/// Starts the listener. A failure is logged, since the tool can only time out.
pub fn listen(t: &mut Thread) -> JavaResult<()> {
    match bind() {
        Ok(listener) => spawn_daemon(t, "Attach Listener", move |t| {
            loop {
                let (stream, _) = t.blocked(|| until_accepted(|| listener.accept()));
                // A tool that has gone away needs no answer.
                _ = t.scoped(|t| serve(t, stream));
            }
        })?,
        Err(error) => log!(Warning, [Attach], "Could not create {}: {error}", socket_path().display()),
    }
    Ok(())
}

/// `accept` fails while the process has no descriptor to spare. The listener must outlast that: a tool that finds the
/// socket never asks for another.
fn until_accepted<T>(mut accept: impl FnMut() -> io::Result<T>) -> T {
    loop {
        match accept() {
            Ok(connection) => return connection,
            Err(_) => std::thread::sleep(RETRY_DELAY),
        }
    }
}

/// A container's VM has the process id of the one that was killed before it, whose socket tools would try in vain.
pub fn remove_stale_socket() {
    _ = fs::remove_file(socket_path());
}

fn socket_path() -> PathBuf {
    Path::new(TOOLS_DIRECTORY).join(format!(".java_pid{}", process::id()))
}

/// The socket gets its name only once its mode is right, which tools check.
fn bind() -> io::Result<UnixListener> {
    let draft = socket_path().with_added_extension("tmp");
    _ = fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
    std::os::unix::fs::chown(&draft, None, Some(nix::unistd::getegid().as_raw()))?;
    fs::rename(&draft, socket_path())?;
    vm().on_exit(|| _ = fs::remove_file(socket_path()));
    Ok(listener)
}

fn serve(t: &mut Thread, mut stream: UnixStream) -> io::Result<()> {
    if !is_trusted(getsockopt(&stream, PeerCredentials)?.uid()) {
        return Ok(());
    }
    stream.set_read_timeout(PATIENCE)?;
    stream.set_write_timeout(PATIENCE)?;
    let [operation, arguments @ ..] = t.blocked(|| read_request(&stream))?;
    let reply = match perform(t, &operation, arguments) {
        Ok(output) => format!("0\n{output}"),
        Err(_) => format!("-1\n{}\n", crate::take_failure(t)),
    };
    t.blocked(|| stream.write_all(reply.as_bytes()))
}

/// Reads the operation and its arguments.
fn read_request(stream: impl Read) -> io::Result<[String; 4]> {
    let mut fields = BufReader::new(stream.take(LONGEST_REQUEST)).split(0);
    let mut next = || {
        Ok::<_, io::Error>(String::from_utf8_lossy(&fields.next().ok_or(io::ErrorKind::UnexpectedEof)??).into_owned())
    };
    if next()? != "1" {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok([next()?, next()?, next()?, next()?])
}

/// The older tools have operations of their own, which are the diagnostic commands under other names.
fn perform(t: &mut Thread, operation: &str, [first, second, third]: [String; 3]) -> JavaResult<String> {
    match operation {
        "jcmd" => commands::execute(t, &first),
        "threaddump" => commands::run(t, "Thread.print", &[format!("-l={}", first.contains('l'))]),
        "inspectheap" => {
            let histogram = commands::run(t, "GC.class_histogram", &[format!("-all={}", first == "-all")])?;
            if second.is_empty() {
                return Ok(histogram);
            }
            match t.blocked(|| File::create_new(&second)?.write_all(histogram.as_bytes())) {
                Ok(()) => Ok(format!("Heap inspection file created: {second}\n")),
                Err(error) => throw!(t, IOException, "Unable to create {second}: {error}"),
            }
        }
        "dumpheap" => {
            let mut words = vec![first, format!("-all={}", second == "-all")];
            words.extend((!third.is_empty()).then(|| format!("-gz={third}")));
            commands::run(t, "GC.heap_dump", &words)
        }
        "properties" => commands::run(t, "VM.system_properties", &[]),
        "agentProperties" => commands::text_from(t, &AGENT_PROPERTIES, &[]),
        "setflag" => commands::run(t, "VM.set_flag", &[first, second]),
        "printflag" => match crate::flags::find(&first) {
            Some(setting) => Ok(format!("{}\n", setting.as_option())),
            None => Ok(format!("no such flag '{first}'\n")),
        },
        "load" => {
            let options = Some(third.into_bytes()).filter(|options| !options.is_empty());
            crate::agents::attach(t, &Agent { library: first.into(), is_path: second == "true", options })
        }
        // Refusing `getversion` keeps a tool on version 1.
        _ => throw!(t, IllegalArgumentException, "Operation {operation} not recognized!"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_listener_outlasts_a_lack_of_descriptors() {
        let mut outcomes = [Err(io::Error::from_raw_os_error(libc::EMFILE)), Ok("connection")].into_iter();
        assert_eq!(until_accepted(|| outcomes.next().unwrap()), "connection");
    }

    #[test]
    fn a_request_is_five_strings_of_bounded_size() {
        assert_eq!(read_request(&b"1\0jcmd\0GC.run\0\0\0"[..]).unwrap(), ["jcmd", "GC.run", "", ""]);
        assert!(read_request(&b"1\0jcmd\0"[..]).is_err());
        assert!(read_request(&b"2\0jcmd\0\0\0\0"[..]).is_err());
        assert!(read_request(b"1\0".chain(io::repeat(b'x'))).is_err());
    }
}
