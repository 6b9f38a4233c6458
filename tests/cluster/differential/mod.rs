//! Random histories of an object end the same under Skiff as under a client-side `kubectl apply`.
//!
//! `SKIFF_HISTORIES=N` tries more than the sample, and `SKIFF_SEED=S` starts at another seed. A history depends only
//! on its own seed, so `SKIFF_SEED=S SKIFF_HISTORIES=1` repeats one that failed.

mod catalog;
mod compare;
mod history;
mod intended;
mod paths;
mod twins;

use std::collections::BTreeMap;
use std::env;

use self::history::History;
use self::twins::Twins;

const SAMPLE: u64 = 40;

/// How many histories share one app, and one `kubectl apply` in each round.
const BATCH: usize = 100;

const ROUNDS: usize = 6;

const FAILURES_SHOWN: usize = 5;

/// What a run has found so far.
#[derive(Default)]
struct Findings {
    /// How often both twins of a history were compared.
    comparisons: usize,
    /// How often kubectl refused a manifest, which left nothing to compare with.
    refusals: usize,
    /// How often each intended difference was met.
    intended: BTreeMap<&'static str, usize>,
    failures: Vec<History>,
}

#[test]
fn a_history_ends_the_same_under_skiff_and_kubectl_apply() {
    let first = number("SKIFF_SEED", 1);
    let seeds: Vec<u64> = (first..first + number("SKIFF_HISTORIES", SAMPLE)).collect();
    let mut findings = Findings::default();
    for batch in seeds.chunks(BATCH) {
        let mut twins = Twins::start(batch.iter().copied().map(History::new).collect());
        for _ in 0..ROUNDS {
            twins.play_round(&mut findings);
        }
        twins.clean_up();
    }

    println!("Tried {} histories of {ROUNDS} rounds, from seed {first}.", seeds.len());
    println!("Compared {} pairs of objects; kubectl refused {} changes.", findings.comparisons, findings.refusals);
    for (sentence, count) in &findings.intended {
        println!("{count:>6} times: {sentence}");
    }
    assert!(findings.failures.is_empty(), "{}", report(&mut findings.failures));
    // A few histories may well be refused in most rounds, but a whole sample may not.
    if seeds.len() as u64 >= SAMPLE {
        assert!(findings.refusals * 5 < findings.comparisons, "kubectl refused too much for the run to show anything");
    }
}

fn number(variable: &str, default: u64) -> u64 {
    match env::var(variable).unwrap_or_default().as_str() {
        "" => default,
        text => text.parse().unwrap_or_else(|_| panic!("{variable} is {text:?}; set it to a whole number")),
    }
}

/// Names the seeds of the failures, and tells the shortest in full.
fn report(failures: &mut [History]) -> String {
    let seeds: Vec<_> = failures.iter().map(|history| history.seed).take(50).collect();
    failures.sort_by_key(History::length);
    let shown: Vec<_> = failures.iter().take(FAILURES_SHOWN).map(History::to_string).collect();
    format!("{} histories failed, among them the seeds {seeds:?}\n\n{}", failures.len(), shown.join("\n"))
}
