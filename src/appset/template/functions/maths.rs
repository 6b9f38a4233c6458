//! Arithmetic and sequences. Whole numbers wrap around, as in Go.

use gotmpl::Value;

use super::args::{Args, Outcome, list, printed_items, text};
use super::{ANY, Entry};
use crate::appset::template::fault::Fault;
use crate::appset::template::value::{to_float, to_int};

pub const FUNCTIONS: &[Entry] = &[
    ("add", ANY, |a| whole(a, i64::wrapping_add)),
    ("add1", 1, |a| Ok(Value::Int(to_int(a.any(0)?).wrapping_add(1)))),
    ("sub", 2, |a| whole(a, i64::wrapping_sub)),
    ("mul", ANY, |a| whole(a, i64::wrapping_mul)),
    ("div", 2, |a| divide(a, i64::checked_div)),
    ("mod", 2, |a| divide(a, i64::checked_rem)),
    ("max", ANY, |a| whole(a, i64::max)),
    ("biggest", ANY, |a| whole(a, i64::max)),
    ("min", ANY, |a| whole(a, i64::min)),
    ("addf", ANY, |a| decimal(a, |x, y| x + y)),
    ("add1f", 1, |a| decimal(Args(&[a.any(0)?.clone(), Value::Int(1)]), |x, y| x + y)),
    ("subf", ANY, |a| decimal(a, |x, y| x - y)),
    ("mulf", ANY, |a| decimal(a, |x, y| x * y)),
    ("divf", ANY, |a| decimal(a, |x, y| x / y)),
    ("maxf", ANY, |a| decimal(a, f64::max)),
    ("minf", ANY, |a| decimal(a, f64::min)),
    ("floor", 1, |a| Ok(Value::Float(to_float(a.any(0)?).floor()))),
    ("ceil", 1, |a| Ok(Value::Float(to_float(a.any(0)?).ceil()))),
    ("round", 3, round),
    ("until", 1, |a| count(0, a.int(0)?, a.int(0)?.signum())),
    ("untilStep", 3, |a| count(a.int(0)?, a.int(1)?, a.int(2)?)),
    ("seq", 3, seq),
];

fn whole(args: Args, combine: fn(i64, i64) -> i64) -> Outcome {
    Ok(Value::Int(args.rest(1).iter().map(to_int).fold(to_int(args.any(0)?), combine)))
}

fn divide(args: Args, operation: fn(i64, i64) -> Option<i64>) -> Outcome {
    let result = operation(to_int(args.any(0)?), to_int(args.any(1)?));
    result.map(Value::Int).ok_or_else(|| Fault::Failed("division by zero".into()))
}

/// Sprig calculates in decimal, where 0.1 + 0.2 is 0.3. Keeping 15 digits hides the binary error.
fn decimal(args: Args, combine: fn(f64, f64) -> f64) -> Outcome {
    let result = args.rest(1).iter().map(to_float).fold(to_float(args.any(0)?), combine);
    if !result.is_finite() {
        return Err(Fault::Failed("the result is not a finite number".into()));
    }
    Ok(Value::Float(format!("{result:.14e}").parse().unwrap_or(result)))
}

fn round(args: Args) -> Outcome {
    let scale = 10_f64.powf(args.int(1)? as f64);
    let scaled = to_float(args.any(0)?) * scale;
    let up = scaled.fract() >= args.0.get(2).map_or(0.5, to_float);
    Ok(Value::Float(if up { scaled.ceil() } else { scaled.floor() } / scale))
}

fn count(start: i64, stop: i64, step: i64) -> Outcome {
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
    list(numbers.take_while(|number| (step > 0 && *number < stop) || (step < 0 && *number > stop)).map(Value::Int))
}

fn seq(args: Args) -> Outcome {
    let last = args.0.len().saturating_sub(1);
    let (start, end) = (if last > 0 { args.int(0)? } else { 1 }, args.int(last)?);
    let direction = if end < start { -1 } else { 1 };
    let step = if last == 2 { args.int(1)? } else { direction };
    text(printed_items(&count(start, end.saturating_add(direction), step)?).join(" "))
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn numbers_are_converted_and_combined() {
        check(r#"list (add .replicas "3" 1) (sub 1 2) (div 7 2) (mod 7 2) (max 1 5 2)"#, "[6 -1 3 1 5]");
        check("list (addf 0.1 0.2) (round 1.256 2) (ceil 1.1)", "[0.3 1.26 2]");
        check("list (until 3) (untilStep 6 0 -3) (untilStep 0 5 0) (seq 3 1)", "[[0 1 2] [6 3] [] 3 2 1]");
    }
}
