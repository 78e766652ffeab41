//! A head cut off at the pivot, joined to a tail that starts there.

use serde::{Deserialize, Serialize};

use super::{Continuous, Level, Single};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Joint {
    pub pivot: f64,
    /// The chance of a value above the pivot.
    pub tail_share: f64,
    /// Where the head is cut off below: zero for data that is never negative.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floor: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "family", rename = "splice")]
pub struct Splice {
    pub params: Joint,
    pub head: Single,
    pub tail: Single,
}

impl Splice {
    fn floor(&self) -> f64 {
        self.params.floor.unwrap_or(f64::NEG_INFINITY)
    }

    /// The head's own CDF at the floor, and the factor from its probabilities to the splice's.
    fn head_window(&self) -> (f64, f64) {
        let cut = self.head.cdf(self.floor());
        (cut, (1.0 - self.params.tail_share) / (self.head.cdf(self.params.pivot) - cut))
    }

    /// The logarithms of the factors from the head's and the tail's densities to the splice's.
    pub fn ln_weights(&self) -> [f64; 2] {
        [self.head_window().1.ln(), self.ln_tail_weight()]
    }

    fn ln_tail_weight(&self) -> f64 {
        self.params.tail_share.ln() - self.tail.ln_sf(self.params.pivot)
    }
}

impl Continuous for Splice {
    fn ln_pdf(&self, x: f64) -> f64 {
        if x > self.params.pivot {
            self.tail.ln_pdf(x) + self.ln_tail_weight()
        } else if x >= self.floor() {
            self.head.ln_pdf(x) + self.head_window().1.ln()
        } else {
            f64::NEG_INFINITY
        }
    }

    fn level(&self, x: f64) -> Level {
        if x > self.params.pivot {
            return Level::above((self.tail.ln_sf(x) + self.ln_tail_weight()).exp());
        }
        let (cut, weight) = self.head_window();
        Level::below((self.head.cdf(x) - cut).max(0.0) * weight)
    }

    fn quantile(&self, level: Level) -> f64 {
        if level.above < self.params.tail_share {
            return self.tail.at_ln_sf(level.above.ln() - self.ln_tail_weight()).max(self.params.pivot);
        }
        let (cut, weight) = self.head_window();
        self.head.ppf((cut + level.below / weight).min(1.0)).max(self.floor()).min(self.params.pivot)
    }
}
