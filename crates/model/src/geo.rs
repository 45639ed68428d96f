//! Places on the Earth: WGS 84 degrees, longitude first.

use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::Number;

/// The IUGG mean radius. A sphere of this size is within 0.6% of the ellipsoid.
const EARTH_RADIUS_M: f64 = 6_371_008.8;
/// No two places are farther apart.
pub const DISTANCE_M_MAX: f64 = EARTH_RADIUS_M * std::f64::consts::PI;

/// Why text or numbers are not a place.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum GeoError {
    #[error("longitude {0} is outside -180 to 180")]
    Longitude(f64),
    #[error("latitude {0} is outside -90 to 90; check that longitude and latitude are not swapped")]
    Latitude(f64),
    #[error("expected the numbers {0}")]
    Shape(&'static str),
    #[error("south {0} is above north {1}; the order is west,south,east,north")]
    UpsideDown(f64, f64),
}

/// Passes degrees that are a longitude.
#[inline]
pub fn check_longitude(degrees: f64) -> Result<f64, GeoError> {
    if degrees.abs() <= 180.0 { Ok(degrees) } else { Err(GeoError::Longitude(degrees)) }
}

/// Passes degrees that are a latitude.
#[inline]
pub fn check_latitude(degrees: f64) -> Result<f64, GeoError> {
    if degrees.abs() <= 90.0 { Ok(degrees) } else { Err(GeoError::Latitude(degrees)) }
}

/// A point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    /// Degrees east.
    pub longitude: f64,
    /// Degrees north.
    pub latitude: f64,
}

impl Position {
    /// Whether a receiver could have measured this. They report 0,0 until their first lock.
    #[inline]
    pub fn is_fix(self) -> bool {
        self.longitude != 0.0 || self.latitude != 0.0
    }

    /// The great-circle distance.
    pub fn distance_m(self, other: Self) -> f64 {
        let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let narrowing = self.latitude.to_radians().cos() * other.latitude.to_radians().cos();
        let sum = haversine(other.latitude - self.latitude)
            + narrowing * haversine(other.longitude - self.longitude);
        2.0 * EARTH_RADIUS_M * sum.sqrt().min(1.0).asin()
    }
}

impl From<[Number; 2]> for Position {
    #[inline]
    fn from([longitude, latitude]: [Number; 2]) -> Self {
        Self { longitude: longitude.to_f64(), latitude: latitude.to_f64() }
    }
}

impl FromStr for Position {
    type Err = GeoError;

    fn from_str(text: &str) -> Result<Self, GeoError> {
        let [longitude, latitude] = numbers(text, "longitude,latitude")?;
        Ok(Self { longitude: check_longitude(longitude)?, latitude: check_latitude(latitude)? })
    }
}

/// A box with its edges included. It crosses the antimeridian when west is greater than east.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundingBox {
    west: f64,
    south: f64,
    east: f64,
    north: f64,
}

impl BoundingBox {
    /// A box that holds every point within `radius_m` of `centre`.
    pub fn around(centre: Position, radius_m: f64) -> Self {
        // The margin keeps rounding from shutting out a point exactly on the circle.
        let angle = radius_m / EARTH_RADIUS_M + 1e-9;
        let (south, north) = (centre.latitude - angle.to_degrees(), centre.latitude + angle.to_degrees());
        if south <= -90.0 || north >= 90.0 {
            return Self { west: -180.0, south: south.max(-90.0), east: 180.0, north: north.min(90.0) };
        }
        let half_width = (angle.sin() / centre.latitude.to_radians().cos()).min(1.0).asin().to_degrees();
        let wrap = |degrees: f64| (degrees + 180.0).rem_euclid(360.0) - 180.0;
        Self {
            west: wrap(centre.longitude - half_width),
            south,
            east: wrap(centre.longitude + half_width),
            north,
        }
    }

    /// The latitudes inside.
    pub fn latitudes(&self) -> RangeInclusive<f64> {
        self.south..=self.north
    }

    /// The longitudes inside: one range, or two that meet at the antimeridian.
    pub fn longitudes(&self) -> impl Iterator<Item = RangeInclusive<f64>> + use<> {
        let crosses = self.west > self.east;
        let first = self.west..=if crosses { 180.0 } else { self.east };
        std::iter::once(first).chain(crosses.then_some(-180.0..=self.east))
    }

    /// Whether the point is inside or on an edge.
    #[inline]
    pub fn contains(&self, point: Position) -> bool {
        self.latitudes().contains(&point.latitude)
            && self.longitudes().any(|range| range.contains(&point.longitude))
    }
}

impl FromStr for BoundingBox {
    type Err = GeoError;

    fn from_str(text: &str) -> Result<Self, GeoError> {
        let [west, south, east, north] = numbers(text, "west,south,east,north")?;
        if check_latitude(south)? > check_latitude(north)? {
            return Err(GeoError::UpsideDown(south, north));
        }
        Ok(Self { west: check_longitude(west)?, south, east: check_longitude(east)?, north })
    }
}

fn numbers<const N: usize>(text: &str, shape: &'static str) -> Result<[f64; N], GeoError> {
    let parsed: Option<Vec<f64>> = text.split(',').map(|part| part.trim().parse().ok()).collect();
    parsed.and_then(|numbers| numbers.try_into().ok()).ok_or(GeoError::Shape(shape))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn at(longitude: f64, latitude: f64) -> Position {
        Position { longitude, latitude }
    }

    #[test]
    fn boxes_and_distances_cross_the_antimeridian() {
        let area: BoundingBox = "179,-1,-179,1".parse().unwrap();
        assert!(area.contains(at(179.5, 0.0)) && area.contains(at(-179.5, 0.0)));
        assert!(!area.contains(at(0.0, 0.0)));
        assert_eq!(at(179.999, 0.0).distance_m(at(-179.999, 0.0)).round(), 222.0);
    }

    #[test]
    fn the_box_around_a_circle_holds_its_rim() {
        let mut random = StdRng::seed_from_u64(1);
        let mut anywhere = || at(random.random_range(-180.0..=180.0), random.random_range(-90.0..=90.0));
        for _ in 0..20_000 {
            let (centre, point) = (anywhere(), anywhere());
            assert!(BoundingBox::around(centre, centre.distance_m(point)).contains(point));
        }
    }

    #[test]
    fn bad_boxes_are_refused_by_cause() {
        let error = |text: &str| text.parse::<BoundingBox>().unwrap_err();
        assert_eq!(error("1,2,3"), GeoError::Shape("west,south,east,north"));
        assert_eq!(error("-367.8,0,1,1"), GeoError::Longitude(-367.8));
        assert_eq!(error("0,5,1,4"), GeoError::UpsideDown(5.0, 4.0));
        assert!(matches!(error("0,NaN,1,4"), GeoError::Latitude(_)));
    }
}
