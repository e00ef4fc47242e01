//! A record as a tree to read. The short form keeps the first few of each kind of thing, and counts the rest.

use annotate_snippets::renderer::{AnsiColor, Style};
use spvray_accel::{Culled, MAX_CROSSINGS, Ray, ray_flags};
use spvray_interp::record::*;
use spvray_interp::stage_name;
use spvray_module::Location;

use super::tree::Node;
use super::words;
use crate::diagnostic::counted;

/// The most rays of one shader, and the most of any other list, in the short form.
const FEW: usize = 6;
/// The most rays for which the instances that they passed are looked for.
pub const MAX_SEARCHES: usize = 16;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default();
const ODD: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default().bold();

struct Teller<'r> {
    record: &'r Record,
    full: bool,
    /// A ray that crosses nothing is no surprise once another has hit.
    all_missed: bool,
}

pub fn story(record: &Record, full: bool) -> String {
    let teller = Teller { record, full, all_missed: record.paths().all(|path| path.hit.is_none()) };
    let mut root = teller.run(&record.run);
    if record.halted {
        root.children.push(Node::leaf(format_args!("{BAD}was stopped before its end{BAD:#}")));
    } else if !record.events().iter().any(|event| matches!(event.what, What::Write(_))) {
        root.children.push(Node::leaf(format_args!("{ODD}wrote nothing{ODD:#}")));
    }
    root.to_string()
}

fn place(at: &Location) -> String {
    format!("{DIM}at {at}{DIM:#}")
}

fn omitted(count: usize, noun: &str) -> Option<Node> {
    (count > 0).then(|| {
        Node::leaf(format_args!("{DIM}{}, which --full shows{DIM:#}", counted(count as u64, &format!("more {noun}"))))
    })
}

