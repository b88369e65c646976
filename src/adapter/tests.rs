use rusqlite::Connection;
use rusqlite::types::Value;

use super::*;
use crate::error::Result;

struct Panics {
    when_advancing: bool,
}

impl Rows for Panics {
    fn advance(&mut self, _: Caller) -> Result<bool> {
        if self.when_advancing {
            panic!("planted")
        } else {
            Ok(true)
        }
    }

    fn cell(&self, _: usize) -> Value {
        panic!("planted")
    }
}

const fn function(name: &'static str, body: Body) -> Function {
    Function {
        name,
        arguments: &["x"],
        options: &[],
        access: Access::Pure,
        body,
    }
}

const FUNCTIONS: &[Function] = &[
    function("in_scalar", Body::Scalar(|_| panic!("planted"))),
    function(
        "in_worker",
        Body::Scalar(|call| call.job().run(|_| panic!("planted"))),
    ),
    function(
        "in_step",
        Body::Aggregate(Fold {
            step: |_, _| panic!("planted"),
            finish: |_| Ok(Value::Null),
        }),
    ),
    function(
        "in_finish",
        Body::Aggregate(Fold {
            step: |_, _| Ok(()),
            finish: |_| panic!("planted"),
        }),
    ),
    function(
        "in_filter",
        Body::Table(&["a"], TableBody::Whole(|_| panic!("planted"))),
    ),
    function(
        "in_next",
        Body::Table(
            &["a"],
            TableBody::Stream(|_| {
                Ok(Box::new(Panics {
                    when_advancing: true,
                }))
            }),
        ),
    ),
    function(
        "in_column",
        Body::Table(
            &["a"],
            TableBody::Stream(|_| {
                Ok(Box::new(Panics {
                    when_advancing: false,
                }))
            }),
        ),
    ),
];

#[test]
fn a_panic_in_any_callback_becomes_a_sql_error() {
    let connection = Connection::open_in_memory().unwrap();
    register(&connection, FUNCTIONS.iter()).unwrap();
    for function in FUNCTIONS {
        let from = if matches!(function.body, Body::Table(..)) {
            "* FROM"
        } else {
            ""
        };
        let error = connection
            .query_row(&format!("SELECT {from} {}(1)", function.name), [], |_| {
                Ok(())
            })
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            format!(
                "{}: internal error, please report it: planted",
                function.name
            )
        );
    }
}
