//! The classifier on ordinary answers, errors and worst-case text, from 100 B to 1 MiB.

use std::hint::black_box;
use std::time::SystemTime;

use criterion::{BenchmarkId, Criterion, Throughput};
use secondwind::classify::{self, Classifier};

const SIZES: [usize; 4] = [100, 4 << 10, 32 << 10, 1 << 20];
const NOW: SystemTime = SystemTime::UNIX_EPOCH;
const SIGNATURE: &str = "API Error: 529 Overloaded";
const PROSE: &str = "The worker now backs off when the provider answers 429, and gives up on a \
    spent quota. Two tests cover the change, and the rest of the suite still passes. ";

/// A text that is `head`, then `body` repeated, then `tail`.
struct Shape {
    name: &'static str,
    head: &'static str,
    body: &'static str,
    tail: &'static str,
}

const fn repeated(name: &'static str, body: &'static str) -> Shape {
    Shape {
        name,
        head: "",
        body,
        tail: "",
    }
}

impl Shape {
    fn text(&self, size: usize) -> String {
        let room = size - self.head.len() - self.tail.len();
        let body = self.body.repeat(room / self.body.len() + 1);
        [
            self.head,
            &body[..body.floor_char_boundary(room)],
            self.tail,
        ]
        .concat()
    }
}

const ERRORS: [Shape; 13] = [
    repeated(
        "rate-limit",
        "stream disconnected before completion: Rate limit reached for organization org-x on \
         tokens per min (TPM): Limit 30000, Used 29000. Please try again in 1.5s. ",
    ),
    repeated("prose", PROSE),
    repeated("chinese", "当前分组上游负载已饱和，请 30 秒后重试。"),
    repeated(
        "worst/near-misses",
        "stream disconnecte rate limi context windo status 42 ",
    ),
    repeated("worst/matches", "status 429 overloaded "),
    repeated("worst/hints", "retry in 1m9.6s "),
    repeated("worst/worded-hints", "retry in 1 hour 2 minutes 3 seconds "),
    repeated("worst/keyed-hints", "retry-after:1 "),
    repeated("worst/dates", "retry-after: Wed, 21 Oct 2026 07:28:00 GMT "),
    repeated("worst/urls", "http://a "),
    repeated("worst/word-starts", ": "),
    Shape {
        head: "retry-after: ",
        ..repeated("worst/digits", "9")
    },
    // Words in no repeating order reach the most states.
    repeated(
        "worst/every-rule",
        include_str!("../src/classify/rules/causes.rs"),
    ),
];

const MESSAGES: [Shape; 7] = [
    repeated("answer", PROSE),
    repeated(
        "answer-in-lines",
        "- `src/retry.rs`: waits for the hint after an API Error: 429\n",
    ),
    Shape {
        head: "Error: ",
        ..repeated("worst/envelope", PROSE)
    },
    repeated("worst/one-word", "error"),
    repeated("worst/error-lines", "API Error: 529 Overloaded\n"),
    Shape {
        tail: "\n\nOn it.\n\nAPI Error: 529 Overloaded",
        ..repeated("worst/fences", "```\n")
    },
    Shape {
        head: SIGNATURE,
        tail: "x",
        ..repeated("worst/blank-lines", "\n")
    },
];

fn scan<T>(c: &mut Criterion, name: &str, shapes: &[Shape], classify: impl Fn(&str) -> T) {
    let mut group = c.benchmark_group(name);
    for shape in shapes {
        for size in SIZES {
            let text = shape.text(size);
            group.throughput(Throughput::Bytes(text.len() as u64));
            group.bench_function(BenchmarkId::new(shape.name, size), |b| {
                b.iter(|| classify(black_box(&text)));
            });
        }
    }
    group.finish();
}

fn hints(c: &mut Criterion) {
    for (name, text) in [
        ("hint/seconds", "Retry-After: 35"),
        ("hint/date", "Retry-After: Wed, 21 Oct 2026 07:28:00 GMT"),
        (
            "hint/json",
            r#"{"retry-after":"2","retry-after-ms":"2450"}"#,
        ),
        ("hint/prose", "Try again in 4 days 20 hours 9 minutes."),
    ] {
        c.bench_function(name, |b| {
            b.iter(|| classify::wait_hint(black_box(text), NOW));
        });
    }
}

fn main() {
    let mut c = Criterion::default().configure_from_args();
    // The largest scan that the settings allow, so that no size is cut short.
    let classifier = Classifier::default().with_scan_chars(1 << 20);
    scan(&mut c, "error", &ERRORS, |text| classifier.error(text, NOW));
    scan(&mut c, "message", &MESSAGES, |text| {
        classifier.message(text, NOW)
    });
    hints(&mut c);
    c.final_summary();
}
