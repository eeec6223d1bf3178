//! Records of earlier and of later releases.

use crate::harness::{App, Stage};
use serde_json::json;
use tabfold::store::record::Format;

const FIRST: Format = Format { kind: "pair", migrations: &[] };
/// The second version adds a byte, and the third refuses an empty payload and doubles the rest.
const THIRD: Format = Format {
    kind: "pair",
    migrations: &[|old| Some([old, &[7]].concat()), |old| (old.len() > 1).then(|| old.repeat(2))],
};
const VERSIONS: Format = Format { kind: "versions", migrations: &[] };

#[test]
fn a_record_goes_through_every_migration_since_it_was_written() {
    let second = Format { migrations: &THIRD.migrations[..1], ..THIRD };
    assert_eq!(*THIRD.open(&FIRST.seal(vec![1])).unwrap(), [1, 7, 1, 7]);
    assert_eq!(*THIRD.open(&second.seal(vec![1, 2])).unwrap(), [1, 2, 1, 2]);
    assert_eq!(*THIRD.open(&THIRD.seal(vec![1])).unwrap(), [1]);
    assert_eq!(THIRD.open(&FIRST.seal(Vec::new())), None, "a migration has refused it");
    assert_eq!(FIRST.open(&THIRD.seal(vec![1])), None, "it is of a later version");
}

type Versions = Vec<(String, u8)>;

fn edit_versions(stage: &Stage, edit: impl FnOnce(&mut Versions)) {
    stage.disk.edit(|records| {
        let mut versions = VERSIONS.decode(&records["versions"]).unwrap();
        edit(&mut versions);
        records.insert("versions".into(), VERSIONS.encode(&versions));
    });
}

fn synced_once() -> (Stage, App) {
    let (stage, app) = (Stage::new(1), App::default());
    stage.mine_transfers(20);
    stage.assert_exact(&stage.connect(&app, json!({})), &app);
    stage.crash();
    (stage, app)
}

#[test]
fn what_a_later_release_has_stored_is_left_as_it_is() {
    let edits: [fn(&mut Versions); 2] =
        [|versions| versions[0].1 += 1, |versions| versions.push(("new kind".into(), 1))];
    for edit in edits {
        let (stage, app) = synced_once();
        edit_versions(&stage, edit);
        let later = stage.disk.edit(|records| records.clone());

        stage.mine_transfers(5);
        stage.assert_exact(&stage.connect(&app, json!({})), &app);
        stage.crash();
        assert_eq!(stage.connect(&app, json!({ "endpoints": [] })).rows(), stage.expected(&app));

        let mut now = stage.disk.edit(|records| records.clone());
        now.retain(|key, _| !key.starts_with("beside/"));
        assert!(now == later);
    }
}

#[test]
fn a_crash_at_any_write_of_an_upgrade_loses_nothing() {
    for commits in 0..3 {
        let (stage, app) = synced_once();
        // The first release noted no versions.
        stage.disk.edit(|records| {
            records.remove("versions");
            records.insert("beside/3/registry/a".into(), vec![1]);
        });
        stage.disk.commits_left.set(commits);
        let _dying = stage.dial(&app, json!({ "endpoints": [] }));
        stage.runtime.advance(1_000.0);
        stage.crash();

        let handled = stage.loader.meter.handled.get();
        assert_eq!(stage.connect(&app, json!({ "endpoints": [] })).rows(), stage.expected(&app));
        assert_eq!(stage.loader.meter.handled.get(), handled);
        assert_eq!((stage.disk.keys("versions").len(), stage.disk.keys("beside/").len()), (1, 0));
    }
}
