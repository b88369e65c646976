//! Lists the models of a store, with the start of each one's first vector.

use walkvec_format::Store;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let store = Store::new(
        std::env::args_os()
            .nth(1)
            .ok_or("usage: read_store STORE")?,
    );
    for (name, id) in store.names()? {
        let model = store.open(&id)?;
        let file = model.embeddings();
        let mut vectors = vec![0.0; file.groups()[0].len() * file.dim()];
        file.read_group(0, &mut vectors, file.dim())?;
        println!(
            "{name}: {}, {} keys of dim {}",
            model.manifest().identity.method,
            file.rows(),
            file.dim()
        );
        println!(
            "  {} -> {:?}",
            file.group_keys(0)?.get(0),
            &vectors[..file.dim().min(4)]
        );
    }
    Ok(())
}
