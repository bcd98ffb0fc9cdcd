//! Exceptions and locks.
//!
//! Handlers are compiled only where an exception has been seen. Elsewhere, an exception that meets a handler
//! or a lock of the frame deoptimizes it, and one that meets neither just pops it.

use rjvm_classfile::{Bci, Kind};
use rjvm_compiler::abi::{Fault, RuntimeEntry};

use super::flow::UNBALANCED;
use super::{Builder, Parsed, Stop, survive};
use crate::Refusal;
use crate::code::{Reason, Resume};
use crate::ir::{Check, Node, OnNull, Op, Type, Value};
use crate::simplify::Question;

/// How often a check that has failed before, or a call that has thrown, is taken to do so again.
const THROW_PROBABILITY: f32 = 0.01;

impl Builder<'_> {
    /// Throws unless the answer is yes. `details` gives what the fault's message needs.
    pub(super) fn check(
        &mut self,
        question: Question,
        fault: Fault,
        details: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Parsed {
        if !self.has_failed(Reason::Fault) {
            return self.guard(question, Reason::Fault);
        }
        let [passed, failed] = self.fork(question, 1.0 - THROW_PROBABILITY);
        if self.resume(failed).is_ok() {
            let mut inputs = vec![self.editor.graph.int(fault as i32)];
            inputs.extend(details(self));
            let state = self.state_during(Resume::Never);
            self.call_out(Node::new(Op::Service(RuntimeEntry::Raise), None, &inputs).at(state))?;
            self.editor.add(Node::new(Op::Unreachable, None, &[]));
        }
        self.resume(passed)
    }

    pub(super) fn check_non_null(&mut self, value: Value) -> Parsed {
        let question = self.editor.is_null(value).negated();
        self.check(question, Fault::NullPointer, |_| Vec::new())
    }

    pub(super) fn pop_non_null(&mut self) -> Parsed<Value> {
        let value = self.pop();
        self.check_non_null(value).map(|()| value)
    }

    /// Adds a call, and a path for its exceptions if any has met a handler or a lock here before.
    pub(super) fn call_out(&mut self, call: Node) -> Parsed<Value> {
        let has_result = call.kind.is_some();
        let value = self.editor.add(call);
        if self.scopes.iter().any(|scope| self.vm.has_failed(scope.method, scope.bci, Reason::Exception)) {
            let blocks = self.fan_out(Node::new(Op::Catch, None, &[]), &[1.0 - THROW_PROBABILITY, THROW_PROBABILITY]);
            let exception =
                self.editor.add(Node::new(Op::CaughtException, Some(Kind::Reference), &[]).typed(Type::NON_NULL));
            self.dispatch_aside(exception)?;
            self.editor.resume(blocks[0]);
        }
        Ok(if has_result { value } else { Value::NONE })
    }

    /// Ends the current path with an exception, but keeps the frame for another path.
    pub(super) fn dispatch_aside(&mut self, exception: Value) -> Result<(), Refusal> {
        let frame = self.scope().frame.clone();
        survive(self.dispatch(exception))?;
        self.scope_mut().frame = frame;
        Ok(())
    }

    /// Sends an exception to the handlers of the current instruction, and then out of the method.
    pub(super) fn dispatch(&mut self, exception: Value) -> Parsed {
        let scope = self.scope();
        let (method, bci, code) = (scope.method, scope.bci, scope.body.code);
        for handler in code.handlers().filter(|handler| handler.covers(bci)) {
            self.scope_mut().frame.top = code.max_locals.into();
            self.push(exception);
            let class = handler.catch_type.map(|index| self.vm.pool_class(method, index));
            let [caught, passed] = match class {
                Some(None) => return Err(self.throw_in_interpreter()),
                Some(Some(class)) => {
                    self.fork(Question::of(Check::Instance(class, OnNull::Impossible), &[exception]), 0.5)
                }
                None => [Some(self.editor.block()), None],
            };
            if self.resume(caught).is_ok() {
                if self.may_guess(Reason::Exception) {
                    self.throw_in_interpreter()
                } else {
                    self.jump(handler.target)
                };
            }
            self.resume(passed)?;
        }
        self.unlock_method()?;
        let edge = self.edge(vec![exception]);
        self.scope_mut().escapes.push(edge);
        Err(Stop::Ended)
    }

    /// Deoptimizes, and throws the exception that is on the stack.
    fn throw_in_interpreter(&mut self) -> Stop {
        // The second time, the class of a handler is still not loaded, and compiling again would not help.
        let reason = if self.has_failed(Reason::Exception) { Reason::Harmless } else { Reason::Exception };
        let state = self.state_during(Resume::Throw);
        self.editor.add(Node::new(Op::Deoptimize(reason), None, &[]).at(state));
        Stop::Ended
    }

    /// Locks an object. The method goes on at `next`.
    pub(super) fn lock(&mut self, object: Value, next: Bci) -> Value {
        self.scope_mut().frame.locks.push(object);
        let state = self.capture(next, self.scope().frame.top, Resume::Locked);
        self.editor.add(Node::new(Op::MonitorEnter, None, &[object]).at(state));
        Value::NONE
    }

    /// How many of the frame's locks `monitorenter` took.
    fn explicit_locks(&self) -> usize {
        self.scope().frame.locks.len() - usize::from(self.scope().info.flags.is_synchronized())
    }

    pub(super) fn monitor_exit(&mut self) -> Parsed<Value> {
        let object = self.pop();
        let innermost =
            self.scope().frame.locks.last().filter(|_| self.explicit_locks() > 0 && !self.has_failed(Reason::Fault));
        let innermost = *innermost.ok_or(UNBALANCED)?;
        self.guard(Question::of(Check::Equal, &[object, innermost]), Reason::Fault)?;
        self.unlock();
        Ok(Value::NONE)
    }

    fn unlock(&mut self) {
        if let Some(object) = self.scope_mut().frame.locks.pop() {
            let state = self.capture(self.scope().bci, self.scope().body.code.max_locals.into(), Resume::Never);
            self.editor.add(Node::new(Op::MonitorExit, None, &[object]).at(state));
        }
    }

    /// Releases the lock of a synchronized method that is being left.
    pub(super) fn unlock_method(&mut self) -> Parsed {
        if self.explicit_locks() > 0 {
            return Err(Refusal::Unsuitable("it may exit holding a lock").into());
        }
        self.unlock();
        Ok(())
    }
}
