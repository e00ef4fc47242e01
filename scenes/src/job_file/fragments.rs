//! The inputs and outputs of a fragment dispatch: buffers with one value for each invocation.

use std::sync::Arc;

use spirv::StorageClass;
use spvray_job::{Buffer, Handle, Launch, Shader, Varying};
use spvray_module::Shape;

use super::node::Node;
use super::scope::Named;
use super::values::misfit_at;
use super::{Loader, step_kinds, types};
use crate::value::{Layout, Value};
use crate::{Result, suggest};

/// An input or output variable, with what the step says of it.
struct Port<'a> {
    name: String,
    location: u32,
    /// Of one value.
    shape: Arc<Shape>,
    used: bool,
    given: Option<Node<'a>>,
}

impl<'a> Loader<'a> {
    pub(super) fn fragments(&mut self, step: Node<'a>, shader: Handle<Shader>) -> Result<Launch> {
        let mut size = step.read("size", step_kinds::extent::<2>)?;
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for port in self.ports(step, shader, "inputs", StorageClass::Input)? {
            match port.given {
                Some(node) => {
                    inputs.push(Varying { location: port.location, buffer: self.input(&port, node, &mut size)? })
                }
                None if port.used => {
                    let (name, location) = (&port.name, port.location);
                    return Err(
                        step.error(format!("the shader reads `{name}` (location {location}), but `inputs` lacks it"))
                    );
                }
                None => {}
            }
        }
        let size = size.ok_or_else(|| step.error("`size` is missing"))?;
        for port in self.ports(step, shader, "outputs", StorageClass::Output)? {
            if port.used || port.given.is_some() {
                outputs.push(Varying { location: port.location, buffer: self.output(&port, step, size)? });
            }
        }
        Ok(Launch::Fragments { size, inputs, outputs })
    }

    fn ports(&self, step: Node<'a>, shader: Handle<Shader>, key: &str, class: StorageClass) -> Result<Vec<Port<'a>>> {
        let declared = self.shaders.declared([shader]).filter(|it| it.variable.class == class);
        let ports = declared.filter_map(|it| {
            let (name, used) = (it.variable.name.clone(), it.variable.used);
            let shape = it.shape.clone().filter(|shape| shape.size > 0)?;
            Some(Port { name, location: it.variable.location?, shape, used, given: None })
        });
        let mut ports: Vec<_> = ports.collect();
        let names = |port: &Port| [port.name.clone(), port.location.to_string()];
        for entry in step.section(key)? {
            let unknown =
                || entry.error(suggest::unknown("variable or location", entry.key, ports.iter().flat_map(names)));
            let index =
                ports.iter().position(|port| names(port).iter().any(|name| name == entry.key)).ok_or_else(unknown)?;
            ports[index].given = Some(entry);
        }
        Ok(ports)
    }

    /// The first list sets the size, if the step gives none.
    fn input(&mut self, port: &Port, node: Node, size: &mut Option<[u32; 2]>) -> Result<Handle<Buffer>> {
        let shape = types::array_of(port.shape.clone());
        let buffer = if node.get("buffer").is_some() {
            let name = node.with_keys(&["buffer"])?.require("buffer")?;
            self.scope.buffer(name.string()?, name)?
        } else {
            let data = if node.get("origin").is_some() {
                let values = grid(node, size.ok_or_else(|| node.error("a grid needs the step to have a `size`"))?)?;
                Layout::new(&shape, &values, self.limit()).map_err(|misfit| misfit_at(node, misfit))?.data
            } else {
                self.data(node, &shape)?
            };
            self.spend_on_resource(node, data.bytes.len())?;
            let name = format!("input.{}", self.job.buffers.len() - self.tables.len());
            self.job.buffers.add(Buffer { name, data, address: None })
        };
        let count = self.job.buffers[buffer].data.bytes.len() / port.shape.size as usize;
        let [width, height] = *size.get_or_insert([count.max(1) as u32, 1]);
        if count != width as usize * height as usize {
            return Err(node.error(format!("there are {count} values for {width} by {height} invocations")));
        }
        Ok(buffer)
    }

    /// A buffer of the name given, or of the variable's own. It is made if there is none.
    fn output(&mut self, port: &Port, step: Node, [width, height]: [u32; 2]) -> Result<Handle<Buffer>> {
        let (at, size) =
            (port.given.unwrap_or(step), (width as usize * height as usize).saturating_mul(port.shape.size as usize));
        let own = match port.name.strip_prefix('%') {
            Some(_) => format!("output{}", port.location),
            None => port.name.replace('.', "_"),
        };
        let name = port.given.map_or(Ok(own.as_str()), Node::string)?;
        if self.scope.get(name).is_none() {
            self.spend_on_resource(at, size)?;
            let buffer = self.job.buffers.add(Buffer { name: name.into(), data: vec![0; size].into(), address: None });
            self.scope.declare(name, at, Named::Buffer(buffer))?;
        }
        let buffer = self.scope.buffer(name, at)?;
        let room = self.job.buffers[buffer].data.bytes.len();
        if room < size {
            return Err(at.error(format!("the output `{}` takes {size} bytes, but `{name}` has {room}", port.name)));
        }
        let shape = types::array_of(port.shape.clone());
        self.buffer_shapes.entry(buffer).or_insert(shape);
        Ok(buffer)
    }
}

/// `origin + x * dx + y * dy`, row after row.
fn grid(node: Node, [width, height]: [u32; 2]) -> Result<Value> {
    let components = node.with_keys(&["origin", "dx", "dy"])?.several("origin").len();
    let vector = |key| match node.get(key) {
        Some(given) if given.one_or_more().len() != components => Err(given.expected(format!("{components} numbers"))),
        Some(given) => given.one_or_more().into_iter().map(Node::float).collect(),
        None => Ok(vec![0.0; components]),
    };
    let (origin, dx, dy, width) = (vector("origin")?, vector("dx")?, vector("dy")?, width as usize);
    Ok(Value::generated(width * height as usize, move |cell| {
        let (x, y) = ((cell % width) as f64, (cell / width) as f64);
        Value::List((0..components).map(|at| (origin[at] + x * dx[at] + y * dy[at]).into()).collect())
    }))
}
