//! From events to a graph: draft the steps, match their ends, and settle who waited for how long.

mod builder;
mod channels;
mod collectives;
mod drafting;
mod finishing;
mod messages;
mod processes;

use longpole_trace::{Error, TaskId, Trace};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::selection::{Copies, charge_copies};
use crate::{Folder, Graph, Selection, Sequence, files};
pub(crate) use builder::{Builder, NO_GATE};
use drafting::Endpoints;

impl Graph {
    pub fn build(mut trace: Trace, selection: &Selection) -> Result<Self, Error> {
        if let Some(folder) = selection.empty_folder(&trace) {
            return Err(Error::EmptyFolder(folder.into()));
        }
        let (mut sequences, mut ends) = draft_all(&trace, &Copies::default())?;
        let mut reasons = selection.apply(&trace, &sequences);
        if let Some(copies) = Copies::plan(&mut trace, &sequences, &mut reasons) {
            (sequences, ends) = draft_all(&trace, &copies)?;
        }
        sequences.par_iter_mut().for_each(|sequence| charge_copies(sequence, &reasons));
        let mut builder = Builder::new(&trace, sequences);
        let unmatched = messages::connect(&mut builder, &ends);
        collectives::connect(&mut builder, &ends);
        connect_keys(&mut builder, &ends);
        processes::connect_starts(&mut builder, &ends);
        let pools = channels::connect(&mut builder, &mut ends);
        processes::connect_ends(&mut builder, &ends);
        channels::polling::connect(&mut builder, &ends);
        pools.mark_jobs(&mut builder, &ends);
        drop(ends);
        let folders = match selection {
            Selection::Everything => Vec::new(),
            _ => Folder::all(&trace, &builder.sequences, &reasons),
        };
        let file_set = files::connect(&mut builder, &reasons);
        let (sequences, gates) = builder.finish();
        Ok(Self { trace, sequences, gates, file_set, folders, unmatched })
    }
}

fn draft_all(trace: &Trace, copies: &Copies) -> Result<(Vec<Sequence>, Vec<Endpoints>), Error> {
    let tasks = (0..trace.tasks.len() as TaskId).into_par_iter();
    let drafts = tasks.map(|task| drafting::draft(trace, task, copies));
    Ok(drafts.collect::<Result<Vec<_>, _>>()?.into_iter().unzip())
}

/// The dependencies that the trace spells out.
fn connect_keys(builder: &mut Builder, ends: &[Endpoints]) {
    let mut gates = FxHashMap::default();
    for &(key, origin, wait) in ends.iter().flat_map(|ends| &ends.keyed_waits) {
        let gate = *gates.entry(key).or_insert_with(|| builder.add_gate(origin));
        builder.attach(wait, gate);
    }
    for &(key, signal) in ends.iter().flat_map(|ends| &ends.keyed_signals) {
        if let Some(&gate) = gates.get(&key) {
            builder.attach(signal, gate);
        }
    }
}
