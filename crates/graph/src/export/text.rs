//! The annotated text of the //TRACE paper: calls, with COMPUTE, SIGNAL and WAIT between them.

use std::io::{self, Write};

use longpole_trace::{Call, Io, NO_HANDLE, Nanos, TaskId};

use super::{Decimal, call_name};
use crate::{GateId, Graph, StepKind, flags, origin_name};

pub fn write_text(graph: &Graph, out: &mut impl Write) -> io::Result<()> {
    let mut order: Vec<_> = graph.trace.tasks.iter().zip(&graph.sequences).collect();
    order.sort_by_key(|(task, _)| &task.name);
    for (task, sequence) in order {
        writeln!(
            out,
            "/* {}: {:?} on {:?} */",
            task.name, task.program, graph.trace.hosts[task.host as usize].name
        )?;
        for (computation, step) in sequence.paced() {
            compute(computation, out)?;
            match step.kind {
                StepKind::Io(io) => {
                    call(graph, &io, out)?;
                    writeln!(out, " <{}>", Decimal::<9>(step.length()))?;
                }
                StepKind::Signal(id) => {
                    meet(graph, "SIGNAL", id, graph.gate(id).waits, graph.gate(id).first_waiter, out)?
                }
                StepKind::Wait(id) => {
                    meet(graph, "WAIT", id, graph.gate(id).signals, graph.gate(id).last_signal.task, out)?
                }
                StepKind::Job(job) => writeln!(out, "JOB({}) /* pool {} */", job.turn, job.pool)?,
                StepKind::UnmovedIo => compute(step.length(), out)?,
                StepKind::Poll => writeln!(out, "POLL({})", Decimal::<9>(step.length()))?,
                StepKind::Blocked(on) => {
                    writeln!(out, "BLOCKED({}) /* {on:?} */", Decimal::<9>(step.length()))?
                }
            }
        }
        compute(sequence.tail(), out)?;
        writeln!(out)?;
    }
    Ok(())
}

fn compute(time: Nanos, out: &mut impl Write) -> io::Result<()> {
    if time > 0 { writeln!(out, "COMPUTE({})", Decimal::<9>(time)) } else { Ok(()) }
}

fn meet(
    graph: &Graph,
    verb: &str,
    gate: GateId,
    peers: u32,
    one: TaskId,
    out: &mut impl Write,
) -> io::Result<()> {
    let peers = if peers == 1 { graph.name(one) } else { format!("{peers} tasks") };
    writeln!(out, "{verb}({peers}) /* {} {gate} */", origin_name(graph.gate(gate).origin))
}

fn call(graph: &Graph, io: &Io, out: &mut impl Write) -> io::Result<()> {
    let path = |file| &graph.trace.files[file as usize].path;
    let opens = matches!(io.call, Call::Open { .. } | Call::Inherit { .. });
    if opens || io.handle == NO_HANDLE {
        write!(out, "{}({:?}", call_name(io), path(io.file))?;
    } else {
        write!(out, "{}({}", call_name(io), io.handle)?;
    }
    match io.call {
        Call::Open { flags, .. } | Call::Inherit { flags, .. } => write!(out, ", {}", flags::spelled(flags))?,
        Call::Read { offset, length, .. }
        | Call::Write { offset, length, .. }
        | Call::SyncRange { offset, length, .. }
        | Call::Allocate { offset, length, .. }
        | Call::Advise { offset, length, .. }
        | Call::AdviseMapping { offset, length, .. }
        | Call::Lock { offset, length, .. }
        | Call::Map { offset, length, .. } => write!(out, ", {length}, {offset}")?,
        Call::Seek { offset, whence } => write!(out, ", {offset}, {whence}")?,
        Call::Truncate { length: number }
        | Call::Complete { offset: number }
        | Call::Reap { offset: number, .. } => write!(out, ", {number}")?,
        Call::Rename { to } | Call::Link { to } => write!(out, ", {:?}", path(to))?,
        _ => (),
    }
    match io.result {
        ..0 => write!(out, ") = -1 (errno {})", io.result.unsigned_abs()),
        _ if opens => write!(out, ") = {}", io.handle),
        result => write!(out, ") = {result}"),
    }
}
