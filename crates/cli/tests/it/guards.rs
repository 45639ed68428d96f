//! Safe defaults. Every request goes to a server that the test started.

use serde_json::Value;

use crate::harness::{Outcome, Store, files_in};

#[test]
fn a_public_address_is_refused_without_a_token() {
    for flags in ["--listen 0.0.0.0:0", "--listen 127.0.0.1:0 --allow-host behind.a.proxy"] {
        Store::new().run(&format!("serve {flags}")).fails_with(1, "groundtrack token create");
    }
}

#[test]
fn a_folder_has_one_server() {
    let store = Store::new();
    let _first = store.serve("");
    store.run("serve --listen 127.0.0.1:0").fails_with(1, "another process is using");
    store.run("vehicles").success();
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let store = Store::new();
    let token = format!("Bearer {}", store.run("token").success().trim());
    let server = store.serve("--allow-host fleet.example");
    store.run("token revoke").fails_with(1, "must keep a token");
    let cases = [
        ("host", "localhost:7470", 204),
        ("host", "[::1]:7470", 204),
        ("host", "FLEET.example", 204),
        ("host", "other.example", 403),
        ("host", "127.0.0.1.other.example", 403),
        ("origin", &server.url, 204),
        ("origin", "https://fleet.example", 204),
        ("origin", "https://other.example", 403),
        ("origin", "http://localhost:1", 403),
        ("origin", "null", 403),
    ];
    for (index, (header, value, status)) in cases.into_iter().enumerate() {
        server
            .send("POST /write", &[(header, value), ("authorization", &token)], format!("m,id={index} x=1"))
            .expect(status);
        assert_eq!(store.run(&format!("track {index}")).code == 0, status == 204);
    }
}

#[test]
fn once_there_is_a_token_every_route_needs_it() {
    let store = Store::new();
    let server = store.serve("");
    let document = server.json("/openapi.json");
    let token = store.run("token create").success().trim().to_owned();

    let operations = document["paths"].as_object().unwrap().iter().flat_map(|(path, item): (_, &Value)| {
        item.as_object()
            .unwrap()
            .keys()
            .map(move |method| format!("{} {}", method.to_uppercase(), path.replace("{id}", "v")))
    });
    let guarded: Vec<_> =
        operations.filter(|line| !["GET /health", "GET /ping"].contains(&line.as_str())).collect();
    assert!(guarded.len() > 15);
    for line in guarded {
        server.send(&line, &[], "").expect(401);
        server.send(&line, &[("authorization", "Bearer gt_wrong")], "").expect(401);
    }
    for credentials in [format!("Bearer {token}"), format!("Token {token}"), format!("Token user:{token}")] {
        server.send("GET /v1/vehicles", &[("authorization", &credentials)], "").expect(200);
    }
    server.send(&format!("POST /write?u=me&p={token}"), &[], "m,id=v x=1").expect(204);
    server.get("/health").expect(200);
    let holds_token = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(&token);
    assert!(!files_in(&store.data).into_iter().any(holds_token));
}

#[test]
fn a_token_lasts_until_it_is_replaced_or_revoked() {
    let store = Store::new();
    let first = store.run("token").success();
    store.run("token").fails_with(1, "--replace");
    let server = store.serve("");
    let with = |token: &str| {
        Outcome::of(
            store.command(&format!("vehicles --server {}", server.url)).env("GROUNDTRACK_TOKEN", token),
        )
    };
    with(&first).success();
    let second = store.run("token --replace").success();
    with(&first).fails_with(1, "the token is not valid");
    with(&second).success();
    store.run("token revoke").success();
    server.get("/v1/vehicles").expect(200);
}
