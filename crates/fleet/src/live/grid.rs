//! The spatial index of live positions: the vehicles in each occupied square of a fixed grid.
//!
//! Nearly every reading leaves its vehicle in the same square, and then costs one comparison. A tree that
//! follows the data would have to be adjusted on each.

use std::collections::BTreeMap;

use groundtrack_model::geo::{BoundingBox, Position};

use super::Slot;

/// A square is under 900 m wide.
const SQUARES_PER_DEGREE: f64 = 128.0;

/// Row and column. Squares are ordered by row, so a box is one range in each of its rows.
type Square = (u16, u16);

fn row_of(latitude: f64) -> u16 {
    ((latitude + 90.0) * SQUARES_PER_DEGREE) as u16
}

fn column_of(longitude: f64) -> u16 {
    ((longitude + 180.0) * SQUARES_PER_DEGREE) as u16
}

#[derive(Default)]
pub(super) struct Grid {
    squares: BTreeMap<Square, Vec<Slot>>,
    /// For each slot, its square and its index in that square's list.
    places: Vec<Option<(Square, u32)>>,
}

impl Grid {
    #[inline]
    pub(super) fn place(&mut self, slot: Slot, position: Position) {
        let square = (row_of(position.latitude), column_of(position.longitude));
        if !matches!(self.places.get(slot as usize), Some(&Some((old, _))) if old == square) {
            self.relocate(slot, square);
        }
    }

    /// Pulls some vehicles' places into the cache.
    pub(super) fn warm(&self, slots: &[Slot]) {
        std::hint::black_box(
            slots.iter().filter(|&&slot| matches!(self.places.get(slot as usize), Some(Some(_)))).count(),
        );
    }

    fn relocate(&mut self, slot: Slot, square: Square) {
        self.places.resize(self.places.len().max(slot as usize + 1), None);
        if let Some(place @ (old, index)) = self.places[slot as usize]
            && let Some(slots) = self.squares.get_mut(&old)
        {
            slots.swap_remove(index as usize);
            if let Some(&moved) = slots.get(index as usize) {
                self.places[moved as usize] = Some(place);
            } else if slots.is_empty() {
                self.squares.remove(&old);
            }
        }
        let slots = self.squares.entry(square).or_default();
        self.places[slot as usize] = Some((square, slots.len() as u32));
        slots.push(slot);
    }

    /// The vehicles in every square that the box touches.
    pub(super) fn candidates(&self, area: &BoundingBox) -> Vec<Slot> {
        let (south, north) = (row_of(*area.latitudes().start()), row_of(*area.latitudes().end()));
        // The halves of a box that nearly circles the Earth can touch one column, which must come once.
        let (mut found, mut taken_from) = (Vec::new(), u16::MAX);
        for longitudes in area.longitudes() {
            let (west, east) = (column_of(*longitudes.start()), column_of(*longitudes.end()));
            let end = (east + 1).min(std::mem::replace(&mut taken_from, west));
            let mut from = Some((south, west));
            while let Some(start) = from.take().filter(|start| start.0 <= north) {
                for (&(row, column), slots) in self.squares.range(start..(north + 1, 0)) {
                    if !(west..end).contains(&column) {
                        from = Some((row + u16::from(column >= west), west));
                        break;
                    }
                    found.extend_from_slice(slots);
                }
            }
        }
        found
    }
}
