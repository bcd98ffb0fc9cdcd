//! Writes class files from text, and checks nothing.
//!
//! | word | bytes |
//! | --- | --- |
//! | `iadd`, `7` | an opcode, a byte |
//! | `#7`, `##7` | a 16-bit number, a 32-bit number |
//! | `name:` | none; defines a label |
//! | `>name`, `>>name` | the label's distance from the last opcode, in 16 or 32 bits |
//! | `@name`, `align` | the label's position, in 16 bits; a switch's padding |
//! | `U=text`, `C=class`, `S=string`, `N=name:descriptor` | the index of a new constant |
//! | `F=class.name:descriptor`, `M=...`, `I=...` | the same for a field, a method or an interface method |

use std::collections::HashMap;

use rjvm_classfile::{ClassFile, FormatError, Opcode, ParseOptions};

pub const PUBLIC: u16 = 0x1;
pub const PROTECTED: u16 = 0x4;
pub const STATIC: u16 = 0x8;
pub const NATIVE: u16 = 0x100;
pub const INTERFACE: u16 = 0x600;

pub const OBJECT: &str = "java/lang/Object";

/// The parts of a `Code` attribute. A table starts with its count.
#[derive(Clone, Copy)]
pub struct Body<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub code: &'a str,
    pub handlers: &'a str,
    pub attributes: &'a [(&'a str, &'a str)],
}

pub fn body(code: &str) -> Body<'_> {
    Body { max_stack: 6, max_locals: 4, code, handlers: "#0", attributes: &[] }
}

#[derive(Default)]
pub struct Builder {
    pub major: u16,
    pub minor: u16,
    pub flags: u16,
    pub name: &'static str,
    pub parent: &'static str,
    pub interfaces: &'static str,
    pool: Vec<u8>,
    pool_size: u16,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
    attributes: Vec<Vec<u8>>,
    labels: HashMap<String, i32>,
}

fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [&(items.len() as u16).to_be_bytes(), &items.concat()[..]].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

impl Builder {
    /// A public class `T` of the newest version.
    pub fn new() -> Self {
        Builder {
            major: 69,
            flags: PUBLIC,
            name: "T",
            parent: OBJECT,
            interfaces: "#0",
            pool_size: 1,
            ..Self::default()
        }
    }

    /// Adds a constant from its tag and contents.
    pub fn constant(&mut self, text: &str) -> u16 {
        let bytes = self.assemble(text);
        self.add_constant(&bytes)
    }

    fn add_constant(&mut self, bytes: &[u8]) -> u16 {
        self.pool.extend(bytes);
        let index = self.pool_size;
        self.pool_size += if matches!(bytes[0], 5 | 6) { 2 } else { 1 };
        index
    }

    fn named_constant(&mut self, kind: &str, text: &str) -> u16 {
        match kind {
            "U" => self.add_constant(&[&[1], &(text.len() as u16).to_be_bytes()[..], text.as_bytes()].concat()),
            "C" => self.constant(&format!("7 U={text}")),
            "S" => self.constant(&format!("8 U={text}")),
            "N" => self.constant(&format!("12 U={}", text.replace(':', " U="))),
            _ => self.constant(&format!("{} C={}", 9 + "FMI".find(kind).unwrap(), text.replacen('.', " N=", 1))),
        }
    }

    fn assemble(&mut self, text: &str) -> Vec<u8> {
        let (mut bytes, mut last_opcode) = (Vec::new(), 0);
        let mut references = Vec::new();
        for word in text.split_whitespace() {
            let operand = word.trim_start_matches(['#', '>', '@']);
            let width = 2 * (word.len() - operand.len());
            if let Some((kind, text)) = word.split_once('=') {
                bytes.extend(self.named_constant(kind, text).to_be_bytes());
            } else if let Some(label) = word.strip_suffix(':') {
                self.labels.insert(label.into(), bytes.len() as i32);
            } else if let Ok(number) = operand.parse::<i32>() {
                bytes.extend(&number.to_be_bytes()[4 - width.max(1)..]);
            } else if width > 0 {
                references.push((bytes.len(), width, operand, if word.starts_with('>') { last_opcode } else { 0 }));
                bytes.resize(bytes.len() + width, 0);
            } else if word == "align" {
                bytes.resize(bytes.len().next_multiple_of(4), 0);
            } else {
                last_opcode = bytes.len() as i32;
                bytes.push(*Opcode::ALL.iter().find(|opcode| opcode.name() == word).expect(word) as u8);
            }
        }
        for (position, width, label, origin) in references {
            bytes[position..][..width].copy_from_slice(&(self.labels[label] - origin).to_be_bytes()[4 - width..]);
        }
        bytes
    }

    fn named(&mut self, name: &str, contents: &[u8]) -> Vec<u8> {
        [self.assemble(&format!("U={name}")), sized(contents)].concat()
    }

    fn attribute_list(&mut self, attributes: &[(&str, &str)]) -> Vec<Vec<u8>> {
        let build = |&(name, text): &(&str, &str)| {
            let contents = self.assemble(text);
            self.named(name, &contents)
        };
        attributes.iter().map(build).collect()
    }

