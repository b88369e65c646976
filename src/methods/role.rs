//! ```sql
//! SELECT role_train('flights', '{name: "airports"}');
//! ```

use walkvec_engine::methods::roles::Roles;

use super::nodes::NodeMethod;
use crate::error::Result;
use crate::options::catalog::HOPS;
use crate::options::{Opt, Options};

const DEFAULT_HOPS: usize = 2;

impl NodeMethod for Roles {
    const NAME: &'static str = "role";
    const REVISION: u32 = 1;
    const AFFINITY: f32 = 0.0;
    const OPTIONS: &'static [&'static Opt] = &[&HOPS];
    const KEPT_FROM_BASE: &'static [&'static Opt] = &[&HOPS];
    const HAS_FIXED_SPACE: bool = true;

    fn configure(options: &mut Options) -> Result<Self> {
        options.default_to(&HOPS, DEFAULT_HOPS);
        Ok(Self {
            hops: options.size(&HOPS),
        })
    }
}
