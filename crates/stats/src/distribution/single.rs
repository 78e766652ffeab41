//! The single families. Parameters are named as in R, and the GEV's shape is positive for a heavy tail.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use super::{Continuous, Family, Level};
use crate::numeric::special::{
    box_cox, gamma_cdf, gamma_quantile, gamma_sf, ln_gamma, normal_isf, normal_ln_pdf, normal_sf,
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Gev {
    pub loc: f64,
    pub scale: f64,
    pub shape: f64,
}

impl Gev {
    /// Maps `x` to a standard Gumbel variate, which is infinite outside the support.
    pub fn reduce(&self, x: f64) -> f64 {
        let z = (x - self.loc) / self.scale;
        if self.shape == 0.0 { z } else { (self.shape * z).max(-1.0).ln_1p() / self.shape }
    }

    /// The inverse of [`Self::reduce`].
    pub fn expand(&self, reduced: f64) -> f64 {
        self.loc + self.scale * box_cox(reduced, self.shape)
    }

    /// The standard Gumbel variate at a probability.
    pub fn reduced_at(level: Level) -> f64 {
        -(-level.mirrored().ln_above()).ln()
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "family", content = "params", rename_all = "lowercase")]
pub enum Single {
    Gev(Gev),
    Gumbel {
        loc: f64,
        scale: f64,
    },
    /// The density falls as `x^-alpha`.
    PowerLaw {
        xmin: f64,
        alpha: f64,
    },
    LogNormal {
        meanlog: f64,
        sdlog: f64,
    },
    Gamma {
        shape: f64,
        rate: f64,
    },
    Weibull {
        shape: f64,
        scale: f64,
    },
    Exponential {
        rate: f64,
    },
    Normal {
        mean: f64,
        sd: f64,
    },
    Cauchy {
        location: f64,
        scale: f64,
    },
    Uniform {
        min: f64,
        max: f64,
    },
}

impl Single {
    pub fn family(&self) -> Family {
        match self {
            Self::Gev(_) => Family::Gev,
            Self::Gumbel { .. } => Family::Gumbel,
            Self::PowerLaw { .. } => Family::PowerLaw,
            Self::LogNormal { .. } => Family::LogNormal,
            Self::Gamma { .. } => Family::Gamma,
            Self::Weibull { .. } => Family::Weibull,
            Self::Exponential { .. } => Family::Exponential,
            Self::Normal { .. } => Family::Normal,
            Self::Cauchy { .. } => Family::Cauchy,
            Self::Uniform { .. } => Family::Uniform,
        }
    }

    pub fn parameters(&self) -> Vec<(&'static str, f64)> {
        match *self {
            Self::Gev(Gev { loc, scale, shape }) => vec![("loc", loc), ("scale", scale), ("shape", shape)],
            Self::Gumbel { loc, scale } => vec![("loc", loc), ("scale", scale)],
            Self::PowerLaw { xmin, alpha } => vec![("xmin", xmin), ("alpha", alpha)],
            Self::LogNormal { meanlog, sdlog } => vec![("meanlog", meanlog), ("sdlog", sdlog)],
            Self::Gamma { shape, rate } => vec![("shape", shape), ("rate", rate)],
            Self::Weibull { shape, scale } => vec![("shape", shape), ("scale", scale)],
            Self::Exponential { rate } => vec![("rate", rate)],
            Self::Normal { mean, sd } => vec![("mean", mean), ("sd", sd)],
            Self::Cauchy { location, scale } => vec![("location", location), ("scale", scale)],
            Self::Uniform { min, max } => vec![("min", min), ("max", max)],
        }
    }

    /// How many parameters this costs as a splice's tail, where the pivot is the power law's `xmin`.
    pub fn tail_parameter_count(&self) -> usize {
        if matches!(self, Self::PowerLaw { .. } | Self::Exponential { .. }) { 1 } else { 2 }
    }

    pub fn as_gev(&self) -> Option<Gev> {
        match *self {
            Self::Gev(gev) => Some(gev),
            Self::Gumbel { loc, scale } => Some(Gev { loc, scale, shape: 0.0 }),
            _ => None,
        }
    }

    /// The logarithm of the survival function, which stays finite far out in a tail.
    pub fn ln_sf(&self, x: f64) -> f64 {
        match *self {
            Self::PowerLaw { xmin, alpha } => (1.0 - alpha) * (x.max(xmin) / xmin).ln(),
            Self::Weibull { shape, scale } => -(x.max(0.0) / scale).powf(shape),
            Self::Exponential { rate } => -rate * x.max(0.0),
            _ => self.level(x).ln_above(),
        }
    }

    /// The inverse of [`Self::ln_sf`].
    pub fn at_ln_sf(&self, ln_s: f64) -> f64 {
        match *self {
            Self::PowerLaw { xmin, alpha } => xmin * (ln_s / (1.0 - alpha)).exp(),
            Self::Weibull { shape, scale } => scale * (-ln_s).powf(1.0 / shape),
            Self::Exponential { rate } => -ln_s / rate,
            _ => self.quantile(Level::from_ln_above(ln_s)),
        }
    }
}

/// The level at `z` of a symmetric distribution with survival function `sf`.
fn symmetric_level(z: f64, sf: impl Fn(f64) -> f64) -> Level {
    if z < 0.0 { Level::below(sf(-z)) } else { Level::above(sf(z)) }
}

fn symmetric_quantile(level: Level, isf: impl Fn(f64) -> f64) -> f64 {
    if level.below < 0.5 { -isf(level.below) } else { isf(level.above) }
}

impl Continuous for Single {
    fn ln_pdf(&self, x: f64) -> f64 {
        let ln_pdf = match *self {
            Self::Gev(gev) => {
                let y = gev.reduce(x);
                -gev.scale.ln() - (1.0 + gev.shape) * y - (-y).exp()
            }
            Self::Gumbel { loc, scale } => Self::Gev(Gev { loc, scale, shape: 0.0 }).ln_pdf(x),
            Self::PowerLaw { xmin, alpha } if x >= xmin => ((alpha - 1.0) / x).ln() + self.ln_sf(x),
            Self::LogNormal { meanlog, sdlog } => {
                normal_ln_pdf((x.ln() - meanlog) / sdlog) - (x * sdlog).ln()
            }
            Self::Gamma { shape, rate } => shape * (rate * x).ln() - x.ln() - rate * x - ln_gamma(shape),
            Self::Weibull { shape, scale } => (shape / x).ln() + shape * (x / scale).ln() + self.ln_sf(x),
            Self::Exponential { rate } if x >= 0.0 => rate.ln() - rate * x,
            Self::Normal { mean, sd } => normal_ln_pdf((x - mean) / sd) - sd.ln(),
            Self::Cauchy { location, scale } => -(PI * scale * (1.0 + ((x - location) / scale).powi(2))).ln(),
            Self::Uniform { min, max } if (min..=max).contains(&x) => -(max - min).ln(),
            Self::PowerLaw { .. } | Self::Exponential { .. } | Self::Uniform { .. } => f64::NEG_INFINITY,
        };
        // Outside the support, the formulas take the logarithm of a negative number or subtract infinities.
        if ln_pdf < f64::INFINITY { ln_pdf } else { f64::NEG_INFINITY }
    }

    fn level(&self, x: f64) -> Level {
        match *self {
            Self::Gev(gev) => Level::from_ln_above(-(-gev.reduce(x)).exp()).mirrored(),
            Self::Gumbel { loc, scale } => Self::Gev(Gev { loc, scale, shape: 0.0 }).level(x),
            Self::PowerLaw { .. } | Self::Weibull { .. } | Self::Exponential { .. } => {
                Level::from_ln_above(self.ln_sf(x))
            }
            Self::LogNormal { meanlog, sdlog } => {
                symmetric_level((x.max(0.0).ln() - meanlog) / sdlog, normal_sf)
            }
            Self::Gamma { shape, rate } if rate * x < shape => Level::below(gamma_cdf(shape, rate * x)),
            Self::Gamma { shape, rate } => Level::above(gamma_sf(shape, rate * x)),
            Self::Normal { mean, sd } => symmetric_level((x - mean) / sd, normal_sf),
            Self::Cauchy { location, scale } => {
                symmetric_level((x - location) / scale, |z| z.abs().recip().atan() / PI)
            }
            Self::Uniform { min, max } => Level::below(((x - min) / (max - min)).clamp(0.0, 1.0)),
        }
    }

    fn quantile(&self, level: Level) -> f64 {
        match *self {
            Self::Gev(gev) => gev.expand(Gev::reduced_at(level)),
            Self::Gumbel { loc, scale } => loc + scale * Gev::reduced_at(level),
            Self::PowerLaw { .. } | Self::Weibull { .. } | Self::Exponential { .. } => {
                self.at_ln_sf(level.ln_above())
            }
            Self::LogNormal { meanlog, sdlog } => {
                (meanlog + sdlog * symmetric_quantile(level, normal_isf)).exp()
            }
            Self::Gamma { shape, rate } => gamma_quantile(shape, level.below, level.above) / rate,
            Self::Normal { mean, sd } => mean + sd * symmetric_quantile(level, normal_isf),
            Self::Cauchy { location, scale } => {
                location + scale * symmetric_quantile(level, |s| (PI * s).tan().recip())
            }
            Self::Uniform { min, max } => min + level.below * (max - min),
        }
    }
}
