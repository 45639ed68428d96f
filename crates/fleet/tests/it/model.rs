//! Random writes, questions, compactions and restarts, against the brute-force store. Buffers are tiny, so
//! seals and merges run throughout. Questions are drawn without looking at the data.

use std::time::Duration;

use groundtrack_fleet::{Fleet, Selection, Settings, StateQuery, TrackQuery};
use groundtrack_model::{Scope, TimeRange, Timestamp};
use groundtrack_storage::{Storage, embedded};
use groundtrack_testbed::{Testbed, Using};
use rand::prelude::*;

use crate::brute_force::BruteForce;
use crate::{EPOCH, Reading, SECOND, reading, select, states, track, write};

const SECONDS: i64 = 4000;
const PLACES: [(f64, f64); 5] =
    [(116.3, 39.9), (179.99, 0.5), (-179.99, 0.5), (12.0, 89.99), (-70.0, -89.99)];

fn vehicle(random: &mut StdRng) -> String {
    // Two are busy enough to get chunks of their own.
    let number = if random.random() { random.random_range(0..2) } else { random.random_range(0..60) };
    format!("{}{number}", ["bus-", "a/long/shared/prefix/"][number % 2])
}

fn place(random: &mut StdRng) -> (f64, f64) {
    let (longitude, latitude) = *PLACES.choose(random).unwrap();
    let mut near = |centre: f64, max: f64| {
        ((centre + random.random_range(-0.03..0.03)).clamp(-max, max) * 1e5).round() / 1e5
    };
    (near(longitude, 180.0), near(latitude, 90.0))
}

fn random_reading(random: &mut StdRng, vehicle: &str, second: i64) -> Reading {
    let (longitude, latitude) = if random.random_bool(0.05) { (0.0, 0.0) } else { place(random) };
    let mixed =
        ["1", "2.5", "true", "\"x\"", "0.30000000000000004", "9007199254740993"].choose(random).unwrap();
    let choices = [
        (0.8, format!("longitude={longitude:?} latitude={latitude:?}")),
        (0.7, format!("speed={}", random.random_range(0..3))),
        (0.3, format!("mixed={mixed}")),
        (0.1, format!("sparse{}=1", random.random_range(0..20))),
        (0.1, format!("#series=\"{}\"", random.random_range(0..2))),
    ];
    let fields: Vec<_> =
        choices.into_iter().filter(|(share, _)| random.random_bool(*share)).map(|(_, field)| field).collect();
    let mut reading = reading(vehicle, second, &fields.join(" "));
    reading.time += i64::from(random.random_bool(0.02));
    reading
}

fn random_batch(random: &mut StdRng) -> Vec<Reading> {
    let start = random.random_range(-SECONDS..SECONDS);
    if random.random_bool(0.15) {
        let vehicle = vehicle(random);
        return (start..start + random.random_range(1..5000))
            .map(|second| random_reading(random, &vehicle, second))
            .collect();
    }
    let scattered = |_| {
        let (vehicle, second) = (vehicle(random), start + random.random_range(0..4));
        random_reading(random, &vehicle, second)
    };
    (0..[1, 10, 400][start.unsigned_abs() as usize % 3]).map(scattered).collect()
}

fn random_time(random: &mut StdRng) -> Timestamp {
    Timestamp(EPOCH + random.random_range(-SECONDS..2 * SECONDS) * SECOND)
}

fn random_track_query(random: &mut StdRng) -> TrackQuery {
    let (one, other) = (random_time(random), random_time(random));
    TrackQuery {
        vehicle: vehicle(random),
        range: if random.random_bool(0.3) {
            TimeRange::ALL
        } else {
            TimeRange { from: one.min(other), to: one.max(other) }
        },
        signals: random.random_bool(0.3).then(|| ["mixed", "sparse3", "unknown"].map(String::from).into()),
        every: random.random_bool(0.2).then(|| Duration::from_secs(random.random_range(1..100))),
        fixes_only: false,
        versions: if random.random() { usize::MAX } else { 1 },
    }
}

