//! A timeline in the Trace Event Format, which Perfetto opens.

use std::io::{self, Write};

use longpole_trace::{Call, Nanos, TaskId};
use serde_json::json;

use super::{Decimal, call_name};
use crate::{Graph, Step, StepKind, origin_name};

pub fn write_timeline(graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    let paths = graph.trace.files.iter().map(|file| json!(file.path).to_string()).collect();
    let mut timeline = Timeline { graph, out, paths, arrows: 0, separator: "" };
    writeln!(timeline.out, r#"{{"displayTimeUnit":"ms","traceEvents":["#)?;
    (0..graph.sequences.len() as TaskId).try_for_each(|task| timeline.task(task))?;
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
    fn task(&mut self, id: TaskId) -> io::Result<()> {
        let graph = self.graph;
        let (task, sequence) = (&graph.trace.tasks[id as usize], &graph.sequences[id as usize]);
        let name = json!({"name": task.name.to_string()});
        self.event(id, 0, format_args!(r#""ph":"M","name":"thread_name","args":{name}"#))?;
        if task.process == id {
            let host = &graph.trace.hosts[task.host as usize].name;
            let name = json!({"name": format!("{} ({} on {host})", task.name, task.program)});
            self.event(id, 0, format_args!(r#""ph":"M","name":"process_name","args":{name}"#))?;
        }
        for (computation, step) in sequence.paced() {
            self.compute(id, step.start, computation)?;
            self.step(id, step)?;
        }
        self.compute(id, sequence.end, sequence.tail())
    }

    fn compute(&mut self, task: TaskId, end: Nanos, length: Nanos) -> io::Result<()> {
        if length == 0 {
            return Ok(());
        }
        let fields =
            format_args!(r#""ph":"X","dur":{},"cat":"compute","name":"compute""#, Decimal::<3>(length));
        self.event(task, end - length, fields)
    }

    fn step(&mut self, task: TaskId, step: &Step) -> io::Result<()> {
        let about = match step.kind {
            StepKind::Io(io) => {
                let (name, path, result) = (call_name(&io), &self.paths[io.file as usize], io.result);
                let offset = match io.call {
                    Call::Read { offset, .. } | Call::Write { offset, .. } => {
                        format!(r#","offset":{offset}"#)
                    }
                    _ => String::new(),
                };
                format!(r#""cat":"io","name":"{name}","args":{{"path":{path},"result":{result}{offset}}}"#)
            }
            StepKind::Wait(gate) if step.length() > 0 => {
                let gate = self.graph.gate(gate);
                self.arrow(gate.last_signal.task, task, step.end)?;
                let (cause, origin) = (self.graph.name(gate.last_signal.task), origin_name(gate.origin));
                format!(r#""cat":"wait","name":"wait","args":{{"for":"{cause}","origin":"{origin}"}}"#)
            }
            StepKind::Poll => r#""cat":"wait","name":"poll""#.into(),
            StepKind::Blocked(on) => format!(r#""cat":"wait","name":"blocked","args":{{"on":"{on:?}"}}"#),
            _ => return Ok(()),
        };
        self.event(
            task,
            step.start,
            format_args!(r#""ph":"X","dur":{},{about}"#, Decimal::<3>(step.length())),
        )
    }

    /// Each end of an arrow attaches to the slice around it, so both lie just before `at`.
    fn arrow(&mut self, from: TaskId, to: TaskId, at: Nanos) -> io::Result<()> {
        self.arrows += 1;
        let about = format!(r#""cat":"wait","name":"dependency","id":{}"#, self.arrows);
        self.event(from, at.saturating_sub(2), format_args!(r#""ph":"s",{about}"#))?;
        self.event(to, at - 1, format_args!(r#""ph":"f","bp":"e",{about}"#))
    }

    /// Perfetto takes the number 0 for the kernel's idle task.
    fn event(&mut self, task: TaskId, at: Nanos, fields: std::fmt::Arguments) -> io::Result<()> {
        let (pid, tid) = (self.graph.trace.tasks[task as usize].process + 1, task + 1);
        let separator = std::mem::replace(&mut self.separator, ",\n");
        write!(self.out, r#"{separator}{{"pid":{pid},"tid":{tid},"ts":{},{fields}}}"#, Decimal::<3>(at))
    }
}
