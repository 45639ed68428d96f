//! GPX 1.1.

use groundtrack_model::signal::ALTITUDE;
use groundtrack_model::{Batch, Number, Rfc3339};

pub(super) const OPENING: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="Groundtrack" xmlns="http://www.topografix.com/GPX/1/1">
"#;
const TRACK_END: &[u8] = b"</trkseg></trk>\n";

pub(super) fn write(batch: &Batch, open_track: &mut Option<String>, out: &mut Vec<u8>) {
    let mut times = Rfc3339::default();
    for run in batch.runs() {
        if open_track.as_deref() != Some(run.vehicle) {
            if open_track.replace(run.vehicle.into()).is_some() {
                out.extend_from_slice(TRACK_END);
            }
            let name = run.vehicle.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let name = name.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
            out.extend_from_slice(format!("<trk><name>{name}</name><trkseg>\n").as_bytes());
        }
        for (row, [longitude, latitude]) in
            run.rows.filter_map(|row| Some((row, batch.fix_in(batch.cells_of(row))?)))
        {
            out.extend_from_slice(b"<trkpt lat=\"");
            write_decimal(latitude, out);
            out.extend_from_slice(b"\" lon=\"");
            // The schema's longitudes stop short of 180.
            write_decimal(
                if longitude == Number::Integer(180) { Number::Integer(-180) } else { longitude },
                out,
            );
            out.extend_from_slice(b"\">");
            if let Some(altitude) = batch.number_in(batch.cells_of(row), ALTITUDE) {
                out.extend_from_slice(b"<ele>");
                write_decimal(altitude, out);
                out.extend_from_slice(b"</ele>");
            }
            out.extend_from_slice(b"<time>");
            times.write(batch.rows[row].time, out);
            out.extend_from_slice(b"</time></trkpt>\n");
        }
    }
}

pub(super) fn finish(track_is_open: bool, out: &mut Vec<u8>) {
    if track_is_open {
        out.extend_from_slice(TRACK_END);
    }
    out.extend_from_slice(b"</gpx>\n");
}

/// XML's decimals have no exponent.
fn write_decimal(number: Number, out: &mut Vec<u8>) {
    out.extend_from_slice(number.to_f64().to_string().as_bytes());
}
