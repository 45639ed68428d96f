use std::fmt::Write;

use groundtrack_formats::read::{self, Defaults, Pieces};
use groundtrack_model::{Decoded, Number, Stamp, Timestamp, Value};

use crate::{readings, refusals, survives_mutation};

fn csv(input: impl AsRef<[u8]>) -> Decoded {
    read::csv(input.as_ref(), &Defaults::default()).unwrap()
}

const CLEAN: &str = "vehicle_id,timestamp,longitude,latitude,code,on,note\n\
                     007,2026-01-15T01:00:00+01:00,-97.75,30.25,0042,true,\"a, b\"\n\
                     007,1768435201,,,12,,\n";

#[test]
fn cells_get_their_types_and_identifiers_stay_text() {
    let expected = [
        r#"{"vehicle_id":"007","timestamp":"2026-01-15T00:00:00Z","longitude":-97.75,"latitude":30.25,"code":"0042","on":true,"note":"a, b"}"#,
        r#"{"vehicle_id":"007","timestamp":"2026-01-15T00:00:01Z","code":12}"#,
    ];
    assert_eq!(readings(&csv(CLEAN)), expected);
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let separated = |separator| CLEAN.replace(',', separator).replace(&format!("a{separator} b"), "a, b");
    let variants = [
        separated(";").replace('.', ","),
        separated("\t"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n,,,,,,\n\n"),
        format!("\u{feff}Fleet export, by time\n\n{CLEAN}"),
        format!("sep=;\n{}", separated(";")),
        CLEAN
            .replace("vehicle_id,timestamp,longitude,latitude", "Vehicle ID, Time ,LNG,Lat")
            .replace("true", "TRUE"),
        CLEAN.replace("-97.75", "\" -97.75\"").replace("15T01", "15 01"),
    ];
    for variant in variants {
        let decoded = csv(&variant);
        assert_eq!((readings(&decoded), refusals(&decoded)), (readings(&csv(CLEAN)), vec![]), "{variant}");
    }
}

#[test]
fn numbers_are_read_as_spreadsheets_show_them() {
    let value = |separator: char, name: &str, cell: &str| {
        let decoded = csv(format!("id,time,{name}\na,1768435200,").replace(',', &separator.to_string())
            + &format!("\"{cell}\""));
        serde_json::from_str::<serde_json::Value>(&readings(&decoded)[0]).unwrap()[name].to_string()
    };
    for (separator, cell) in [(',', "1,234.5"), (';', "1.234,5"), (';', "1 234,5"), ('\t', "1234,5")] {
        assert_eq!(value(separator, "km", cell), "1234.5");
    }
    assert_eq!(
        [value(',', "km", "1,234"), value(';', "km", "1,234"), value(';', "km", "1.234.567")],
        ["1234", "1.234", "1234567"]
    );
    assert_eq!([value(',', "latitude", "NaN"), value(',', "speed", "N/A")], ["null", "null"]);
    for text in ["1,2", "030 123 456", "10.0.0.1", "192.168.100.100", "N/A"] {
        assert_eq!(value(',', "note", text), format!("{text:?}"));
    }
}

#[test]
fn a_named_vehicle_makes_a_bare_id_a_signal() {
    let defaults = Defaults { vehicle: Some("car".into()), zone: None };
    let decoded = read::csv(b"id,time\n1,1768435200", &defaults).unwrap();
    assert_eq!(readings(&decoded), [r#"{"vehicle_id":"car","timestamp":"2026-01-15T00:00:00Z","id":1}"#]);
}

#[test]
fn stray_quotes_are_not_read_again_without_end() {
    let decoded = csv(format!("id,time\n{}", "x\",\"y\n".repeat(100_000)));
    assert!(decoded.batch.is_empty() && (2..10).contains(&decoded.refused));
}

#[test]
fn each_bad_row_is_refused_with_its_cause() {
    let rows =
        b"id\ttime\tx\na\t1768435200\t\"open\nb\t1768435200\t1\na\t1768435200\na\t2026-01-15 10:00\t1\n\
                 a\t1.76844E+12\t1\na\t1768435200\t1,234\na\t1768435200\tcaf\xe9\n";
    let expected = [
        "2: a double quote is not closed",
        "4: the row has 2 cells, and the header 3",
        r#"5: timestamp "2026-01-15 10:00" has no time zone; add Z or an offset, or name the zone with `timezone` (--timezone)"#,
        r#"6: timestamp "1.76844E+12" is not a time; write it as 2024-05-01T12:30:00Z or as an epoch number"#,
        r#"7: x is "1,234", which could have a decimal comma or thousands; write it with a point"#,
        "8: the text is not UTF-8; save it as UTF-8",
    ];
    assert_eq!((refusals(&csv(rows)), csv(rows).batch.len()), (expected.map(String::from).into(), 1));
}

#[test]
fn a_header_alone_is_no_error_and_a_wrong_one_is() {
    assert_eq!(csv("vehicle_id,timestamp\n").refused + csv("").refused, 0);
    let error = |input: &str| read::csv(input.as_bytes(), &Defaults::default()).unwrap_err().to_string();
    assert_eq!(
        error("id,when\n1,2"),
        r#"the header has no column called timestamp, datetime, time or ts; it reads "id,when""#
    );
    assert!(error("id,time,xbus,1768435200,1").contains("--data-binary"));
    assert!(
        error("id,time,x\na,1768435200,1\nid,time,lat,lon\na,1768435201,2,3").contains("a different header")
    );
    assert_eq!(error("id,time,x,x"), "in the header, x is given twice");
}

#[test]
fn pieces_read_as_the_whole_file_does() {
    for note in ["plain", "\"two\r\nlines\""] {
        let mut file = String::from("Title\r\nid,time,note\r\n");
        for row in 0..90_000 {
            let time = if row % 20_000 == 7 { 0 } else { 1_768_435_200 + row };
            write!(file, "bus,{time},{note}\r\n").unwrap();
        }
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        let pieces: Vec<_> = Pieces::new(file.as_bytes(), 500_000).map(Result::unwrap).collect();
        for piece in &pieces {
            let decoded = csv(&piece.body);
            rows.extend(readings(&decoded));
            lines.extend(decoded.refusals.iter().map(|refusal| refusal.line + piece.line_offset));
        }
        let whole = csv(&file);
        assert!(pieces.len() > 2 && rows == readings(&whole));
        assert_eq!(lines, whole.refusals.iter().map(|refusal| refusal.line).collect::<Vec<_>>());
    }
}

#[test]
fn profiles_come_from_a_table() {
    let table =
        read::profiles(b"Vehicle;Name;Plate;Group;seats\nv1;Ann's van;0123;north, vans;3\n;x;;;\n").unwrap();
    let expected = r#"{"name":"Ann's van","plate":"0123","groups":["north","vans"],"seats":3}"#;
    assert_eq!(table.profiles["v1"].json(), expected);
    assert_eq!((table.refusals[0].line, table.refused), (3, 1));
}

#[test]
fn mutated_tables_do_no_harm() {
    survives_mutation(CLEAN, |input| read::csv(input, &Defaults::default()).unwrap_or_default());
}

#[test]
fn fields_are_read_as_a_tables_cells_unless_they_are_binary() {
    let mut fields = read::Fields::default();
    let mut read = |cells: &[(&str, &[u8])]| {
        let cells = cells.iter().map(|&(heading, cell)| (heading.as_bytes(), cell));
        fields.read("bus", Timestamp(0), Stamp::default(), cells)
    };
    read(&[("LAT", b"39.90"), ("route", b"007"), ("timestamp", b"5")]).unwrap();
    assert!(
        read(&[("LAT", b"39.90"), ("speed", &63_i64.to_be_bytes())]).unwrap_err().contains("binary data")
    );
    let batch = fields.finish();
    let latitude = Value::Number(Number::parse(b"39.90").unwrap());
    assert!(batch.len() == 1 && batch.fields(0).eq([("latitude", latitude), ("route", Value::Text("007"))]));
}
