//! Rewrites a method that uses `jsr` and `ret` into one that does not.
//!
//! A block is copied once for each set of return addresses that it can be reached with. In a copy every `ret` has
//! one destination, and becomes a `goto`; a `jsr` pushes null in place of its address, and jumps. An address is
//! forgotten once no `ret` can read it, so code that leaves a subroutine by a jump or an exception rejoins the
//! caller's copy.

use rustc_hash::FxHashMap;

use super::{Block, BlockId, ControlFlow, Liveness, StackEffect};
use crate::attributes::Row;
use crate::bytecode::Switch;
use crate::{Bci, ClassFile, Code, Handler, Instruction, LineNumber, LocalVariable, Opcode};

/// The limit of any method, in bytes of code and in rows of each table.
const LIMIT: usize = u16::MAX as usize;

/// How many return addresses may be held at once. It bounds the memory for each copy.
const MAX_ADDRESSES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InlineError {
    #[error("inlining its subroutines takes more than {LIMIT} bytes or handlers, or {MAX_ADDRESSES} nested calls")]
    TooLarge,
    #[error("the ret at offset {0} has no jsr to return to")]
    StrayReturn(Bci),
}

/// Class files from version 51 on have none.
pub fn has_subroutines(file: &ClassFile, code: &Code) -> bool {
    let is_call_or_return = |(_, instruction)| matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_));
    file.version().major < 51 && code.instructions().any(is_call_or_return)
}

/// Equivalent code without subroutines, with its handlers, lines and variables. `code` has been verified.
pub fn inline_subroutines(file: &ClassFile, code: &Code) -> Result<Code<'static>, InlineError> {
    let graph = ControlFlow::new(code);
    let liveness = Liveness::new(code, &graph);
    let mut inliner = Inliner { file, code, graph: &graph, liveness, copies: vec![], ids: FxHashMap::default() };
    inliner.copy_of(0, vec![]);
    let (mut explored, mut bytes, mut handlers) = (0, 0, 0);
    while explored < inliner.copies.len() {
        inliner.explore(explored)?;
        let copy = &inliner.copies[explored];
        bytes += (copy.block.end - copy.block.start) as usize;
        handlers += copy.handlers.len();
        if bytes > LIMIT || handlers > LIMIT || copy.addresses.len() > MAX_ADDRESSES {
            return Err(InlineError::TooLarge);
        }
        explored += 1;
    }
    let emit = |has_far_jumps| Emitter::new(code, &inliner.copies, has_far_jumps).finish();
    emit(false).or_else(|| emit(true)).ok_or(InlineError::TooLarge)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Place {
    Local(u16),
    /// Slots below the top of the stack.
    Stack(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ReturnAddress {
    target: Bci,
    place: Place,
}

type CopyId = usize;

struct BlockCopy<'a> {
    id: BlockId,
    block: &'a Block,
    /// Held on entry, the outermost call's first.
    addresses: Vec<ReturnAddress>,
    /// The copy that follows when the last instruction falls through or returns from a subroutine.
    next: Option<CopyId>,
    /// One for each target of the last instruction, in order.
    targets: Vec<CopyId>,
    handlers: Vec<(Handler, CopyId)>,
}

struct Inliner<'a> {
    file: &'a ClassFile,
    code: &'a Code<'a>,
    graph: &'a ControlFlow,
    liveness: Liveness,
    copies: Vec<BlockCopy<'a>>,
    ids: FxHashMap<(BlockId, Vec<ReturnAddress>), CopyId>,
}

impl Inliner<'_> {
    fn copy_of(&mut self, bci: Bci, mut addresses: Vec<ReturnAddress>) -> CopyId {
        let id = self.graph.block_at(bci);
        // Liveness does not see past a `ret`, so outer addresses stay for as long as an inner one does.
        let live = self.liveness.at_block(id);
        let is_dead =
            |last: &mut ReturnAddress| matches!(last.place, Place::Local(slot) if !live.contains(slot.into()));
        while addresses.pop_if(is_dead).is_some() {}
        *self.ids.entry((id, addresses.clone())).or_insert_with(|| {
            let block = &self.graph.blocks()[id];
            self.copies.push(BlockCopy { id, block, addresses, next: None, targets: vec![], handlers: vec![] });
            self.copies.len() - 1
        })
    }

    /// Finds the copies that this one leads to.
    fn explore(&mut self, copy: CopyId) -> Result<(), InlineError> {
        let BlockCopy { id, block, .. } = self.copies[copy];
        let mut addresses = self.copies[copy].addresses.clone();
        // An address that a handler can use is in its local throughout the block.
        let in_locals: Vec<_> =
            addresses.iter().copied().filter(|held| matches!(held.place, Place::Local(_))).collect();
        for (handler, _) in self.graph.handlers(id) {
            let target = self.copy_of(handler.target, in_locals.clone());
            self.copies[copy].handlers.push((handler, target));
        }
        for (_, instruction) in block.instructions(self.code) {
            addresses = move_addresses(&addresses, self.file, &instruction);
            if addresses.len() > MAX_ADDRESSES {
                return Err(InlineError::TooLarge);
            }
        }
        let (last, _) = self.code.instruction_at(block.last);
        let mut next = last.falls_through().then_some(block.end);
        if let Instruction::Jsr(_) = last {
            addresses.retain(|held| held.target != block.end);
            addresses.push(ReturnAddress { target: block.end, place: Place::Stack(0) });
        } else if let Instruction::Ret(slot) = last {
            let used = addresses.iter().find(|held| held.place == Place::Local(slot));
            let target = used.ok_or(InlineError::StrayReturn(block.last))?.target;
            addresses.truncate(addresses.iter().take_while(|held| held.target != target).count());
            next = Some(target);
        }
        last.for_each_target(|bci| {
            let target = self.copy_of(bci, addresses.clone());
            self.copies[copy].targets.push(target);
        });
        self.copies[copy].next = next.map(|bci| self.copy_of(bci, addresses));
        Ok(())
    }
}

