//! What the cases of a small test give, and what they expect.

use spirv::RayFlags;
use spvray_job::{Comparator, Data, ExpectedValue, Tolerance};
use spvray_module::Member;

use super::Loader;
use super::expectations::{MAX_VALUES, number_of, tolerance};
use super::node::Node;
use super::values::misfit_at;
use crate::Result;
use crate::harness::{Case, Interface};
use crate::value::{Misfit, Value, visit};

/// The most workgroups in a row that every device allows.
const MAX_CASES: usize = u16::MAX as usize;

pub const RAY_FLAGS: [(&str, u32); 10] = [
    ("opaque", RayFlags::OPAQUE_KHR.bits()),
    ("no_opaque", RayFlags::NO_OPAQUE_KHR.bits()),
    ("terminate_on_first_hit", RayFlags::TERMINATE_ON_FIRST_HIT_KHR.bits()),
    ("skip_closest_hit_shader", RayFlags::SKIP_CLOSEST_HIT_SHADER_KHR.bits()),
    ("cull_back_facing_triangles", RayFlags::CULL_BACK_FACING_TRIANGLES_KHR.bits()),
    ("cull_front_facing_triangles", RayFlags::CULL_FRONT_FACING_TRIANGLES_KHR.bits()),
    ("cull_opaque", RayFlags::CULL_OPAQUE_KHR.bits()),
    ("cull_no_opaque", RayFlags::CULL_NO_OPAQUE_KHR.bits()),
    ("skip_triangles", RayFlags::SKIP_TRIANGLES_KHR.bits()),
    ("skip_aabbs", RayFlags::SKIP_AAB_BS_KHR.bits()),
];

pub struct Cases {
    pub count: u32,
    pub rows: Data,
    pub expected: Vec<ExpectedValue>,
}

impl Loader<'_> {
    /// What the step itself gives and expects goes for every case. With no `cases`, it is the only one.
    pub(super) fn cases(&mut self, step: Node, kind: Node, interface: &Interface) -> Result<Cases> {
        let nodes = step.get("cases").map_or(vec![step], Node::one_or_more);
        if !(1..=MAX_CASES).contains(&nodes.len()) {
            return Err(step.require("cases")?.expected(format!("1 to {MAX_CASES} cases")));
        }
        let (mut common, tolerance) = (interface.case(), tolerance(step)?);
        self.spend_on_resource(step, nodes.len() * (common.size() + interface.results_size() as usize))?;
        self.give(step, kind, interface, &mut common)?;
        let shared = self.expected(step, interface, tolerance)?;
        let mut cases = Cases { count: nodes.len() as u32, rows: Data::default(), expected: Vec::new() };
        for (index, node) in nodes.into_iter().enumerate() {
            let (mut case, mut expected) = (common.clone(), shared.clone());
            if step.get("cases").is_some() {
                self.give(node.with_keys(&["given", "result", "returns"])?, kind, interface, &mut case)?;
                let own = self.expected(node, interface, tolerance)?;
                expected.retain(|shared| own.binary_search_by_key(&shared.offset, |it| it.offset).is_err());
                expected.extend(own);
            }
            if cases.expected.len() + expected.len() > MAX_VALUES {
                return Err(node.error(format!("a step may expect at most {MAX_VALUES} values")));
            }
            self.spend(node, 2 * size_of_val(&expected[..]))?;
            for mut value in expected {
                case.want(value.offset, value.scalar.size());
                value.offset += index * interface.results_size() as usize;
                value.label = value.label.map(|path| format!("case {index} ({}), {path}", node.place()));
                cases.expected.push(value);
            }
            let row = case.finish().map_err(|cause| node.error(cause))?;
            cases.rows.addresses.extend(row.addresses.iter().map(|at| at + cases.rows.bytes.len()));
            cases.rows.bytes.extend(row.bytes);
        }
        Ok(cases)
    }

    fn give(&mut self, owner: Node, kind: Node, interface: &Interface, case: &mut Case) -> Result<()> {
        let Some(given) = owner.get("given") else { return Ok(()) };
        let (names, items) = (interface.positional(), given.one_or_more());
        let named: Vec<_> = match names {
            _ if given.is_table() => given.entries()?.into_iter().map(|entry| (entry.key, entry)).collect(),
            [only] if items.len() > 1 => vec![(only.as_str(), given)],
            _ if items.len() <= names.len() => names.iter().map(String::as_str).zip(items).collect(),
            [] => return Err(given.expected("a table")),
            _ => return Err(given.expected(format!("a table, or a list of {}", names.join(", ")))),
        };
        for (name, node) in named {
            let value = match (kind.key, name) {
                ("trace", "flags") | (_, "gl_IncomingRayFlagsEXT") => node.flags(&RAY_FLAGS, u32::MAX)?.into(),
                _ => self.value(node)?,
            };
            case.give(name, &value).map_err(|misfit| misfit_at(node, misfit))?;
        }
        Ok(())
    }

    /// In the order of their offsets, which count from the start of a row.
    fn expected(&mut self, owner: Node, interface: &Interface, tolerance: Tolerance) -> Result<Vec<ExpectedValue>> {
        let mut named: Vec<_> = owner.section("result")?.into_iter().map(|entry| (entry.key, entry)).collect();
        named.extend(owner.get("returns").map(|value| ("return", value)));
        let mut values = Vec::new();
        let mut expect = |member: &Member, value: &Value| -> std::result::Result<_, Misfit> {
            visit(&member.shape, value, |offset, leaf| {
                let (scalar, expected) = number_of(leaf)?;
                let label = member.shape.leaf_at(offset as u32).map(|(path, ..)| member.name.clone() + &path);
                let (offset, comparator) = (member.offset as usize + offset, Comparator::Equal);
                let tolerance = if matches!(scalar, spvray_module::Scalar::Float(_)) {
                    tolerance
                } else {
                    Tolerance::absolute(0.0)
                };
                values.push(ExpectedValue { offset, scalar, comparator, expected, tolerance, label });
                Ok(())
            })
        };
        for (name, node) in named {
            let member = interface.result(name).map_err(|cause| node.error(cause))?;
            expect(member, &self.value(node)?).map_err(|misfit| misfit_at(node, misfit))?;
            // On a miss these are zero, which must not pass for a hit on primitive 0.
            if let Some(hit) = interface.condition_of(member.offset) {
                expect(hit, &1.into()).map_err(|misfit| misfit_at(node, misfit))?;
            }
        }
        values.sort_by_key(|value| value.offset);
        values.dedup_by(|a, b| (a.offset, a.expected) == (b.offset, b.expected));
        Ok(values)
    }
}
