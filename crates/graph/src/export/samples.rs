//! The reads and writes, as rows of a sample file.

use std::io::{self, Write};

use longpole_samples::{COLUMNS, Conditions, Row};
use longpole_trace::Call;

use crate::{Graph, Kind, StepId};

/// The columns, and rows in the order of their starts. `hosts` and `files` are the cells for the trace's own.
/// A trace knows nothing of rounds, caches and stripes, so those cells are empty.
pub fn write_samples(
    graph: &Graph,
    hosts: &[String],
    files: &[String],
    out: &mut impl Write,
) -> io::Result<()> {
    let mut requests = Vec::new();
    for (task, sequence) in (0..).zip(&graph.sequences) {
        let steps = (0..).zip(&sequence.steps).filter(|(_, step)| {
            let moves_data = |io| matches!(Kind::of(io), Some(Kind::Read | Kind::Write)) && io.result > 0;
            step.io().is_some_and(|io| moves_data(io) && Kind::is_response_time(io))
        });
        requests.extend(steps.map(|(step, _)| (sequence.call_start(step as usize), StepId { task, step })));
    }
    requests.sort();
    let (zero, mut line) = (graph.span().start, Vec::new());
    let conditions = Conditions { api: "posix".into(), ..Conditions::default() }.into();
    out.write_all(COLUMNS.as_bytes())?;
    for (start, place) in requests {
        let step = &graph.sequences[place.task as usize].steps[place.step as usize];
        let Some(io) = step.io() else { continue };
        let (op, offset) = match io.call {
            Call::Read { offset, .. } => ("read", offset),
            Call::Write { offset, .. } => ("write", offset),
            _ => continue,
        };
        let task = &graph.trace.tasks[place.task as usize];
        let row = Row {
            round: None,
            rank: task.name.rank.into(),
            host: &hosts[task.host as usize],
            target: &files[io.file as usize],
            op,
            is_part: false,
            bytes: io.result as u64,
            offset,
            conditions: &conditions,
            start: start - zero,
            response: step.end - start,
            open: 0,
            sync: 0,
            close: 0,
            error: "",
        };
        line.clear();
        row.write(&mut line);
        out.write_all(&line)?;
    }
    Ok(())
}
