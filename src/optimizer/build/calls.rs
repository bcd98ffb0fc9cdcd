//! Calls: finding the callee, from exact types, the class hierarchy, profiles and constant method handles.

use rjvm_classfile::bytecode::InvokeKind;
use rjvm_classfile::{BasicType, Kind, descriptor};
use rjvm_compiler::abi::{ClassFlags, Dispatch, Fault, Link};

use super::intrinsics::Call;
use super::{Builder, Parsed, survive};
use crate::code::{Reason, Resume};
use crate::ir::{Check, Node, OnNull, Op, Value};
use crate::simplify::{Question, Range};
use crate::vm::{Callee, ClassRef, MethodInfo, MethodRef};

/// At a site that meets many classes, a class with less than this share of the calls gets no test of its own.
const WORTHWHILE_SHARE: f32 = 0.25;

/// A test of the receiver, the method that it then selects, and their share of the calls.
type Target = (Check, MethodRef, f32);

impl Builder<'_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind) -> Parsed<Value> {
        let Link::Call { method, dispatch, appendix, class } = self.link()? else {
            unreachable!("the instruction is a call")
        };
        let (method, slots) = (self.vm.method_at(method), usize::from(self.site().argument_slots));
        let frame = &mut self.scope_mut().frame;
        frame.top -= slots;
        let mut arguments: Vec<Value> =
            frame.slots[frame.top..][..slots].iter().copied().filter(|&value| value != Value::NONE).collect();
        if appendix != 0 {
            arguments.push(self.object(self.vm.read_fixed(appendix, BasicType::Reference)));
        }
        if kind.has_receiver() {
            self.check_non_null(arguments[0])?;
        }
        if kind != InvokeKind::Static && class != 0 {
            let (receiver, interface) = (arguments[0], self.vm.class_at(class));
            let question = Question::of(Check::Instance(interface, OnNull::Impossible), &[receiver]);
            if dispatch == Dispatch::Direct {
                self.check_implements(question, receiver, interface)?;
            } else {
                return self.dispatch_call(method, &arguments, Some(interface), true);
            }
        }
        match dispatch {
            Dispatch::Direct => self.call_method(method, &arguments, 1.0),
            _ => self.dispatch_call(method, &arguments, None, true),
        }
    }

    fn check_implements(&mut self, question: Question, receiver: Value, interface: ClassRef) -> Parsed {
        self.check(question, Fault::NotImplemented, |builder| {
            vec![builder.editor.class_of(receiver), builder.class_constant(interface)]
        })
    }

    /// A call that depends on its receiver, which is not null and must implement `interface`.
    fn dispatch_call(
        &mut self,
        resolved: MethodRef,
        arguments: &[Value],
        interface: Option<ClassRef>,
        is_profiled: bool,
    ) -> Parsed<Value> {
        let (vm, receiver) = (self.vm, arguments[0]);
        let (ty, holder) = (self.editor.type_of(receiver), vm.class_at(resolved.class));
        let select = |class: ClassRef| {
            vm.select(class, resolved).filter(|_| interface.is_none_or(|named| class.is_subtype_of(&named)))
        };
        let class = ty.class.filter(|class| class.is_subtype_of(&holder)).unwrap_or(holder);
        let certain = match ty.exact_class() {
            Some(exact) => select(exact),
            None if interface.is_none() && !class.is(ClassFlags::INTERFACE) => vm.unique_target(class, resolved),
            None => None,
        };
        if let Some(target) = certain {
            return self.call_method(target, arguments, 1.0);
        }

        let (targets, is_complete) = self.likely_targets(resolved, receiver, select, is_profiled);
        let (mut results, mut remaining) = (Vec::new(), 1.0);
        let mut rest = Some(self.editor.block());
        for (position, &(check, target, share)) in targets.iter().enumerate() {
            let question = Question::of(check, &[receiver]);
            let is_last = is_complete && position + 1 == targets.len();
            let [matched, unmatched] = match self.resume(rest) {
                Err(_) => break,
                Ok(()) if is_last => {
                    [survive(self.guard(question, Reason::Receiver))?.map(|()| self.editor.block()), None]
                }
                Ok(()) => self.fork(question, (share / remaining).min(0.999)),
            };
            let result = survive(self.resume(matched).and_then(|()| self.call_method(target, arguments, share)))?;
            results.extend(result.map(|value| self.edge(vec![value])));
            (rest, remaining) = (unmatched, remaining - share);
        }
        let result = survive(self.resume(rest).and_then(|()| self.call_through_table(resolved, arguments, interface)))?;
        results.extend(result.map(|value| self.edge(vec![value])));
        Ok(self.merge(results)?[0])
    }

    /// The callees that are worth a test, likeliest first, and whether the call is guessed to have no other.
    fn likely_targets(
        &self,
        resolved: MethodRef,
        receiver: Value,
        select: impl Fn(ClassRef) -> Option<MethodRef>,
        is_profiled: bool,
    ) -> (Vec<Target>, bool) {
        let (vm, site) = (self.vm, self.site());
        let mut rows = if is_profiled { vm.receivers(site) } else { Vec::new() };
        rows.retain(|row| self.may_be(receiver, row.0));
        rows.sort_by_key(|row| std::cmp::Reverse(row.1));
        let total = rows.iter().map(|row| row.1 as f32).sum::<f32>() + site.receivers.others() as f32 + 1.0;
        let targets =
            rows.iter().filter_map(|&(class, count)| Some((Check::Exact(class), select(class)?, count as f32 / total)));
        let mut targets: Vec<Target> = targets.collect();
        let is_complete =
            site.receivers.others() == 0 && targets.len() == rows.len() && self.may_guess(Reason::Receiver);
        // Classes that inherit one method are tested for together, with any relatives that the profile has missed.
        if let [(_, target, first), (_, same, second)] = targets[..]
            && let family = vm.class_at(target.class)
            && target == same
            && !family.is(ClassFlags::INTERFACE)
            && select(family).is_some()
            && vm.unique_target(family, resolved) == Some(target)
        {
            targets = vec![(Check::Instance(family, OnNull::Impossible), target, (first + second).max(0.5))];
        }
        targets.retain(|target| is_complete || target.2 >= WORTHWHILE_SHARE);
        (targets, is_complete)
    }

    fn call_through_table(
        &mut self,
        resolved: MethodRef,
        arguments: &[Value],
        interface: Option<ClassRef>,
    ) -> Parsed<Value> {
        if let Some(interface) = interface {
            let question = Question::of(Check::Instance(interface, OnNull::Impossible), &arguments[..1]);
            self.check_implements(question, arguments[0], interface)?;
        }
        let info = self.vm.describe(resolved);
        let callee =
            if info.class.is(ClassFlags::INTERFACE) { Callee::Interface(resolved) } else { Callee::Virtual(resolved) };
        self.emit_call(callee, &info, arguments)
    }

    /// A call to just this method, which `share` of the instruction's executions make.
    pub(super) fn call_method(&mut self, method: MethodRef, arguments: &[Value], share: f32) -> Parsed<Value> {
        let method = self.vm.newest(method);
        let info = self.vm.describe(method);
        if info.class_name == b"java/lang/invoke/MethodHandle"
            && let Some(result) = self.call_through_handle(&info, arguments)
        {
            return result;
        }
        let call = Call { method, info: &info, arguments };
        if let Some(result) = self.intrinsic(call)? {
            return Ok(result);
        }
        let result = match self.inline(method, info, arguments, share)? {
            Some(result) => result,
            None => self.emit_call(Callee::Direct(method), &info, arguments)?,
        };
        self.note_boxing(call, result);
        Ok(result)
    }

    /// `invokeBasic` or `linkTo*`, where a constant tells what they call.
    fn call_through_handle(&mut self, info: &MethodInfo<'_>, arguments: &[Value]) -> Option<Parsed<Value>> {
        let (&member, passed) = arguments.split_last()?;
        let (holder, passed) = match info.name {
            b"invokeBasic" => (arguments[0], arguments),
            b"linkToStatic" | b"linkToSpecial" | b"linkToVirtual" | b"linkToInterface" => (member, passed),
            _ => return None,
        };
        let target = self.vm.linked_method(self.editor.graph.as_object(holder)?)?;
        let called = self.vm.describe(target);
        // Code that cannot run may pair a handle with arguments of other kinds.
        let receiver = (!called.flags.is_static()).then_some(Kind::Reference);
        let kinds =
            receiver.into_iter().chain(descriptor::parameter_types(called.descriptor).filter_map(|basic| basic.kind()));
        let result_kind = |info: &MethodInfo<'_>| descriptor::return_basic_type(info.descriptor).kind();
        if !kinds.eq(passed.iter().map(|&value| self.editor.graph.kind(value)))
            || result_kind(&called) != result_kind(info)
        {
            return None;
        }
        let is_dispatched = matches!(info.name, b"linkToVirtual" | b"linkToInterface");
        let checked = if receiver.is_some() { self.check_non_null(passed[0]) } else { Ok(()) };
        Some(checked.and_then(|()| {
            if is_dispatched {
                self.dispatch_call(target, passed, None, false)
            } else {
                self.call_method(target, passed, 1.0)
            }
        }))
    }

    pub(super) fn emit_call(&mut self, callee: Callee, info: &MethodInfo<'_>, arguments: &[Value]) -> Parsed<Value> {
        let ty = self.declared_type(info.class, descriptor::return_type(info.descriptor));
        let result = BasicType::from(self.site().value_type);
        let state = self.state_during(Resume::AfterCall);
        let value = self.call_out(Node::new(Op::Call(callee), result.kind(), arguments).typed(ty).at(state))?;
        if result.kind() == Some(Kind::Int) {
            self.editor.bound(value, Range::of(descriptor::return_basic_type(info.descriptor)));
        }
        Ok(value)
    }
}
