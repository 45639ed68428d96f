use groundtrack_formats::read::{self, Defaults};
use groundtrack_formats::write::Format;
use serde_json::{Value, json};

use crate::written;

fn sample(format: Format) -> String {
    let input = br#"{"vehicle_id":"=1+1<","timestamp":1768435200,"longitude":-97.75,"latitude":30.25,"altitude":9}
                    {"vehicle_id":"=1+1<","timestamp":1768435201,"longitude":0,"latitude":0,"@note":"-\"x\""}"#;
    written(&read::json(input, &Defaults::default()).batch, format)
}

#[test]
fn csv_keeps_text_from_becoming_a_formula() {
    let expected = r#"vehicle_id,timestamp,longitude,latitude,altitude,"'@note"
"'=1+1<",2026-01-15T00:00:00Z,-97.75,30.25,9,
"'=1+1<",2026-01-15T00:00:01Z,0,0,,"'-""x"""
"#;
    assert_eq!(sample(Format::Csv), expected);
}

#[test]
fn geojson_has_a_point_for_each_fix() {
    let features = serde_json::from_str::<Value>(&sample(Format::GeoJson)).unwrap()["features"].take();
    assert_eq!(features[0]["geometry"], json!({"type": "Point", "coordinates": [-97.75, 30.25]}));
    assert_eq!(features[1]["geometry"], Value::Null);
    assert_eq!(features[1]["properties"]["@note"], "-\"x\"");
}

#[test]
fn gpx_holds_the_fixes() {
    let expected = r#"<trk><name>=1+1&lt;</name><trkseg>
<trkpt lat="30.25" lon="-97.75"><ele>9</ele><time>2026-01-15T00:00:00Z</time></trkpt>
</trkseg></trk>
</gpx>
"#;
    assert!(sample(Format::Gpx).ends_with(expected));
}
