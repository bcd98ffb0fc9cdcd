//! Constants, fields, arrays and allocation.

use rjvm_classfile::bytecode::Condition;
use rjvm_classfile::{BasicType, Kind, descriptor};
use rjvm_compiler::abi::{ClassFlags, Fault, Link, RuntimeEntry, Site, object};

use super::{Builder, Parsed};
use crate::code::{Reason, Resume};
use crate::ir::{Access, Barrier, Binary, Check, Memory, Node, Op, Type, Value};
use crate::simplify::{Question, Range};
use crate::vm::{ClassRef, Constancy, Constant, FieldInfo};

/// A table of up to so many rows is allocated row by row, without the runtime.
const MOST_ROWS: i64 = 4;

pub fn element_access(element: BasicType) -> Access {
    // One instruction serves arrays of bytes and of booleans.
    let class = if element == BasicType::Boolean { BasicType::Byte } else { element };
    Access { scale: element.size() as u8, ..Access::new(element, Memory::Element(class), object::ELEMENTS) }
}

impl<'a> Builder<'a> {
    pub(super) fn site(&self) -> &'a Site {
        let scope = self.scope();
        scope.body.data.site(scope.bci as usize)
    }

    /// What the current instruction is linked to, if any class that it initializes is done.
    pub(super) fn resolution(&self) -> Option<Link> {
        let site = self.site();
        site.final_link().or_else(|| {
            self.vm.try_link(self.scope().method, site);
            site.final_link()
        })
    }

    pub(super) fn link(&mut self) -> Parsed<Link> {
        self.resolution().ok_or_else(|| self.leave_unlinked())
    }

    pub(super) fn linked_class(&mut self) -> Parsed<ClassRef> {
        let Link::Class(class) = self.link()? else { unreachable!("the instruction names a class") };
        Ok(self.vm.class_at(class))
    }

    pub(super) fn object(&mut self, constant: Constant) -> Value {
        self.editor.constant(constant, BasicType::Reference, 0)
    }

    pub(super) fn load_constant(&mut self) -> Parsed<Value> {
        let Link::Constant(bits) = self.link()? else { unreachable!("ldc names a constant") };
        let element = BasicType::from(self.site().value_type);
        let constant = if element.is_reference() {
            self.vm.read_fixed(bits as usize, element)
        } else {
            Constant::Bits(bits as i64)
        };
        Ok(self.editor.constant(constant, element, 0))
    }

    fn field(&mut self) -> Parsed<(Access, FieldInfo<'a>)> {
        let link = self.link()?;
        let field = self.vm.field(self.scope().method, self.site()).ok_or_else(|| self.leave_unlinked())?;
        let element = BasicType::of(field.descriptor);
        let (mut access, ordered) = match link {
            Link::Field { offset, is_volatile } => {
                let offset = offset as i32;
                let memory = match field.constancy {
                    Constancy::Trusted => Memory::FinalField(offset),
                    Constancy::Watched => Memory::Unknown,
                    Constancy::SessionState => Memory::Sessions,
                    _ => Memory::Field(offset),
                };
                (Access::new(element, memory, offset), is_volatile)
            }
            Link::Static { address, is_volatile, .. } => {
                let barrier = if element.is_reference() { Barrier::FixedSlot } else { Barrier::None };
                (Access { barrier, ..Access::new(element, Memory::Static(address), 0) }, is_volatile)
            }
            _ => unreachable!("the instruction names a field"),
        };
        access.ordered = ordered;
        if field.is_stable {
            access.stable_levels = (descriptor::dimensions(field.descriptor) as u8).saturating_add(1);
        }
        Ok((access, field))
    }

    fn field_base(&mut self, access: Access) -> Parsed<Value> {
        match access.memory {
            Memory::Static(address) => Ok(self.editor.graph.long(address as i64)),
            _ => self.pop_non_null(),
        }
    }

    pub(super) fn get_field(&mut self) -> Parsed<Value> {
        let (access, field) = self.field()?;
        if let Memory::Static(address) = access.memory
            && (field.is_stable || field.constancy == Constancy::Trusted)
        {
            let constant = self.vm.read_fixed(address, access.element);
            if field.constancy == Constancy::Trusted || constant != Constant::Bits(0) {
                return Ok(self.editor.constant(constant, access.element, access.stable_levels.saturating_sub(1)));
            }
        }
        let base = self.field_base(access)?;
        let ty = self.declared_type(field.holder, field.descriptor);
        Ok(self.editor.add(Node::new(Op::Load(access), access.element.kind(), &[base]).typed(ty)))
    }

    pub(super) fn put_field(&mut self) -> Parsed<Value> {
        let (access, field) = self.field()?;
        let value = self.pop();
        let base = self.field_base(access)?;
        self.scope_mut().wrote_final |=
            field.is_stable || matches!(field.constancy, Constancy::Final | Constancy::Trusted);
        let value = self.editor.narrow(value, access.element);
        Ok(self.store(access, &[base], value))
    }

    pub(super) fn store(&mut self, access: Access, address: &[Value], value: Value) -> Value {
        self.editor.add(Node::new(Op::Store(access), None, &[address, &[value]].concat()));
        Value::NONE
    }

    fn check_index(&mut self, array: Value, index: Value) -> Parsed {
        self.check_non_null(array)?;
        let length = self.editor.length(array);
        self.check(Question::of(Check::Below, &[index, length]), Fault::IndexOutOfBounds, |_| vec![index, length])
    }

    pub(super) fn load_element(&mut self, element: BasicType) -> Parsed<Value> {
        let [array, index] = self.pop_many();
        self.check_index(array, index)?;
        let ty = self.type_named(self.element_class(self.editor.type_of(array).class));
        Ok(self.editor.add(Node::new(Op::Load(element_access(element)), element.kind(), &[array, index]).typed(ty)))
    }

    pub(super) fn store_element(&mut self, element: BasicType) -> Parsed<Value> {
        let [array, index, mut value] = self.pop_many();
        self.check_index(array, index)?;
        match element {
            BasicType::Reference => self.check_store(array, value)?,
            BasicType::Byte if !Range::of(BasicType::Boolean).covers(self.editor.range(value)) => {
                let booleans = self.vm.boot_class(b"[Z").expect("the classes of primitive arrays always exist");
                let bit = self.editor.binary_with(Binary::And, value, 1);
                let is_boolean = Question::of(Check::Exact(booleans), &[array]);
                if self.editor.type_of(array).exact_class().is_none() && self.may_guess(Reason::ArrayClass) {
                    self.guard(is_boolean.negated(), Reason::ArrayClass)?;
                }
                value = self.editor.select(is_boolean, bit, value);
            }
            _ => {}
        }
        Ok(self.store(element_access(element), &[array, index], value))
    }

    pub(super) fn new_instance(&mut self) -> Parsed<Value> {
        let class = self.linked_class()?;
        if class.is(ClassFlags::SLOW_ALLOCATION) {
            let address = self.class_constant(class);
            return self.allocate_in_runtime(RuntimeEntry::NewInstance, class, &[address]);
        }
        Ok(self.allocate(class))
    }

    pub(super) fn allocate(&mut self, class: ClassRef) -> Value {
        let state = self.state_before();
        self.editor.add(Node::new(Op::New(class), Some(Kind::Reference), &[]).typed(Type::exactly(class)).at(state))
    }

    /// Should the code be discarded meanwhile, the result is dropped and the interpreter allocates again.
    fn allocate_in_runtime(&mut self, entry: RuntimeEntry, class: ClassRef, inputs: &[Value]) -> Parsed<Value> {
        let state = self.state_before();
        debug_assert_eq!(self.editor.graph[state].resume, Resume::Execute);
        self.call_out(
            Node::new(Op::Service(entry), Some(Kind::Reference), inputs).typed(Type::exactly(class)).at(state),
        )
    }

    pub(super) fn new_array(&mut self) -> Parsed<Value> {
        let class = self.linked_class()?;
        let length = self.pop();
        if self.has_failed(Reason::Fault) {
            let address = self.class_constant(class);
            return self.allocate_in_runtime(RuntimeEntry::NewArray, class, &[address, length]);
        }
        self.allocate_array(class, length, Reason::Fault)
    }

    pub(super) fn allocate_array(&mut self, class: ClassRef, length: Value, reason: Reason) -> Parsed<Value> {
        let zero = self.editor.graph.int(0);
        self.guard(Question::compare(Condition::Ge, length, zero), reason)?;
        let op = Op::NewArray(class, self.vm.element_type(class).expect("the class is an array's"));
        let state = self.state_before();
        Ok(self.editor.add(Node::new(op, Some(Kind::Reference), &[length]).typed(Type::exactly(class)).at(state)))
    }

    /// An array of the class at an address, whose length is not negative.
    pub(super) fn allocate_references(&mut self, class: Value, length: Value) -> Value {
        let (node, state) =
            (Node::new(Op::NewReferenceArray, Some(Kind::Reference), &[length, class]), self.state_before());
        self.editor.add(node.typed(Type::NON_NULL).at(state))
    }

    pub(super) fn new_multi_array(&mut self, dimensions: u8) -> Parsed<Value> {
        let class = self.linked_class()?;
        let mut inputs: Vec<Value> = (0..dimensions).map(|_| self.pop()).collect();
        if let (&[columns, rows], Some(row_class)) = (&inputs[..], self.element_class(Some(class)))
            && let Some(count @ 1..=MOST_ROWS) = self.editor.graph.bits(rows)
            && !self.has_failed(Reason::Fault)
        {
            let table = self.allocate_array(class, rows, Reason::Fault)?;
            for position in 0..count {
                let (row, index) =
                    (self.allocate_array(row_class, columns, Reason::Fault)?, self.editor.graph.int(position as i32));
                self.store(element_access(BasicType::Reference), &[table, index], row);
            }
            return Ok(table);
        }
        inputs.push(self.class_constant(class));
        inputs.reverse();
        self.allocate_in_runtime(RuntimeEntry::NewMultiArray, class, &inputs)
    }
}
