"""Detects a project's test and benchmark jobs. Only `setup` has network access, so it downloads everything."""

import re
from collections.abc import Iterator

from pacegate.starter.project import Job, Project
from pacegate.starter.python import python_jobs


def find_jobs(project: Project) -> list[Job]:
    jobs = [job for ecosystem in (python_jobs, _node, _rust, _go, _java, _cmake) for job in ecosystem(project)]
    target = re.search(r"^(test|check) *:(?!=)", project.text("Makefile"), re.MULTILINE)
    if target and all(each.is_benchmark for each in jobs):
        jobs.insert(0, Job(target[1], f"make {target[1]}", rf"make {target[1]}"))
    return list({job.name.lower(): job for job in jobs}.values())


def _node(project: Project) -> Iterator[Job]:
    if project.find(r"^package\.json$", r'"test"\s*:\s*"(?!echo )'):
        locks = {"pnpm-lock.yaml": "pnpm install", "yarn.lock": "yarn install", "package-lock.json": "npm ci"}
        setup = next((command for lock, command in locks.items() if lock in project.paths), "npm install")
        yield Job("node", f"{setup.split()[0]} test", r"(npm|yarn) (run )?test", setup)


def _rust(project: Project) -> Iterator[Job]:
    if "Cargo.toml" in project.paths:
        yield Job("cargo", "cargo test --offline", r"cargo (test|nextest)", "cargo fetch")
        if project.find(r"(^|/)Cargo\.toml$", r"\bcriterion\b"):
            yield Job("criterion", "cargo bench --offline", "", "cargo bench --no-run", is_benchmark=True)


def _go(project: Project) -> Iterator[Job]:
    if "go.mod" in project.paths:
        yield Job("go", "go test ./...", r"\bgo test|gotestsum", "go mod download")
        if project.find(r"_test\.go$", r"^func Benchmark"):
            yield Job("go-bench", "go test -run='^$' -bench=. ./...", "", "go mod download", is_benchmark=True)


def _java(project: Project) -> Iterator[Job]:
    if "pom.xml" in project.paths:
        yield Job("maven", "mvn -B -o test", r"\bmvnw?\b", "mvn -B dependency:go-offline")
    elif project.find(r"^build\.gradle(\.kts)?$"):
        gradle = "./gradlew" if "gradlew" in project.paths else "gradle"
        yield Job("gradle", f"{gradle} --offline test", r"\bgradlew?\b", f"{gradle} testClasses")


def _cmake(project: Project) -> Iterator[Job]:
    build = "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j"
    if project.find(r"^CMakeLists\.txt$", r"(?i)enable_testing|include\(CTest"):
        yield Job("ctest", "ctest --test-dir build --output-on-failure", r"\bctest\b", build)
    linked = re.search(r"target_link_libraries\(\s*(\w+)[^)]*benchmark::", project.text("CMakeLists.txt"))
    if linked:
        yield Job("google-benchmark", f"build/{linked[1]} --benchmark_format=json", "", build, is_benchmark=True)
