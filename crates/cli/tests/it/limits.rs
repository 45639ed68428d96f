//! The server's limits, at their value and one past it.

use std::io::{Read, Write};
use std::net::TcpStream;

use groundtrack_model::limits::{BODY_BYTES_MAX, PAGE_VEHICLES_MAX, PROFILE_BYTES_MAX, REFUSALS_MAX};

use crate::harness::{Store, gzip};

#[test]
fn a_body_is_limited_after_decompression() {
    let store = Store::new();
    let server = store.serve("");
    for (size, status) in [(BODY_BYTES_MAX, 204), (BODY_BYTES_MAX + 1, 413)] {
        let body = vec![b'#'; size];
        server.send("POST /write", &[("content-encoding", "gzip")], gzip(&body)).expect(status);
        server.send("POST /write", &[], body).expect(status);
    }
}

#[test]
fn pages_and_profiles_are_limited() {
    let store = Store::new();
    let server = store.serve("");
    for (excess, status) in [(0, 200), (1, 400)] {
        server.get(&format!("/v1/vehicles?limit={}", PAGE_VEHICLES_MAX + excess)).expect(status);
        let profile = format!(r#"{{"a":"{}"}}"#, "x".repeat(PROFILE_BYTES_MAX - 8 + excess));
        server.send("PUT /v1/vehicles/v/profile", &[], profile).expect(status);
    }
}

#[test]
fn refusals_past_the_cap_are_still_counted() {
    let store = Store::new();
    let report = store.serve("").post_json("{}\n".repeat(REFUSALS_MAX + 1)).expect(400).json();
    assert_eq!(
        (report["errors"].as_array().unwrap().len(), &report["rejected"]),
        (REFUSALS_MAX, &(REFUSALS_MAX + 1).into())
    );
}

#[test]
fn bodies_that_are_only_announced_hold_no_memory() {
    let store = Store::new();
    let server = store.serve("");
    let announce = |_| {
        let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        write!(
            socket,
            "POST /write HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {BODY_BYTES_MAX}\r\n\r\n"
        )
        .unwrap();
        socket.read_exact(&mut [0; 12]).map(|()| socket).unwrap()
    };
    let _stalled: Vec<_> = (0..8).map(announce).collect();
    server.write_lines("m,id=v x=1");
}
