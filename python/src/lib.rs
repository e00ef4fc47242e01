//! `spvray._native`: the library and the command, for the Python package in the folder beside this one.
//!
//! It only carries values across. Arrays, defaults and documentation are the package's, and `_native.pyi` has these types.

mod cluster;
mod command;
mod convert;
mod job;
mod session;
mod test;
mod value;
mod watch;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("BUILD", concat!(env!("CARGO_PKG_VERSION"), "+", env!("FINGERPRINT")))?;
    module.add_function(wrap_pyfunction!(command::main, module)?)?;
    module.add_class::<cluster::Conductor>()?;
    module.add_class::<cluster::Replica>()?;
    module.add_class::<convert::Coverage>()?;
    module.add_class::<job::Job>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<test::Results>()?;
    module.add_class::<test::Test>()
}