    /// `member` is `name:descriptor`.
    fn member(&mut self, flags: u16, member: &str, attributes: &[Vec<u8>]) -> &mut Self {
        let head = self.assemble(&format!("#{flags} U={}", member.replace(':', " U=")));
        let list = if member.contains(":(") { &mut self.methods } else { &mut self.fields };
        list.push([head, counted(attributes)].concat());
        self
    }

    /// A field, or a method without code.
    pub fn declare(&mut self, flags: u16, member: &str, attributes: &[(&str, &str)]) -> &mut Self {
        let attributes = self.attribute_list(attributes);
        self.member(flags, member, &attributes)
    }

    pub fn method(&mut self, flags: u16, member: &str, body: Body) -> &mut Self {
        let code = [
            self.assemble(&format!("#{} #{}", body.max_stack, body.max_locals)),
            sized(&self.assemble(body.code)),
            self.assemble(body.handlers),
            counted(&self.attribute_list(body.attributes)),
        ];
        let attribute = self.named("Code", &code.concat());
        self.member(flags, member, &[attribute])
    }

    pub fn attribute(&mut self, name: &str, text: &str) -> &mut Self {
        let attribute = self.attribute_list(&[(name, text)]);
        self.attributes.extend(attribute);
        self
    }

    pub fn version(&mut self, major: u16) -> &mut Self {
        self.major = major;
        self
    }

    pub fn label(&self, name: &str) -> u32 {
        self.labels[name] as u32
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        let parent = if self.parent.is_empty() { "#0".into() } else { format!("C={}", self.parent) };
        let identity = self.assemble(&format!("#{} C={} {parent} {}", self.flags, self.name, self.interfaces));
        let header = self.assemble(&format!("202 254 186 190 #{} #{} #{}", self.minor, self.major, self.pool_size));
        let lists = [&self.fields, &self.methods, &self.attributes].map(|list| counted(list)).concat();
        [header, self.pool.clone(), identity, lists].concat()
    }

    pub fn parse(&mut self) -> Result<ClassFile, FormatError> {
        ClassFile::parse_named(self.bytes().into(), Some(self.name.as_bytes()), ParseOptions::default())
    }

    pub fn build(&mut self) -> ClassFile {
        self.parse().unwrap()
    }
}

/// A class that verifies, and has most kinds of constant, attribute and instruction.
pub fn sample() -> Builder {
    let mut class = Builder { interfaces: "#1 C=java/lang/Runnable", ..Builder::new() };
    let big = class.constant("5 ##1 ##2");
    let handle = class.constant("15 6 M=T.bootstrap:()V");
    let site = class.constant("18 #1 N=call:(J)[I");
    let contended = "#2 U=LOther; #1 U=values 91 #1 64 U=LNested; #1 U=unit 101 U=LUnit; U=SECONDS \
                     U=Ljdk/internal/vm/annotation/Contended; #1 U=value 115 U=group";
    let code = format!(
        "start: aload_0 getfield F=T.count:I istore_2 loop: iload_2 tableswitch align >>end ##0 ##1 >>loop >>end \
         end: ldc2_w #{big} dup2 invokedynamic #{site} #0 iconst_1 iaload i2l ladd pop2 iinc 2 -1 iload_2 ifgt >loop \
         new C=T dup invokespecial M=T.<init>:()V aload_1 invokevirtual M=T.with:(Ljava/lang/String;)LT; areturn \
         caught: checkcast C=java/lang/Error athrow"
    );
    let tables = [
        ("StackMapTable", "#3 252 #5 1 22 255 #32 #1 7 C=T #1 7 C=java/lang/Throwable"),
        ("LineNumberTable", "#2 @start #10 @end #12"),
        ("LocalVariableTable", "#1 @start @caught U=text U=Ljava/lang/String; #1"),
    ];
    let with = Body { handlers: "#1 @loop @caught @caught #0", attributes: &tables, ..body(&code) };
    let stable = "#1 U=Ljdk/internal/vm/annotation/Stable; #0";
    let native = [("Exceptions", "#1 C=java/io/IOException"), ("MethodParameters", "1 U=size #16")];
    class
        .declare(STATIC, "BIG:J", &[("ConstantValue", &format!("#{big}")), ("RuntimeVisibleAnnotations", stable)])
        .declare(0, "count:I", &[("RuntimeVisibleAnnotations", contended), ("Signature", "U=TT;")])
        .method(PUBLIC, "with:(Ljava/lang/String;)LT;", with)
        .method(PUBLIC, "<init>:()V", body("aload_0 invokespecial M=java/lang/Object.<init>:()V return"))
        .declare(NATIVE, "read:(J)V", &native)
        .attribute("SourceFile", "U=T.java")
        .attribute("BootstrapMethods", &format!("#2 #{handle} #0 #{handle} #2 #{big} S=argument"))
        .attribute("InnerClasses", "#2 C=T$1 #0 #0 #0 C=T C=Outer U=T #9")
        .attribute("EnclosingMethod", "C=Outer N=make:()V")
        .attribute("NestHost", "C=Outer")
        .attribute("PermittedSubclasses", "#1 C=Sub")
        .attribute("Record", "#1 U=count U=I #1 U=Signature ##2 U=TT;");
    class
}
