//! CRDs of a given size. Like those of real operators, they are mostly nested fields and their descriptions.

const WORDS: &str = "the a of to when unless each every pod node volume claim secret label selector name port \
    address probe limit request policy rule target source mount path key value default empty optional required \
    must may cannot is holds names selects overrides replaces follows limits cluster namespace container image \
    replica shard interval timeout retention scheme token header status condition owner field list map version";

/// The column of the fields of `spec`.
const SPEC_INDENT: usize = 16;
const FIELDS_PER_OBJECT: usize = 8;

/// The kind that [`crd`] defines for this number.
pub fn kind(number: usize) -> String {
    format!("Part{number}")
}

/// The YAML of a namespaced kind in `GROUP/v1`. It ends with the first field that takes it to `bytes`.
pub fn crd(group: &str, number: usize, bytes: usize) -> String {
    let (kind, plural) = (kind(number), format!("part{number}s"));
    let mut text = format!(
        "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {plural}.{group}
spec:
  group: {group}
  names: {{kind: {kind}, plural: {plural}}}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
"
    );
    let mut prose = Prose::seeded(&text);
    for place in 0_usize.. {
        if place.is_multiple_of(FIELDS_PER_OBJECT * FIELDS_PER_OBJECT) {
            text += &field(&mut prose, place, 0, &["type: object", "properties:"]);
        }
        if place.is_multiple_of(FIELDS_PER_OBJECT) {
            text += &field(&mut prose, place, 1, &["type: object", "properties:"]);
        }
        text += &field(&mut prose, place, 2, &["type: string"]);
        if text.len() >= bytes {
            break;
        }
    }
    text
}

/// A property that lies `depth` objects below `spec`. Its place keeps its name apart from its siblings'.
fn field(prose: &mut Prose, place: usize, depth: usize, schema: &[&str]) -> String {
    let margin = " ".repeat(SPEC_INDENT + 4 * depth);
    let mut text = format!("{margin}{}{place}:\n{margin}  description: {}\n", prose.word(), prose.sentence());
    for line in schema {
        text += &format!("{margin}  {line}\n");
    }
    text
}

/// Words in an order that only the seed decides. Repeating one sentence would flatter a controller that compresses.
struct Prose {
    words: Vec<&'static str>,
    state: u64,
}

impl Prose {
    fn seeded(seed: &str) -> Self {
        let state = seed.bytes().fold(0_u64, |state, byte| state.wrapping_mul(31).wrapping_add(byte.into()));
        Self { words: WORDS.split(' ').collect(), state }
    }

    /// Knuth's linear congruential generator, whose high bits are the random ones.
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn word(&mut self) -> &'static str {
        let place = self.below(self.words.len());
        self.words[place]
    }

    fn sentence(&mut self) -> String {
        let length = 4 + self.below(24);
        (0..length).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_crd_has_the_size_asked_for_and_ends_with_a_whole_field() {
        for bytes in [1000, 7000, 440_000] {
            let text = crd("example.com", 0, bytes);
            assert!((bytes..bytes + 1500).contains(&text.len()), "{} for {bytes}", text.len());
            assert!(text.ends_with(" type: string\n"));
        }
    }

    #[test]
    fn a_crd_is_the_same_each_time_and_shares_no_prose_with_another() {
        let text = |number| crd("example.com", number, 7000);
        assert_eq!(text(0), text(0));
        let both = text(0) + text(1).as_str();
        let descriptions: Vec<&str> = both.lines().filter(|line| line.contains("description:")).collect();
        assert_eq!(descriptions.iter().collect::<HashSet<_>>().len(), descriptions.len());
    }
}
