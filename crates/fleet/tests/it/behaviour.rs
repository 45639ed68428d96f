//! What the model test does not draw: scopes, slow readers, split fixes, clashing names and extreme times.

use groundtrack_fleet::{Selection, Settings, TrackQuery};
use groundtrack_model::limits::REFUSALS_MAX;
use groundtrack_model::{BatchBuilder, Profile, Scope, Timestamp};
use serde_json::json;

use crate::{Reading, open, reading, readings_in, select, states, track, write};

#[test]
fn a_scope_hides_every_other_vehicle() {
    let folder = tempfile::tempdir().unwrap();
    let fleet = open(folder.path(), Settings::default()).unwrap();
    write(&fleet, &[reading("mine", 0, "fuel=1"), reading("theirs", 0, "secret=1")]);
    let profile = |group| Profile::new(json!({"groups": [group]}).as_object().unwrap().clone()).ok();
    fleet.set_profiles(vec![("mine".into(), profile("north")), ("theirs".into(), profile("south"))]).unwrap();

    let scope = &Scope::Groups(vec!["north".into()]);
    let by_id = Selection { ids: Some(vec!["mine".into(), "theirs".into()]), ..Selection::default() };
    for selection in [Selection::default(), by_id] {
        assert!(
            states(&fleet, scope, select(selection.clone())).iter().map(|state| &state.vehicle).eq(["mine"])
        );
        assert!(fleet.signals(scope, selection).iter().map(|signal| &signal.name).eq(["fuel"]));
    }
    assert!(fleet.state(scope, "theirs").is_none() && fleet.profile(scope, "theirs").is_none());
    assert!(fleet.track(scope, TrackQuery::all("theirs")).is_none());
}

#[test]
fn a_slow_reader_follows_rows_that_are_sealed_and_merged_under_it() {
    let folder = tempfile::tempdir().unwrap();
    let fleet = open(folder.path(), Settings::default()).unwrap();
    let all: Vec<Reading> =
        (0..100_000).map(|second| reading("bus", second, &format!("n={second}"))).collect();
    all.chunks(2000).for_each(|batch| write(&fleet, batch));
    let mut found = Vec::new();
    for window in fleet.track(&Scope::Everything, TrackQuery::all("bus")).unwrap() {
        found.extend(readings_in(&window.unwrap()));
        // Sending rows again makes a compaction replace their chunks.
        write(&fleet, &all.iter().step_by(1000).cloned().collect::<Vec<_>>());
        fleet.compact().unwrap();
    }
    assert!(found == all);
}

#[test]
fn coordinates_sent_apart_make_a_fix_also_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let fleet = open(folder.path(), Settings::default()).unwrap();
    write(&fleet, &[reading("car", 1, "longitude=1.5 latitude=2.5"), reading("car", 2, "longitude=3.5")]);
    fleet.compact().unwrap();
    drop(fleet);
    let fleet = open(folder.path(), Settings::default()).unwrap();
    let position = || {
        let state = readings_in(&fleet.state(&Scope::Everything, "car").unwrap()).remove(0);
        format!("{},{}", state.fields["longitude"], state.fields["latitude"])
    };
    assert_eq!(position(), "1.5,2.5");
    write(&fleet, &[reading("car", 2, "latitude=4.5")]);
    assert_eq!(position(), "3.5,4.5");
}

#[test]
fn a_signal_keeps_its_name_when_a_derived_field_wants_it() {
    let folder = tempfile::tempdir().unwrap();
    let fleet = open(folder.path(), Settings::default()).unwrap();
    write(&fleet, &[reading("car", 1, "versions=1"), reading("car", 1, "versions=2")]);
    let found = track(&fleet, TrackQuery { versions: 9, ..TrackQuery::all("car") }).unwrap();
    assert_eq!(found, [reading("car", 1, r#"versions=2 _versions={"versions":[1,2]}"#)]);
}

#[test]
fn the_first_and_last_possible_times_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let fleet = open(folder.path(), Settings::default()).unwrap();
    let times = (i64::MIN + 1..i64::MIN + 2000).chain([-1, 0]).chain(i64::MAX - 2000..i64::MAX);
    let all: Vec<Reading> = times.map(|time| Reading { time, ..reading("car", 0, "x=1") }).collect();
    for _ in 0..2 {
        write(&fleet, &all);
        fleet.compact().unwrap();
        assert!(track(&fleet, TrackQuery::all("car")).unwrap() == all);
    }
}

#[test]
fn refusals_are_capped_and_kept_once_across_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let mut line = 0;
    for count in [REFUSALS_MAX - 1, 1, 1] {
        let fleet = open(folder.path(), Settings::default()).unwrap();
        fleet.compact().unwrap();
        let mut builder = BatchBuilder::for_input(0);
        for _ in 0..count {
            line += 1;
            builder.refuse(line, b"\xff", &"bad");
        }
        fleet.ingest(builder.finish(), "test").unwrap().wait().unwrap();
    }
    let kept = open(folder.path(), Settings::default()).unwrap().rejected(
        &Scope::Everything,
        Timestamp::MAX,
        usize::MAX,
    );
    assert!(kept.iter().map(|entry| entry.refusal.line).eq((2..=line).rev()));
}
