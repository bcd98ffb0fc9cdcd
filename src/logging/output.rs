//! The outputs, with the selections and decorators of each.

use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::argument::{Argument, DEFAULT_DECORATORS, Destination, Error, OutputSettings, Selection};
use crate::file::LogFile;
use crate::writer::{self, Sink, WhenFull};
use crate::{Decorator, Level, Tag};

struct Output {
    destination: Destination,
    /// The last one that matches a line decides.
    selections: Vec<Selection>,
    decorators: Vec<Decorator>,
    fold_lines: bool,
    /// Each decorator is padded to its widest text so far, so that lines align.
    widths: Mutex<[usize; Decorator::ALL.len()]>,
    sink: Arc<Sink>,
}

impl Output {
    fn new(destination: Destination, sink: Sink) -> Self {
        let (decorators, sink) = (DEFAULT_DECORATORS.into(), Arc::new(sink));
        Output { destination, selections: Vec::new(), decorators, fold_lines: false, widths: Mutex::default(), sink }
    }

    fn takes(&self, tags: &[Tag], level: Level) -> bool {
        self.selections.iter().rfind(|selection| selection.matches(tags)).is_some_and(|it| level >= it.level)
    }

    fn format(&self, tags: &[Tag], level: Level, message: &str) -> String {
        let mut prefix = String::new();
        let mut widths = self.widths.lock();
        for &decorator in &self.decorators {
            let (text, width) = (decorator.text(tags, level), &mut widths[decorator as usize]);
            *width = text.len().max(*width);
            _ = write!(prefix, "[{text:0$}]", *width);
        }
        if !prefix.is_empty() {
            prefix.push(' ');
        }
        if self.fold_lines {
            return format!("{prefix}{}\n", message.replace('\\', "\\\\").replace('\n', "\\n"));
        }
        // Later lines are marked as such, so that a name with a line break in it cannot pass for a line of its own.
        let continuation = match prefix.len() {
            0 => "\n".to_owned(),
            length => format!("\n[{:1$}] ", "", length - 3),
        };
        format!("{prefix}{}\n", message.replace('\n', &continuation))
    }
}

pub(crate) struct Outputs {
    list: Vec<Output>,
    /// Set by `-Xlog:async`. Without it the standard streams are written in place, in order with the program's output.
    asynchronous: Option<WhenFull>,
}

impl Default for Outputs {
    fn default() -> Self {
        let mut stdout = Output::new(Destination::Stdout, Sink::Stdout);
        stdout.selections.push(Selection::all(Level::Warning));
        Outputs { list: vec![stdout, Output::new(Destination::Stderr, Sink::Stderr)], asynchronous: None }
    }
}

impl Outputs {
    pub fn takes(&self, tags: &[Tag], level: Level) -> bool {
        self.list.iter().any(|output| output.takes(tags, level))
    }

    pub fn lowest_level(&self) -> Level {
        self.list.iter().flat_map(|output| &output.selections).map(|it| it.level).min().unwrap_or(Level::Off)
    }

    pub fn write(&self, tags: &[Tag], level: Level, message: &str) {
        for output in self.list.iter().filter(|output| output.takes(tags, level)) {
            let text = output.format(tags, level, message);
            match (self.asynchronous, &output.destination) {
                (None, Destination::Stdout | Destination::Stderr) => output.sink.write(&text),
                (when_full, _) => writer::enqueue(&output.sink, text, when_full.unwrap_or(WhenFull::Drop)),
            }
        }
    }

    pub fn apply(&mut self, argument: Argument) -> Result<(), Error> {
        match argument {
            Argument::Disable => self.list.iter_mut().for_each(|output| output.selections.clear()),
            Argument::Async(when_full) => self.asynchronous = Some(when_full),
            Argument::Output(settings) => {
                let output = self.find_or_open(&settings)?;
                for selection in settings.selections {
                    output.selections.retain(|old| (&old.tags, old.wildcard) != (&selection.tags, selection.wildcard));
                    output.selections.push(selection);
                }
                output.decorators = settings.decorators;
                output.fold_lines |= settings.fold_lines;
            }
        }
        Ok(())
    }

    fn find_or_open(&mut self, settings: &OutputSettings) -> Result<&mut Output, Error> {
        let index = self.list.iter().position(|output| output.destination == settings.destination);
        let index = index.unwrap_or(self.list.len());
        if let (None, Destination::File(name)) = (self.list.get(index), &settings.destination) {
            let file = LogFile::open(name, settings.rotation);
            let file = file.map_err(|error| Error::Open(name.to_string_lossy().into(), error))?;
            self.list.push(Output::new(settings.destination.clone(), Sink::file(file)));
        }
        Ok(&mut self.list[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_gets_the_selected_lines_aligned() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("gc.log");
        let argument = format!("-Xlog:gc*=debug,gc+heap=off:{}:level,tags", path.display());
        let mut outputs = Outputs::default();
        outputs.apply(crate::argument::parse(argument.as_ref()).unwrap()).unwrap();
        outputs.write(&[Tag::Gc, Tag::Phases], Level::Debug, "one");
        outputs.write(&[Tag::Gc, Tag::Heap], Level::Info, "turned off");
        outputs.write(&[Tag::Gc], Level::Trace, "too fine");
        outputs.write(&[Tag::Gc], Level::Info, "two\nthree");
        writer::flush();
        let expected = "[debug][gc,phases] one\n[info ][gc       ] two\n[                ] three\n";
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
    }
}
