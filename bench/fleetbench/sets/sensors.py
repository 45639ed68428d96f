"""What vehicles report. Noise and decimals decide how well a set compresses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fleetbench.sets.chance import Chance, Floats
from fleetbench.sets.driving import LATITUDE, LONGITUDE, Axis, Motion

SPARSE_SIGNALS = 500
SPARSE_SIGNALS_PER_READING = 10


class Signal(NamedTuple):
    """A block of values, NaN where absent. With no decimals, they are integers."""

    values: Floats
    decimals: int = 0


Sensors = Callable[[Chance, Motion], dict[str, Signal]]


def tracker(chance: Chance, motion: Motion) -> dict[str, Signal]:
    """Report the 4 signals of a plain GPS tracker."""
    speed_kmh = 3.6 * motion.speed_mps + (motion.speed_mps > 0) * chance.noise(0.2)
    return _position(chance, motion) | {
        "speed": Signal(np.maximum(speed_kmh, 0), 1),
        "engine_status": Signal(motion.engine_on),
    }


def engine_bus(chance: Chance, motion: Motion) -> dict[str, Signal]:
    """Report 30 signals: a tracker's, and those of the engine, the chassis and the radios."""
    signals = tracker(chance, motion)
    signals |= _drivetrain(chance, motion, signals["speed"].values)
    return signals | _surroundings(chance, motion)


def sparse_bus(chance: Chance, motion: Motion) -> dict[str, Signal]:
    """Report a position and a few of many other signals, chosen anew for each reading."""
    signals = _position(chance, motion)
    others = SPARSE_SIGNALS - len(signals)
    share = (SPARSE_SIGNALS_PER_READING - len(signals)) / others
    level = chance.drift("level", 60, 0, 50)
    for number in range(others):
        values = np.where(chance.rng.random(level.shape) < share, level + number, np.nan)
        signals[f"can_{number:03}"] = Signal(values, decimals=number % 3)
    return signals


def _position(chance: Chance, motion: Motion) -> dict[str, Signal]:
    def fix(name: str, axis: Axis, metres: Floats) -> Signal:
        error_m = chance.drift(name, 40, -3, 3) + chance.noise(0.3)
        return Signal(axis.degrees(metres) + error_m / axis.metres_per_degree, 6)

    return {
        "longitude": fix("east error", LONGITUDE, motion.east_m),
        "latitude": fix("north error", LATITUDE, motion.north_m),
    }


def _drivetrain(chance: Chance, motion: Motion, speed_kmh: Floats) -> dict[str, Signal]:
    on, moving = motion.engine_on, motion.speed_mps > 0
    gear = np.minimum(np.ceil(speed_kmh / 17), 6)
    throttle = moving * chance.drift("throttle", 7, 0, 60)
    rpm = on * (780 + 80 * speed_kmh / np.maximum(gear, 1) + chance.noise(12))
    warmth = np.clip(motion.seconds_since_start / 600, 0, 1)
    odometer_km = motion.odometer_m / 1000
    return {
        "gear": Signal(gear),
        "throttle": Signal(throttle, 1),
        "brake": Signal(np.where(moving & (throttle < 8), 1.0, 0.0)),
        "rpm": Signal(rpm),
        "engine_load": Signal(on * (18 + throttle + chance.noise(0.5)), 1),
        "coolant_temp": Signal(48 * warmth + chance.drift("coolant", 90, 40, 44)),
        "oil_temp": Signal(55 * warmth + chance.drift("oil", 300, 40, 45)),
        "oil_pressure": Signal(on * (1 + rpm / 900), 2),
        "intake_temp": Signal(chance.drift("intake", 200, 25, 40)),
        "odometer": Signal(odometer_km, 1),
        "fuel_level": Signal(100 - (odometer_km % 550) / 6, 1),
        "fuel_rate": Signal(on * (0.7 + throttle * rpm / 9000), 2),
        "battery_voltage": Signal(12.5 + 1.6 * on + chance.noise(0.02), 2),
    }


def _surroundings(chance: Chance, motion: Motion) -> dict[str, Signal]:
    moving = motion.speed_mps > 0
    tyres = ["tyre_fl", "tyre_fr", "tyre_rl", "tyre_rr"]
    return {name: Signal(chance.drift(name, 3000, 230, 250)) for name in tyres} | {
        "heading": Signal(np.degrees(motion.heading_radians) % 360),
        "altitude": Signal(chance.drift("terrain", 400, 30, 70) + chance.noise(0.2), 1),
        "ambient_temp": Signal(chance.drift("weather", 5000, 12, 22)),
        "accel_x": Signal(moving * chance.drift("surge", 5, -1, 1) + chance.noise(0.03), 2),
        "accel_y": Signal(moving * chance.drift("sway", 5, -0.5, 0.5) + chance.noise(0.03), 2),
        "accel_z": Signal(9.81 + moving * chance.noise(0.15) + chance.noise(0.02), 2),
        "satellites": Signal(chance.drift("sky", 100, 7, 15)),
        "hdop": Signal(chance.drift("geometry", 100, 0.6, 1.8), 1),
        "signal_dbm": Signal(chance.drift("reception", 30, -105, -60)),
    }
