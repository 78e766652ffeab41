//! Bandwidth over time and response times, of a trace or of its replay, in constant memory.

use std::collections::BTreeMap;

use longpole_trace::{Call, Io, Nanos, Style};
use serde::{Deserialize, Serialize};

use crate::seconds;

/// Between half this many intervals and this many span a run.
const INTERVALS: usize = 128;

/// A response time's bucket is the top of its `f32`: the exponent and 7 bits, so it is known within 0.4%.
const DROPPED_BITS: u32 = 16;
const FIRST_BUCKET: u32 = 1f32.to_bits() >> DROPPED_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    Sync,
    Open,
    Close,
    Metadata,
}

const KINDS: [Kind; 6] = [Kind::Read, Kind::Write, Kind::Sync, Kind::Open, Kind::Close, Kind::Metadata];

impl Kind {
    /// None for what reaches no file system.
    #[inline]
    pub fn of(io: &Io) -> Option<Self> {
        Some(match io.call {
            Call::Inherit { .. } | Call::Duplicate { .. } | Call::Seek { .. } | Call::Map { .. } => {
                return None;
            }
            Call::Read { .. } => Self::Read,
            Call::Write { .. } => Self::Write,
            Call::Sync { .. }
            | Call::SyncRange { .. }
            | Call::SyncFileSystem
            | Call::Complete { .. }
            | Call::Reap { .. } => Self::Sync,
            Call::Open { .. } => Self::Open,
            Call::Close => Self::Close,
            _ => Self::Metadata,
        })
    }

