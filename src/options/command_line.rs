//! The launcher's step: what to run, and which arguments are for the VM.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::argument_file::{split_file, split_words};
use crate::class_path::{check_jar, expand_wildcards};
use crate::syntax::Takes::{Nothing, Qualifier, Word};
use crate::syntax::{Match, Row, options, os_string, split_once, text};
use crate::tools::Tool;
use crate::{Command, Error, Jdk, Launch, Program, Stream, Task, manual, vm_options};

const VARIABLE: &str = "JDK_JAVA_OPTIONS";
const CLASS_PATH: &[u8] = b"-Djava.class.path=";

pub(crate) const OPTIONS: &[Row<CommandLine>] = options! {
    "-jar", Nothing, "Run the main class of a jar." => |line, _| line.is_jar = true;
    "--module -m", Word("MODULE[/CLASS]", "module name"), "Run the main class of a module."
        => |line, name| line.finish(Task::Main(Program::Module(os_string(name))));
    "--source", Word("VERSION", "source version"), "Run a source file, written in this version of Java."
        => |line, version| line.set_source_version(version);
    "--class-path -classpath -cp", Word("PATH", "class path specification"),
        "Directories and jars to load classes from. `dir/*` is every jar in `dir`."
        => |line, path| line.set_class_path(&expand_wildcards(path));
    "--dry-run", Nothing, "Load the main class, but don't run it." => |line, _| line.launch.dry_run = true;
    "--disable-@files", Nothing, "Expand no further argument files." => |line, _| line.files_disabled = true;
    "--list-modules", Nothing, "List the observable modules." => |line, _| line.query = Some(Task::ListModules);
    "--describe-module -d", Word("MODULE", "module name"), "Describe a module."
        => |line, name| line.query = Some(Task::DescribeModule(os_string(name)));
    "--validate-modules", Nothing, "Check the module path for errors." => |line, _| {
        line.vm_options.push(b"-Djdk.module.validation=true".into());
        line.query = Some(Task::Nothing);
    };
    "--show-module-resolution", Nothing, "Print how modules are resolved."
        => |line, _| line.vm_options.push(b"-Djdk.module.showModuleResolution=true".into());
    "-version", Nothing, "Print the version on standard error." => |line, _| line.only_version(Stream::Stderr);
    "--version", Nothing, "Print the version." => |line, _| line.only_version(Stream::Stdout);
    "-showversion", Nothing, "Print the version on standard error, and go on."
        => |line, _| line.launch.show_version = Some(Stream::Stderr);
    "--show-version", Nothing, "Print the version, and go on."
        => |line, _| line.launch.show_version = Some(Stream::Stdout);
    "-fullversion", Nothing, "" => |line, _| line.answer(Answer::FullVersion(Stream::Stderr));
    "--full-version -Xinternalversion", Nothing, "" => |line, _| line.answer(Answer::FullVersion(Stream::Stdout));
    "-XshowSettings", Qualifier("all|locale|properties|security|system|vm"), "Print settings, and go on."
        => |line, part| line.launch.show_settings = Some(os_string(part));
    "-Xdiag", Nothing, "Print a stack trace when the main class cannot be loaded."
        => |line, _| line.vm_options.push(b"-Dsun.java.launcher.diag=true".into());
    "--make-home", Word("DIRECTORY", "a directory"), "Lay out a JDK whose `bin/java` and tools are rjvm."
        => |line, path| line.answer(Answer::MakeHome(os_string(path).into()));
    "--help", Nothing, "Print this help." => |line, _| line.answer(Answer::Text(manual::help, Stream::Stdout));
    "-help -h -?", Nothing, "" => |line, _| line.answer(Answer::Text(manual::help, Stream::Stderr));
    "--help-extra", Nothing, "Print the `-XX` flags."
        => |line, _| line.answer(Answer::Text(manual::flags_help, Stream::Stdout));
    "-X", Nothing, "" => |line, _| line.answer(Answer::Text(manual::flags_help, Stream::Stderr));
    "-server -client", Nothing, "" => |_, _| ();
    "-splash", Qualifier("IMAGE"), "" => |_, _| crate::error::warn("-splash is not supported, and has no effect");
};

