//! What EC2 and Route 53 hold, in forms that compare equal when they mean the same.

mod claim;
mod instance;
mod membership;
mod name;
mod record;
mod series;
mod small_map;
pub mod txt;
mod zone;

pub use claim::{Claim, ClaimId, Line, Registry};
pub use instance::{Instance, InstanceId, Lifecycle};
pub use membership::{GROUP_TAG, Membership};
pub use name::DnsName;
pub use record::{Alias, Batch, Content, RecordSet, RecordType, Routing, SetKey};
pub(crate) use series::{LAST_SLOT, Series};
pub use small_map::SmallMap;
pub use zone::{Catalog, Unresolved, Zone, ZoneId, ZoneRef};

/// The first `bytes` of a SHA-256 digest, in hexadecimal. Stored names depend on it.
fn short_hash(text: &str, bytes: usize) -> String {
    use sha2::{Digest, Sha256};
    hex::encode(&Sha256::digest(text)[..bytes])
}
