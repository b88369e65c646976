//! Each attached database has a store of its own.

use crate::database::Db;

fn attach(db: &Db, other: &Db, mode: &str) {
    db.run(&format!(
        "ATTACH 'file:{}?mode={mode}' AS aux",
        other.connection.path().unwrap()
    ));
}

#[test]
fn a_name_is_looked_up_in_every_store_and_must_mean_one_model() {
    let db = Db::with("karate");
    let aux = Db::club();
    aux.run("CREATE VIEW sizes AS SELECT length(model_vector('club', 0)) / 4");
    attach(&db, &aux, "rw");
    assert_eq!(db.text("SELECT * FROM aux.sizes"), "128");
    db.run("SELECT node2vec_train('friendships', '{name: \"club\"}')");
    assert_eq!(db.text("SELECT * FROM aux.sizes"), "128");

    db.run("SELECT node2vec_train('friendships', '{name: \"club\", dim: 2}')");
    db.fails(
        "SELECT * FROM aux.sizes",
        &["two different models", "'main.club' or 'aux.club'"],
    );
    assert_eq!(
        db.text("SELECT length(model_vector('main.club', 0)), length(model_vector('AUX.club', 0))"),
        "8|512"
    );
    db.run("SELECT node2vec_train('friendships', '{name: \"club\", base: \"club\"}')");
    db.fails(
        "SELECT model_vector('aux.nothing', 0)",
        &["unknown model 'nothing'"],
    );
}

#[test]
fn a_qualified_name_trains_and_drops_in_that_store() {
    let db = Db::with("karate");
    let aux = Db::club();
    attach(&db, &aux, "rw");
    db.run("SELECT node2vec_train('friendships', '{name: \"aux.small\", dim: 2}'), model_drop('aux.club')");
    assert_eq!(aux.text("SELECT name, dim FROM model_list"), "'small'|2");
    assert_eq!(
        db.text("SELECT count(*), model_verify('small') FROM model_list"),
        "0|1"
    );

    db.run("DETACH aux");
    attach(&db, &aux, "ro");
    db.fails("SELECT model_drop('small')", &["read-only"]);
}