/// A request that is answered without a VM.
enum Answer {
    Text(fn() -> String, Stream),
    FullVersion(Stream),
    MakeHome(PathBuf),
}

struct Argument {
    bytes: Vec<u8>,
    /// Argument files do not nest.
    from_file: bool,
    from_variable: bool,
}

#[derive(Default)]
pub(crate) struct CommandLine {
    pub vm_options: Vec<Vec<u8>>,
    pub launch: Launch,
    unread: VecDeque<Argument>,
    /// Whether the options have ended, so that what is unread belongs to the program.
    finished: bool,
    files_disabled: bool,
    is_jar: bool,
    is_source: bool,
    /// A question about modules, which is answered in place of running the program.
    query: Option<Task>,
    answer: Option<Answer>,
}

impl CommandLine {
    pub fn parse(arguments: Vec<OsString>) -> Result<Self, Error> {
        let mut line = CommandLine::default();
        if let Some(path) = env::var_os("CLASSPATH") {
            line.set_class_path(&expand_wildcards(path.as_encoded_bytes()));
        }
        if let Some(value) = env::var_os(VARIABLE) {
            Stream::Stderr.print(format_args!("NOTE: Picked up {VARIABLE}: {}", value.display()));
            let unmatched = || Error::Launcher(format!("Unmatched quote in environment variable {VARIABLE}"));
            line.append(split_words(value.as_encoded_bytes()).ok_or_else(unmatched)?, true);
        }
        line.append(arguments.into_iter().map(OsString::into_vec), false);
        line.read_all()?;
        Ok(line)
    }

    /// The command line of one of the JDK's tools, where only `-J` arguments are for the VM.
    pub fn of_tool(tool: &Tool, arguments: Vec<OsString>) -> Result<Self, Error> {
        let mut line = CommandLine::default();
        line.append(tool.java_arguments(arguments.into_iter().map(OsString::into_vec)), false);
        line.read_all()?;
        Ok(line)
    }

    pub fn without_vm(&self, invoked_as: &Path) -> Result<Option<Command>, Error> {
        let Some(answer) = &self.answer else { return Ok(None) };
        Ok(Some(match answer {
            Answer::Text(text, stream) => Command::Print(text(), *stream),
            Answer::MakeHome(path) => Command::MakeHome(Jdk::find(invoked_as)?, path.clone()),
            Answer::FullVersion(stream) => {
                let version = Jdk::find(invoked_as)?.version;
                let quoted = format!("full version \"{version}\"");
                Command::Print(format!("openjdk {}", if *stream == Stream::Stderr { quoted } else { version }), *stream)
            }
        }))
    }

    fn append(&mut self, arguments: impl IntoIterator<Item = Vec<u8>>, from_variable: bool) {
        self.unread.extend(arguments.into_iter().map(|bytes| Argument { bytes, from_file: false, from_variable }));
    }

    fn read_all(&mut self) -> Result<(), Error> {
        while !self.finished
            && let Some(Argument { bytes, from_variable, .. }) = self.next()?
        {
            let is_option = bytes.starts_with(b"-");
            if is_option {
                self.read_option(&bytes)?
            } else {
                self.read_program(&bytes)?
            }
            if from_variable && (self.finished || self.is_jar) {
                let what = if is_option {
                    format!("Option {} is not allowed", text(&bytes))
                } else {
                    "Cannot specify main class".into()
                };
                return Err(Error::Launcher(format!("{what} in environment variable {VARIABLE}")));
            }
        }
        if let Task::Main(Program::Module(name)) = &self.launch.task {
            let name = name.as_encoded_bytes();
            let module = split_once(name, b'/').map_or(name, |(module, _)| module);
            self.vm_options.push([b"-Djdk.module.main=", module].concat());
        }
        if self.is_jar && self.launch.task == Task::Usage {
            return Err(Error::Launcher("-jar requires jar file specification".into()));
        }
        self.launch.arguments.extend(self.unread.drain(..).map(|argument| OsString::from_vec(argument.bytes)));
        if let Some(query) = self.query.take().filter(|_| self.launch.task != Task::Nothing) {
            self.launch.task = query;
        }
        Ok(())
    }

