//! The compiler's interface, until it is built.
use rjvm_compiler::abi::*;
pub struct Intrinsic;
impl Intrinsic {
    pub fn find(_: &[u8], _: &[u8], _: &[u8]) -> Option<Self> {
        unimplemented!()
    }
    pub fn entry(&self, _: &MethodHeader, _: &Stubs, _: &dyn VmView) -> Option<MachineCode> {
        unimplemented!()
    }
    pub fn number(&self) -> u16 {
        unimplemented!()
    }
}
pub struct Instrumentation {
    pub profile: bool,
}
pub fn compile_baseline(_: &MethodHeader, _: &Stubs, _: &dyn VmView, _: Instrumentation) -> BaselineCode {
    unimplemented!()
}
pub fn method_data(
    _: &rjvm_classfile::ClassFile,
    _: &rjvm_classfile::MethodInfo,
    _: &rjvm_classfile::Code,
) -> MethodData {
    unimplemented!()
}
pub struct SharedCode {
    pub code: MachineCode,
}
impl SharedCode {
    pub fn generate(_: &RuntimeEntries) -> Self {
        unimplemented!()
    }
    pub fn stubs_at(&self, _: usize) -> Stubs {
        unimplemented!()
    }
    pub fn names(&self) -> std::vec::IntoIter<(String, std::ops::Range<usize>)> {
        unimplemented!()
    }
}
