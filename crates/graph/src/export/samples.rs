//! The reads and writes, as rows of a sample file.

use std::io::{self, Write};

use longpole_trace::Call;

use super::Decimal;
use crate::{Graph, Kind, StepId};

/// Rows in the order of their starts. `hosts` and `files` are the cells for the trace's own. A trace knows
/// nothing of rounds, caches and stripes, so those cells are empty.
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
        requests.extend(steps.map(|(index, step)| (step.start, StepId { task, step: index })));
    }
    requests.sort();
    let zero = graph.span().start;
    for (start, place) in requests {
        let step = &graph.sequences[place.task as usize].steps[place.step as usize];
        let Some(io) = step.io() else { continue };
        let (op, offset) = match io.call {
            Call::Read { offset, .. } => ("read", offset),
            Call::Write { offset, .. } => ("write", offset),
            _ => continue,
        };
        let task = &graph.trace.tasks[place.task as usize];
        let (rank, host, file) = (task.name.rank, &hosts[task.host as usize], &files[io.file as usize]);
        let (start, seconds) = (Decimal::<9>(start - zero), Decimal::<9>(step.length()));
        writeln!(
            out,
            ",{rank},{host},{file},{op},{},{offset},,posix,,,,{start},{seconds},0,0,0,",
            io.result
        )?;
    }
    Ok(())
}
