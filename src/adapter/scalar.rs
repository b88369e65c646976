//! Scalar functions.

use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::functions::Context;
use rusqlite::types::{Value, ValueRef};

use super::call::Call;
use super::function::{Access, Function};
use super::scope::{Scope, Shared};
use crate::error::{Result, guard};
use crate::sqlite::Host;

/// The most arguments of any function.
const MAX_ARGUMENTS: usize = 4;

/// SQLite keeps auxiliary data under a negative number for the whole statement, as its JSON
/// functions do. Were it to stop, each call would only look its scope up again.
const SCOPE_SLOT: i32 = -0x0077_7663;

type ScalarBody = fn(&Call) -> Result<Value>;

pub fn register(
    connection: &Connection,
    shared: &Arc<Shared>,
    function: &'static Function,
    body: ScalarBody,
) -> rusqlite::Result<()> {
    function.arities().try_for_each(|arity| {
        assert!(arity <= MAX_ARGUMENTS);
        let shared = Arc::clone(shared);
        let callback = move |context: &Context| {
            guard(function.name, || call(context, &shared, function, body))
        };
        connection.create_scalar_function(
            function.name,
            arity as i32,
            function.access.flags(),
            callback,
        )
    })
}

#[inline(always)]
fn call(
    context: &Context,
    shared: &Shared,
    function: &Function,
    body: ScalarBody,
) -> Result<Value> {
    // SAFETY: only SQLite makes a `Context`, during a callback on the connection that `shared` was made for.
    let host = &unsafe { shared.handle.enter() };
    let arguments: [ValueRef; MAX_ARGUMENTS] = std::array::from_fn(|at| {
        if at < context.len() {
            context.get_raw(at)
        } else {
            ValueRef::Null
        }
    });
    let call = Call {
        signature: function.signature(),
        host,
        shared,
        scope: &|| scope(context, shared, host),
        arguments: &arguments[..context.len()],
        wanted_keys: None,
    };
    if function.access == Access::Direct {
        call.once(&[], || host.check_caller_is_no_schema(function.name))?;
    }
    body(&call)
}

fn scope(context: &Context, shared: &Shared, host: &Host) -> Result<Arc<Scope>> {
    let held = match context.get_aux::<Arc<Scope>>(SCOPE_SLOT)? {
        Some(held) => held,
        None => context.set_aux(SCOPE_SLOT, shared.scope(host))?,
    };
    Ok(Arc::clone(&held))
}
