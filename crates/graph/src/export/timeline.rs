//! A timeline in the Trace Event Format, which Perfetto opens.

use std::io::{self, Write};

use longpole_trace::{Call, Nanos, NodeId};
use serde_json::json;

use super::{Decimal, call_name};
use crate::{Deed, Graph, Step, origin_name};

pub fn write_timeline(graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    let paths = graph.trace.files.iter().map(|file| json!(file.path).to_string()).collect();
    let mut timeline = Timeline { graph, out, paths, arrows: 0, separator: "" };
    writeln!(timeline.out, r#"{{"displayTimeUnit":"ms","traceEvents":["#)?;
    (0..graph.courses.len() as NodeId).try_for_each(|node| timeline.node(node))?;
    writeln!(timeline.out, "\n]}}")
}

struct Timeline<'a, W> {
    graph: &'a Graph,
    out: &'a mut W,
    /// By file, as JSON.
    paths: Vec<String>,
    arrows: u64,
    separator: &'static str,
}

impl<W: Write> Timeline<'_, W> {
    fn node(&mut self, id: NodeId) -> io::Result<()> {
        let graph = self.graph;
        let (node, course) = (&graph.trace.nodes[id as usize], &graph.courses[id as usize]);
        let name = json!({"name": node.name.to_string()});
        self.event(id, 0, format_args!(r#""ph":"M","name":"thread_name","args":{name}"#))?;
        if node.process == id {
            let host = &graph.trace.hosts[node.host as usize].name;
            let name = json!({"name": format!("{} ({} on {host})", node.name, node.program)});
            self.event(id, 0, format_args!(r#""ph":"M","name":"process_name","args":{name}"#))?;
        }
        for (computation, step) in course.paced() {
            self.compute(id, step.start, computation)?;
            self.step(id, step)?;
        }
        self.compute(id, course.end, course.tail())
    }

    fn compute(&mut self, node: NodeId, end: Nanos, length: Nanos) -> io::Result<()> {
        if length == 0 {
            return Ok(());
        }
        let fields =
            format_args!(r#""ph":"X","dur":{},"cat":"compute","name":"compute""#, Decimal::<3>(length));
        self.event(node, end - length, fields)
    }

    fn step(&mut self, node: NodeId, step: &Step) -> io::Result<()> {
        let about = match step.deed {
            Deed::Io(io) => {
                let (name, path, result) = (call_name(&io), &self.paths[io.file as usize], io.result);
                let offset = match io.call {
                    Call::Read { offset, .. } | Call::Write { offset, .. } => {
                        format!(r#","offset":{offset}"#)
                    }
                    _ => String::new(),
                };
                format!(r#""cat":"io","name":"{name}","args":{{"path":{path},"result":{result}{offset}}}"#)
            }
            Deed::Wait(gate) if step.length() > 0 => {
                let gate = self.graph.gate(gate);
                self.arrow(gate.last_signal.node, node, step.end)?;
                let (cause, origin) = (self.graph.name(gate.last_signal.node), origin_name(gate.origin));
                format!(r#""cat":"wait","name":"wait","args":{{"for":"{cause}","origin":"{origin}"}}"#)
            }
            Deed::Poll => r#""cat":"wait","name":"poll""#.into(),
            Deed::Blocked(on) => format!(r#""cat":"wait","name":"blocked","args":{{"on":"{on:?}"}}"#),
            _ => return Ok(()),
        };
        self.event(
            node,
            step.start,
            format_args!(r#""ph":"X","dur":{},{about}"#, Decimal::<3>(step.length())),
        )
    }

    /// Each end of an arrow attaches to the slice around it, so both lie just before `at`.
    fn arrow(&mut self, from: NodeId, to: NodeId, at: Nanos) -> io::Result<()> {
        self.arrows += 1;
        let about = format!(r#""cat":"wait","name":"dependency","id":{}"#, self.arrows);
        self.event(from, at.saturating_sub(2), format_args!(r#""ph":"s",{about}"#))?;
        self.event(to, at - 1, format_args!(r#""ph":"f","bp":"e",{about}"#))
    }

    /// Perfetto takes the number 0 for the kernel's idle task.
    fn event(&mut self, node: NodeId, at: Nanos, fields: std::fmt::Arguments) -> io::Result<()> {
        let (pid, tid) = (self.graph.trace.nodes[node as usize].process + 1, node + 1);
        let separator = std::mem::replace(&mut self.separator, ",\n");
        write!(self.out, r#"{separator}{{"pid":{pid},"tid":{tid},"ts":{},{fields}}}"#, Decimal::<3>(at))
    }
}
