//! Identifiers by which a CI service matches the findings of separate reviews.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::app::review::Finding;

/// The fingerprint of each of `findings`, in order. It depends on the path and the title, and not
/// on the lines or the priority. Findings that share both are numbered in line order.
pub(super) fn compute_fingerprints(findings: &[Finding]) -> Vec<String> {
    let mut in_line_order: Vec<_> = findings.iter().enumerate().collect();
    in_line_order.sort_by_key(|(_, finding)| {
        let start_line = finding
            .location
            .as_ref()
            .map(|location| location.start_line);
        (start_line, &finding.unresolved_location, &finding.body)
    });
    let mut occurrence_counts = HashMap::<_, usize>::new();
    let mut fingerprints = vec![String::new(); findings.len()];
    for (index, finding) in in_line_order {
        let path = finding
            .location
            .as_ref()
            .map_or("", |location| &location.path);
        let title = finding.normalize_title();
        let occurrence = occurrence_counts.entry((path, title.clone())).or_default();
        *occurrence += 1;
        fingerprints[index] = hash_fields(&[path, &title, &occurrence.to_string()]);
    }
    fingerprints
}

/// The first 128 bits of a SHA-256 over `fields`, in hexadecimal.
pub(super) fn hash_fields(fields: &[&str]) -> String {
    let digest = Sha256::digest(fields.join("\0"));
    let prefix = (digest.iter().take(16)).fold(0, |prefix, byte| prefix << 8 | u128::from(*byte));
    format!("{prefix:032x}")
}
