//! ```sql
//! SELECT name, method, dim, keys FROM model_list;
//! SELECT model_export('people', 'arrow');
//! SELECT model_drop(id) FROM model_list WHERE name IS NULL;
//! ```

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::types::Value;
use walkvec_format::{ExportFormat, ModelId, Part, Store};

use crate::adapter::{Access, Body, Call, Function, Grid, TableBody};
use crate::error::{Result, bail, quoted};
use crate::model::vectors_to_write;
use crate::options::catalog::LONG_WORK;
use crate::runtime::Found;
use crate::sqlite::value::count;

pub const FUNCTIONS: &[Function] = &[
    Function {
        name: "model_list",
        arguments: &[],
        options: &[],
        access: Access::Trusted,
        body: Body::Table(
            &[
                "id", "name", "method", "dim", "keys", "base", "options", "stats", "created",
                "bytes", "path", "names", "error",
            ],
            TableBody::Whole(list),
        ),
    },
    Function {
        name: "model_path",
        arguments: &["model"],
        options: &[],
        access: Access::Trusted,
        body: Body::Scalar(|call| Ok(embeddings_path(call.model(0)?.stored.folder()))),
    },
    Function {
        name: "model_verify",
        arguments: &["model"],
        options: &[LONG_WORK],
        access: Access::Trusted,
        body: Body::Scalar(verify),
    },
    Function {
        name: "model_drop",
        arguments: &["model"],
        options: &[LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(drop_model),
    },
    Function {
        name: "model_export",
        arguments: &["model", "format"],
        options: &[LONG_WORK],
        access: Access::Direct,
        body: Body::Scalar(export),
    },
    Function {
        name: "walkvec_read_only",
        arguments: &[],
        options: &[],
        access: Access::Direct,
        body: Body::Scalar(seal),
    },
    Function {
        name: "walkvec_poll",
        arguments: &[],
        options: &[],
        access: Access::Lookup,
        body: Body::Scalar(|_| Ok(false.into())),
    },
    Function {
        name: "walkvec_version",
        arguments: &[],
        options: &[],
        access: Access::Lookup,
        body: Body::Scalar(|_| Ok(text(env!("CARGO_PKG_VERSION")))),
    },
];

fn text(text: impl ToString) -> Value {
    Value::Text(text.to_string())
}

fn json(value: &impl serde::Serialize) -> Value {
    Value::Text(serde_json::to_string(value).expect("its keys are text"))
}

fn embeddings_path(folder: &Path) -> Value {
    text(folder.join(Part::EMBEDDINGS.file_name()).display())
}

fn list(call: &Call) -> Result<Grid> {
    let store = call.session().stores.main(call.host)?.store;
    let all_names = store.names();
    let mut names: BTreeMap<&ModelId, Vec<String>> = BTreeMap::new();
    for (name, id) in all_names.iter().flatten() {
        names.entry(id).or_default().push(name.clone());
    }
    let job = call.job();
    let mut rows = Vec::new();
    for id in store.ids()? {
        job.check()?;
        rows.extend(list_row(
            &store,
            &id,
            &names.remove(&id).unwrap_or_default(),
            all_names.as_ref().err(),
        ));
    }
    Ok(Grid::of(rows))
}

/// A damaged model is listed with what is known of it, so that it can be dropped.
fn list_row(
    store: &Store,
    id: &ModelId,
    names: &[String],
    names_error: Option<&walkvec_format::Error>,
) -> Option<[Value; 13]> {
    let opened = store.open(id);
    let manifest = match &opened {
        Ok(model) => Some(model.manifest().clone()),
        Err(walkvec_format::Error::UnknownModel { .. }) => return None,
        Err(_) => store.manifest(id).ok(),
    };
    let [method, dim, keys, base, options, stats, created, bytes] =
        manifest.map_or([const { Value::Null }; 8], |manifest| {
            let identity = &manifest.identity;
            let bytes = count(manifest.bytes() as usize);
            let base = identity.base.as_ref().map_or(Value::Null, text);
            [
                text(&identity.method),
                count(manifest.dim),
                count(manifest.keys),
                base,
                json(&identity.options),
                json(&manifest.stats),
                text(&manifest.created),
                bytes,
            ]
        });
    let name = names.first().map_or(Value::Null, text);
    let error = opened
        .as_ref()
        .err()
        .or(names_error)
        .map_or(Value::Null, text);
    Some([
        text(id),
        name,
        method,
        dim,
        keys,
        base,
        options,
        stats,
        created,
        bytes,
        embeddings_path(&store.folder(id)),
        json(&names),
        error,
    ])
}

fn verify(call: &Call) -> Result<Value> {
    let Found { location, id, .. } = call.locate(0)?;
    let (_, job) = call.start()?;
    // What is in memory says nothing of the disk.
    job.run(|watch| Ok(location.store.open(&id)?.verify(&|| watch.is_cancelled())?))?;
    Ok(true.into())
}

/// On a connection that may change nothing, that is the error, whatever the model.
fn locate_to_change(call: &Call) -> Result<Found> {
    call.session().check_may_write()?;
    call.locate(0)
}

fn drop_model(call: &Call) -> Result<Value> {
    let Found { location, id, .. } = locate_to_change(call)?;
    let store = call.writable_store(&location)?;
    let (_, job) = call.start()?;
    call.models().forget(&id);
    job.run(|watch| Ok(store.remove(&id, &|| watch.is_cancelled())?))?;
    Ok(true.into())
}

fn export(call: &Call) -> Result<Value> {
    let store = call.writable_store(&locate_to_change(call)?.location)?;
    let model = call.model(0)?;
    let (_, job) = call.start()?;
    let format = match &*call.text(1)?.to_ascii_lowercase() {
        "arrow" => ExportFormat::Arrow,
        "word2vec" => ExportFormat::Word2vec,
        other => bail!(
            "the format must be arrow or word2vec, not {}",
            quoted(other)
        ),
    };
    let table = model.embeddings(&job)?;
    let path = job.run(|watch| {
        Ok(store.export(
            &model.manifest().id,
            vectors_to_write(&table.keys, &table.vectors),
            format,
            &|| watch.is_cancelled(),
        )?)
    })?;
    Ok(text(path.display()))
}

fn seal(call: &Call) -> Result<Value> {
    call.session().seal();
    Ok(true.into())
}