fn random_state_query(random: &mut StdRng) -> StateQuery {
    let ((west, one), (east, other), (longitude, latitude)) = (place(random), place(random), place(random));
    let area = random
        .random_bool(0.5)
        .then(|| format!("{west},{},{east},{}", one.min(other), one.max(other)).parse().unwrap());
    let since = random.random_bool(0.2).then(|| random_time(random));
    let near = random.random_bool(0.5).then(|| format!("{longitude},{latitude}").parse().unwrap());
    let radius_m = near.and(random.random_bool(0.5).then(|| 10_f64.powf(random.random_range(2.0..7.5))));
    StateQuery {
        near,
        radius_m,
        limit: random.random_range(1..40),
        ..select(Selection { area, since, ..Selection::default() })
    }
}

/// Each step goes to any of the nodes, and its questions to any other.
fn run(seed: u64, versions_max: usize, storage: &dyn Fn() -> Storage, node_count: usize) {
    let random = &mut StdRng::seed_from_u64(seed);
    let open =
        || Fleet::open(storage(), Settings { recent_bytes: 64 << 10, versions_max, outlet: None }).unwrap();
    let mut nodes: Vec<Fleet> = std::iter::repeat_with(open).take(node_count).collect();
    let (mut model, mut sent) = (BruteForce::new(versions_max), vec![Vec::new()]);
    for step in 0..250 {
        nodes.shuffle(random);
        match random.random_range(0..100) {
            0..3 => nodes[0].compact().unwrap(),
            3..7 => {
                drop(nodes.pop());
                nodes.push(open());
            }
            choice => {
                sent.push(if choice < 20 {
                    sent.choose(random).unwrap().clone()
                } else {
                    random_batch(random)
                });
                write(&nodes[0], &sent[sent.len() - 1]);
                model.write(&sent[sent.len() - 1]);
            }
        }
        // Catching up with a cluster takes a second.
        if node_count > 1 && step % 5 != 4 {
            continue;
        }
        let fleet = &nodes[node_count - 1];
        fleet.catch_up().unwrap();
        for _ in 0..node_count.pow(3) {
            let query = random_track_query(random);
            let (found, expected) = (track(fleet, query.clone()).unwrap(), model.track(&query));
            let difference = found.iter().zip(&expected).find(|(found, expected)| found != expected);
            assert!(found == expected, "seed {seed}, step {step}: {query:?} gives {difference:?}");

            let query = random_state_query(random);
            let mut found = states(fleet, &Scope::Everything, query.clone());
            for state in &mut found {
                drop(state.fields.remove("distance_m"));
            }
            assert_eq!(found, model.states(&query), "seed {seed}, step {step}: {query:?}");
        }
    }
    let report = nodes[0].check();
    assert!(report.problems.is_empty() && report.blocks > 0 && report.chunks > 0, "seed {seed}: {report:?}");
}

fn run_embedded(seed: u64, versions_max: usize) {
    let folder = tempfile::tempdir().unwrap();
    run(seed, versions_max, &|| embedded::open(folder.path()).unwrap(), 1);
}

/// `MODEL_SEEDS=100` tries more.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("MODEL_SEEDS").map_or(2, |count| count.parse().unwrap())
}

#[test]
fn the_store_agrees_with_brute_force() {
    seeds().for_each(|seed| run_embedded(seed, usize::MAX));
}

#[test]
fn it_also_does_with_a_limit_on_versions() {
    seeds().for_each(|seed| run_embedded(1_000_000 + seed, 1 + seed as usize % 2));
}

#[test]
#[ignore = "needs the services"]
fn it_also_does_on_hbase() {
    for seed in seeds() {
        let testbed = Testbed::shared();
        run(seed, usize::MAX, &|| testbed.storage(Using::HBase), 1);
    }
}

#[test]
#[ignore = "needs the services"]
fn so_does_any_node_of_a_cluster() {
    for seed in seeds().step_by(2) {
        let testbed = Testbed::shared();
        run(seed, usize::MAX, &|| testbed.storage(Using::Both), 3);
    }
}
