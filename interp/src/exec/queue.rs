//! Invocations that wait for a wave to fill, first come first served.

use fearless_simd::{Level, dispatch};

use crate::code::lanes::{LANES, Mask, Register};

/// A word for each invocation, in each of some columns. Whoever takes them out names the columns in the same order as
/// whoever put them in.
#[derive(Default)]
pub struct Queue {
    columns: Vec<Vec<u32>>,
    len: usize,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push<'r>(&mut self, level: Level, registers: impl Iterator<Item = &'r Register>, lanes: Mask) {
        dispatch!(level, simd => {
            for (index, register) in registers.enumerate() {
                if index == self.columns.len() {
                    self.columns.push(Vec::new());
                }
                let column = &mut self.columns[index];
                if column.len() < self.len + LANES {
                    column.resize(self.len + LANES, 0);
                }
                register.pack(simd, lanes, &mut column[self.len..]);
            }
        });
        self.len += lanes.len() as usize;
    }

    /// Takes out up to a wave's worth. Returns the lanes that they fill, and a register for each column.
    pub fn pop(&mut self) -> (Mask, impl FnMut(&mut Register)) {
        let (count, len) = (self.len.min(LANES), self.len);
        self.len -= count;
        let mut columns = self.columns.iter_mut();
        (Mask::run(0, count), move |register| {
            let column = columns.next().expect("as many columns are taken out as were put in");
            register.0.copy_from_slice(&column[..LANES]);
            column.copy_within(count..len, 0);
        })
    }
}
