//! One running shader: its registers, and the blocks at which its lanes wait.

use std::ops::{Index, IndexMut};

use fearless_simd::Level;
use spvray_job::{Handle, Shader};

use super::query_state::Queries;
use crate::code::lanes::{Mask, Reg, Register};
use crate::code::program::Program;
use crate::code::site::{SiteId, Spot};

pub struct Frame<'a> {
    pub shader: Handle<Shader>,
    pub program: &'a Program,
    pub registers: Box<[Register]>,
    /// By the number that a query variable holds.
    pub queries: Vec<Box<Queries<'a>>>,
    /// Blocks and the lanes that wait there, the earliest block last.
    waiting: Vec<(u32, Mask)>,
    /// The same for lanes at a barrier, in no order, with its site.
    pub parked: Vec<(u32, Mask, SiteId)>,
    /// What `ops::LIVE` holds.
    live: Mask,
    level: Level,
}

impl<'a> Frame<'a> {
    pub fn new(shader: Handle<Shader>, program: &'a Program, level: Level) -> Self {
        let mut registers = vec![Register::ZERO; program.register_count].into_boxed_slice();
        program.constants.iter().for_each(|&(reg, word)| registers[reg] = Register::splat(word));
        Self {
            shader,
            program,
            registers,
            queries: Vec::new(),
            waiting: Vec::new(),
            parked: Vec::new(),
            live: Mask::NONE,
            level,
        }
    }

    pub fn start(&mut self, mask: Mask) {
        self.waiting.clear();
        self.parked.clear();
        self.wait(0, mask);
    }

    pub fn next_block(&mut self) -> Option<(u32, Mask)> {
        self.waiting.pop()
    }

    #[inline]
    pub fn wait(&mut self, block: u32, lanes: Mask) {
        if lanes.is_empty() {
            return;
        }
        match self.waiting.iter().rposition(|&(other, _)| other >= block) {
            Some(position) if self.waiting[position].0 == block => self.waiting[position].1 |= lanes,
            later => self.waiting.insert(later.map_or(0, |position| position + 1), (block, lanes)),
        }
    }

    pub fn goes_back_from(&self, block: u32) -> bool {
        self.waiting.last().is_some_and(|&(next, _)| next <= block)
    }

    pub fn park(&mut self, block: u32, lanes: Mask, site: SiteId) {
        self.parked.push((block, lanes, site));
    }

    /// Lets the lanes at a barrier go on, and tells whether there were any.
    pub fn release(&mut self) -> bool {
        while let Some((block, lanes, _)) = self.parked.pop() {
            self.wait(block, lanes);
        }
        !self.waiting.is_empty()
    }

    /// The mask to put in `ops::LIVE`, if that is `needed` and holds another.
    pub fn refresh_live(&mut self, needed: bool, mask: Mask) -> Option<Mask> {
        (needed && std::mem::replace(&mut self.live, mask) != mask).then_some(mask)
    }

    pub fn gather(&mut self, array: Reg, len: u32, index: Reg, result: Reg, mask: Mask) {
        for lane in mask {
            let index = self[index][lane];
            self[result][lane] = if index < len { self[Reg(array.0 + index as u16)][lane] } else { 0 };
        }
    }

    pub fn scatter(&mut self, array: Reg, len: u32, index: Reg, value: Reg, mask: Mask) {
        for lane in mask {
            let index = self[index][lane];
            if index < len {
                self[Reg(array.0 + index as u16)][lane] = self[value][lane];
            }
        }
    }

    pub fn look_up(&mut self, table: &[u32], index: Reg, result: Reg, mask: Mask) {
        for lane in mask {
            self[result][lane] = table.get(self[index][lane] as usize).copied().unwrap_or(0);
        }
    }

    /// One lane of some registers.
    #[inline(always)]
    pub fn words<const N: usize>(&self, regs: [Reg; N], lane: usize) -> [u32; N] {
        std::array::from_fn(|index| self[regs[index]][lane])
    }

    #[inline(always)]
    pub fn floats<const N: usize>(&self, regs: [Reg; N], lane: usize) -> [f32; N] {
        std::array::from_fn(|index| self[regs[index]].float(lane))
    }

    /// One lane of one or two registers, as a number.
    pub fn bits(&self, regs: &[Reg], lane: usize) -> u64 {
        regs.iter().rev().fold(0, |bits, &reg| bits << 32 | u64::from(self[reg][lane]))
    }

    #[inline(always)]
    pub fn put(&mut self, regs: &[Reg], lane: usize, words: &[u32]) {
        regs.iter().zip(words).for_each(|(&reg, &word)| self[reg][lane] = word);
    }

    pub fn clear(&mut self, regs: &[Reg], mask: Mask) {
        regs.iter().for_each(|&reg| self.registers[reg].fill_masked(self.level, 0, mask));
    }

    pub fn spot(&self, site: SiteId) -> Spot {
        Spot { shader: self.shader, site }
    }
}

impl Index<Reg> for Frame<'_> {
    type Output = Register;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &Register {
        &self.registers[reg]
    }
}

impl IndexMut<Reg> for Frame<'_> {
    #[inline(always)]
    fn index_mut(&mut self, reg: Reg) -> &mut Register {
        &mut self.registers[reg]
    }
}