impl Teller<'_> {
    fn few<T>(&self, all: impl IntoIterator<Item = T>, noun: &str, node: impl FnMut(T) -> Node) -> Vec<Node> {
        let mut all = all.into_iter();
        let mut nodes: Vec<_> = all.by_ref().take(if self.full { usize::MAX } else { FEW }).map(node).collect();
        nodes.extend(omitted(all.count(), noun));
        nodes
    }

    fn run(&self, run: &Run) -> Node {
        const NOUNS: [&str; 5] = ["ray", "write", "printed line", "finding", "call or report"];
        let kind = |event: &Event| match event.what {
            What::Trace(_) | What::Query(_) => 0,
            What::Write(_) => 1,
            What::Print(_) => 2,
            What::Finding(_) => 3,
            _ => 4,
        };
        let (mut totals, mut counts, mut children) = ([0; NOUNS.len()], [0; NOUNS.len()], Vec::new());
        run.events.iter().for_each(|event| totals[kind(event)] += 1);
        for event in &run.events {
            let (kind, hidden) = (kind(event), if self.full { 0 } else { totals[kind(event)].max(FEW) - FEW });
            // Of writes the last count, and of the rest the first.
            let first_hidden = if NOUNS[kind] == "write" { 0 } else { FEW };
            match usize::checked_sub(counts[kind], first_hidden).filter(|&past| past < hidden) {
                Some(0) => children.extend(omitted(hidden, NOUNS[kind])),
                Some(_) => {}
                None => children.push(self.event(event)),
            }
            counts[kind] += 1;
        }
        Node::new(format_args!("{} shader `{}`", stage_name(run.stage), run.shader), children)
    }

    fn event(&self, Event { at, what }: &Event) -> Node {
        let said = |text: std::fmt::Arguments| Node::leaf(format_args!("{text} {}", place(at)));
        match what {
            What::Trace(trace) => self.trace(at, trace),
            What::Execute(execute) => self.execute(at, execute),
            What::Query(query) => self.query(at, query),
            What::Call(call) => {
                let children = call.lookup.iter().map(|it| self.lookup(it)).chain(call.data.iter().map(exchange));
                Node::new(format_args!("call {}", place(at)), children)
            }
            What::Report(report) => self.report(at, report),
            What::Ignore => said(format_args!("ignores the intersection")),
            What::Terminate => said(format_args!("terminates the ray")),
            What::Print(text) => said(format_args!("prints {:?}", text.trim_end_matches('\n'))),
            What::Write(write) => {
                let dropped =
                    if write.resource.is_none() { format!("{ODD}, which is dropped,{ODD:#}") } else { String::new() };
                said(format_args!("{BOLD}writes {} = {}{BOLD:#}{dropped}", write.target, write.value))
            }
            What::Finding(finding) => said(format_args!("{BAD}finding [{}]{BAD:#}: {}", finding.kind, finding.message)),
        }
    }

    /// A ray's title and arguments.
    fn ray(&self, how: &str, at: &Location, path: &Path) -> String {
        let (ray, mut text) = (&path.ray, format!("{BOLD}ray {}{BOLD:#}: {how} {}", path.number, place(at)));
        if let Some(line) = at.source.as_ref().and_then(|line| line.text.as_ref()).filter(|_| self.full) {
            text += &format!("\n{DIM}{}{DIM:#}", line.trim());
        }
        let [origin, direction] = [ray.origin, ray.direction].map(|it| words::vector(&it));
        text += &format!("\nfrom {origin} along {direction}, t from {:?} to {:?}", ray.t_min, ray.t_max);
        let scene = path.scene.map_or("a null scene".into(), |scene| format!("`{}`", self.record.scenery.name(scene)));
        text + &format!("\ninto {scene}, cull mask {:#04x}, {}", ray.cull_mask, words::flags(ray.flags))
    }

    fn trace(&self, at: &Location, trace: &Trace) -> Node {
        let Trace { path, sbt_offset, sbt_stride, miss_index, .. } = trace;
        let mut title = self.ray(if trace.fills_hit_object { "trace into a hit object" } else { "trace" }, at, path);
        if trace.timed {
            title += &format!(", time {:?}", path.ray.time);
        }
        if self.full {
            title += &format!(", table offset {sbt_offset}, table stride {sbt_stride}, miss index {miss_index}");
        }
        let mut children = self.few(&path.candidates, "candidate", |candidate| {
            Node::new(self.candidate(candidate, false), candidate.lookup.iter().map(|lookup| self.lookup(lookup)))
        });
        children.extend(self.unseen(path));
        if path.finished {
            let outcome = match &path.hit {
                Some(hit) => format!("{GOOD}hit{GOOD:#}: {}", self.hit(hit)),
                None => format!("{ODD}miss{ODD:#}"),
            };
            let skipped = skipped(&path.ray).filter(|_| path.hit.is_some() && !trace.fills_hit_object);
            let any_hit = trace.skipped_any_hit.as_ref().zip(path.hit.as_ref()).map(|(name, hit)| {
                let reason = words::opacity(hit, &path.ray);
                Node::leaf(format_args!("{ODD}the any-hit shader `{name}` does not run{ODD:#}, since {reason}"))
            });
            let shaded = trace.shading.iter().map(|lookup| self.lookup(lookup));
            children.push(Node::new(outcome, any_hit.into_iter().chain(shaded).chain(skipped)));
        }
        children.extend(trace.payload.iter().map(exchange));
        Node::new(title, children)
    }

    fn execute(&self, at: &Location, Execute { ray, hit, is_miss, payload, shading }: &Execute) -> Node {
        let held = match hit {
            Some(hit) => format!("a {GOOD}hit{GOOD:#}: {}", self.hit(hit)),
            None if *is_miss => format!("a {ODD}miss{ODD:#}"),
            None => format!("{ODD}nothing{ODD:#}"),
        };
        let shaded = shading.iter().map(|lookup| self.lookup(lookup)).chain(skipped(ray).filter(|_| hit.is_some()));
        let title = format!("{BOLD}executes a hit object{BOLD:#} {}\nit holds {held}", place(at));
        Node::new(title, shaded.chain(payload.iter().map(exchange)))
    }

    fn primitive(&self, primitive: &Primitive, verdict: &str) -> String {
        self.described(primitive, verdict, self.full)
    }

    /// The hit that a ray ends with shows its surface in the short form too.
    fn hit(&self, primitive: &Primitive) -> String {
        self.described(primitive, "", true)
    }

    fn described(&self, primitive: &Primitive, verdict: &str, with_surface: bool) -> String {
        let lines = [
            Some(words::primitive(primitive) + verdict),
            primitive.micro_triangle.map(words::micro_triangle),
            words::surface(primitive).filter(|_| with_surface),
            self.full.then(|| words::details(primitive)),
        ];
        Vec::from_iter(lines.into_iter().flatten()).join("\n")
    }

    fn candidate(&self, Candidate { primitive, fate, .. }: &Candidate, by_query: bool) -> String {
        format!("candidate: {}", self.primitive(primitive, &format!(": {}", words::fate(*fate, by_query))))
    }

    /// What the ray crossed and never saw. The short form has what would have changed the outcome.
    fn unseen(&self, path: &Path) -> Vec<Node> {
        let matters = |crossing: &&Crossing| match (crossing.reason, &path.hit) {
            (_, Some(hit)) => crossing.primitive.hit.t < hit.hit.t && crossing.reason != Unseen::NotReached,
            (Unseen::Culled(Culled::BeyondTMax), _) => std::ptr::eq(*crossing, &path.unseen[0]),
            _ => true,
        };
        let mut nodes = self.few(path.unseen.iter().filter(|it| self.full || matters(it)), "crossing", |crossing| {
            let why = words::unseen(crossing, &path.ray);
            Node::leaf(format_args!("not seen: {}\n{ODD}{why}{ODD:#}", self.primitive(&crossing.primitive, "")))
        });
        if self.full && path.unseen.len() + path.candidates.len() + 1 >= MAX_CROSSINGS {
            nodes.push(Node::leaf(format_args!("only the nearest {MAX_CROSSINGS} crossings are looked for")));
        }
        let wanted = if self.full { path.number <= MAX_SEARCHES } else { self.all_missed && path.number == 1 };
        if let Some(scene) = path.scene.filter(|_| wanted && path.crosses_nothing()) {
            let instances = counted(self.record.scenery.scene(scene).instances().len() as u64, "instance");
            let passed = self.record.scenery.bystanders(path).into_iter().map(|it| Node::leaf(words::bystander(&it)));
            nodes.push(Node::new(format_args!("its line crosses nothing in the scene, which has {instances}"), passed));
        }
        nodes
    }

    fn lookup(&self, lookup: &Lookup) -> Node {
        let (record, found) = (words::record(lookup), words::found(&lookup.found));
        let Node { text, children } = lookup.run.as_ref().map_or_else(
            || Node::leaf(format_args!("{ODD}no {} shader runs{ODD:#}", stage_name(lookup.stage))),
            |run| self.run(run),
        );
        Node::new(format_args!("{record}\n→ {found} → {text}"), children)
    }

    fn report(&self, at: &Location, report: &Report) -> Node {
        let Report { t, kind, interval: [t_min, t_max], attributes, any_hit, accepted } = report;
        let verdict = match accepted {
            true => "accepted".into(),
            false if (t_min..=t_max).contains(&t) => "ignored".into(),
            false => format!("outside the ray's interval, {t_min:?} to {t_max:?}"),
        };
        let title = format!("reports a hit of kind {kind} at t = {t:?}: {verdict} {}", place(at));
        let attributes = attributes.as_ref().map_or_else(String::new, |it| format!("\nwith the attributes {it}"));
        Node::new(title + &attributes, any_hit.iter().map(|lookup| self.lookup(lookup)))
    }

    fn query(&self, at: &Location, Query { variable, path, operations }: &Query) -> Node {
        let shown = operations.iter().filter(|(_, operation)| self.full || !matches!(operation, Operation::Get { .. }));
        let mut children = self.few(shown, "operation", |(at, operation)| {
            let at = place(at);
            Node::leaf(match operation {
                &Operation::Proceed(Some(index)) => {
                    format!("Proceed gives true {at}\n{}", self.candidate(&path.candidates[index], true))
                }
                Operation::Proceed(None) => format!("Proceed gives false {at}"),
                Operation::Confirm => format!("Confirm {at}"),
                Operation::Generate(t) => format!("Generate with t = {t:?} {at}"),
                Operation::Terminate => format!("Terminate {at}"),
                Operation::Get { property, committed, value } => {
                    let whose = committed.map_or("", |committed| if committed { "committed " } else { "candidate " });
                    format!("reads {whose}{property} = {value} {at}")
                }
            })
        });
        children.extend(self.unseen(path));
        children.push(Node::leaf(match &path.hit {
            Some(hit) if hit.hit.triangle => format!("{GOOD}committed{GOOD:#}: {}", self.hit(hit)),
            Some(hit) => format!("{GOOD}committed{GOOD:#}: generated in {}", self.hit(hit)),
            None => format!("{ODD}committed{ODD:#}: none"),
        }));
        Node::new(self.ray(&format!("query `{variable}`"), at, path), children)
    }
}

fn skipped(ray: &Ray) -> Option<Node> {
    (ray.flags & ray_flags::SKIP_CLOSEST_HIT != 0)
        .then(|| Node::leaf("no closest-hit shader runs, since the ray has the flag SkipClosestHitShader"))
}

/// Each member of a payload, before and after.
fn exchange(Exchange { name, before, after }: &Exchange) -> Node {
    let change = |before: &Value, after: Option<&Value>| match after {
        Some(after) if after.same_as(before) => format!("{before} {DIM}unchanged{DIM:#}"),
        Some(after) => format!("{before} → {after}"),
        None => before.to_string(),
    };
    if !before.is_struct() {
        return Node::leaf(format_args!("{name}: {}", change(before, after.as_ref())));
    }
    let member = |(index, (member, before)): (usize, (String, Value))| {
        format!("\n.{member}: {}", change(&before, after.as_ref().and_then(|after| after.part(index)).as_ref()))
    };
    Node::leaf(format_args!("{name}{}", String::from_iter(before.parts().enumerate().map(member))))
}
