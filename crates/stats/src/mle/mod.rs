//! Maximum likelihood. Iterative fits work in units of their starting point, so the data's unit is immaterial.

mod gamma;
pub mod gev;
mod lognormal;
pub mod power_law;
pub mod splice;
mod symmetric;
mod weibull;

use serde::{Deserialize, Serialize};
pub use splice::PivotRule;

use crate::data::{Cells, Ordered};
use crate::distribution::{Distribution, Family, Single};
use crate::numeric::simd::{self, Points};

/// Why a model has no fit. Python words the message.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoFit {
    NoRegularMaximum,
    NeedsPositiveValues,
    TooFewValues,
    TooNarrow,
}

#[derive(Clone)]
pub struct Fitted<D = Single> {
    pub distribution: D,
    pub loglik: f64,
    /// From the observed information, in the order of the parameters. NaN where there is none.
    pub standard_errors: [f64; 3],
}

impl Fitted {
    fn new<const N: usize>(distribution: Single, loglik: f64, errors: [f64; N]) -> Self {
        let standard_errors = std::array::from_fn(|i| errors.get(i).copied().unwrap_or(f64::NAN));
        Self { distribution, loglik, standard_errors }
    }
}

impl From<Fitted> for Fitted<Distribution> {
    fn from(Fitted { distribution, loglik, standard_errors }: Fitted) -> Self {
        Self { distribution: Distribution::Single(distribution), loglik, standard_errors }
    }
}

/// Fits every value of a sample: first its cells, then a step or two of Newton's method on the values.
pub fn fit(family: Family, rule: PivotRule, sample: &Ordered) -> Result<Fitted<Distribution>, NoFit> {
    if family == Family::PowerLaw {
        return power_law::fit(&sample.values).map(Fitted::into);
    }
    let rough = fit_cells(family, rule, &sample.cells)?;
    let values = Points::each_once(&sample.values);
    let lossless = sample.cells.as_slice().iter().all(|cell| cell.min == cell.max);
    let exact = match rough.distribution {
        _ if lossless => return Ok(rough),
        Distribution::Splice(splice) => {
            return Ok(Fitted { loglik: splice::loglik(&splice, &sample.values), ..rough });
        }
        Distribution::Single(start @ (Single::Gev(_) | Single::Gumbel { .. })) => gev::refine(values, start),
        Distribution::Single(Single::Cauchy { location, scale }) => {
            symmetric::cauchy(values, (location, scale), None)
        }
        Distribution::Single(Single::Weibull { shape, .. }) => {
            let logs = simd::logarithms(&sample.values);
            weibull::fit(Points::each_once(&logs), sample.cells.moments(), shape, None)
        }
        // The other families depend on the data only through its moments, which the cells keep whole.
        Distribution::Single(_) => return Ok(rough),
    };
    exact.map(Fitted::into).ok_or(NoFit::NoRegularMaximum)
}

/// Fits a replicate with the model that was fitted to the original.
pub fn refit(original: &Distribution, rule: PivotRule, cells: &Cells) -> Option<Distribution> {
    match *original {
        Distribution::Single(start) if start.as_gev().is_some() => {
            Some(Distribution::Single(gev::refine(cells.points(cells.all()), start)?.distribution))
        }
        _ => Some(fit_cells(original.family(), rule, cells).ok()?.distribution),
    }
}

pub fn fit_cells(family: Family, rule: PivotRule, cells: &Cells) -> Result<Fitted<Distribution>, NoFit> {
    let (min, max, n) = (cells.min(), cells.max(), cells.total());
    let positive = || if min > 0.0 { Ok(cells.moments()) } else { Err(NoFit::NeedsPositiveValues) };
    if min == max {
        return Err(NoFit::TooFewValues);
    }
    let fitted = match family {
        Family::Splice => return splice::fit(cells, rule),
        Family::PowerLaw => Some(power_law::fit_cells(cells)?.0),
        Family::Gev => gev::fit(cells),
        Family::Gumbel => gev::fit_gumbel(cells),
        Family::LogNormal => Some(lognormal::fit(positive()?)),
        Family::Gamma => Some(gamma::fit(positive()?).ok_or(NoFit::TooNarrow)?),
        Family::Weibull => {
            let moments = positive()?;
            weibull::fit(cells.ln_points(cells.all()), moments, 1.0 / moments.ln_x.variance.sqrt(), None)
        }
        Family::Exponential if min < 0.0 => return Err(NoFit::NeedsPositiveValues),
        Family::Exponential => Some(gamma::exponential(cells.moments(), 0.0)),
        Family::Normal => Some(symmetric::normal(cells.moments().x, n)),
        Family::Cauchy => symmetric::cauchy(cells.points(cells.all()), cells.centre_and_spread(1.0), None),
        Family::Uniform => Some(Fitted::new(Single::Uniform { min, max }, -n * (max - min).ln(), [])),
    };
    fitted.filter(|fitted| fitted.loglik.is_finite()).map(Fitted::into).ok_or(NoFit::NoRegularMaximum)
}
