use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use serde_json::json;

use crate::*;

const GO_ON: Cancelled = &never_cancelled;

fn keys(count: i64) -> Keys {
    let mut keys = Keys::new(KeyType::Integer);
    assert!((0..count).all(|key| keys.push(Key::Integer(3 * key))));
    keys
}

fn vectors<'a>(keys: &'a Keys, values: &'a [f32]) -> Contents<'a> {
    let dim = values.len() / keys.len();
    Contents::Vectors(Box::new(Vectors {
        keys,
        values,
        dim,
        stride: dim,
    }))
}

fn draft<'a>(revision: u32, tables: impl IntoIterator<Item = (Part, Contents<'a>)>) -> Draft<'a> {
    let identity = Identity {
        method: "test".into(),
        revision,
        input: "00".into(),
        base: None,
        options: BTreeMap::new(),
    };
    let tables = tables.into_iter().collect();
    Draft {
        identity,
        space: None,
        tables,
        prefixes: BTreeMap::new(),
        recipe: Recipe::default(),
        stats: BTreeMap::new(),
    }
}

/// A store, and a small model in it named `m`.
fn small_store() -> (tempfile::TempDir, Store, ModelId) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path().join("store"));
    let id = store
        .publish(
            draft(1, [(Part::EMBEDDINGS, vectors(&keys(1), &[1.0]))]),
            Some("m"),
            GO_ON,
        )
        .unwrap();
    (folder, store, id)
}

#[test]
fn text_is_an_integer_key_only_in_its_plain_form() {
    for integer in [0, 7, -7, i64::MAX, i64::MIN] {
        assert_eq!(
            Key::text(integer.to_string().as_bytes()),
            Key::Integer(integer)
        );
    }
    for text in ["007", "-0", "+7", "7.0", " 7", "", "9223372036854775808"] {
        assert_eq!(Key::text(text.as_bytes()), Key::Text(text.as_bytes()));
    }
}

#[test]
fn keys_stay_in_order_and_are_found_by_hash_and_by_search() {
    let mut keys = Keys::new(KeyType::Text);
    let sorted = ["-1", "2", "10", "007", "a"].map(|text| Key::text(text.as_bytes()));
    assert!(sorted.iter().all(|&key| keys.push(key)));
    assert!(!keys.push(sorted[4]) && !keys.push(Key::Blob(b"z")) && !keys.push(Key::Text(b"\xff")));
    for (row, key) in sorted.into_iter().enumerate() {
        assert_eq!([keys.find(key), keys.search(key)], [Some(row); 2]);
    }
    assert_eq!(
        [keys.find(Key::Integer(7)), keys.search(Key::Integer(7))],
        [None; 2]
    );
}

#[test]
fn an_id_is_the_hash_of_the_documented_lines() {
    let options = serde_json::from_value(
        json!({"dim": 128, "p": 1.0, "src_prefix": "u:", "directed": false}),
    )
    .unwrap();
    let identity = Identity {
        method: "node2vec".into(),
        revision: 2,
        input: "ab".into(),
        base: None,
        options,
    };
    let lines = "walkvec model\nmethod node2vec\nrevision 2\ninput ab\nbase none\n\
                 dim 128\ndirected false\np real 3ff0000000000000\nsrc_prefix text 753a\n";
    assert_eq!(identity.id().as_str(), identity::sha256(lines.as_bytes()));
}

