//! Adding to a graph the nodes that only its features name.

use walkvec_engine::memory::{Buffer, check_room};
use walkvec_format::{Key, KeyType, Keys};

use crate::error::{Result, bail, quoted};
use crate::runtime::CountedKeys;
use crate::source::graph::GraphSource;

/// Returns the node of each of `keys`.
pub fn add_nodes(graph: &mut GraphSource, keys: &Keys) -> Result<Buffer<u32>> {
    let is_new = |key: &Key| graph.keys.search(*key).is_none();
    let new = Buffer::collect(keys.iter().filter(is_new))?;
    if new.len() == keys.len() {
        bail!(
            "none of its nodes is in the graph: it has such keys as {}, and the graph such as {}; \
             name its key column with the option `node`, and write the keys with any prefix that the graph's have",
            quoted(&keys.get(0).to_string()),
            quoted(&graph.keys.get(0).to_string())
        );
    }
    if !new.is_empty() {
        widen(graph, &new)?;
    }
    let node = |key| graph.keys.search(key).expect("it was added") as u32;
    Ok(Buffer::collect(keys.iter().map(node))?)
}

/// `new` ascends.
fn widen(graph: &mut GraphSource, new: &[Key]) -> Result<()> {
    let has_text = new.iter().any(|key| matches!(key, Key::Text(_)));
    check_room(graph.keys.bytes())?;
    let mut keys = Keys::new(if has_text {
        KeyType::Text
    } else {
        graph.keys.key_type()
    });
    let mut moved = Buffer::with_capacity(graph.keys.len())?;
    let mut waiting = new.iter().copied().peekable();
    for old in graph.keys.iter() {
        while let Some(key) = waiting.next_if(|key| *key < old) {
            assert!(keys.push(key));
        }
        moved.push(keys.len() as u32)?;
        assert!(keys.push(old));
    }
    assert!(waiting.all(|key| keys.push(key)));

    for (prefix, id_type) in &mut graph.prefixes {
        let is_word = |id: &str| matches!(Key::text(id.as_bytes()), Key::Text(_));
        if new
            .iter()
            .any(|key| key.to_string().strip_prefix(prefix).is_some_and(is_word))
        {
            *id_type = KeyType::Text;
        }
    }
    // The nodes keep their order, so the edges stay sorted.
    graph
        .edges
        .ends
        .as_flattened_mut()
        .iter_mut()
        .for_each(|node| *node = moved[*node as usize]);
    graph.edges.nodes = keys.len();
    graph.keys = CountedKeys::new(keys)?;
    Ok(())
}
