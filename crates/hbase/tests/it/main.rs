//! The client against real HBase.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::io::Write;
use std::net::TcpListener;

use groundtrack_hbase::{Client, Config, Durability, Error, Family, Get, Mutation, Scan, Schema, Table};
use groundtrack_testbed::{Testbed, services};

const ROWS: u32 = 20_000;

fn create(testbed: &Testbed) -> (Client, Table) {
    let client = Client::new(Config::new(&testbed.options.hbase));
    let table = client.table(&testbed.name("vehicle_data"));
    let schema = Schema { families: [("cf".into(), Family::new())].into(), ..Schema::default() };
    assert!(table.create(&schema, [5000, 10_000, 15_000].map(key).into()).unwrap());
    assert!(!table.create(&schema, Vec::new()).unwrap());
    (client, table)
}

fn key(number: u32) -> Vec<u8> {
    number.to_be_bytes().into()
}

fn fill(table: &Table, value: &[u8]) {
    let put = |number| Mutation::put(&key(number)).value(b"cf", b"a", &key(number)).value(b"cf", b"b", value);
    table.write(&(0..ROWS).rev().map(put).collect::<Vec<_>>(), Durability::Disk).unwrap();
}

/// Scans all rows in small steps, and calls `disturb` with the scanner open at each of some rows.
fn scan_with(table: &Table, value: &[u8], stops: &[u32], mut disturb: impl FnMut(u32)) {
    let mut numbers = 0..ROWS;
    for (row, number) in table.scan(Scan::rows(b"", b"").rows_per_call(700)).zip(&mut numbers) {
        let row = row.unwrap();
        assert_eq!([row[0].row(), row[0].value(), row[1].value()], [&key(number), &key(number), value]);
        if stops.contains(&number) {
            disturb(number);
        }
    }
    assert!(numbers.is_empty());
}

#[test]
#[ignore = "needs the services"]
fn batches_and_scans_follow_splits_and_moves() {
    let testbed = Testbed::shared();
    let (client, table) = create(&testbed);
    fill(&table, b"first");
    // This one does not share what `table` knows of the regions.
    let admin = Client::new(Config::new(&testbed.options.hbase)).table(table.name());
    scan_with(&table, b"first", &[1000, 11_000], |number| {
        if number == 1000 {
            return admin.split_at(&key(3000)).unwrap();
        }
        let region =
            admin.regions().unwrap().into_iter().find(|region| region.contains(&key(number))).unwrap();
        let elsewhere =
            client.servers().unwrap().into_iter().find(|server| *server != region.server).unwrap();
        admin.move_region(&region, &elsewhere).unwrap();
    });
    admin.split_at(&key(18_000)).unwrap();
    fill(&table, b"second");
    scan_with(&table, b"second", &[], drop);
    assert_eq!(table.regions().unwrap().len(), 6);

    let gets = [19_999, ROWS, 7, 12_000].map(|number| Get::new(&key(number), b"cf", b"a"));
    let values: Vec<_> =
        table.get(&gets).unwrap().into_iter().map(|cell| Some(cell?.value().to_vec())).collect();
    assert_eq!(values, [Some(key(19_999)), None, Some(key(7)), Some(key(12_000))]);
    assert_eq!(table.scan(Scan::rows(&key(4990), &key(10_000))).count(), 5010);
    assert_eq!(table.scan(Scan::rows(&key(7), &key(7))).count(), 0);
}

#[test]
#[ignore = "needs the services"]
fn a_scan_outlives_its_server() {
    let testbed = Testbed::exclusive();
    let (client, table) = create(&testbed);
    fill(&table, b"value");
    let second = client.servers().unwrap().into_iter().max().unwrap();
    table.move_region(&table.regions().unwrap()[0], &second).unwrap();
    scan_with(&table, b"value", &[1000], |_| drop(services("kill regionserver2")));
    assert!(table.regions().unwrap().iter().all(|region| region.server != second));
}

#[test]
#[ignore = "needs the services"]
fn a_row_that_spans_replies_arrives_whole() {
    let testbed = Testbed::shared();
    let (_, table) = create(&testbed);
    let wide = (0..9)
        .fold(Mutation::put(b"wide"), |put, column| put.value(b"cf", &[column], &vec![column; 1 << 20]));
    table.write(&[wide, Mutation::put(b"x").value(b"cf", b"", b"")], Durability::Replicas).unwrap();
    let widths = |scan| table.scan(scan).map(|row| row.unwrap().len()).collect::<Vec<_>>();
    assert_eq!(widths(Scan::rows(b"", b"")), [9, 1]);
    table.write(&[Mutation::delete(b"wide", b"cf", &[3])], Durability::Disk).unwrap();
    assert_eq!(widths(Scan::rows(b"", b"").qualifiers(&[2]..&[5]).keys_only()), [2]);
}

#[test]
#[ignore = "needs the services"]
fn what_cannot_succeed_is_told_by_name() {
    let testbed = Testbed::shared();
    let (client, table) = create(&testbed);
    let error =
        table.write(&[Mutation::put(b"row").value(b"other", b"", b"")], Durability::Disk).unwrap_err();
    assert!(!error.is_transient() && error.to_string().starts_with("NoSuchColumnFamilyException"), "{error}");
    let missing = client.table(&testbed.name("vehicle_data2"));
    assert!(matches!(missing.get(&[Get::new(b"row", b"cf", b"")]), Err(Error::NoTable(_))));
    assert_eq!(missing.schema().unwrap(), None);
}

#[test]
fn a_port_of_another_protocol_is_told_apart() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = Client::new(Config::new([listener.local_addr().unwrap().to_string()]));
    let web_server = std::thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").map(|()| socket).unwrap()
    });
    assert!(matches!(client.ping(), Err(Error::Malformed)));
    web_server.join().unwrap();
}
