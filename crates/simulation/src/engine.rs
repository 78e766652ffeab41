//! One run of a script.
//!
//! Only a queue or a turn cares for the order of time. So each task runs ahead until it meets one of those or a
//! closed gate, and just the arrivals at queues and turns go through the heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::client::{Client, Role, Served};
use crate::demands::Overlap;
use crate::script::{Line, Operation, Script, TaskScript};
use crate::storage::{Curve, Queue, Random, Service, Setting};
use crate::subjects::SubjectId;

const NOBODY: u32 = u32::MAX;
/// Submitting a request takes the task no longer than this. A call that did also served the request.
const LONGEST_SUBMISSION: f32 = 20e-6;

trait Timing {
    fn compute_scale(&self) -> f64;
    fn has_queue(&self, demand: u32) -> bool;
    /// When the request on this line of the script ends.
    fn serve(&mut self, demand: u32, line: u32, traced: f32, arrival: f64) -> f64;
    fn hold(&self, traced: f32) -> f64;
}

struct Modelled<'a> {
    setting: &'a Setting,
    curves: &'a [Curve<'a>],
    queues: Vec<Queue>,
    random: Random,
    client: Client<'a>,
    /// By line.
    subjects: &'a [SubjectId],
}

impl Timing for Modelled<'_> {
    fn compute_scale(&self) -> f64 {
        self.setting.compute_scale
    }

    #[inline]
    fn has_queue(&self, demand: u32) -> bool {
        let meets_others = |one: &Service| one.queue.is_some() || one.locks || one.client.is_shared();
        self.setting.services[demand as usize].as_ref().is_some_and(meets_others)
    }

    #[inline]
    fn serve(&mut self, demand: u32, line: u32, traced: f32, arrival: f64) -> f64 {
        let Some(service) = &self.setting.services[demand as usize] else {
            return arrival + f64::from(traced);
        };
        let mut storage = |start| {
            let alone = service.scale * self.curves[service.curve].draw(self.random.draw_at(line.into()));
            let queued = |queue: usize| self.queues[queue].serve(start, alone, service.load).end;
            Served { alone, end: service.queue.map_or(start + alone, queued) }
        };
        match (service.client, service.locks) {
            (Role::Passes, false) => storage(arrival).end,
            handling => self.client.serve(handling, self.subjects[line as usize], arrival, storage),
        }
    }

    fn hold(&self, traced: f32) -> f64 {
        traced.into()
    }
}

/// Storage so slow that nothing else takes time: each counted request lasts one tick.
struct ConcurrencyCounter {
    is_counted: Vec<bool>,
    by_tick: Vec<u32>,
}

impl Timing for ConcurrencyCounter {
    fn compute_scale(&self) -> f64 {
        0.0
    }

    fn has_queue(&self, _: u32) -> bool {
        false
    }

    fn serve(&mut self, demand: u32, _: u32, _: f32, arrival: f64) -> f64 {
        if !self.is_counted[demand as usize] {
            return arrival;
        }
        let tick = arrival as usize;
        self.by_tick.resize(self.by_tick.len().max(tick + 1), 0);
        self.by_tick[tick] += 1;
        arrival + 1.0
    }

    fn hold(&self, _: f32) -> f64 {
        0.0
    }
}

pub struct Outcome {
    /// NaN if the tasks wait for each other in a cycle.
    pub seconds: f64,
    /// Of the time of the loops that are fed by workers, from each one's first batch to its last.
    pub waiting_share: f64,
}

impl Script {
    pub fn run(&self, setting: &Setting, curves: &[Curve], seed: u64, run: u64) -> Outcome {
        let queues = setting.queues.iter().copied().map(Queue::new).collect();
        let (random, client) = (Random::new(seed, run), Client::new(&self.subjects.list));
        let subjects = &self.subjects.by_line;
        let mut timing = Modelled { setting, curves, queues, random, client, subjects };
        let mut engine = Engine::new(self, &mut timing, 1.0);
        Outcome { seconds: engine.finish(), waiting_share: engine.waiting_share() }
    }

