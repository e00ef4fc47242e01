//! The commands that bring a new command buffer to the state of the last.

use std::collections::{BTreeMap, HashMap};

use ash::vk;

use crate::next::Next;

/// A command, and those of its arguments that say which state it sets.
pub type Key = (&'static str, [u32; 4]);

type Command = Box<dyn Fn(&Next, vk::CommandBuffer)>;

/// The last command of each key, in the order of recording. So it stays short however long a command buffer grows.
#[derive(Default)]
pub struct Replay {
    commands: BTreeMap<u64, Command>,
    times: HashMap<Key, u64>,
    now: u64,
}

impl Replay {
    pub fn add(&mut self, key: Key, command: impl Fn(&Next, vk::CommandBuffer) + 'static) {
        self.now += 1;
        self.times.insert(key, self.now).inspect(|earlier| _ = self.commands.remove(earlier));
        self.commands.insert(self.now, Box::new(command));
    }

    pub fn run(&self, next: &Next, commands: vk::CommandBuffer) {
        self.commands.values().for_each(|command| command(next, commands));
    }
}
