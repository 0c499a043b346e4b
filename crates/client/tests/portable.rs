//! The client must not come to depend on what runs only on Linux, however indirectly.

use std::collections::BTreeSet;

const LOCK_FILE: &str = include_str!("../../../Cargo.lock");
const LINUX_ONLY: [&str; 2] = ["agentwire-sandbox", "agentwire-server"];

fn reached_from(root: &'static str) -> BTreeSet<&'static str> {
    let (mut reached, mut queue) = (BTreeSet::new(), vec![root]);
    while let Some(name) = queue.pop() {
        if reached.insert(name) {
            let heading = format!("\nname = \"{name}\"\n");
            let lines = LOCK_FILE.split("[[package]]").filter(|entry| entry.starts_with(&heading)).flat_map(str::lines);
            queue.extend(lines.filter_map(|line| line.strip_prefix(" \"")?.split([' ', '"']).next()));
        }
    }
    reached
}

#[test]
fn no_linux_only_crate_is_among_the_dependencies() {
    let (client, binary) = (reached_from("agentwire-client"), reached_from("agentwire"));
    for name in LINUX_ONLY {
        assert!(binary.contains(name) && !client.contains(name), "{name}");
    }
}
