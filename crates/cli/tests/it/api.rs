//! The routes.

use serde_json::{Value, json};

use crate::harness::{Server, Store, gzip};

const CSV: [(&str, &str); 1] = [("content-type", "text/csv")];

/// Three vehicles along a street in Berlin, 68 m apart, and one in Fiji.
fn fleet() -> (Store, Server) {
    let store = Store::new();
    let server = store.serve("");
    let readings = "vehicle_id,timestamp,longitude,latitude,fuel\n\
                    a,2026-01-15T10:00:00Z,13.402,52.5,80\nb,2026-01-15T11:00:00Z,13.401,52.5,8\n\
                    c/1 ü,2026-01-15T12:00:00Z,13.400,52.5,\nfiji,2026-01-15T09:00:00Z,-179.9,-16.8,5\n";
    server.send("POST /v1/telemetry", &CSV, readings).expect(200);
    let profiles =
        "vehicle_id,name,model,groups\na,Ann,Vito,north;vans\nb,Bob,Sprinter,vans\nunseen,Cy,Vito,vans\n";
    server.send("POST /v1/profiles", &CSV, profiles).expect(200);
    (store, server)
}

#[test]
fn vehicles_are_found_by_every_filter() {
    let (_store, server) = fleet();
    let cases = [
        ("", json!(["a", "b", "c/1 ü", "fiji"])),
        ("ids=fiji,a,nobody,a", json!(["a", "fiji"])),
        ("bbox=13.4005,52,14,53", json!(["a", "b"])),
        ("bbox=179,-20,-179,-10", json!(["fiji"])),
        ("near=13.4,52.5&limit=2", json!(["c/1 ü", "b"])),
        ("near=13.403,52.5&radius_m=150", json!(["a", "b"])),
        ("since=2026-01-15T12:00:00+01:00", json!(["b", "c/1 ü"])),
        ("where=fuel %3C 10", json!(["b", "fiji"])),
        ("where=timestamp %3C 2026-01-15T11:00:00Z and received_at %3E -1h", json!(["a", "fiji"])),
        ("where=groups = north", json!(["a"])),
        ("group=vans&near=13.4,52.5", json!(["b", "a"])),
        ("where=model = 'Vito' or profile.name = Bob and fuel %3E 50", json!(["a"])),
    ];
    for (query, expected) in cases {
        assert_eq!(server.column(&format!("/v1/vehicles?{query}"), "vehicle_id"), expected, "{query}");
    }
    assert_eq!(server.column("/v1/signals?ids=c/1 %C3%BC", "name"), json!(["latitude", "longitude"]));
    assert_eq!(server.json("/v1/vehicles/c%2F1 %C3%BC")["longitude"], 13.4);
}

#[test]
fn next_links_lead_through_every_page() {
    let (_store, server) = fleet();
    let (mut next, mut seen) = (json!("/v1/vehicles?near=0,0&limit=1"), Vec::new());
    while let Some(link) = next.as_str() {
        let mut page = server.json(link);
        seen.push(page["vehicles"][0]["vehicle_id"].take());
        next = page["next"].take();
    }
    assert_eq!(json!(seen), json!(["c/1 ü", "b", "a", "fiji"]));
    assert!(
        server.get("/v1/vehicles?limit=1&format=csv").headers["link"].to_str().unwrap().contains("after=")
    );
}

