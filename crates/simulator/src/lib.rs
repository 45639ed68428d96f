//! A seeded fleet. The same seed and start always give the same readings, in the same order of arrival.

mod driver;
mod tracker;

use std::time::Duration;

use groundtrack_model::signal::{LATITUDE, LONGITUDE, SPEED};
use groundtrack_model::{Batch, Number, Stamp, Timestamp, Value};
use rand::prelude::*;
use rand::rngs::Xoshiro256PlusPlus;

use self::driver::Driver;
use self::tracker::Tracker;

/// A named generator, since the default one may change between releases of the library.
type Random = Xoshiro256PlusPlus;

/// The middle of the simulated city, and how far it reaches, in degrees.
const CENTRE: (f64, f64) = (116.3, 39.9);
const REACH_DEGREES: f64 = 0.1;
const PLAIN_READINGS_A_SECOND: u32 = 10;

/// How the readings are made up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Each vehicle drives, and reports once a second through a link that fails now and then.
    Driving,
    /// Ten readings a second in all, from vehicles in turn, with uniformly random values.
    Plain,
}

/// A signal's name, its value, and the decimals that it is reported with.
type Measure = (&'static str, f64, u8);

#[derive(Clone)]
struct Reading {
    time: Timestamp,
    measures: Vec<Measure>,
}

/// The fleet, a second at a time.
pub struct Simulation {
    profile: Profile,
    random: Random,
    now: Timestamp,
    vehicles: Vec<(String, Driver, Tracker)>,
    turn: usize,
}

impl Simulation {
    /// A fleet of at least one vehicle, whose first readings are at `start`.
    pub fn new(profile: Profile, vehicles: usize, seed: u64, start: Timestamp) -> Self {
        let mut random = Random::seed_from_u64(seed);
        let vehicle =
            |number| (format!("VID-{number:06}"), Driver::new(&mut random), Tracker::new(&mut random));
        Self { profile, vehicles: (1..=vehicles.max(1)).map(vehicle).collect(), random, now: start, turn: 0 }
    }

    /// Appends what arrives in the next second.
    pub fn step(&mut self, out: &mut Batch) {
        let random = &mut self.random;
        match self.profile {
            Profile::Driving => {
                for (id, driver, tracker) in &mut self.vehicles {
                    driver.advance(random);
                    tracker.report(self.now, driver, random).for_each(|reading| append(id, &reading, out));
                }
            }
            Profile::Plain => {
                for index in 0..PLAIN_READINGS_A_SECOND {
                    let mut around =
                        |centre: f64| centre + random.random_range(-REACH_DEGREES..=REACH_DEGREES);
                    let measures = vec![
                        (LONGITUDE, around(CENTRE.0), 6),
                        (LATITUDE, around(CENTRE.1), 6),
                        (SPEED, random.random_range(0..=120).into(), 0),
                        ("engine_status", random.random_range(0..=1).into(), 0),
                    ];
                    let time = self.now.plus(Duration::from_secs(1) * index / PLAIN_READINGS_A_SECOND);
                    append(&self.vehicles[self.turn].0, &Reading { time, measures }, out);
                    self.turn = (self.turn + 1) % self.vehicles.len();
                }
            }
        }
        self.now = self.now.plus(Duration::from_secs(1));
    }

    /// Appends what vehicles in an outage still hold.
    pub fn finish(mut self, out: &mut Batch) {
        for (id, _, tracker) in &mut self.vehicles {
            tracker.upload().for_each(|reading| append(id, &reading, out));
        }
    }
}

fn append(vehicle: &str, reading: &Reading, out: &mut Batch) {
    for &(name, value, scale) in &reading.measures {
        let mantissa = (value * Number::power_of_ten(scale) as f64).round() as i64;
        let number = if scale == 0 { Number::Integer(mantissa) } else { Number::Decimal { mantissa, scale } };
        let signal = out.signals.intern(name);
        out.push(signal, Value::Number(number));
    }
    out.end_row(reading.time, Stamp::default());
    out.end_run(vehicle);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use groundtrack_model::geo::Position;

    use super::*;

    fn run(profile: Profile, vehicles: usize, seed: u64, seconds: usize) -> Batch {
        let (mut simulation, mut out) =
            (Simulation::new(profile, vehicles, seed, Timestamp(0)), Batch::default());
        (0..seconds).for_each(|_| simulation.step(&mut out));
        simulation.finish(&mut out);
        out
    }

    fn number(batch: &Batch, row: usize, name: &str) -> f64 {
        batch.fields(row).find(|&(own, _)| own == name).unwrap().1.number().unwrap().to_f64()
    }

    #[test]
    fn the_seed_decides_everything() {
        let cells = |seed| run(Profile::Driving, 5, seed, 100).cells;
        assert!(cells(1) == cells(1) && cells(1) != cells(2));
    }

    #[test]
    fn a_day_of_driving_is_plausible_and_complete() {
        let day = run(Profile::Driving, 1, 1, 86_400);
        let in_order: BTreeMap<_, _> =
            day.rows.iter().enumerate().map(|(index, row)| (row.time, index)).collect();
        assert_eq!(in_order.len(), 86_400);
        assert!(day.len() > in_order.len(), "some readings are repeated");
        assert!(
            day.rows.array_windows().any(|[a, b]| a.time.0 - b.time.0 > 10_000_000_000),
            "some come late"
        );

        let rows: Vec<usize> = in_order.into_values().collect();
        let at =
            |row| Position { longitude: number(&day, row, LONGITUDE), latitude: number(&day, row, LATITUDE) };
        for &[before, row] in rows.array_windows() {
            let metres = number(&day, row, SPEED) / 3.6;
            assert!((at(before).distance_m(at(row)) - metres).abs() < 5.0, "speed agrees with the positions");
            assert!(
                (metres - number(&day, before, SPEED) / 3.6).abs() < 7.0,
                "and changes as a vehicle's can"
            );
        }
        let share =
            |name| rows.iter().filter(|&&row| number(&day, row, name) == 0.0).count() * 100 / rows.len();
        assert!((5..share(SPEED)).contains(&share("engine_status")) && share(SPEED) < 70);
    }

    #[test]
    fn the_plain_profile_fills_its_box_at_ten_a_second() {
        let minute = run(Profile::Plain, 3, 1, 60);
        assert_eq!((minute.len(), minute.rows[1].time), (600, Timestamp(100_000_000)));
        let offsets = || (0..600).map(|row| number(&minute, row, LONGITUDE) - 116.3);
        assert!(offsets().all(|offset| offset.abs() <= 0.100_001) && offsets().any(|offset| offset > 0.09));
    }
}