    pub fn name(self) -> &'static str {
        ["read", "write", "sync", "open", "close", "metadata"][self as usize]
    }

    /// A copy's time is all in its write, and an asynchronous call returns before its work is done.
    pub fn is_response_time(io: &Io) -> bool {
        !matches!(io.call, Call::Read { style: Style::Copy, .. })
            && !io.call.style().is_some_and(Style::is_asynchronous)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Times {
    total: Nanos,
    slowest: Nanos,
    buckets: Vec<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Profile {
    /// An interval lasts two to the power of this many nanoseconds.
    scale: u32,
    /// Read and written, by interval.
    intervals: Vec<[f64; 2]>,
    bytes: [u64; 2],
    times: [Times; KINDS.len()],
}

impl Profile {
    /// A call's result and times, counted from the start of the run.
    #[inline]
    pub fn add(&mut self, io: &Io, start: Nanos, end: Nanos) {
        let Some(kind) = Kind::of(io) else { return };
        if matches!(kind, Kind::Read | Kind::Write) && io.result > 0 {
            self.bytes[kind as usize] = self.bytes[kind as usize].saturating_add(io.result as u64);
            self.spread(kind as usize, io.result as f64, start, end);
        }
        if Kind::is_response_time(io) {
            self.times[kind as usize].add(end - start);
        }
    }

    pub fn merge(mut self, mut other: Self) -> Self {
        self.coarsen(other.scale);
        other.coarsen(self.scale);
        add_each(&mut self.intervals, &other.intervals, |sum, more| {
            *sum = [sum[0] + more[0], sum[1] + more[1]]
        });
        self.bytes = [0, 1].map(|side| self.bytes[side].saturating_add(other.bytes[side]));
        for (times, more) in self.times.iter_mut().zip(&other.times) {
            (times.total, times.slowest) =
                (times.total.saturating_add(more.total), times.slowest.max(more.slowest));
            add_each(&mut times.buckets, &more.buckets, |sum, more| *sum += more);
        }
        self
    }

    pub fn summary(mut self, length: Nanos) -> ProfileSummary {
        self.reach(length);
        let interval = seconds(1 << self.scale);
        let rates = |side: usize| self.intervals.iter().map(|bytes| bytes[side] / interval).collect();
        let responses =
            KINDS.iter().zip(&self.times).filter_map(|(kind, times)| Some((kind.name(), times.summary()?)));
        ProfileSummary {
            seconds: seconds(length),
            bytes_read: self.bytes[0],
            bytes_written: self.bytes[1],
            bandwidth: Bandwidth { interval, read: rates(0), write: rates(1) },
            response_times: responses.collect(),
        }
    }

    #[inline]
    fn spread(&mut self, side: usize, bytes: f64, start: Nanos, end: Nanos) {
        self.reach(end);
        let (first, last) = (start >> self.scale, end >> self.scale);
        for index in first..=last {
            let overlap = end.min((index + 1) << self.scale) - start.max(index << self.scale);
            let share = if first == last { 1.0 } else { overlap as f64 / (end - start) as f64 };
            self.intervals[index as usize][side] += bytes * share;
        }
    }

    #[inline]
    fn reach(&mut self, time: Nanos) {
        if (time >> self.scale) as usize >= self.intervals.len() {
            self.coarsen((time / INTERVALS as u64).checked_ilog2().map_or(0, |power| power + 1));
            self.intervals.resize(self.intervals.len().max((time >> self.scale) as usize + 1), [0.0; 2]);
        }
    }

    fn coarsen(&mut self, scale: u32) {
        while self.scale < scale {
            let sum = |pair: &[[f64; 2]]| [0, 1].map(|side| pair.iter().map(|bytes| bytes[side]).sum());
            self.intervals = self.intervals.chunks(2).map(sum).collect();
            self.scale += 1;
        }
    }
}

fn add_each<T: Copy + Default>(sums: &mut Vec<T>, more: &[T], add: impl Fn(&mut T, T)) {
    sums.resize(sums.len().max(more.len()), T::default());
    sums.iter_mut().zip(more).for_each(|(sum, &more)| add(sum, more));
}

impl Times {
    #[inline]
    fn add(&mut self, time: Nanos) {
        let bucket = (((time.max(1) as f32).to_bits() >> DROPPED_BITS) - FIRST_BUCKET) as usize;
        if bucket >= self.buckets.len() {
            self.buckets.resize(bucket + 1, 0);
        }
        self.buckets[bucket] += 1;
        (self.total, self.slowest) = (self.total.saturating_add(time), self.slowest.max(time));
    }

    fn summary(&self) -> Option<ResponseTimes> {
        let (n, slowest) = (self.buckets.iter().sum::<u64>(), seconds(self.slowest));
        let quantile = |level: f64| {
            let mut seen = 0;
            let bucket = self.buckets.iter().take_while(|&count| {
                seen += count;
                (seen as f64) < level * n as f64
            });
            let middle = (bucket.count() as u32 + FIRST_BUCKET) << DROPPED_BITS | 1 << (DROPPED_BITS - 1);
            slowest.min(f64::from(f32::from_bits(middle)) / 1e9)
        };
        let mean = seconds(self.total) / n as f64;
        (n > 0).then(|| ResponseTimes { n, mean, median: quantile(0.5), p99: quantile(0.99), slowest })
    }
}

/// A profile for people, in seconds and bytes.
#[derive(Serialize)]
pub struct ProfileSummary {
    pub seconds: f64,
    pub bytes_read: u64,
    pub bytes_written: u64,
    bandwidth: Bandwidth,
    response_times: BTreeMap<&'static str, ResponseTimes>,
}

#[derive(Serialize)]
struct Bandwidth {
    interval: f64,
    read: Vec<f64>,
    write: Vec<f64>,
}

#[derive(Serialize)]
struct ResponseTimes {
    n: u64,
    mean: f64,
    median: f64,
    p99: f64,
    slowest: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_profiles_keep_every_byte_and_the_quantiles() {
        let call = Call::Write { offset: 0, length: 10, style: Style::Positional };
        let (write, mut halves) =
            (Io { file: 0, handle: 1, call, result: 10 }, [(); 2].map(|()| Profile::default()));
        for n in 1..=1000 {
            halves[usize::from(n > 100)].add(&write, n * 5000, n * 6000);
        }
        let [early, late] = halves;
        let ProfileSummary { bandwidth, response_times, bytes_written, .. } =
            early.merge(late).summary(6_000_000);
        assert!((INTERVALS / 2..=INTERVALS).contains(&bandwidth.write.len()));
        assert!((bandwidth.write.iter().sum::<f64>() * bandwidth.interval - 10_000.0).abs() < 1e-6);
        let ResponseTimes { median, p99, n, .. } = response_times["write"];
        assert!((median / 500e-6 - 1.0).abs() < 0.004 && (p99 / 990e-6 - 1.0).abs() < 0.004);
        assert_eq!((n, bytes_written), (1000, 10_000));
    }
}
