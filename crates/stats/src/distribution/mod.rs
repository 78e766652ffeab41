//! Probability distributions. They serialise as `{family, params}`, which is also their public JSON.

mod single;
mod splice;

use serde::{Deserialize, Serialize};
pub use single::{Gev, Single};
pub use splice::{Joint, Splice};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Gev,
    Gumbel,
    Splice,
    PowerLaw,
    LogNormal,
    Gamma,
    Weibull,
    Exponential,
    Normal,
    Cauchy,
    Uniform,
}

/// A probability with its complement. Either may be too close to one to recover the other.
#[derive(Clone, Copy)]
pub struct Level {
    pub below: f64,
    pub above: f64,
}

impl Level {
    pub fn below(p: f64) -> Self {
        Self { below: p, above: 1.0 - p }
    }

    pub fn above(s: f64) -> Self {
        Self { below: 1.0 - s, above: s }
    }

    fn from_ln_above(ln_s: f64) -> Self {
        Self { below: -ln_s.exp_m1(), above: ln_s.exp() }
    }

    fn mirrored(self) -> Self {
        Self { below: self.above, above: self.below }
    }

    fn ln_above(self) -> f64 {
        if self.above < 0.5 { self.above.ln() } else { (-self.below).ln_1p() }
    }
}

pub trait Continuous: Sync {
    fn ln_pdf(&self, x: f64) -> f64;
    fn level(&self, x: f64) -> Level;
    fn quantile(&self, level: Level) -> f64;

    fn cdf(&self, x: f64) -> f64 {
        self.level(x).below
    }

    fn sf(&self, x: f64) -> f64 {
        self.level(x).above
    }

    fn ppf(&self, p: f64) -> f64 {
        self.quantile(Level::below(p))
    }

    fn isf(&self, s: f64) -> f64 {
        self.quantile(Level::above(s))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Distribution {
    Splice(Splice),
    Single(Single),
}

impl Distribution {
    pub fn family(&self) -> Family {
        match self {
            Self::Splice(_) => Family::Splice,
            Self::Single(single) => single.family(),
        }
    }

    pub fn parameters(&self) -> Vec<(&'static str, f64)> {
        match self {
            Self::Splice(Splice { params, .. }) => {
                vec![("pivot", params.pivot), ("tail_share", params.tail_share)]
            }
            Self::Single(single) => single.parameters(),
        }
    }

    /// The Bayesian information criterion: lower is better.
    pub fn bic(&self, loglik: f64, n: f64) -> f64 {
        let estimated = match self {
            Self::Splice(splice) => 2 + splice.head.parameters().len() + splice.tail.tail_parameter_count(),
            Self::Single(single) => single.parameters().len(),
        };
        estimated as f64 * n.ln() - 2.0 * loglik
    }

    fn inner(&self) -> &dyn Continuous {
        match self {
            Self::Splice(splice) => splice,
            Self::Single(single) => single,
        }
    }
}

impl Continuous for Distribution {
    fn ln_pdf(&self, x: f64) -> f64 {
        self.inner().ln_pdf(x)
    }

    fn level(&self, x: f64) -> Level {
        self.inner().level(x)
    }

    fn quantile(&self, level: Level) -> f64 {
        self.inner().quantile(level)
    }
}
