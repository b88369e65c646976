//! Scalar functions.

use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};

use super::{Access, Function, MAX_ARGUMENTS};
use crate::call::Call;
use crate::error::{Result, guard};
use crate::scope::Scope;
use crate::session::Session;

/// SQLite keeps auxiliary data under a negative number for the whole statement, as its JSON
/// functions do. Were it to stop, each call would only look its scope up again.
const SCOPE_SLOT: i32 = -0x0077_7663;

pub(super) fn flags(access: Access) -> FunctionFlags {
    FunctionFlags::SQLITE_UTF8
        | match access {
            Access::Pure => FunctionFlags::SQLITE_INNOCUOUS | FunctionFlags::SQLITE_DETERMINISTIC,
            Access::Lookup => FunctionFlags::SQLITE_INNOCUOUS,
            Access::Trusted => FunctionFlags::empty(),
            Access::Direct => FunctionFlags::SQLITE_DIRECTONLY,
        }
}

pub fn register(
    connection: &Connection,
    session: &Arc<Session>,
    function: &'static Function,
    body: fn(&Call) -> Result<Value>,
) -> rusqlite::Result<()> {
    function.arities().try_for_each(|arity| {
        let session = Arc::clone(session);
        connection.create_scalar_function(function.name, arity as i32, flags(function.access), move |context| {
            guard(function.name, || {
                let arguments: [ValueRef; MAX_ARGUMENTS] =
                    std::array::from_fn(|at| if at < arity { context.get_raw(at) } else { ValueRef::Null });
                let call = Call {
                    function,
                    session: &session,
                    scope: &|| scope(context, &session),
                    arguments: &arguments[..arity],
                    wanted_keys: None,
                };
                if function.access == Access::Direct {
                    call.once(&[], || session.host.check_caller_is_no_schema(function.name))?;
                }
                body(&call)
            })
        })
    })
}

fn scope(context: &Context, session: &Session) -> Result<Arc<Scope>> {
    let held = match context.get_aux::<Arc<Scope>>(SCOPE_SLOT)? {
        Some(held) => held,
        None => context.set_aux(SCOPE_SLOT, session.scope())?,
    };
    Ok(Arc::clone(&held))
}