#[test]
fn a_model_may_have_any_parts_each_of_its_own_shape() {
    let (_folder, store, _) = small_store();
    let many = keys(100_000);
    let few = keys(2);
    let values: Vec<f32> = (0..300_000).map(|value| value as f32).collect();
    let rules = RecordBatch::try_from_iter([(
        "rule",
        Arc::new(StringArray::from(vec!["a", "b"])) as ArrayRef,
    )])
    .unwrap();
    let [features, rule_part] = ["features", "path_rules"].map(|name| Part::named(name).unwrap());
    let tables = [
        (Part::EMBEDDINGS, vectors(&many, &values)),
        (
            Part::EDGES,
            Contents::Edges {
                ends: &[[0, 1], [0, 99_999]],
                weights: Some(&[0.5, 2.0]),
            },
        ),
        (features.clone(), vectors(&few, &values[..10])),
        (rule_part.clone(), Contents::Columns(rules.clone())),
    ];
    let model = store
        .open(&store.publish(draft(2, tables), None, GO_ON).unwrap())
        .unwrap();

    let mut read = vec![0.0; values.len()];
    model
        .embeddings()
        .read_vectors(&mut read, 3, GO_ON)
        .unwrap();
    assert!(read == values && model.embeddings().groups().len() > 1);
    assert!(
        model
            .embeddings()
            .keys(GO_ON)
            .unwrap()
            .iter()
            .eq(many.iter())
    );
    let edges = model.edges(GO_ON).unwrap().unwrap();
    assert_eq!(
        (edges.ends, edges.weights),
        (vec![[0, 1], [0, 99_999]], Some(vec![0.5, 2.0]))
    );
    assert_eq!(
        model
            .vectors(&features)
            .unwrap()
            .map(|file| (file.rows(), file.dim())),
        Some((2, 5))
    );
    assert_eq!(
        model.batches(&rule_part, GO_ON).unwrap().unwrap()[0].column(0),
        rules.column(0)
    );
    assert!(model.vectors(&rule_part).is_err() && model.triples(GO_ON).unwrap().is_none());
}

#[test]
fn a_part_cannot_name_a_path() {
    for name in [
        "../x.parquet",
        "/x.parquet",
        "a\\b.parquet",
        ".parquet",
        "X.parquet",
        "manifest.json",
    ] {
        assert!(Part::try_from(name.to_owned()).is_err(), "{name}");
    }
}

#[test]
fn any_change_to_a_manifest_is_noticed() {
    let (_folder, store, id) = small_store();
    let path = store.folder(&id).join(MANIFEST);
    let bytes = fs::read(&path).unwrap();
    assert_eq!(
        Manifest::from_bytes(&bytes, &path).unwrap().to_bytes(),
        bytes
    );
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(Manifest::from_bytes(&changed, &path).is_err(), "{at}");
    }
}

#[test]
fn a_derived_file_is_whole_or_absent_and_goes_with_its_model() {
    let (_folder, store, id) = small_store();
    assert_eq!(store.read_derived(&id, "index").unwrap(), None);
    store.write_derived(&id, "index", b"nodes", GO_ON).unwrap();
    assert_eq!(store.read_derived(&id, "index").unwrap().unwrap(), b"nodes");

    let path = store.root().join(format!("derived/{id}.index"));
    fs::write(&path, &fs::read(&path).unwrap()[1..]).unwrap();
    assert!(
        store.read_derived(&id, "index").unwrap().is_none() && store.is_intact(&id, GO_ON).unwrap()
    );
    store.remove(&id, GO_ON).unwrap();
    assert!(store.write_derived(&id, "index", b"", GO_ON).is_err() && !path.exists());
}

#[test]
fn each_name_keeps_its_own_recipe() {
    let (_folder, store, id) = small_store();
    let first = Recipe::default();
    let second = Recipe {
        columns: [("weight".into(), json!(false))].into(),
        ..Recipe::default()
    };
    store.record_recipe(&id, Some("m"), &first, GO_ON).unwrap();
    assert!(!store.root().join("recipes.json").exists());
    store
        .record_recipe(&id, Some("other"), &second, GO_ON)
        .unwrap();
    let of = |reference: &str| {
        store
            .recipes(&store.manifest(&id).unwrap(), reference)
            .unwrap()
    };
    assert_eq!([of("m"), of("other")], [[first.clone()], [second.clone()]]);
    assert_eq!(of(id.as_str()), [first, second]);
}

#[cfg(unix)]
#[test]
fn a_dropped_model_is_readable_only_while_it_is_held() {
    let (_folder, store, id) = small_store();
    let mut model = store.open(&id).unwrap();
    let hold = model.hold().unwrap();
    model.release();
    store.remove(&id, GO_ON).unwrap();
    model.verify(GO_ON).unwrap();
    drop(hold);
    assert!(model.verify(GO_ON).is_err());
}
