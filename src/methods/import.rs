//! ```sql
//! SELECT model_import('word_vectors', '{name: "words"}');
//! ```

use walkvec_engine::Watch;
use walkvec_format::{Contents, Part};

use super::base::BaseVectors;
use super::learned::Learned;
use super::method::Method;
use crate::error::Result;
use crate::model::vectors_to_write;
use crate::options::{Opt, Options};
use crate::source::GivenVectors;

pub struct Import;

impl Method for Import {
    const NAME: &'static str = "import";
    const REVISION: u32 = 1;
    type Input = GivenVectors;

    fn function() -> String {
        "model_import".into()
    }

    fn options() -> Vec<&'static Opt> {
        Vec::new()
    }

    fn configure(_: &mut Options) -> Result<Self> {
        Ok(Self)
    }

    fn train<'a>(
        &self,
        given: &'a GivenVectors,
        _: Option<&BaseVectors>,
        _: &Watch,
    ) -> Result<Learned<'a>> {
        let vectors = vectors_to_write(&given.keys, &given.vectors);
        Ok(Learned::default().with_table(Part::EMBEDDINGS, Contents::Vectors(Box::new(vectors))))
    }
}