#[test]
fn profiles_are_replaced_and_removed_and_survive_a_kill() {
    let (store, server) = fleet();
    let profile = json!({"name": "Ann", "groups": ["south"], "seats": 3});
    server.send("PUT /v1/vehicles/a/profile", &[], profile.to_string()).expect(200);
    server.send("DELETE /v1/vehicles/b/profile", &[], "").expect(204);
    server.send("PUT /v1/vehicles/a/profile", &[], r#"{"groups": 7}"#).expect(400);
    drop(server);
    let server = store.serve("");
    assert_eq!(server.column("/v1/vehicles?group=south,vans", "profile"), json!([profile]));
    server.get("/v1/vehicles/b/profile").expect(404);
}

#[test]
fn a_track_is_cut_thinned_and_written_in_every_format() {
    let store = Store::new();
    let server = store.serve("");
    let line = |second| format!("m,id=v longitude=1.5,latitude=2.5,n={second}i {}\n", 1_768_435_200 + second);
    server.write_lines(&(0..20_000).map(line).collect::<String>());
    let track = |query: &str| server.get(&format!("/v1/vehicles/v/track?{query}")).expect(200);

    let expected = "vehicle_id,timestamp,n\n\"v\",2026-01-15T00:00:05Z,5\n\"v\",2026-01-15T00:00:10Z,10\n";
    assert_eq!(
        track("from=1768435205&to=2026-01-15T00:00:20Z&every=10s&signals=n&format=csv").text,
        expected
    );
    assert_eq!(track("from=2026-01-16").json(), json!({"readings": []}));
    // These are long enough to be streamed in several pieces.
    assert_eq!(track("").json()["readings"][19_999]["n"], 19_999);
    assert_eq!(
        track("format=geojson&signals=n").json()["features"][19_999]["geometry"]["coordinates"],
        json!([1.5, 2.5])
    );
    assert_eq!(track("format=ndjson").text.lines().count(), 20_000);
    assert_eq!(track("format=gpx").text.matches("<trkpt").count(), 20_000);
}

#[test]
fn thinning_keeps_every_series_of_a_moment_and_a_map_keeps_its_fixes() {
    let store = Store::new();
    let server = store.serve("");
    server.write_lines(
        "z,id=v a=1i 1768435200\ny,id=v a=2i 1768435200\ngps,id=v longitude=1,latitude=2 1768435201",
    );
    assert_eq!(server.json("/v1/vehicles/v")["a"], 2);
    assert_eq!(server.column("/v1/vehicles/v/track?every=10s", "a"), json!([2, 1]));
    assert_eq!(server.get("/v1/vehicles/v/track?every=10s&format=gpx").text.matches("<trkpt").count(), 1);
}

#[test]
fn a_bad_reading_is_refused_and_kept_and_the_rest_are_stored() {
    let store = Store::new();
    let server = store.serve("");
    let bad = r#"{"vehicle_id": "v", "timestamp": 1768435201, "latitude": 95}"#;
    let body = gzip(format!("{{\"vehicle_id\":\"v\",\"timestamp\":1768435200}}\n{bad}\n"));
    let headers = [("content-type", "application/x-ndjson"), ("content-encoding", "gzip")];
    let report = server.send("POST /v1/telemetry", &headers, body).expect(400).json();
    assert_eq!(
        json!([report["accepted"], report["rejected"], report["errors"][0]["line"]]),
        json!([1, 1, 2])
    );
    let refused = server
        .send("POST /api/v3/write_lp?accept_partial=false", &[], b"m,id=w x=1\n\xff")
        .expect(400)
        .json();
    assert_eq!(refused["data"][0]["line_number"], 2);

    drop(server);
    let server = store.serve("");
    assert_eq!(server.column("/v1/vehicles", "vehicle_id"), json!(["v"]));
    let newest = server.json("/v1/rejected?limit=1");
    assert_eq!(newest["rejected"][0]["input_base64"], "/w==");
    let older = &server.json(newest["next"].as_str().unwrap())["rejected"][0];
    assert_eq!(json!([older["input"], older["reason"]]), json!([bad, report["errors"][0]["reason"]]));
}

#[test]
fn errors_are_problems_that_name_their_cause() {
    let (_store, server) = fleet();
    let cases = [
        ("GET /v1/vehicles?colour=red", 400, "unknown parameter `colour`"),
        ("GET /v1/vehicles/a?from=-1h", 400, "unknown parameter `from`"),
        ("GET /v1/vehicles?limit=x", 400, "limit: invalid digit"),
        ("GET /v1/vehicles?bbox=1,2,3", 400, "bbox=1,2,3: expected the numbers west,south,east,north"),
        ("GET /v1/vehicles?radius_m=5", 400, "radius_m needs near"),
        ("GET /v1/vehicles?where=fuel", 400, "at character 5"),
        ("GET /v1/vehicles/a/track?every=0s", 400, "every=0s: is not a length of time"),
        ("GET /v1/vehicles/a/track?from=now&to=-1h", 400, "is after to"),
        ("GET /v1/vehicles/a/track?format=kml", 400, "format=kml: is not one of"),
        ("GET /v1/vehicles/nobody/track", 404, "no vehicle \"nobody\""),
        ("GET /v1/vehicles/%ff", 400, "UTF-8"),
        ("GET /v1/nothing", 404, "there is no route"),
        ("DELETE /v1/vehicles", 405, "does not take DELETE"),
        ("POST /v1/telemetry?timezone=Mars", 400, "timezone=Mars"),
    ];
    for (request, status, cause) in cases {
        let reply = server.send(request, &[], "").expect(status);
        assert_eq!(reply.headers["content-type"], "application/problem+json");
        assert!(reply.json()["detail"].as_str().unwrap().contains(cause), "{request}: {}", reply.text);
    }
    server.send("POST /v1/telemetry", &[("content-type", "text/plain")], "{}").expect(415);
    server.send("POST /v1/telemetry", &[("content-encoding", "gzip")], "{}").expect(400);
}

#[test]
fn the_openapi_document_defines_what_it_refers_to() {
    let (_store, server) = fleet();
    let reply = server.get("/openapi.json").expect(200);
    let references: Vec<_> =
        reply.text.split("\"$ref\":\"#").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    let document = reply.json();
    assert!(
        references.len() > 20
            && references.iter().all(|path| document.pointer(path).is_some_and(Value::is_object))
    );
}
