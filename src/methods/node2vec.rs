//! ```sql
//! SELECT node2vec_train('friendships', '{name: "people", p: 0.5, q: 2}');
//! ```

use walkvec_engine::methods::skipgram::{DEFAULT_LEARNING_RATE, SkipGram};
use walkvec_engine::walk::WalkOptions;

use super::nodes::NodeMethod;
use crate::error::{Result, bail};
use crate::options::catalog::{
    DIM, EPOCHS, LEARNING_RATE, LENGTH, NEGATIVES, P, Q, SEED, WALKS, WINDOW,
};
use crate::options::{Opt, Options};

impl NodeMethod for SkipGram {
    const NAME: &'static str = "node2vec";
    const REVISION: u32 = 3;
    const AFFINITY: f32 = 1.0;
    const OPTIONS: &'static [&'static Opt] = &[
        &WALKS,
        &LENGTH,
        &P,
        &Q,
        &SEED,
        &DIM,
        &WINDOW,
        &NEGATIVES,
        &EPOCHS,
        &LEARNING_RATE,
    ];

    fn configure(options: &mut Options) -> Result<Self> {
        options.default_to(&LEARNING_RATE, DEFAULT_LEARNING_RATE);
        let settings = Self {
            walk: walk_options(options),
            dim: options.size(&DIM),
            window: options.size(&WINDOW),
            negatives: options.size(&NEGATIVES),
            epochs: options.integer(&EPOCHS),
            learning_rate: options.real(&LEARNING_RATE) as f32,
        };
        if settings.walk.length < 2 {
            bail!("the option `length` must be at least 2 for training, since it counts nodes");
        }
        if settings.walk.walks * settings.epochs > u32::MAX.into() {
            bail!("`walks` times `epochs` must be at most {}", u32::MAX);
        }
        Ok(settings)
    }
}

pub fn walk_options(options: &Options) -> WalkOptions {
    WalkOptions {
        walks: options.integer(&WALKS),
        length: options.size(&LENGTH),
        p: options.real(&P),
        q: options.real(&Q),
        seed: options.integer(&SEED),
    }
}
