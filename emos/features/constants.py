"""Every constant of the features, with its unit. Each fit saves the record that it was made with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Memory:
    """A decaying mean: its half-life, and how many days' weight its prior has."""

    half_life_days: float
    prior_days: float = 0.0


@dataclass(frozen=True)
class Constants:
    # Screening. On real records, about one value in 10,000 lies this far from the other sources.
    far_c: float = 8.0
    largest_usual_distance_c: float = 15.0
    usual_distance_days: int = 365
    # A new source waits this long, or its unknown bias would move the mean.
    probation_days: int = 5

    # Bias.
    long_run_bias: Memory = Memory(200)
    recent_bias: Memory = Memory(35, 6)
    typical_error: Memory = Memory(60, 3)
    first_mean_absolute_error_c: float = 1.2
    clip_typical_errors: float = 1.4
    window_half_days: int = 7
    window_prior_days: float = 10

    # By horizon: from a run's start to the end of the day that it forecasts.
    horizon_knots_days: tuple[float, ...] = (1.0, 2.0, 3.0, 4.0)
    error_growth_per_day: float = 0.12
    drift: Memory = Memory(60, 20)
    horizon_skill: Memory = Memory(25, 30)
    horizon_scale: Memory = Memory(40, 30)

    # Near-copies.
    likeness_half_life_days: float = 30
    likeness_share: float = 0.05

    # The station's own terms.
    predictor_mean: Memory = Memory(12)
    predictor_size: Memory = Memory(120)
    predictor_clip_sizes: float = 3.0
    deviation_gain: float = 2.0

    # Slopes on the weather.
    anomaly_half_lives_days: tuple[float, ...] = (0.7, 3, 15)
    disagreement_gain: float = 4.0
    slopes_half_life_days: float = 40
    slopes_ridge_days: float = 70

    # Skill.
    own_skill: Memory = Memory(25, 8)
    common_skill: Memory = Memory(25, 2)
    first_squared_error_c2: float = 2.0

    # Terms of the mean.
    latest: Memory = Memory(0.3, 0.2)
    usual_half_life_days: float = 30
    residual_clip_scales: float = 2.5

    # Terms of the spread.
    usual_sources_days: int = 30
    station_scale: Memory = Memory(40, 5)
    recent_scale: Memory = Memory(8, 3)
    first_scale_c: float = 1.0
    least_deviation_c: float = 0.25
    scale_clip_scales: float = 5.0

    # The same day.
    reports_memory_days: int = 90
    trend_hours: int = 3
    usual_rise_half_life_days: float = 20
    chance_of_less_least_days: int = 20

    @property
    def reports_reach_days(self) -> int:
        """A day's first reports are checked against the last of the day before."""
        return self.reports_memory_days + 1
