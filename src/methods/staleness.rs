//! ```sql
//! SELECT model_is_stale('people', 'friendships');
//! ```

use std::sync::LazyLock;

use rusqlite::types::Value;

use super::registry::{METHODS, method_of};
use crate::adapter::{Access, Body, Call, Function};
use crate::error::{Error, Result, bail};
use crate::options::catalog::LONG_WORK;

pub static FUNCTION: LazyLock<Function> = LazyLock::new(|| {
    let options: Vec<_> = METHODS
        .iter()
        .map(|method| &method.input_options[..])
        .chain([LONG_WORK])
        .collect();
    Function {
        name: "model_is_stale",
        arguments: &["model", "source"],
        options: options.leak(),
        access: Access::Direct,
        body: Body::Scalar(|call| Ok(Value::from(*call.once(call.arguments, || is_stale(call))?))),
    }
});

/// An id may have come from several tables, each read in its own way. It is fresh if any way gives its input.
fn is_stale(call: &Call) -> Result<bool> {
    let model = call.model(0)?;
    let source = call.text(1)?;
    let (_, job) = call.start()?;
    let manifest = model.manifest();
    let Some(method) = method_of(manifest) else {
        bail!(
            "this release does not know the method {}",
            manifest.identity.method
        )
    };
    let found = call.locate(0)?;
    let mut differs = false;
    let mut unreadable = None;
    for recipe in found.location.store.recipes(manifest, &found.reference)? {
        let mut options = call.options()?;
        options.inherit(manifest, &recipe)?;
        match (method.digest)(call, &job, source, options) {
            Ok(digest) if digest == manifest.identity.input => return Ok(false),
            Ok(_) => differs = true,
            Err(error @ Error::Message(_)) => unreadable = unreadable.or(Some(error)),
            Err(error) => return Err(error),
        }
    }
    // A way that was cut short by the timeout is no verdict.
    job.check()?;
    unreadable.filter(|_| !differs).map_or(Ok(true), Err)
}
