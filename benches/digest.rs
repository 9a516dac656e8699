//! The working-tree digest beside its floor, one `git status`, and its speed on one large file.

#![allow(missing_docs, clippy::unwrap_used)]

#[path = "support/repository.rs"]
mod repository;

use std::fs;
use std::path::Path;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use secondwind::drift::{GitRepository, Pin, Request};

use self::repository::{git, repository};

fn pin(root: &Path) -> Pin {
    Pin::new(&GitRepository::open(root).unwrap(), &Request::Auto).unwrap()
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("digest");
    group.sampling_mode(SamplingMode::Flat);

    for (tracked, changed) in [(500, 4), (50_000, 400), (5_000, 5_000)] {
        let repository = repository(tracked, changed);
        let (root, size) = (repository.path(), format!("{tracked}-{changed}"));
        group.bench_function(BenchmarkId::new("git-status", &size), |bencher| {
            bencher.iter(|| git(root, "status --porcelain=v2 -z -uall"));
        });
        group.bench_function(BenchmarkId::new("pin", &size), |bencher| {
            bencher.iter(|| pin(root));
        });
    }

    let (repository, bytes) = (repository(0, 0), 256 << 20);
    let file = fs::File::create(repository.path().join("large")).unwrap();
    file.set_len(bytes).unwrap();
    group.throughput(Throughput::Bytes(bytes));
    group.bench_function("large-file", |bencher| {
        bencher.iter(|| pin(repository.path()));
    });
    group.finish();
    criterion.final_summary();
}
