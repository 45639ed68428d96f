//! What a vehicle's tracker makes of the truth: noisy measurements, over a link that sometimes fails.

use std::time::Duration;

use groundtrack_model::Timestamp;
use groundtrack_model::signal::{HEADING, LATITUDE, LONGITUDE, SPEED};
use rand::prelude::*;
use rand_distr::StandardNormal;

use crate::driver::{Driver, METRES_EAST, METRES_NORTH};
use crate::{Measure, Random, Reading};

/// The chances in each second.
const OUTAGE_CHANCE: f64 = 1.0 / 3600.0;
const REPEAT_CHANCE: f64 = 1.0 / 500.0;

pub(crate) struct Tracker {
    /// Trackers do not all report on the same tick.
    phase: Duration,
    /// The slow part of the GPS error, in metres east and north.
    drift: [f64; 2],
    coolant: f64,
    fuel: f64,
    odometer_km: f64,
    outage_seconds: u32,
    unsent: Vec<Reading>,
}

impl Tracker {
    pub(crate) fn new(random: &mut Random) -> Self {
        Self {
            phase: Duration::from_millis(random.random_range(0..1000)),
            drift: [0.0; 2],
            coolant: random.random_range(20.0..90.0),
            fuel: random.random_range(5.0..100.0),
            odometer_km: random.random_range(1000.0..200_000.0),
            outage_seconds: 0,
            unsent: Vec::new(),
        }
    }

    /// Takes a reading, and returns those that get through in this second: the newest first, as a tracker
    /// reports its position before it uploads its backlog.
    pub(crate) fn report(
        &mut self,
        now: Timestamp,
        driver: &Driver,
        random: &mut Random,
    ) -> impl Iterator<Item = Reading> + use<'_> {
        let reading = Reading { time: now.plus(self.phase), measures: self.measure(driver, random) };
        if self.outage_seconds == 0 && random.random_bool(OUTAGE_CHANCE) {
            self.outage_seconds = random.random_range(30..600);
        }
        if self.outage_seconds > 0 {
            self.outage_seconds -= 1;
            self.unsent.push(reading);
            return self.unsent.drain(..0);
        }
        // A lost acknowledgement makes a tracker send a reading twice.
        if random.random_bool(REPEAT_CHANCE) {
            self.unsent.push(reading.clone());
        }
        self.unsent.insert(0, reading);
        self.unsent.drain(..)
    }

    /// Returns what an outage has held back.
    pub(crate) fn upload(&mut self) -> impl Iterator<Item = Reading> {
        self.unsent.drain(..)
    }

    fn measure(&mut self, driver: &Driver, random: &mut Random) -> Vec<Measure> {
        let mut noise = |sigma: f64| sigma * random.sample::<f64, _>(StandardNormal);
        let (engine, kmh) = (f64::from(u8::from(driver.engine_is_on())), driver.speed * 3.6);
        let gear = (kmh / 18.0).ceil().clamp(1.0, 6.0);
        self.drift = self.drift.map(|metres| 0.98 * metres + noise(0.3));
        self.coolant +=
            (20.0 + 70.0 * engine - self.coolant) / if driver.engine_is_on() { 200.0 } else { 2000.0 };
        self.odometer_km += driver.speed / 1000.0;
        self.fuel -= engine * 0.000_3 + driver.speed * 0.000_15;
        if self.fuel < 1.0 || (self.fuel < 15.0 && !driver.engine_is_on()) {
            self.fuel = 100.0;
        }
        vec![
            (LONGITUDE, driver.longitude + (self.drift[0] + noise(0.3)) / METRES_EAST, 6),
            (LATITUDE, driver.latitude + (self.drift[1] + noise(0.3)) / METRES_NORTH, 6),
            (SPEED, if kmh > 0.0 { (kmh + noise(0.2)).max(0.0) } else { 0.0 }, 1),
            (HEADING, driver.heading, 0),
            ("engine_status", engine, 0),
            ("rpm", engine * (780.0 + 80.0 * kmh / gear + noise(12.0)), 0),
            ("coolant_temp", self.coolant, 0),
            ("fuel", self.fuel, 1),
            ("battery_voltage", 12.5 + 1.6 * engine + noise(0.02), 2),
            ("odometer", self.odometer_km, 1),
        ]
    }
}
