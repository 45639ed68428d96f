use groundtrack_formats::read;
use groundtrack_model::{Decoded, Timestamp};

use crate::{readings, reads_alike_after, refusals, survives_mutation};

fn lines(input: impl AsRef<[u8]>) -> Decoded {
    read::line_protocol(input.as_ref(), None, Timestamp(0))
}

const EVERY_TYPE: &str = "# a comment\r\nmy\\ car,name=Ann,vin=V\\,1,path=a\\b \
    f=1,d=-0.50,e=1e3,i=-3i,u=18446744073709551615u,b=T,s=\"say \\\"hi\\\"\nthere\",t=1t,timestamp=5i 1768435200\r\n";

#[test]
fn every_type_and_escape_is_read() {
    let expected = concat!(
        r#"{"vehicle_id":"V,1","timestamp":"2026-01-15T00:00:00Z","measurement":"my car","name":"Ann","path":"a\\b","#,
        r#""f":1.0,"d":-0.5,"e":1000.0,"i":-3,"u":18446744073709551615,"b":true,"s":"say \"hi\"\nthere","#,
        r#""t":"1970-01-01T00:00:00.000001Z","timestamp_1":5}"#
    );
    assert_eq!(readings(&lines(EVERY_TYPE)), [expected]);
}

#[test]
fn precision_overrides_size_and_no_time_means_now() {
    let decoded = read::line_protocol(b"m,id=1 x=1i 1768435200\nm,id=1 x=1i", Some(1_000_000), Timestamp(7));
    let times: Vec<i64> = decoded.batch.rows.iter().map(|row| row.time.0).collect();
    assert_eq!(times, [1_768_435_200_000_000, 7]);
}

#[test]
fn each_bad_line_is_refused_with_its_cause() {
    let decoded = lines(
        "m x=1\nm,id=1\nm,id=1 x=NaN\nm,id=1 x=\"open\nm,id=1 x=1\nm,id=1 x=1 12\nm,id=1,x=a x=1\nm,id=1 x=1 1.5",
    );
    let expected = [
        "1: the line has none of the tags vehicle_id, vehicle, vin, device_id, id, name",
        "2: expected a space and then fields, as in: measurement,tag=value field=value",
        r#"3: x is "NaN", which is not a finite 64-bit number, a boolean or a string in double quotes"#,
        "4: a string is not closed, or holds a double quote with no backslash",
        r#"6: timestamp "12" is not between 1980 and 2200 in seconds, milliseconds, microseconds or nanoseconds"#,
        "7: x is given twice",
        "8: expected a whole number as the time, and nothing after it",
    ];
    assert_eq!(refusals(&decoded), expected);
    assert_eq!(decoded.refusals[3].input, b"m,id=1 x=\"open");
    assert_eq!(decoded.batch.len(), 1);
}

#[test]
fn the_string_of_a_refused_line_stays_a_string() {
    let decoded = lines("m,id=1 latitude=95,note=\"\nm,id=2 x=1\n\"");
    assert_eq!((decoded.batch.len(), decoded.refused), (0, 1));
}

#[test]
fn escaped_line_ends_are_read_once() {
    let decoded = lines("a\\\n".repeat(100_000));
    assert!(decoded.refused == 1 && decoded.batch.bytes() < 400_000);
}

#[test]
fn a_line_reads_the_same_after_any_other() {
    let line = "m,name=Ann,vin=bus-7,route=a latitude=39.5,speed=63,gear=-2i,on=t,note=\"x\" 1768435200\n";
    reads_alike_after(line, |input| lines(input));
}

#[test]
fn mutated_lines_do_no_harm() {
    survives_mutation(&EVERY_TYPE.repeat(2), |input| lines(input));
}
