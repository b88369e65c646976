use crate::database::Db;

#[test]
fn bad_options_are_named() {
    let db = Db::with("karate");
    for (options, parts) in [
        ("{dims: 3}", &["unknown option 'dims'", "dim, window"][..]),
        ("{dim: 3, dim: 4}", &["`dim` is given twice", "dim, window"]),
        (
            "{dim: null}",
            &["`dim` must be a whole number from 1 to 16384, not null"],
        ),
        ("{dim: 1e9}", &["`dim`", "16384"]),
        ("{dim: 2.5}", &["`dim`", "whole number"]),
        ("{walks: 1e12}", &["`walks`", "1000000"]),
        ("{length: 1}", &["`length`", "at least 2"]),
        ("{p: 0}", &["`p` must be a number from"]),
        ("{q: NaN}", &["`q`", "not a finite number"]),
        ("{directed: 2}", &["`directed` must be true or false"]),
        ("{seed: -1}", &["`seed`"]),
        ("{seed: {a: 1}}", &["`seed`"]),
        ("{freeze: true}", &["needs a `base`"]),
        ("{name: \"deadbeef\"}", &["could be read as a model id"]),
        ("{name: \"\"}", &["1 to 255 bytes"]),
        ("dim=3", &["one JSON5 object"]),
        ("[1]", &["one JSON5 object"]),
        ("{max_memory: 1000}", &["max_memory is 1000 bytes"]),
    ] {
        db.fails(
            &format!("SELECT node2vec_train('friendships', '{options}')"),
            parts,
        );
    }
    db.fails(
        "SELECT node2vec_train('friendships', '{dim: ' || printf('%.1000000c', '['))",
        &["`dim`"],
    );
    db.fails(
        "SELECT node2vec_train('friendships', 3)",
        &["as text, not 3"],
    );
    assert!(!db.store().exists());
}

#[test]
fn what_json_object_makes_works() {
    let db = Db::club();
    let typed = db.text("SELECT * FROM model_nearest('club', 0, '{among: [1, \"9\", 20.0, 99, null], exclude_known: true, /* two */ k: 2,}')");
    assert_eq!(
        typed,
        db.text(
            "SELECT * FROM model_nearest('club', 0, json_object('among', '[1, 9, 20]', 'exclude_known', 1, 'k', 2))"
        )
    );
    assert_eq!(typed.split(' ').count(), 2);
    assert_eq!(
        db.text("SELECT count(*) FROM model_nearest('club', 0, NULL)"),
        "10"
    );
    db.fails(
        "SELECT * FROM model_nearest('club', 0, '{k: 1e18}')",
        &["`k`"],
    );
    db.fails(
        "SELECT * FROM model_nearest('club', 0, '{metric: \"l1\"}')",
        &["one of cosine, dot, l2"],
    );
}
