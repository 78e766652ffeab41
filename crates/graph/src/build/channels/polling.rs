//! Loops that sleep until another task is done. Their number of rounds depends on the storage, so a replay waits
//! for that task instead. The rest of the last round stays computation.

use std::cell::LazyCell;
use std::ops::Range;

use longpole_trace::{Nanos, Origin, SLEEP_PROGRAM, TaskId, Verb};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Use, is_bound};
use crate::build::Builder;
use crate::build::drafting::Endpoints;
use crate::build::processes::REACTION;
use crate::{GateId, Step, StepId, StepKind};

/// So many pauses, with nothing done between them, are a loop that looks at memory.
const PROOF_OF_POLLING: usize = 3;
const SHORTEST_PAUSE: Nanos = 1_000_000;

/// A pause, and the steps of the looping task that it takes. A script pauses in a child.
struct Round {
    pause: Use,
    task: TaskId,
    steps: Range<usize>,
}

/// A moment from which a task does nothing for a while, or for good.
struct Stop {
    time: Range<Nanos>,
    /// The step that comes next.
    place: StepId,
}

enum Cause {
    Gate(GateId),
    Stops(Vec<StepId>),
}

pub fn connect(builder: &mut Builder, ends: &[Endpoints]) {
    let (openings, stops) = (LazyCell::new(|| openings(builder)), LazyCell::new(|| stops(builder)));
    let rounds: Vec<_> = ends.iter().map(|own| rounds(builder, own, ends)).collect();
    let mut waits = Vec::new();
    for mut rounds in rounds.iter().flat_map(|own| own.chunk_by(|one, next| is_next(builder, one, next))) {
        if rounds[0].pause.verb == Verb::Retry {
            let gate = |rounds: &[Round]| Some(Cause::Gate(awaited_gate(builder, &openings, rounds)?));
            while let Some(wait) = (1..=rounds.len()).find_map(|n| Some((&rounds[..n], gate(&rounds[..n])?)))
            {
                rounds = &rounds[wait.0.len()..];
                waits.push(wait);
            }
        } else if rounds.len() >= PROOF_OF_POLLING {
            let gate = awaited_gate(builder, &openings, rounds).map(|gate| (rounds, Cause::Gate(gate)));
            waits.extend(gate.or_else(|| awaited_stops(builder, &stops, rounds)));
        }
    }
    waits.into_iter().for_each(|(rounds, cause)| bind(builder, rounds, cause));
}

fn bind(builder: &mut Builder, rounds: &[Round], cause: Cause) {
    let gate = match cause {
        Cause::Gate(gate) => gate,
        Cause::Stops(places) => {
            let gate = builder.add_gate(Origin::Channel);
            builder.mark_inferred(gate);
            for place in places {
                let is_end = place == builder.last_place(place.task);
                if is_end { builder.attach(place, gate) } else { builder.signal_before(place, gate) }
            }
            gate
        }
    };
    rounds.iter().for_each(|round| builder.step_mut(round.pause.wait).kind = StepKind::Poll);
    builder.attach(rounds[rounds.len() - 1].pause.wait, gate);
}

/// Without those of a thread that only idles until its process ends.
fn rounds(builder: &Builder, own: &Endpoints, all: &[Endpoints]) -> Vec<Round> {
    let is_pause = |one: &&Use| one.verb.is_pause() && builder.step(one.wait).length() > 0;
    let round = |&pause: &Use, first: StepId, last: StepId| Round {
        pause,
        task: first.task,
        steps: first.step as usize..last.step as usize + 1,
    };
    let spawns: FxHashMap<_, _> = own.spawns.iter().copied().collect();
    let in_child = |&(child, join): &(TaskId, StepId)| {
        let pause = all[child as usize].exchanges.iter().find(is_pause)?;
        let only_sleeps = builder.trace.tasks[child as usize].program == SLEEP_PROGRAM;
        Some(round(pause, *spawns.get(&child).filter(|_| only_sleeps)?, join))
    };
    let direct = own.exchanges.iter().filter(is_pause).map(|pause| round(pause, pause.wait, pause.wait));
    let mut rounds: Vec<_> = direct.chain(own.joins.iter().filter_map(in_child)).collect();
    rounds.sort_by_key(|round| round.steps.start);
    rounds
}

/// A call that fails is only a look.
fn has_effect(step: &Step) -> bool {
    step.io().is_some_and(|io| io.result >= 0) || is_bound(step.kind)
}