/// Where the addresses are after `instruction`.
fn move_addresses(addresses: &[ReturnAddress], file: &ClassFile, instruction: &Instruction) -> Vec<ReturnAddress> {
    let effect = StackEffect::of(file, instruction);
    let (popped, pushed) = effect.slots();
    let mut moved = Vec::new();
    for &ReturnAddress { target, place } in addresses {
        let mut put = |place| moved.push(ReturnAddress { target, place });
        match (place, *instruction) {
            (Place::Local(slot), Instruction::Store(kind, first))
                if usize::from(slot.wrapping_sub(first)) < kind.slots() => {}
            (Place::Local(_), _) => put(place),
            (Place::Stack(depth), _) if depth >= popped => put(Place::Stack(depth - popped + pushed)),
            (Place::Stack(_), Instruction::Store(_, slot)) => put(Place::Local(slot)),
            (Place::Stack(depth), Instruction::Stack(operation)) => {
                let from_top = operation.shuffle().1.iter().rev().enumerate();
                from_top.filter(|&(_, source)| source + depth + 1 == popped).for_each(|(to, _)| put(Place::Stack(to)));
            }
            (Place::Stack(_), _) => {}
        }
    }
    moved
}

/// An offset to fill in once every copy has its place.
struct Jump {
    instruction: Bci,
    operand: usize,
    is_far: bool,
    target: CopyId,
}

struct Emitter<'a> {
    code: &'a Code<'a>,
    copies: &'a [BlockCopy<'a>],
    /// The copies as they are laid out: by call chain, then as in the original.
    order: Vec<CopyId>,
    has_far_jumps: bool,
    bytes: Vec<u8>,
    jumps: Vec<Jump>,
    /// Where each copy's own instructions are. A jump added after them is left out, as it is outside their handlers.
    extents: Vec<(Bci, Bci)>,
}

impl<'a> Emitter<'a> {
    fn new(code: &'a Code, copies: &'a [BlockCopy], has_far_jumps: bool) -> Self {
        let mut order: Vec<CopyId> = (0..copies.len()).collect();
        let call_chain = |copy: &BlockCopy| copy.addresses.iter().map(|held| held.target).collect::<Vec<_>>();
        order.sort_by_cached_key(|&id| (call_chain(&copies[id]), copies[id].block.start));
        let extents = vec![(0, 0); copies.len()];
        Emitter { code, copies, order, has_far_jumps, bytes: vec![], jumps: vec![], extents }
    }

