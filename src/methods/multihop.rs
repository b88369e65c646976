//! ```sql
//! SELECT multihop_train('friendships', '{name: "people", hops: 3}');
//! ```

use walkvec_engine::methods::multihop::{DEFAULT_HOPS, Multihop};

use super::nodes::NodeMethod;
use crate::error::{Result, bail};
use crate::options::catalog::{DIM, HOPS, SEED};
use crate::options::{Opt, Options};

impl NodeMethod for Multihop {
    const NAME: &'static str = "multihop";
    const REVISION: u32 = 1;
    const AFFINITY: f32 = 0.7;
    const OPTIONS: &'static [&'static Opt] = &[&DIM, &HOPS, &SEED];

    fn configure(options: &mut Options) -> Result<Self> {
        options.default_to(&HOPS, DEFAULT_HOPS);
        Ok(Self {
            dim: factorised_dim(options)?,
            hops: options.size(&HOPS),
            seed: options.integer(&SEED),
        })
    }
}

/// A factorisation has steps of dim³ that cannot be interrupted, so its `dim` has a lower limit than others'.
pub fn factorised_dim(options: &Options) -> Result<usize> {
    const MAX_DIM: usize = 1024;
    let dim = options.size(&DIM);
    if dim > MAX_DIM {
        bail!("the option `dim` must be at most {MAX_DIM} for this method, not {dim}");
    }
    Ok(dim)
}
