//! A result never depends on SQLite's plan. `tests/python/test_plans.py` has the joins, on an old and a new SQLite.

use crate::database::Db;

#[test]
fn the_arms_of_an_or_may_have_other_arguments() {
    let db = Db::club();
    db.run("SELECT node2vec_train('friendships', '{name: \"other\", seed: 1}')");
    let count = |condition: &str| db.get::<i64>(&format!("SELECT count(*) FROM {condition}"));
    assert_eq!(
        count(
            "model_nearest WHERE (arg_model = 'club' AND arg_key = 1) OR (arg_model = 'other' AND arg_key = 2)"
        ),
        20
    );
    assert_eq!(
        count(
            "model_vectors WHERE (arg_model = 'club' AND key = 1) OR (arg_model = 'other' AND key = 1)"
        ),
        2
    );
    assert_eq!(
        count(
            "model_vectors WHERE (arg_model = 'club' AND key = 1) OR (arg_model = 'club' AND key < 3)"
        ),
        3
    );
    let with_k =
        |k: usize| format!("(arg_model = 'club' AND arg_key = 1 AND arg_opts = '{{k: {k}}}')");
    assert_eq!(
        count(&format!(
            "model_nearest WHERE {} OR {}",
            with_k(2),
            with_k(3)
        )),
        5
    );
}