    /// `None` if the code is too long, or a jump too far.
    fn finish(mut self) -> Option<Code<'static>> {
        for position in 0..self.order.len() {
            self.emit_copy(self.order[position], self.order.get(position + 1).copied());
        }
        if self.bytes.len() > LIMIT {
            return None;
        }
        for &Jump { instruction, operand, is_far, target } in &self.jumps {
            let offset = self.extents[target].0 as i32 - instruction as i32;
            if is_far {
                self.bytes[operand..][..4].copy_from_slice(&offset.to_be_bytes());
            } else {
                self.bytes[operand..][..2].copy_from_slice(&i16::try_from(offset).ok()?.to_be_bytes());
            }
        }
        Some(Code {
            max_stack: self.code.max_stack,
            max_locals: self.code.max_locals,
            handlers: self.handlers().into(),
            attributes: None,
            rewritten_lines: self.lines(),
            rewritten_variables: self.variables(),
            bytecode: self.bytes.into(),
        })
    }

    fn here(&self) -> Bci {
        self.bytes.len() as Bci
    }

    fn emit_copy(&mut self, id: CopyId, following: Option<CopyId>) {
        let (copy, start) = (&self.copies[id], self.here());
        let block = copy.block;
        let original = &self.code.bytecode()[block.start as usize..block.end as usize];
        let (body, last) = original.split_at((block.last - block.start) as usize);
        self.bytes.extend(body);
        match (self.code.instruction_at(block.last).0, copy.targets.first()) {
            (Instruction::Ret(_), _) => self.bytes.push(Opcode::Nop as u8),
            (_, None) => self.bytes.extend(last),
            (Instruction::Switch(switch), _) => self.emit_switch(last[0], switch, &copy.targets),
            (Instruction::Goto(_), Some(&target)) => self.emit_goto(target),
            (Instruction::Jsr(_), Some(&target)) => {
                self.bytes.push(Opcode::AconstNull as u8);
                self.emit_goto(target);
            }
            (_, Some(&target)) if self.has_far_jumps => {
                // The condition skips a `goto` that skips the far jump.
                self.bytes.extend([last[0], 0, 6, Opcode::Goto as u8, 0, 8]);
                self.emit_goto(target);
            }
            (_, Some(&target)) => self.emit_jump(last[0], false, target),
        }
        self.extents[id] = (start, self.here());
        if let Some(next) = copy.next.filter(|&next| Some(next) != following) {
            self.emit_goto(next);
        }
    }

    fn emit_goto(&mut self, target: CopyId) {
        let opcode = if self.has_far_jumps { Opcode::GotoW } else { Opcode::Goto };
        self.emit_jump(opcode as u8, self.has_far_jumps, target);
    }

    fn emit_jump(&mut self, opcode: u8, is_far: bool, target: CopyId) {
        self.bytes.push(opcode);
        self.emit_offset(self.here() - 1, is_far, target);
    }

    fn emit_offset(&mut self, instruction: Bci, is_far: bool, target: CopyId) {
        let operand = self.bytes.len();
        self.jumps.push(Jump { instruction, operand, is_far, target });
        self.bytes.resize(operand + if is_far { 4 } else { 2 }, 0);
    }

    fn emit_switch(&mut self, opcode: u8, switch: Switch, targets: &[CopyId]) {
        let instruction = self.here();
        self.bytes.push(opcode);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.emit_offset(instruction, true, targets[0]);
        let count = switch.cases().len() as i32;
        match switch.low {
            Some(low) => self.bytes.extend([low, low + (count - 1)].into_iter().flat_map(i32::to_be_bytes)),
            None => self.bytes.extend(count.to_be_bytes()),
        }
        for ((key, _), &target) in switch.cases().zip(&targets[1..]) {
            if switch.low.is_none() {
                self.bytes.extend(key.to_be_bytes());
            }
            self.emit_offset(instruction, true, target);
        }
    }

    fn handlers(&self) -> Vec<u8> {
        let mut rows = Vec::with_capacity(self.copies.len() * Handler::SIZE);
        for (copy, &(start, end)) in self.copies.iter().zip(&self.extents) {
            for &(handler, target) in &copy.handlers {
                let columns =
                    [start as u16, end as u16, self.extents[target].0 as u16, handler.catch_type.unwrap_or(0)];
                rows.extend(columns.into_iter().flat_map(u16::to_be_bytes));
            }
        }
        rows
    }

    /// Where an original bci, or the nearest one in the block, is in a copy. Only the last instruction changes size.
    fn translate(&self, id: CopyId, bci: Bci) -> Bci {
        let (block, (start, end)) = (self.copies[id].block, self.extents[id]);
        if bci > block.last { end } else { start + bci.saturating_sub(block.start) }
    }

    fn lines(&self) -> Box<[LineNumber]> {
        let mut original: Vec<LineNumber> = self.code.line_numbers().collect();
        original.sort_by_key(|row| row.start);
        original.dedup_by_key(|row| row.start);
        let rows_of = |&id: &CopyId| {
            let block = self.copies[id].block;
            let count_up_to = |bci| original.partition_point(|row| row.start <= bci);
            let rows = &original[count_up_to(block.start).saturating_sub(1)..count_up_to(block.last)];
            rows.iter().map(move |row| LineNumber { start: self.translate(id, row.start), ..*row })
        };
        self.order.iter().flat_map(rows_of).collect()
    }

    fn variables(&self) -> Box<[LocalVariable]> {
        let rows_of = |variable: LocalVariable| {
            self.order.iter().filter_map(move |&id| {
                let (start, end) = (self.translate(id, variable.start), self.translate(id, variable.end));
                (start < end).then_some(LocalVariable { start, end, ..variable })
            })
        };
        self.code.local_variables().flat_map(rows_of).take(LIMIT).collect()
    }
}
