//! Whether the API server answers, and is new enough.

use serde_json::Value;

use super::{Check, Topic};
use crate::cli::target::promptly;
use crate::cluster::{Call, Client};

const OLDEST: (u32, u32) = (1, 24);

/// An error if the server cannot be used at all.
pub async fn check(client: &Client) -> Result<[Check; 2], Check> {
    match promptly(client, client.send::<Value>(Call::get("/version"))).await {
        Ok(version) => Ok([Topic::ApiServer.ok("it answers"), judge(&version)]),
        Err(error) => Err(Topic::ApiServer.unreadable("its version", &error)),
    }
}

fn judge(version: &Value) -> Check {
    let field = |name: &str| version[name].as_str().unwrap_or_default();
    // Some builds fill in only one of the two.
    let found = release(&format!("{}.{}", field("major"), field("minor"))).or_else(|| release(field("gitVersion")));
    let needed = format!("Kubernetes {}.{} or later", OLDEST.0, OLDEST.1);
    let Some((major, minor)) = found else {
        return Topic::Version.warning("the server does not say which it is", format!("check that it is {needed}"));
    };
    if (major, minor) < OLDEST {
        return Topic::Version.failed(format!("Kubernetes {major}.{minor} is too old"), format!("upgrade to {needed}"));
    }
    Topic::Version.ok(format!("Kubernetes {major}.{minor}"))
}

/// The first two numbers of `1.28+` or `v1.28.3+k3s1`. A build that was given no version says `v0.0.0`.
fn release(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.trim_start_matches('v').split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
    let (major, minor) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    (major > 0).then_some((major, minor))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::doctor::Status;

    #[test]
    fn versions_are_compared_as_numbers_however_they_are_written() {
        for (version, wanted) in [
            (json!({"major": "1", "minor": "24+"}), Status::Ok),
            (json!({"major": "1", "minor": "9"}), Status::Failed),
            (json!({"major": "", "minor": "", "gitVersion": "v1.23.17+k3s1"}), Status::Failed),
            (json!({"gitVersion": "v1.100.0"}), Status::Ok),
            (json!({"gitVersion": "v0.0.0-master"}), Status::Warning),
            (json!([]), Status::Warning),
        ] {
            assert_eq!(judge(&version).status, wanted, "{version}");
        }
    }
}