    /// The next argument. Files are expanded only as they are reached, so the program's arguments never are.
    fn next(&mut self) -> Result<Option<Argument>, Error> {
        while let Some(mut argument) = self.unread.pop_front() {
            match argument.bytes.as_slice() {
                _ if self.files_disabled || argument.from_file => {}
                [b'@', b'@', ..] => _ = argument.bytes.remove(0),
                [b'@', name @ ..] if !name.is_empty() => {
                    let unreadable = |error| Error::Launcher(format!("could not open `{}': {error}", text(name)));
                    for bytes in split_file(&fs::read(os_string(name)).map_err(unreadable)?).into_iter().rev() {
                        self.unread.push_front(Argument { bytes, from_file: true, ..argument });
                    }
                    continue;
                }
                _ => {}
            }
            return Ok(Some(argument));
        }
        Ok(None)
    }

    fn read_option(&mut self, option: &[u8]) -> Result<(), Error> {
        if let Some(Match { row, value }) = Row::find(OPTIONS, option) {
            let value = value.map_or_else(|| self.value_of(option, row), |value| Ok(value.into()))?;
            return (row.apply)(self, &value);
        }
        let option = match Row::find(vm_options::OPTIONS, option) {
            Some(Match { row, value: None }) => {
                [row.canonical_name().as_bytes(), b"=", &self.value_of(option, row)?].concat()
            }
            _ => option.into(),
        };
        self.vm_options.push(option);
        Ok(())
    }

    fn value_of<P>(&mut self, option: &[u8], row: &Row<P>) -> Result<Vec<u8>, Error> {
        let wanted = if let Word(_, wanted) = row.takes { wanted } else { "a value" };
        let value = self.next()?.map(|argument| argument.bytes).filter(|value| !value.starts_with(b"-"));
        value.ok_or_else(|| Error::Launcher(format!("{} requires {wanted}", text(option))))
    }

    fn read_program(&mut self, name: &[u8]) -> Result<(), Error> {
        let path = os_string(name);
        let program = if self.is_jar && self.is_source {
            return Err(Error::Launcher("Option -jar is not allowed with --source".into()));
        } else if self.is_jar {
            check_jar(&path)?;
            self.set_class_path(name);
            Program::Jar(path)
        } else if self.is_source || (name.ends_with(b".java") && Path::new(&path).exists()) {
            self.vm_options.push(b"--add-modules=ALL-DEFAULT".into());
            self.vm_options.push(b"-Dsun.java.launcher.mode=source".into());
            self.launch.arguments.push(path);
            Program::Source
        } else {
            Program::Class(path)
        };
        if !self.vm_options.iter().any(|option| option.starts_with(CLASS_PATH)) {
            self.set_class_path(b".");
        }
        self.finish(Task::Main(program));
        Ok(())
    }

    fn set_class_path(&mut self, path: &[u8]) {
        self.vm_options.push([CLASS_PATH, path].concat());
    }

    fn set_source_version(&mut self, version: &[u8]) {
        self.is_source = true;
        self.vm_options.push([b"-Djdk.internal.javac.source=", version].concat());
    }

    fn only_version(&mut self, stream: Stream) {
        self.launch.show_version = Some(stream);
        self.finish(Task::Nothing);
    }

    fn answer(&mut self, answer: Answer) {
        self.answer = Some(answer);
        self.finish(Task::Nothing);
    }

    fn finish(&mut self, task: Task) {
        self.launch.task = task;
        self.finished = true;
    }
}
