//! Ratios with confidence intervals.
//!
//! A ratio is estimated from the logarithms of paired runs. Pairing cancels what slows a whole
//! round, and logarithms treat twice as fast and twice as slow alike.

pub const CONFIDENCE: f64 = 0.95;

/// Student's t at that confidence, from 1 degree of freedom up.
const T_VALUES: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

fn t_value(freedom: usize) -> f64 {
    // Past the table, this series is within 0.002 of the truth.
    let series = |n: f64| 1.96 + 2.372 / n + 3.1 / (n * n);
    T_VALUES.get(freedom - 1).copied().unwrap_or_else(|| series(freedom as f64))
}

/// The mean of some logarithms, and how sure it is.
#[derive(Clone, Copy)]
pub struct Ratio {
    mean: f64,
    variance_of_mean: f64,
    freedom: usize,
}

impl Ratio {
    /// Takes two pairs or more.
    pub fn of_pairs(numerators: &[f64], denominators: &[f64]) -> Ratio {
        let logs: Vec<_> = numerators.iter().zip(denominators).map(|(a, b)| (a / b).ln()).collect();
        let count = logs.len() as f64;
        let mean = logs.iter().sum::<f64>() / count;
        let squares: f64 = logs.iter().map(|log| (log - mean).powi(2)).sum();
        Ratio { mean, variance_of_mean: squares / (count - 1.0) / count, freedom: logs.len() - 1 }
    }

    /// Its interval covers the noise in these ratios, and says nothing of other programs.
    pub fn geometric_mean(ratios: &[Ratio]) -> Option<Ratio> {
        let count = ratios.len() as f64;
        Some(Ratio {
            freedom: ratios.iter().map(|it| it.freedom).min()?,
            mean: ratios.iter().map(|it| it.mean).sum::<f64>() / count,
            variance_of_mean: ratios.iter().map(|it| it.variance_of_mean).sum::<f64>()
                / count
                / count,
        })
    }

    /// The low end, the estimate and the high end.
    pub fn interval(self) -> [f64; 3] {
        let margin = t_value(self.freedom) * self.variance_of_mean.sqrt();
        [self.mean - margin, self.mean, self.mean + margin].map(f64::exp)
    }
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(ratio: Ratio) -> [f64; 3] {
        ratio.interval().map(|end| (end * 1000.0).round() / 1000.0)
    }

    #[test]
    fn the_interval_is_students_over_logarithms() {
        // The logarithms are 0, ln 2 and 2 ln 2, so the margin is 4.303 ln 2 / √3.
        assert_eq!(rounded(Ratio::of_pairs(&[1.0, 2.0, 4.0], &[1.0; 3])), [0.357, 2.0, 11.192]);
    }

    #[test]
    fn what_slows_both_runs_of_a_round_cancels() {
        assert_eq!(rounded(Ratio::of_pairs(&[2.0, 10.0, 4.0], &[1.0, 5.0, 2.0])), [2.0; 3]);
    }

    #[test]
    fn a_win_and_an_equal_loss_average_to_one() {
        let [win, loss] = [4.0, 0.25].map(|ratio| Ratio::of_pairs(&[ratio; 2], &[1.0; 2]));
        assert_eq!(rounded(Ratio::geometric_mean(&[win, loss]).unwrap()), [1.0; 3]);
    }

    #[test]
    fn the_series_agrees_with_published_values() {
        for (freedom, published) in [(11, 2.201), (20, 2.086), (29, 2.045), (120, 1.980)] {
            assert!((t_value(freedom) - published).abs() < 0.002, "{freedom}");
        }
    }
}
