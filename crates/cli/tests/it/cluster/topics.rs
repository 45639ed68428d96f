//! The topics that other programs fill and read.

use std::time::Duration;

use groundtrack_testbed::{Testbed, Using};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Headers, OwnedMessage};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message};
use serde_json::{Value, json};

use super::{Site, reading, wait_for_speeds};
use crate::harness::wait_until;

const PATIENCE: Duration = Duration::from_secs(30);

fn config(site: &Site) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", site.testbed.options.kafka.join(",")).set("enable.metrics.push", "false");
    config
}

pub(super) fn consumer(site: &Site) -> BaseConsumer {
    config(site)
        .set("group.id", site.testbed.name("test"))
        .set("auto.offset.reset", "earliest")
        .create()
        .unwrap()
}

pub(super) fn first_offset(consumer: &BaseConsumer, topic: &str, partition: i32) -> i64 {
    consumer.fetch_watermarks(topic, partition, PATIENCE).unwrap().0
}

/// Sends messages to one partition. Every other one has a key.
fn produce(site: &Site, topic: &str, compression: &str, messages: &[Option<&[u8]>]) {
    let producer: BaseProducer = config(site).set("compression.type", compression).create().unwrap();
    let topic = site.testbed.name(topic);
    for (place, &payload) in messages.iter().enumerate() {
        let key = (place % 2 == 0).then_some("key");
        producer.send(BaseRecord { key, payload, ..BaseRecord::to(&topic).partition(0) }).unwrap();
    }
    producer.flush(PATIENCE).unwrap();
}

fn consume(site: &Site, topic: &str, count: usize) -> Vec<OwnedMessage> {
    let (consumer, mut messages) = (consumer(site), Vec::new());
    consumer.subscribe(&[&site.testbed.name(topic)]).unwrap();
    wait_until("the messages are there", || {
        messages.extend(consumer.poll(Duration::from_millis(100)).map(|message| message.unwrap().detach()));
        messages.len() == count
    });
    messages
}

fn bad_messages_block_nothing_and_good_ones_are_published(using: Using) {
    let site = Site::new(Testbed::shared(), using);
    // This one seals some of the partitions, and is not told to publish.
    let other = (using == Using::Both).then(|| site.serve("--source-topic="));
    let node = site.serve("--publish");
    if let Some(other) = &other {
        super::wait_until_shared(&[&node, other]);
    }
    let (first, array) =
        (reading("bus", 0, 1), format!("[{},{}]", reading("bus", 1, 2), reading("bus", 2, 3)));
    let mixed = format!("{}\n{{\"timestamp\":1700000000}}", reading("bus", 3, 4));
    let bad: [Option<&[u8]>; 4] =
        [Some(br#"{"vehicle_id":"bus","#), Some(b"\xff\x00"), None, Some(mixed.as_bytes())];
    produce(
        &site,
        "vehicle_data_topic",
        "none",
        &[&[Some(first.as_bytes())], &bad[..], &[Some(array.as_bytes())]].concat(),
    );
    for (speed, compression) in (5..).zip(["gzip", "snappy", "lz4", "zstd"]) {
        // Padded, since librdkafka sends as it is what compression would not shrink.
        let padded = reading("bus", speed, speed) + &" ".repeat(500);
        produce(&site, "vehicle_data_topic", compression, &[Some(padded.as_bytes())]);
    }
    wait_for_speeds(&node, "bus", &[1, 2, 3, 4, 5, 6, 7, 8]);

    let letters = consume(&site, "vehicle_data_dead_letters", bad.len());
    assert!(letters.iter().map(Message::payload).eq(bad));
    let headers = letters[3]
        .headers()
        .unwrap()
        .iter()
        .map(|header| (header.key, str::from_utf8(header.value.unwrap()).unwrap()));
    let topic = site.testbed.name("vehicle_data_topic");
    assert!(headers.eq([
        ("reason", "vehicle_id is missing or empty"),
        ("topic", &topic),
        ("partition", "0"),
        ("offset", "4")
    ]));
    wait_until("they are listed too", || {
        node.column("/v1/rejected", "source") == json!([topic, topic, topic, topic])
    });

    node.write_lines(
        &(0..20).map(|number| format!("m,id=tram{number} speed=9 1700000000")).collect::<Vec<_>>().join("\n"),
    );
    let clean = consume(&site, "vehicle_data_clean", 28);
    let of = |vehicle: &str| -> Vec<Value> {
        let own = clean.iter().filter(|message| message.key() == Some(vehicle.as_bytes()));
        own.map(|message| serde_json::from_slice(message.payload().unwrap()).unwrap()).collect()
    };
    for vehicle in ["bus", "tram0"] {
        assert_eq!(json!(of(vehicle)), node.json(&format!("/v1/vehicles/{vehicle}/track"))["readings"]);
    }

    // A restart goes on from where the last run had come to.
    assert!(node.terminate().success());
    if using == Using::Kafka {
        site.store.run("compact").fails_with(1, "this store publishes its readings");
        site.store.run("compact --publish=false").success();
        site.store.run("check").success();
    }
    produce(&site, "vehicle_data_topic", "none", &[Some(reading("bus", 9, 9).as_bytes())]);
    let node = site.serve("");
    wait_for_speeds(&node, "bus", &[1, 2, 3, 4, 5, 6, 7, 8, 9]);
    wait_until("only the new message is counted", || node.metric("source_messages_total") == 1.0);
}

#[test]
#[ignore = "needs the services"]
fn in_a_cluster() {
    bad_messages_block_nothing_and_good_ones_are_published(Using::Both);
}

#[test]
#[ignore = "needs the services"]
fn with_the_embedded_store() {
    bad_messages_block_nothing_and_good_ones_are_published(Using::Kafka);
}

#[test]
#[ignore = "needs the services"]
fn a_fleet_that_is_simulated_into_the_topic_arrives_whole() {
    let site = Site::new(Testbed::shared(), Using::Both);
    let simulate = "simulate --vehicles 50 --duration 5m --start 2026-01-15";
    site.store.run(&format!("{simulate} {}", site.testbed.flags(Using::Kafka))).success();
    let direct = crate::harness::Store::new();
    direct.run(simulate).success();

    let (node, direct) = (site.serve(""), direct.serve(""));
    // A message for the source topic that went to the log by mistake.
    produce(&site, "groundtrack_log", "none", &[Some(reading("stray", 0, 1).as_bytes())]);
    for vehicle in direct.column("/v1/vehicles", "vehicle_id").as_array().unwrap() {
        let track = format!("/v1/vehicles/{}/track", vehicle.as_str().unwrap());
        wait_until("the tracks are the same", || node.get(&track).text == direct.get(&track).text);
    }
    site.run("check").success();
}
