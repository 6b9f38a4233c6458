//! A run with one fault ends as a clean run does. `SKIFF_TEST_FAULTS=all` tries every point, not only a sample.

mod ending;
mod points;
mod run;
mod stories;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, thread};

use skiff_harness::{ControlPlane, Record};

use self::ending::Ending;
use self::points::{FAULTS, Fault, Point};
use self::run::Run;
use self::stories::{STORIES, Story};
use crate::support::{SKIFF, scenario};

const AT_A_TIME: usize = 5;

struct Clean {
    story: Story,
    record: Record,
    ending: Ending,
}

enum Verdict {
    Survived,
    /// The run ended well, but made too few requests to meet its fault.
    NotReached,
    Failed(String),
}

#[test]
fn a_story_ends_the_same_whatever_fault_strikes_it() {
    let tries_all = match env::var("SKIFF_TEST_FAULTS").unwrap_or_default().as_str() {
        "all" => true,
        "" => false,
        other => panic!("SKIFF_TEST_FAULTS is {other:?}; set it to `all`, or leave it out for a sample"),
    };
    let plane = scenario().controller.plane.clone();
    let cleans = in_parallel(&STORIES, |story| run_clean(&plane, *story));
    let mut trials = Vec::new();
    for fault in FAULTS {
        for clean in &cleans {
            let all = Point::all(clean.story, fault, &clean.record);
            // A crash at the wrong moment of these could cost data, so a sample leaves none out.
            let is_delicate = matches!(clean.story, Story::Approval | Story::Orphaning | Story::Rollback);
            if tries_all || (is_delicate && fault == Fault::Crash) {
                trials.extend(all.into_iter().map(|point| (vec![point], &clean.ending)));
            } else if !is_delicate {
                trials.push((Point::shuffled(all), &clean.ending));
            }
        }
    }
    let verdicts = in_parallel(&trials, |(points, clean)| try_until_reached(&plane, points, clean));
    let verdicts: Vec<_> = verdicts.into_iter().flatten().collect();

    let failures = report(&verdicts);
    assert!(failures == 0, "{failures} fault points failed; they are listed above");
    for fault in FAULTS {
        let survived =
            |(point, verdict): &(Point, Verdict)| point.fault == fault && matches!(verdict, Verdict::Survived);
        assert!(verdicts.iter().any(survived), "no point of {fault:?} was reached");
    }
}

fn run_clean(plane: &Arc<ControlPlane>, story: Story) -> Clean {
    let run = Run::prepare(plane.clone(), story);
    let (record, ending) = (run.play(None), run.ending());
    let (objects, acts) = story.expected();
    let names: Vec<&str> = ending.objects.iter().filter_map(|object| object["name"].as_str()).collect();
    assert_eq!(names, objects, "the objects after a clean {story:?}");
    assert_eq!(ending.acts, acts, "the creates and deletes of a clean {story:?}");
    assert!(ending.app.is_null() || ending.app["phase"] == "Succeeded", "a clean {story:?} ended as {}", ending.app);
    Clean { story, record, ending }
}

/// The controller's sweep after its start may fall into a story or not, so a late list is not made in every run.
fn try_until_reached(shared: &Arc<ControlPlane>, points: &[Point], clean: &Ending) -> Vec<(Point, Verdict)> {
    let mut verdicts = Vec::new();
    for point in points {
        verdicts.push((*point, try_point(shared, *point, clean)));
        if !matches!(verdicts.last(), Some((_, Verdict::NotReached))) {
            break;
        }
    }
    verdicts
}

/// A check that fails panics, as in any test. Here that ends only its own run.
fn try_point(shared: &Arc<ControlPlane>, point: Point, clean: &Ending) -> Verdict {
    let mut struck = None;
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let plane = match point.fault {
            Fault::Outage => ControlPlane::start(SKIFF).expect("a cluster of its own starts"),
            _ => shared.clone(),
        };
        let run = Run::prepare(plane, point.story);
        struck = run.play(Some(point)).struck;
        run.ending().assert_matches(clean);
    }));
    match (outcome, struck) {
        (Ok(()), Some(_)) => Verdict::Survived,
        (Ok(()), None) => Verdict::NotReached,
        (Err(panic), struck) => {
            let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let request = struck.map(|request| format!(" (it struck {request})")).unwrap_or_default();
            Verdict::Failed(format!("{}{request}", why.unwrap_or("a panic")))
        }
    }
}

/// Prints the counts and each point that was not survived, and returns how many failed.
fn report(verdicts: &[(Point, Verdict)]) -> usize {
    let (mut survived, mut unreached, mut failed) = (0, 0, 0);
    for (point, verdict) in verdicts {
        match verdict {
            Verdict::Survived => survived += 1,
            Verdict::NotReached => {
                unreached += 1;
                println!("not reached: {point}");
            }
            Verdict::Failed(why) => {
                failed += 1;
                println!("FAILED: {point}: {why}");
            }
        }
    }
    let tried = survived + failed;
    println!("fault points: {tried} tried, {survived} survived, {failed} failed; {unreached} more were not reached");
    failed
}

/// The results are in the order of the items.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let at = next.fetch_add(1, Ordering::Relaxed);
        items.get(at).map(|item| (at, work(item)))
    };
    let mut results: Vec<(usize, R)> = thread::scope(|scope| {
        let workers = [(); AT_A_TIME].map(|()| scope.spawn(|| std::iter::from_fn(&take).collect::<Vec<_>>()));
        workers.into_iter().flat_map(|worker| worker.join().expect("a clean run passes")).collect()
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
