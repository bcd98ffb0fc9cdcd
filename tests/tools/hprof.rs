//! A strict reader of HPROF files: it fails on an unknown tag, a wrong length, or a class that is not described.

use std::collections::HashMap;
use std::path::Path;

#[derive(Default)]
pub struct HeapDump {
    strings: HashMap<usize, Vec<u8>>,
    class_names: HashMap<usize, usize>,
    instance_sizes: HashMap<usize, usize>,
    instances: Vec<(usize, Vec<u8>)>,
    pub array_lengths: Vec<usize>,
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        self.0.split_off(..length).expect("a record is cut short")
    }

    fn number(&mut self, width: usize) -> usize {
        self.take(width).iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    /// Reads numbers of the given widths.
    fn numbers<const N: usize>(&mut self, widths: [usize; N]) -> [usize; N] {
        widths.map(|width| self.number(width))
    }
}

fn size_of_type(code: usize) -> usize {
    if code == 2 { 8 } else { [1, 2, 4, 8, 1, 2, 4, 8][code - 4] }
}

impl HeapDump {
    pub fn read(path: &Path) -> HeapDump {
        let bytes = std::fs::read(path).unwrap();
        let mut input = Input(bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0\0\0\0\x08").unwrap());
        input.take(8);
        let mut dump = HeapDump::default();
        loop {
            let [tag, _, length] = input.numbers([1, 4, 4]);
            let mut body = Input(input.take(length));
            match tag {
                0x01 => _ = dump.strings.insert(body.number(8), body.0.into()),
                0x02 => {
                    let [_, class, _, name] = body.numbers([4, 8, 4, 8]);
                    dump.class_names.insert(class, name);
                }
                0x04 | 0x05 => {}
                0x1c => {
                    while !body.0.is_empty() {
                        dump.read_sub_record(&mut body);
                    }
                }
                0x2c => return dump,
                _ => panic!("unknown record {tag:#x}"),
            }
        }
    }

    fn read_sub_record(&mut self, input: &mut Input<'_>) {
        match input.number(1) {
            0x05 => _ = input.take(8),
            0x03 | 0x08 => _ = input.take(16),
            0x20 => {
                let [class, .., size, _, statics] = input.numbers([8, 4, 8, 8, 8, 8, 8, 8, 4, 2, 2]);
                self.instance_sizes.insert(class, size);
                for _ in 0..statics {
                    let [_, code] = input.numbers([8, 1]);
                    input.take(size_of_type(code));
                }
                let fields = input.number(2);
                input.take(9 * fields);
            }
            0x21 => {
                let [_, _, class, size] = input.numbers([8, 4, 8, 4]);
                assert_eq!(self.instance_sizes[&class], size);
                self.instances.push((class, input.take(size).into()));
            }
            0x22 => {
                let [_, _, length, class] = input.numbers([8, 4, 4, 8]);
                assert!(self.instance_sizes.contains_key(&class));
                input.take(8 * length);
            }
            0x23 => {
                let [_, _, length, code] = input.numbers([8, 4, 4, 1]);
                self.array_lengths.push(length);
                input.take(length * size_of_type(code));
            }
            tag => panic!("unknown sub-record {tag:#x}"),
        }
    }

    /// The field values of each instance of a class.
    pub fn instances(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let is_named = move |class: &usize| self.strings[&self.class_names[class]] == name.as_bytes();
        self.instances.iter().filter(move |(class, _)| is_named(class)).map(|(_, fields)| fields.as_slice())
    }
}
