//! The graph in the few bytes a step that a run needs.

use std::ops::Range;

use longpole_graph::{Deed, GateId, Graph, Place, Step, seconds};
use longpole_trace::NodeId;

use crate::demands::{Cost, Demand, Demands};

#[derive(Clone, Copy)]
pub(crate) enum Act {
    /// An index into the demands.
    Request(u32),
    Signal(GateId),
    Wait(GateId),
    /// Lasts as long as it did in the trace.
    Hold,
}

#[derive(Clone, Copy)]
pub(crate) struct Line {
    /// The computation before the act.
    pub compute: f32,
    pub traced: f32,
    pub act: Act,
}

#[derive(Clone)]
pub(crate) struct Part {
    pub start: f64,
    pub lines: Range<u32>,
}

pub struct Script {
    pub demands: Vec<Demand>,
    /// The time of the calls that no probe measures, summed over the nodes.
    pub held_seconds: f64,
    pub(crate) lines: Vec<Line>,
    /// By node.
    pub(crate) parts: Vec<Part>,
    /// By gate: how many signals open it.
    pub(crate) signals: Vec<u32>,
}

impl Script {
    pub fn new(graph: &Graph) -> Self {
        let mut writer = Writer::new(graph);
        for node in 0..graph.courses.len() as NodeId {
            writer.add_node(node, |_, gate| Some(gate));
        }
        writer.finish()
    }

    /// Requests, signals, waits and other calls.
    pub fn steps(&self) -> usize {
        self.lines.len()
    }
}

pub(crate) struct Writer<'a> {
    graph: &'a Graph,
    zero: u64,
    demands: Demands,
    script: Script,
}

impl<'a> Writer<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (demands, held_seconds, lines, parts, signals) = Default::default();
        let script = Script { demands, held_seconds, lines, parts, signals };
        Self { graph, zero: graph.span().start, demands: Demands::new(graph), script }
    }

    /// `rewire` gives each signal and wait its gate in the script, or leaves it out.
    pub fn add_node(&mut self, node: NodeId, mut rewire: impl FnMut(&Step, GateId) -> Option<GateId>) {
        let course = &self.graph.courses[node as usize];
        let (first, mut compute) = (self.script.lines.len() as u32, 0);
        self.demands.begin_node();
        for (index, (before, step)) in (0..).zip(course.paced()) {
            compute += before;
            let traced = seconds(step.length());
            let act = match step.deed {
                Deed::Io(io) => match self.demands.add(&io, Place { node, step: index }, traced) {
                    Cost::Drawn(demand) => Some(Act::Request(demand)),
                    Cost::Nothing => None,
                    Cost::Traced => {
                        self.script.held_seconds += traced;
                        Some(Act::Hold)
                    }
                },
                Deed::Signal(gate) => rewire(step, gate).map(Act::Signal),
                Deed::Wait(gate) => rewire(step, gate).map(Act::Wait),
                Deed::Blocked(_) => Some(Act::Hold),
                Deed::Poll => None,
            };
            if let Some(act) = act {
                self.push(std::mem::take(&mut compute), traced, act);
            }
        }
        self.push(compute + course.tail(), 0.0, Act::Hold);
        let is_started_by_another = course
            .steps
            .first()
            .is_some_and(|step| matches!(step.deed, Deed::Wait(_)) && step.start == course.start);
        let start = if is_started_by_another { 0.0 } else { seconds(course.start - self.zero) };
        self.script.parts.push(Part { start, lines: first..self.script.lines.len() as u32 });
    }

    fn push(&mut self, compute: u64, traced: f64, act: Act) {
        if let Act::Signal(gate) | Act::Wait(gate) = act {
            let signals = &mut self.script.signals;
            signals.resize(signals.len().max(gate as usize + 1), 0);
            signals[gate as usize] += u32::from(matches!(act, Act::Signal(_)));
        }
        self.script.lines.push(Line { compute: seconds(compute) as f32, traced: traced as f32, act });
    }

    pub fn finish(self) -> Script {
        Script { demands: self.demands.list, ..self.script }
    }
}
