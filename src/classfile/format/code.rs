//! The `Code` attribute, apart from its bytecode and stack map.

use rustc_hash::FxHashSet;

use super::attributes::Holder;
use super::{Checked, Checker, first_duplicate, text};
use crate::attributes::Row;
use crate::{BasicType, Bci, Handler, LineNumber, LocalVariable, Table, Tag};

/// The rows of a method's tables of variables, without their descriptors.
#[derive(Default)]
pub(super) struct Variables {
    has_table: bool,
    plain: Vec<LocalVariable>,
    generic: Vec<LocalVariable>,
}

impl<'a> Checker<'a> {
    pub(super) fn check_code(&mut self, length: usize, argument_slots: usize) -> Checked<Variables> {
        let bytes_before = self.reader.rest().len();
        let (_max_stack, max_locals, code_length) = (self.reader.u16()?, self.reader.u16()?, self.reader.u32()?);
        require!(self, argument_slots <= max_locals.into(), "Arguments can't fit into locals");
        require!(self, (1..=u16::MAX.into()).contains(&code_length), "Invalid method Code length {code_length}");
        self.reader.take(code_length as usize)?;
        for handler in Table::<Handler>::new(self.reader.counted(Handler::SIZE)?) {
            require!(self, handler.start < handler.end && handler.end <= code_length, "Illegal exception table range");
            require!(self, handler.target < code_length, "Illegal exception table handler");
            let is_class = handler.catch_type.is_none_or(|index| self.has_tag(index, Tag::Class));
            require!(self, is_class, "Catch type in exception table has bad constant type");
        }
        let mut variables = Variables::default();
        self.check_attributes(Holder::Code, |checker, attribute, length| {
            let rows = match attribute {
                b"LineNumberTable" => return checker.check_lines(length, code_length),
                b"LocalVariableTable" => &mut variables.plain,
                b"LocalVariableTypeTable" => &mut variables.generic,
                _ => return Ok(()),
            };
            variables.has_table |= attribute == b"LocalVariableTable";
            for row in checker.read_table(length, &text(attribute))? {
                checker.check_variable(row, &text(attribute), code_length, max_locals)?;
                rows.push(LocalVariable { descriptor_index: 0, ..row });
            }
            Ok(())
        })?;
        require!(self, bytes_before - self.reader.rest().len() == length, "Code segment has wrong length");
        Ok(variables)
    }

    /// Reads a counted table that must fill an attribute of `length` bytes.
    fn read_table<T: Row>(&mut self, length: usize, label: &str) -> Checked<Table<'a, T>> {
        let size = usize::from(self.reader.u16()?) * T::SIZE;
        require!(self, length == 2 + size, "{label} has wrong length");
        Ok(Table::new(self.reader.take(size)?))
    }

    fn check_lines(&mut self, length: usize, code_length: Bci) -> Checked {
        let mut rows = self.read_table::<LineNumber>(length, "LineNumberTable attribute")?;
        require!(self, rows.all(|row| row.start < code_length), "Invalid pc in LineNumberTable");
        Ok(())
    }

    fn check_variable(&self, row: LocalVariable, table: &str, code_length: Bci, max_locals: u16) -> Checked {
        let LocalVariable { start, end, name_index, descriptor_index, slot } = row;
        require!(self, start < code_length, "Invalid start_pc {start} in {table}");
        require!(self, end <= code_length, "Invalid length {} in {table}", end - start);
        let utf8 = |index, role| {
            let fault = || self.malformed(format_args!("{role} index {index} in {table} has bad constant type"));
            self.file.utf8(index).ok_or_else(fault)
        };
        let (name, descriptor) = (utf8(name_index, "Name")?, utf8(descriptor_index, "Signature")?);
        self.check_field_name(name)?;
        let mut slots = 1;
        if table == "LocalVariableTable" {
            self.check_field_descriptor(name, descriptor)?;
            slots = BasicType::of(descriptor).slots();
        }
        require!(self, usize::from(slot) + slots <= max_locals.into(), "Invalid index {slot} in {table}");
        Ok(())
    }

    pub(super) fn check_variables_agree(&self, variables: &Variables) -> Checked {
        if !variables.has_table || self.major < 49 {
            return Ok(());
        }
        let name = |row: &LocalVariable| text(self.file.utf8(row.name_index).unwrap_or_default());
        let check_distinct = |rows, table| match first_duplicate(rows) {
            Some(row) => Err(self.malformed(format_args!("Duplicated {table} attribute entry for '{}'", name(row)))),
            None => Ok(()),
        };
        check_distinct(&variables.plain, "LocalVariableTable")?;
        if variables.generic.is_empty() {
            return Ok(());
        }
        let plain: FxHashSet<_> = variables.plain.iter().collect();
        for row in &variables.generic {
            let message = |class: &str| {
                format!("LVTT entry for '{}' in class file {class} does not match any LVT entry", name(row))
            };
            self.require(plain.contains(row), message)?;
        }
        check_distinct(&variables.generic, "LocalVariableTypeTable")
    }
}
