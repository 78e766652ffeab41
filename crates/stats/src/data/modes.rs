//! Separate peaks in the density, such as cache hits and misses.

use super::Ordered;

const STEPS: usize = 400;
/// A peak's window must hold this share of the sample.
const MIN_SHARE: f64 = 0.01;

/// The values at which the density peaks: one, unless deep and significant valleys divide them.
/// Positive data is judged on a logarithmic scale, and a window always spans whole timer steps.
pub fn modes(ordered: &Ordered, resolution: Option<f64>) -> Vec<f64> {
    let logarithmic = ordered.values[0] > 0.0;
    let warp = |x: f64| if logarithmic { x.ln() } else { x };
    let unwarp = |t: f64| if logarithmic { t.exp() } else { t };
    let n = ordered.values.len() as f64;
    let at = |p: f64| warp(ordered.quantile(p));
    let (low, step) = (at(0.005), (at(0.995) - at(0.005)) / STEPS as f64);
    let reach = ((at(0.75) - at(0.25)) * n.powf(-0.2)).min(25.0 * step).max(2.0 * step);
    let window = |i: usize| {
        let centre = low + i as f64 * step;
        let (from, to) = (unwarp(centre - reach), unwarp(centre + reach));
        let width = resolution.map_or(to - from, |tick| ((to - from) / tick).ceil().max(2.0) * tick);
        let rank = |x: f64| ordered.values.partition_point(|&value| value < x);
        let rows = rank(from.midpoint(to) - width / 2.0)..rank(from.midpoint(to) + width / 2.0);
        let count = rows.len() as f64;
        let value = ordered.values[rows.start.midpoint(rows.end).min(ordered.values.len() - 1)];
        Window { value, count, density: count * (to - from) / width }
    };

    let mut peaks = vec![window(0)];
    let mut valley = window(0);
    for here in (1..=STEPS).map(window) {
        let last = peaks.len() - 1;
        if here.stands_above(&valley, n) && peaks[last].stands_above(&valley, n) {
            peaks.push(here);
            valley = here;
        } else if here.density > peaks[last].density {
            (peaks[last], valley) = (here, here);
        } else if here.density < valley.density {
            valley = here;
        }
    }
    peaks.iter().map(|peak| peak.value).collect()
}

#[derive(Clone, Copy)]
struct Window {
    value: f64,
    count: f64,
    density: f64,
}

impl Window {
    fn stands_above(&self, valley: &Self, n: f64) -> bool {
        let significant = self.count - valley.count > 4.0 * (self.count + valley.count).sqrt();
        significant && self.density > 2.0 * valley.density && self.count >= MIN_SHARE * n
    }
}
