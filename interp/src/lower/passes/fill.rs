//! Makes room in a program that has more constants than a frame has registers.
//!
//! A constant usually keeps a register for good, which costs nothing at run time. But their number grows with the length
//! of a shader, however little is live in it: when NaNs are tracked, every float operation has one as its origin.

use crate::code::ir::{Body, Builder, Kind};

/// Puts each constant in a register just before it is used. Effects keep theirs, which the checks of the host read.
pub fn constants(body: Body) -> Body {
    let (b, insts) = Builder::rewrite(body);
    for mut inst in insts {
        b.resume(inst.site);
        if !matches!(inst.kind, Kind::Effect(..)) {
            for arg in &mut inst.args {
                *arg = b.known(*arg).map_or(*arg, |word| b.emit(Kind::Fill(word), &[], 1)[0]);
            }
        }
        b.append(inst);
    }
    b.finish()
}