    /// The most requests for data, and for metadata, that the dependencies let be under way at once.
    pub fn concurrency(&self) -> [u32; 2] {
        [true, false].map(|data| {
            let is_counted =
                self.demands.iter().map(|demand| demand.request.op.moves_data() == data).collect();
            let mut counter = ConcurrencyCounter { is_counted, by_tick: Vec::new() };
            Engine::new(self, &mut counter, 0.0).finish();
            counter.by_tick.into_iter().max().unwrap_or(0)
        })
    }
}

struct Task {
    clock: f64,
    line: u32,
    end: u32,
}

/// A task's asynchronous requests.
#[derive(Clone, Default)]
struct UnderWay {
    /// The bits of the times at which they end.
    ends: BinaryHeap<Reverse<u64>>,
    last_end: f64,
}

struct Gate {
    opened: f64,
    missing: u32,
    /// The head of a list through `next_waiter`.
    waiter: u32,
}

struct Engine<'a, W> {
    lines: &'a [Line],
    parts: &'a [TaskScript],
    /// By list: the entries that are left.
    turns: Vec<std::slice::Iter<'a, Operation>>,
    timing: &'a mut W,
    tasks: Vec<Task>,
    /// By task.
    under_way: Vec<UnderWay>,
    gates: Vec<Gate>,
    next_waiter: Vec<u32>,
    ready: Vec<u32>,
    /// The bits of a time of arrival, with the task in place of the lowest: one comparison orders them.
    arrivals: BinaryHeap<Reverse<u64>>,
    task_mask: u64,
    /// By loader: the start and the end of each wait for data.
    stamps: Vec<Vec<f64>>,
}

impl<'a, W: Timing> Engine<'a, W> {
    fn new(script: &'a Script, timing: &'a mut W, start_scale: f64) -> Self {
        let count = script.parts.len();
        let tasks = script.parts.iter().map(|part| Task {
            clock: part.start * start_scale,
            line: part.lines.start,
            end: part.lines.end,
        });
        Self {
            lines: &script.lines,
            parts: &script.parts,
            turns: script.turns.iter().map(|list| list.iter()).collect(),
            timing,
            tasks: tasks.collect(),
            under_way: vec![UnderWay::default(); count],
            gates: script
                .signals
                .iter()
                .map(|&missing| Gate { opened: 0.0, missing, waiter: NOBODY })
                .collect(),
            next_waiter: vec![NOBODY; count],
            ready: (0..count as u32).collect(),
            arrivals: BinaryHeap::with_capacity(count),
            task_mask: count.next_power_of_two() as u64 - 1,
            stamps: vec![Vec::new(); script.loaders as usize],
        }
    }

    fn finish(&mut self) -> f64 {
        while let Some(task) = self.ready.pop().or_else(|| self.serve_earliest()) {
            self.advance(task);
        }
        if self.gates.iter().any(|gate| gate.waiter != NOBODY) {
            return f64::NAN;
        }
        let ends = self.under_way.iter().map(|requests| requests.last_end);
        self.tasks.iter().map(|task| task.clock).chain(ends).fold(0.0, f64::max)
    }

    fn waiting_share(&self) -> f64 {
        let (mut waiting, mut all) = (0.0, f64::MIN_POSITIVE);
        for pair in self.stamps.iter().flat_map(|stamps| stamps.as_chunks::<2>().0.windows(2)) {
            let ([_, previous], [start, end]) = (pair[0], pair[1]);
            (waiting, all) = (waiting + end - start, all + end - previous);
        }
        waiting / all
    }

    /// Returns a task that can go on.
    #[inline]
    fn serve_earliest(&mut self) -> Option<u32> {
        loop {
            let id = (self.arrivals.pop()?.0 & self.task_mask) as u32;
            let Task { clock, line, .. } = self.tasks[id as usize];
            let operation = self.lines[line as usize - 1].operation;
            match operation {
                Operation::TakeTurn(list) if !self.take_turn(id, list) => continue,
                Operation::TakeTurn(_) => (),
                _ => self.tasks[id as usize].clock = self.serve(id, line - 1, clock),
            }
            return Some(id);
        }
    }

