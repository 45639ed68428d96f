use groundtrack_formats::read::{self, Defaults};
use groundtrack_model::Decoded;
use groundtrack_model::limits::*;

use crate::{readings, reads_alike_after, refusals, survives_mutation};

fn json(input: impl AsRef<[u8]>) -> Decoded {
    read::json(input.as_ref(), &Defaults::default())
}

fn reading(signals: &str) -> String {
    format!(r#"{{"vehicle_id":"v","timestamp":"2026-01-15T00:00:00Z",{signals}}}"#)
}

const EVERY_TYPE: &str = r#"{ "on": true, "engine": {"oil": {"kpa": 1.50}, "rpm": 9e2}, "gone": null,
    "dtc": ["P0301", "P0420"], "note": "caf\u00e9\n", "timestamp": 1.7684352e9, "vehicle_id": 7 }"#;

#[test]
fn every_type_is_read_and_objects_are_flattened() {
    let expected = concat!(
        r#"{"vehicle_id":"7","timestamp":"2026-01-15T00:00:00Z","on":true,"engine.oil.kpa":1.5,"#,
        r#""engine.rpm":900.0,"dtc":["P0301","P0420"],"note":"café\n"}"#
    );
    assert_eq!(readings(&json(EVERY_TYPE)), [expected]);
}

#[test]
fn arrays_and_lines_are_read_alike() {
    let (a, b) = (reading(r#""x":1"#), reading(r#""y":2"#));
    for input in
        [format!("[{a},{b}]"), format!("\u{feff}{a}\r\n\r\n{b}\r\n"), format!(" [\n {a},\n {b}\n]\n")]
    {
        let decoded = json(&input);
        assert_eq!((readings(&decoded), decoded.refused), (vec![a.clone(), b.clone()], 0), "{input}");
    }
}

#[test]
fn each_bad_line_is_refused_with_its_cause() {
    let lines = [
        r#"{"timestamp":1768435200}"#.into(),
        r#"{"vehicle_id":"v"}"#.into(),
        r#"{"vehicle_id":"v","x":"#.into(),
        reading(r#""x":1"#),
        reading(r#""latitude":116.3"#),
        reading(r#""longitude":"east""#),
        reading(r#""x":NaN"#),
        "42".into(),
    ];
    let decoded = json(lines.join("\n"));
    let expected = [
        "1: vehicle_id is missing or empty",
        "2: timestamp is missing",
        "3: not valid JSON: expected `,` or `}`",
        "5: latitude 116.3 is outside -90 to 90; check that longitude and latitude are not swapped",
        r#"6: longitude must be a number of degrees, and is "east""#,
        r#"7: x is "NaN", which is not a finite 64-bit number"#,
        r#"8: a reading must be a JSON object, such as {"vehicle_id":"bus-7","timestamp":1714566600}"#,
    ];
    assert_eq!(refusals(&decoded), expected);
    assert_eq!(decoded.refusals[2].input, lines[2].as_bytes());
    assert_eq!(readings(&decoded), [lines[3].clone()]);
}

#[test]
fn an_array_reports_places_and_notices_a_cut() {
    let good = reading(r#""x":1"#);
    let decoded = json(format!("[{good},{{}},{good}"));
    let expected = [
        "2: vehicle_id is missing or empty",
        "4: the array is not closed; the input may have been cut short",
    ];
    assert_eq!((refusals(&decoded), decoded.batch.len()), (expected.map(String::from).into(), 2));
}

#[test]
fn a_malformed_element_costs_only_itself() {
    let (good, bad) = (reading(r#""x":[123456789012345678901234,"a b"]"#), reading(r#""x":01,"y":"\"]}""#));
    let decoded = json(format!("[{},{bad},7,{good}]", good.replace("4,", "4 ,\n")));
    assert_eq!((readings(&decoded), decoded.refused), (vec![good.clone(), good], 2));
    assert_eq!(decoded.refusals[0].input, bad.as_bytes());
}

#[test]
fn a_request_names_a_limited_number_of_signals() {
    // The coordinates always count.
    let lines = |count| (2..count).map(|n| reading(&format!(r#""s{n}":1"#))).collect::<Vec<_>>().join("\n");
    assert_eq!((json(lines(BODY_SIGNALS_MAX)).refused, json(lines(BODY_SIGNALS_MAX + 1)).refused), (0, 1));
}

#[test]
fn each_limit_admits_its_value_and_no_more() {
    let cases: [(usize, &dyn Fn(usize) -> String); 5] = [
        (VEHICLE_ID_BYTES_MAX, &|size| {
            reading(r#""x":1"#).replace(r#""v""#, &format!("{:?}", "v".repeat(size)))
        }),
        (SIGNAL_NAME_BYTES_MAX, &|size| reading(&format!("{:?}:1", "x".repeat(size)))),
        (READING_SIGNALS_MAX, &|size| {
            reading(&(0..size).map(|n| format!(r#""s{n}":1"#)).collect::<Vec<_>>().join(","))
        }),
        (NESTING_MAX, &|size| {
            reading(&format!(r#"{}"x":1{}"#, r#""o":{"#.repeat(size - 1), "}".repeat(size - 1)))
        }),
        (READING_BYTES_MAX, &|size| {
            reading(&format!(r#""x":"{}""#, "x".repeat(size - reading(r#""x":"""#).len())))
        }),
    ];
    for (limit, input) in cases {
        assert_eq!(json(input(limit)).batch.len(), 1, "{limit}");
        let past = json(input(limit + 1));
        assert!(past.batch.is_empty() && past.refusals[0].reason.contains(&limit.to_string()), "{limit}");
    }
}

#[test]
fn a_reading_reads_the_same_after_any_other() {
    reads_alike_after(&(reading(r#""latitude":39.5,"a":{"b":-2},"on":true,"x":null"#) + "\n"), |input| {
        json(input)
    });
    reads_alike_after("{\"timestamp\": 1768435200, \"x\": 0.5, \"vehicle_id\": \"bus-7\"}\n", |input| {
        json(input)
    });
}

#[test]
fn mutated_json_does_no_harm() {
    survives_mutation(&format!("[{EVERY_TYPE},{EVERY_TYPE}]"), |input| json(input));
}

#[test]
fn a_message_that_is_cut_short_does_not_run_into_the_next() {
    let defaults = Defaults::default();
    let mut messages = read::Messages::new(&defaults);
    let good = r#"{"vehicle_id":"bus","timestamp":1700000000,"speed":5}"#;
    let inputs = [good, &good[..good.len() - 1], good, " ", &format!("[{good},"), good];
    let refused = inputs.map(|message| messages.read(message.as_bytes()).is_err());
    assert_eq!(refused, [false, true, false, true, true, false]);
    let decoded = messages.finish();
    assert_eq!((decoded.batch.len(), decoded.refused), (4, 3));
}
