//! How a vehicle truly moves: along streets, through junctions, and to a parking place now and then.

use rand::prelude::*;

use crate::{CENTRE, REACH_DEGREES, Random};

/// In one degree, at the city's latitude.
pub(crate) const METRES_EAST: f64 = 85_400.0;
pub(crate) const METRES_NORTH: f64 = 111_200.0;
/// Metres a second, and changes of that in a second.
const TURNING_SPEED: f64 = 5.0;
const ACCELERATION: f64 = 1.4;
const BRAKING: f64 = 1.8;
const HARSH_BRAKING: f64 = 5.5;
const TURNING_DEGREES_A_SECOND: f64 = 22.5;

#[derive(Clone, Copy)]
enum Phase {
    Cruising {
        seconds: u32,
        speed: f64,
    },
    /// Slows to `speed`, and then turns if that is above zero.
    Slowing {
        speed: f64,
        braking: f64,
    },
    Turning {
        degrees: f64,
    },
    Waiting {
        seconds: u32,
    },
    Parked {
        seconds: u32,
    },
}

pub(crate) struct Driver {
    pub(crate) longitude: f64,
    pub(crate) latitude: f64,
    /// Metres a second.
    pub(crate) speed: f64,
    pub(crate) heading: f64,
    phase: Phase,
}

impl Driver {
    pub(crate) fn new(random: &mut Random) -> Self {
        let mut around = |centre: f64| centre + random.random_range(-REACH_DEGREES..REACH_DEGREES);
        Self {
            longitude: around(CENTRE.0),
            latitude: around(CENTRE.1),
            speed: 0.0,
            heading: 90.0 * f64::from(random.random_range(0..4)),
            phase: if random.random_bool(0.2) { park(random) } else { cruise(random) },
        }
    }

    pub(crate) fn engine_is_on(&self) -> bool {
        !matches!(self.phase, Phase::Parked { .. })
    }

    /// Moves on by one second.
    pub(crate) fn advance(&mut self, random: &mut Random) {
        self.phase = match self.phase {
            Phase::Cruising { seconds: 0, .. } => {
                let braking = if random.random_bool(0.02) { HARSH_BRAKING } else { BRAKING };
                Phase::Slowing { speed: if random.random_bool(0.5) { 0.0 } else { TURNING_SPEED }, braking }
            }
            Phase::Cruising { seconds, speed } => {
                let wanted = speed + random.random_range(-0.4..0.4);
                self.speed += (wanted - self.speed).clamp(-BRAKING, ACCELERATION);
                Phase::Cruising { seconds: seconds - 1, speed }
            }
            Phase::Slowing { speed, braking } if self.speed > speed => {
                self.speed = speed.max(self.speed - braking);
                self.phase
            }
            Phase::Slowing { speed, .. } if speed > 0.0 => {
                Phase::Turning { degrees: self.choose_turn(random) }
            }
            Phase::Slowing { .. } if random.random_bool(0.04) => park(random),
            Phase::Slowing { .. } => Phase::Waiting { seconds: random.random_range(5..60) },
            Phase::Turning { degrees } if degrees != 0.0 => {
                let step = degrees.clamp(-TURNING_DEGREES_A_SECOND, TURNING_DEGREES_A_SECOND);
                self.heading = (self.heading + step).rem_euclid(360.0);
                Phase::Turning { degrees: degrees - step }
            }
            Phase::Waiting { seconds: seconds @ 1.. } => Phase::Waiting { seconds: seconds - 1 },
            Phase::Parked { seconds: seconds @ 1.. } => Phase::Parked { seconds: seconds - 1 },
            Phase::Turning { .. } | Phase::Waiting { .. } | Phase::Parked { .. } => cruise(random),
        };
        let (east, north) = self.heading.to_radians().sin_cos();
        self.longitude += self.speed * east / METRES_EAST;
        self.latitude += self.speed * north / METRES_NORTH;
    }

    /// Left or right at random, but towards the centre from outside the city.
    fn choose_turn(&self, random: &mut Random) -> f64 {
        let (to_east, to_north) = (CENTRE.0 - self.longitude, CENTRE.1 - self.latitude);
        let (east, north) = (self.heading + 90.0).to_radians().sin_cos();
        let is_outside = to_east.abs().max(to_north.abs()) > REACH_DEGREES;
        let turns_right = if is_outside { east * to_east + north * to_north > 0.0 } else { random.random() };
        if turns_right { 90.0 } else { -90.0 }
    }
}

fn cruise(random: &mut Random) -> Phase {
    Phase::Cruising { seconds: random.random_range(20..120), speed: random.random_range(8.0..25.0) }
}

fn park(random: &mut Random) -> Phase {
    Phase::Parked { seconds: random.random_range(300..3600) }
}