    /// False if the task must now wait.
    fn take_turn(&mut self, id: u32, list: u32) -> bool {
        let mut clock = self.tasks[id as usize].clock;
        match self.turns[list as usize].next() {
            Some(&Operation::Signal(gate)) => self.signal(gate, clock),
            Some(&Operation::Wait(gate)) if !self.pass(id, gate, &mut clock) => return false,
            Some(&Operation::Jump(line)) => {
                let part = &self.parts[self.parts.partition_point(|part| part.lines.end <= line)];
                (self.tasks[id as usize].line, self.tasks[id as usize].end) = (line, part.lines.end);
            }
            _ => (),
        }
        self.tasks[id as usize].clock = clock;
        true
    }

    /// False if the gate is shut. The task is then among its waiters.
    #[inline]
    fn pass(&mut self, id: u32, gate: u32, clock: &mut f64) -> bool {
        let gate = &mut self.gates[gate as usize];
        if gate.missing > 0 {
            self.next_waiter[id as usize] = std::mem::replace(&mut gate.waiter, id);
            return false;
        }
        *clock = clock.max(gate.opened);
        true
    }

    /// Returns when the task goes on.
    #[inline]
    fn serve(&mut self, id: u32, line: u32, clock: f64) -> f64 {
        let Line { traced, operation, .. } = self.lines[line as usize];
        match operation {
            Operation::Request(demand) => self.timing.serve(demand, line, traced, clock),
            Operation::Submit(demand, overlap) => {
                let requests = &mut self.under_way[id as usize];
                let start = if overlap == Overlap::InTurn { clock.max(requests.last_end) } else { clock };
                let end = self.timing.serve(demand, line, traced, start);
                requests.last_end = requests.last_end.max(end);
                requests.ends.push(Reverse(end.to_bits()));
                if overlap == Overlap::None {
                    end
                } else {
                    clock + self.timing.hold(traced.min(LONGEST_SUBMISSION))
                }
            }
            _ => clock,
        }
    }

    #[inline]
    fn advance(&mut self, id: u32) {
        let Task { mut clock, mut line, end } = self.tasks[id as usize];
        while line < end {
            let Line { compute, traced, operation } = self.lines[line as usize];
            clock += f64::from(compute) * self.timing.compute_scale();
            line += 1;
            match operation {
                Operation::Hold => clock += self.timing.hold(traced),
                Operation::Request(demand) | Operation::Submit(demand, _)
                    if !self.timing.has_queue(demand) =>
                {
                    clock = self.serve(id, line - 1, clock)
                }
                Operation::Request(_) | Operation::Submit(..) | Operation::TakeTurn(_) => {
                    self.arrivals.push(Reverse(clock.to_bits() & !self.task_mask | u64::from(id)));
                    break;
                }
                Operation::Reap(distance) => {
                    let requests = self.under_way.get_mut(id.wrapping_add_signed(distance) as usize);
                    let first = requests.and_then(|requests| requests.ends.pop());
                    clock = first.map_or(clock, |Reverse(end)| clock.max(f64::from_bits(end)));
                }
                Operation::Stamp(loader) => self.stamps[loader as usize].push(clock),
                Operation::Signal(gate) => self.signal(gate, clock),
                Operation::Wait(gate) if !self.pass(id, gate, &mut clock) => break,
                Operation::Wait(_) | Operation::Jump(_) => (),
            }
        }
        self.tasks[id as usize] = Task { clock, line, end };
    }

    #[inline]
    fn signal(&mut self, gate: u32, clock: f64) {
        let gate = &mut self.gates[gate as usize];
        gate.opened = gate.opened.max(clock);
        gate.missing -= 1;
        while gate.missing == 0 && gate.waiter != NOBODY {
            let waiter = &mut self.tasks[gate.waiter as usize];
            waiter.clock = waiter.clock.max(gate.opened);
            self.ready.push(gate.waiter);
            gate.waiter = self.next_waiter[gate.waiter as usize];
        }
    }
}