/// By when a loop has surely looked, after a pause.
fn end_of_look(pause: &Use) -> Nanos {
    pause.end + REACTION.max((pause.end - pause.start) / 2)
}

/// A pause may be twice as long as the last. A loop whose polls are seen to fail may do other things as well.
fn is_next(builder: &Builder, one: &Round, next: &Round) -> bool {
    let between = builder.sequences[one.task as usize].steps.get(one.steps.end..next.steps.start);
    let (one, next) = (&one.pause, &next.pause);
    let only_looks =
        || next.start <= end_of_look(one) && between.is_some_and(|steps| !steps.iter().any(has_effect));
    let is_alike = (0.9..2.2).contains(&((next.amount as f64 + 1.0) / (one.amount as f64 + 1.0)));
    one.verb == next.verb && is_alike && (one.verb == Verb::Retry || only_looks())
}

/// When that can have happened which ended the loop. Some loops pause once more after they have seen it.
fn last_rounds(rounds: &[Round]) -> Range<Nanos> {
    rounds[rounds.len().saturating_sub(2)].pause.start..rounds[rounds.len() - 1].pause.end
}

/// By gate: when its last signal came.
fn openings(builder: &Builder) -> Vec<Nanos> {
    let mut times = vec![0; builder.gates().len()];
    for step in builder.sequences.iter().flat_map(|sequence| &sequence.steps) {
        if let StepKind::Signal(gate) = step.kind
            && let Some(time) = times.get_mut(gate as usize)
        {
            *time = step.start.max(*time);
        }
    }
    times
}

/// That of a wait which follows the last pause at once, if it had only just opened.
fn awaited_gate(builder: &Builder, openings: &[Nanos], rounds: &[Round]) -> Option<GateId> {
    let (Round { pause, task, steps }, time) = (rounds.last()?, last_rounds(rounds));
    let had_just_opened = |step: &Step| {
        let StepKind::Wait(id) = step.kind else { return None };
        let gate = builder.gates().get(id as usize)?;
        let is_pollable = gate.origin != Origin::Mpi && !gate.tally.is_some_and(|tally| tally.is_lock);
        (is_pollable && time.contains(&openings[id as usize])).then_some(id)
    };
    let after = builder.sequences[*task as usize].steps[steps.start..].iter();
    after.take_while(|step| step.start < end_of_look(pause)).find_map(had_just_opened)
}

/// In the order of time.
fn stops(builder: &Builder) -> Vec<Stop> {
    let mut stops = Vec::new();
    for (task, sequence) in (0..).zip(&builder.sequences) {
        let effects = || (0..).zip(&sequence.steps).filter(|(_, step)| has_effect(step));
        for ((index, step), (later, next)) in effects().zip(effects().skip(1)) {
            let step = match next.kind {
                StepKind::Wait(_) => later,
                _ if step.io().is_some() => index + 1,
                _ => continue,
            };
            let time = sequence.steps[step as usize].start..next.end;
            if time.end >= time.start + SHORTEST_PAUSE {
                stops.push(Stop { time, place: StepId { task, step } });
            }
        }
        stops.push(Stop { time: sequence.end..Nanos::MAX, place: builder.last_place(task) });
    }
    stops.sort_unstable_by_key(|stop| stop.time.start);
    stops
}

/// The other tasks of the rank that stopped during the loop, if one did so at its end. Also the rounds until then.
fn awaited_stops<'a>(builder: &Builder, stops: &[Stop], rounds: &'a [Round]) -> Option<(&'a [Round], Cause)> {
    let (first, ending) = (&rounds[0], last_rounds(rounds));
    let own: FxHashSet<_> = rounds.iter().map(|round| round.pause.task()).chain([first.task]).collect();
    let rank = |task: TaskId| {
        let task = &builder.trace.tasks[task as usize];
        (task.host, task.name.job, task.name.rank)
    };
    let is_awaited = |Stop { time, place }: &&Stop| {
        time.end >= ending.end && !own.contains(&place.task) && rank(place.task) == rank(first.task)
    };
    let until = |time| stops.partition_point(|stop| stop.time.start <= time);
    let awaited: Vec<_> =
        stops[until(first.pause.start)..until(ending.end)].iter().filter(is_awaited).collect();
    let last = awaited.last().map(|stop| stop.time.start).filter(|&time| time >= ending.start)?;
    let rounds = &rounds[..=rounds.partition_point(|round| round.pause.end < last)];
    Some((rounds, Cause::Stops(awaited.iter().map(|stop| stop.place).collect())))
}
