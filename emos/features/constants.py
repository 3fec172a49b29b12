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
    recent_bias: Memory = Memory(20, 3)
    typical_error: Memory = Memory(60, 3)
    first_mean_absolute_error_c: float = 1.2
    clip_typical_errors: float = 2.0
    window_half_days: int = 7
    window_prior_days: float = 10

    # Sudden shifts. A departure begins to be believed at the first number of typical errors, and is at the second.
    sudden_shift: Memory = Memory(1.5, 0.2)
    lasting_shift: Memory = Memory(6)
    shift_gate_typical_errors: tuple[float, float] = (2.0, 3.0)
    shift_clip_typical_errors: float = 4.0
    shift_after_days: int = 20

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
    usual: Memory = Memory(30, 3)
    residual_clip_scales: float = 2.5

    # Terms of the spread.
    usual_sources_days: int = 30
    station_scale: Memory = Memory(40, 5)
    recent_scale: Memory = Memory(8, 3)
    first_scale_c: float = 1.0
    scale_clip_scales: float = 5.0

    # The same day.
    same_day: Memory = Memory(40)
    same_day_ridge_c2: float = 1.0
    same_day_least_days: float = 5
    least_unknown_share: float = 0.2
    chance_of_less_least_days: int = 20
